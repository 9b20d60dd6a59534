/** The CAs of etcd's two ports, which may change under a running gate. */

import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { readAuthority, type Authorities, type Authority } from '../../adapters/pki/authority.ts';
import { UsageError } from '../../core/input.ts';
import { isRancher } from '../../core/names.ts';
import { isFile, read, rereading, type FolderSource, type TextFile } from '../../files/read.ts';
import { MANIFEST_FILE, RESTORE, type Manifest, type PairPaths } from './format.ts';

export interface FolderAuthorities {
  manifest: Manifest;
  authorities: Authorities;
}

export function readPair(
  source: FolderSource,
  { kind }: Manifest,
  { cert, key }: PairPaths,
): [cert: TextFile, key: TextFile] {
  const remedy =
    kind === 'joingate'
      ? RESTORE
      : `The gate needs the CAs with their keys. Copy it from a ${isRancher(kind) ? `${kind} ` : ''}host that has it.`;
  return [read(source, cert, remedy), read(source, key, remedy)];
}

function refuseSharedKey({ api, server, peer }: Authorities): void {
  const shared = [server, peer].find(({ certificate }) => certificate.checkPrivateKey(api.key));
  if (!shared) return;
  throw new UsageError(
    `${api.name} and ${shared.name} have one key, so any member could pose as the gate. ` +
      'Give the API a CA of its own.',
  );
}

/** Changes when the manifest is replaced. It is 0 if that cannot be seen, which reading then reports. */
function stampOf(source: FolderSource): number {
  if (typeof source !== 'string') return 0;
  try {
    return statSync(isFile(source) ? source : resolve(source, MANIFEST_FILE)).ctimeMs;
  } catch {
    return 0;
  }
}

/**
 * Gives the same object until a file changes. A new manifest counts at once: a rollout that starts
 * right after a phase of a rotation must not record the CAs from before it.
 */
export function followAuthorities(
  source: FolderSource,
  api: Authority,
  manifestNow: () => Manifest,
  onProblem: (message: string) => void,
): () => FolderAuthorities {
  let last: { files: object; value: FolderAuthorities } | undefined;

  function load(): FolderAuthorities {
    const manifest = manifestNow();
    const server = readPair(source, manifest, manifest.serverCa);
    const peer = readPair(source, manifest, manifest.peerCa);
    const files = { manifest, server, peer };
    if (last && isDeepStrictEqual(files, last.files)) return last.value;
    const authorities = { api, server: readAuthority(...server), peer: readAuthority(...peer) };
    refuseSharedKey(authorities);
    last = { files, value: { manifest, authorities } };
    return last.value;
  }

  return rereading(load, onProblem, () => stampOf(source));
}
