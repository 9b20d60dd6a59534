/** The files of the gate's folder. Names are flat, so that it can be a mounted secret. */

import { LineCounter, parseDocument, stringify } from 'yaml';
import { parseJson, printable, UsageError } from '../../core/input.ts';
import { CLUSTER_KINDS, type ClusterKind } from '../../core/names.ts';
import { PHASES, type Phase } from '../../core/rotation.ts';
import { isMap, type TextFile } from '../../files/read.ts';

const VERSION = 1;

export const MANIFEST_FILE = 'folder.json';
export const SETTINGS_FILE = 'joingate.yaml';
export const SECRETS_FILE = 'token-secrets.json';
export const RESTORE = "Restore it from a backup or from another replica's copy.";

/** A name in the folder, or an absolute path. */
export interface PairPaths {
  cert: string;
  key: string;
}

export type EtcdAuthorities = Record<'serverCa' | 'peerCa', PairPaths>;

export interface RotationEntry {
  /** The last phase that was run. */
  phase: Phase;
  /** The CAs that do not sign: the new ones after `trust`, and later the old ones. */
  other: EtcdAuthorities;
  /** The server CAs that signed before, newest first. Old snapshots and node folders name them. */
  formerCaIds: string[];
}

export interface Manifest {
  /** Never `standalone`, which an earlier release could not read: loading tells that from the CA. */
  kind: ClusterKind;
  apiCa: PairPaths;
  serverCa: PairPaths;
  peerCa: PairPaths;
  /** The token files of an adopted k3s or rke2. */
  clusterTokens?: { server: string; agent: string };
  /**
   * Only once `ca rotate` has run. An earlier release ignores it, and still does what the phase needs:
   * the certificate files of `serverCa` and `peerCa` hold every CA to trust, the one that signs first.
   */
  rotation?: RotationEntry;
}

export const hasTexts = (value: unknown, ...keys: string[]): boolean =>
  isMap(value) && keys.every((key) => typeof value[key] === 'string' && value[key] !== '');

export const damaged = ({ name }: TextFile): UsageError =>
  new UsageError(`${name} is damaged. ${RESTORE}`);

export const formatVersioned = (fields: object): string =>
  `${JSON.stringify({ version: VERSION, ...fields }, null, 2)}\n`;

export function parseVersioned(file: TextFile): Record<string, unknown> {
  const fields = parseJson(file.text);
  if (!isMap(fields) || typeof fields.version !== 'number') throw damaged(file);
  if (fields.version > VERSION) {
    throw new UsageError(
      `${file.name} has format version ${fields.version}, and this joingate knows up to ` +
        `${VERSION}. Upgrade joingate.`,
    );
  }
  return fields;
}

const isRotation = (entry: unknown): boolean =>
  isMap(entry) &&
  PHASES.some((phase) => phase === entry.phase) &&
  isMap(entry.other) &&
  [entry.other.serverCa, entry.other.peerCa].every((pair) => hasTexts(pair, 'cert', 'key')) &&
  Array.isArray(entry.formerCaIds) &&
  entry.formerCaIds.every((id) => typeof id === 'string');

export function parseManifest(file: TextFile): Manifest {
  const fields = parseVersioned(file);
  const isWhole =
    CLUSTER_KINDS.some((kind) => kind === fields.kind) &&
    [fields.apiCa, fields.serverCa, fields.peerCa].every((pair) => hasTexts(pair, 'cert', 'key')) &&
    (fields.rotation === undefined || isRotation(fields.rotation)) &&
    (fields.clusterTokens === undefined || hasTexts(fields.clusterTokens, 'server', 'agent'));
  if (!isWhole) throw damaged(file);
  return fields as unknown as Manifest;
}

const SETTINGS_HEADER = `# Settings for "joingate serve". Each of its flags is a key here:
# --probe-timeout is probeTimeout. A flag or a JOINGATE_* variable beats this file.
`;

export const formatSettingsFile = (settings: object): string =>
  SETTINGS_HEADER + stringify(settings);

/** Replaces the invisible characters that web pages and word processors add. */
const tidy = (text: string): string =>
  text
    .replace(/\r\n?/g, '\n')
    .replace(/[\u00a0\u202f]/g, ' ')
    .replace(/[\u200b\ufeff]/g, '');

/** The keys and values of joingate.yaml, not yet validated. */
export function parseSettingsFile({ name, text }: TextFile): Record<string, unknown> {
  const source = tidy(text);
  const lines = source.split('\n');
  const tabbed = lines.findIndex((line) => /^ *\t\s*[^\s#]/.test(line));
  const lineCounter = new LineCounter();
  const document = parseDocument(source, { lineCounter, prettyErrors: false, logLevel: 'silent' });
  const [error] = [...document.errors, ...document.warnings];
  if (error && tabbed >= 0) {
    throw new UsageError(
      `${name}, line ${tabbed + 1}, is indented with a tab, which YAML forbids. Use spaces.`,
    );
  }
  if (error) {
    throw new UsageError(
      `${name}, line ${lineCounter.linePos(error.pos[0]).line}, is not valid YAML: ` +
        `${printable(error.message)}. Write one "key: value" a line, each key once, ` +
        'and start keys of the same level in the same column.',
    );
  }
  let settings: unknown;
  try {
    settings = document.toJS() ?? {};
  } catch {
    throw new UsageError(`${name} has a value that starts with "*". Put it in quotes.`);
  }
  if (!isMap(settings)) {
    throw new UsageError(`${name} is not a map. Write one "key: value" a line, space included.`);
  }
  return settings;
}
