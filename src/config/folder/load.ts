import { basename, resolve } from 'node:path';
import { createClusterTokens, readPasswords } from '../../adapters/k3s/cluster-tokens.ts';
import { readAuthority, type Authorities, type Authority } from '../../adapters/pki/authority.ts';
import { caIdOf, pinOf } from '../../core/certificates.ts';
import { type ClusterKind } from '../../core/names.ts';
import { isFile, read, rereading, type FolderSource } from '../../files/read.ts';
import type { ClusterTokens, TokenSecrets } from '../../services/tokens/token-codec.ts';
import { followAuthorities, readPair } from './etcd-authorities.ts';
import {
  MANIFEST_FILE,
  parseManifest,
  parseSettingsFile,
  RESTORE,
  SETTINGS_FILE,
  type Manifest,
  type RotationEntry,
} from './format.ts';
import { belongsToKubeadm } from './kubeadm-signs.ts';
import { readSecrets } from './secrets.ts';

export interface GateFolder {
  kind: ClusterKind;
  /** Null for a packed folder. */
  dir: string | null;
  /** joingate.yaml, parsed but not yet validated. */
  settingsFile: { name: string; values: Record<string, unknown> };
  /** As the files are now, like `rotation` and `caId`. The API's CA is read only once. */
  readonly authorities: Authorities;
  readonly rotation: RotationEntry | null;
  /** The exact body of `/cacerts`. */
  cacerts: string;
  pin: string;
  readonly caId: string | null;
  secrets: TokenSecrets;
  clusterTokens: ClusterTokens | null;
}

export const readManifest = (source: FolderSource): Manifest =>
  parseManifest(
    read(source, MANIFEST_FILE, 'Give a folder that "joingate init" made, with all its files.'),
  );

/** The manifest's kind comes from file names, which many tools share. */
function kindOf({ kind, serverCa }: Manifest, { certificate }: Authority): ClusterKind {
  if (kind !== 'kubeadm' && kind !== 'cfssl') return kind;
  if (belongsToKubeadm(serverCa.cert, certificate)) return 'kubeadm';
  return basename(serverCa.cert) === 'ca.pem' ? 'cfssl' : 'standalone';
}

/**
 * Only reads. Throws a UsageError that names the file. `onProblem` is told of a file that
 * breaks later. `proposed` tries a manifest out before it is written.
 */
export function loadFolder(
  source: FolderSource,
  onProblem: (message: string) => void = () => undefined,
  proposed?: Manifest,
): GateFolder {
  const manifestNow = (): Manifest => proposed ?? readManifest(source);
  const manifest = manifestNow();
  const api = readAuthority(...readPair(source, manifest, manifest.apiCa));
  const current = followAuthorities(source, api, manifestNow, onProblem);
  const kind = kindOf(manifest, current().authorities.server);

  const settings = read(source, SETTINGS_FILE, RESTORE);
  const files = manifest.clusterTokens;
  const passwords = files && rereading(() => readPasswords(source, kind, files), onProblem);
  return {
    kind,
    dir: typeof source === 'string' && !isFile(source) ? resolve(source) : null,
    settingsFile: { name: settings.name, values: parseSettingsFile(settings) },
    get authorities() {
      return current().authorities;
    },
    get rotation() {
      return current().manifest.rotation ?? null;
    },
    cacerts: api.pem,
    pin: pinOf(api.pem),
    get caId() {
      return caIdOf(current().authorities.server.pem);
    },
    secrets: rereading(() => readSecrets(source), onProblem),
    clusterTokens: passwords ? createClusterTokens(kind, api, passwords) : null,
  };
}
