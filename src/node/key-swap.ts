/**
 * A key and its certificates are separate files, so no one rename replaces them. They are first saved
 * together in one file, from which the next command finishes a swap that was killed.
 */

import * as fs from 'node:fs';
import { join } from 'node:path';
import type { Credentials, Promotion } from '../contract/join.ts';
import { parseJson } from '../core/input.ts';
import { Directory } from './directory.ts';
import { Failure } from './failure.ts';
import { openAsOwner, PUBLIC, readIfPresent, SECRET } from './files.ts';
import type { NodeFolder } from './node-folder.ts';

const NAME = 'next-key.json';
const DRAFT = /^(node\.key|next-key\.json)\.[0-9a-f]{8}\.tmp$/;

export interface NextKey extends Pick<Credentials, 'serverCert' | 'peerCert' | 'clientCert'> {
  key: string;
  promotion: Promotion;
}

export const hasOpenKeySwap = (dir: string): boolean => fs.existsSync(join(dir, 'tls', NAME));

function readNextKey({ dir }: NodeFolder): NextKey {
  const next = parseJson(readIfPresent(dir, `tls/${NAME}`, openAsOwner) ?? '') as
    Partial<NextKey> | null | undefined;
  const texts = [
    next?.key,
    next?.serverCert,
    next?.peerCert,
    next?.clientCert,
    next?.promotion?.token,
  ];
  if (texts.every((text) => typeof text === 'string')) return next as NextKey;
  throw new Failure('local', `${join(dir, 'tls', NAME)} is damaged.`, {
    remedy: "Delete it. Then renew with --new-key, and with the gate's folder as --dir.",
  });
}

/** Call under the folder's lock. etcd reads the files at its next handshake. */
export function finishKeySwap(folder: NodeFolder): void {
  const { key, serverCert, peerCert, clientCert, promotion } = readNextKey(folder);
  folder.write('tls', [
    { name: 'node.key', text: key, mode: SECRET },
    { name: 'peer.crt', text: peerCert, mode: PUBLIC },
    { name: 'server.crt', text: serverCert, mode: PUBLIC },
    { name: 'client.crt', text: clientCert, mode: PUBLIC },
  ]);
  const record = folder.readRecord();
  if (record && record.state !== 'founding') folder.saveRecord({ ...record, promotion });
  Directory.use(folder.dir, 'tls', (tls) => {
    // A write that was killed leaves its draft, with a key in it.
    const drafts = fs.readdirSync(tls.at('.')).filter((name) => DRAFT.test(name));
    for (const name of [...drafts, NAME]) tls.change(() => fs.unlinkSync(tls.at(name)));
    fs.fsyncSync(tls.descriptor);
  });
}

export function swapKey(folder: NodeFolder, next: NextKey): void {
  folder.write('tls', [{ name: NAME, text: JSON.stringify(next), mode: SECRET }]);
  finishKeySwap(folder);
}
