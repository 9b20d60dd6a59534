/**
 * A node's revocation list is kept twice. etcd reads `revoked.crl`, and refuses every connection while
 * that is missing or broken. `revoked.json` has a copy of it, and when each certificate expires.
 */

import { createHash } from 'node:crypto';
import { parseJson } from '../../core/input.ts';
import type { IssuedCertificate } from '../../core/revocation/records.ts';
import { PUBLIC, readBytesIfPresent, readIfPresent, type NewFile } from '../files.ts';
import type { NodeFolder } from '../node-folder.ts';

export const LIST_FILE = 'revoked.crl';
const COPY_FILE = 'revoked.json';
/** Its time is when `etcd.yaml` came to name the list, for a node that had started without. */
export const SINCE_FILE = 'revoked.since';

/** A list with no entries. As a constant it spares a boot the X.509 library, which is slow to load. */
const EMPTY_LIST =
  'MIGMMDMCAQEwCgYIKoZIzj0EAwIwEzERMA8GA1UEAxMIam9pbmdhdGUXDTcwMDEwMTAwMDAwMFowCgYIKoZIzj0EAwIDSQAwRgIhAP3XhxuY9VpKQ7v+Qw+sHob5UzJBkhYoZdzzEEC1EQXAAiEAgZs3mcoX4jOSLExVTL8xnAHVmz2kVH/hroUT1A7lk0s=';

export interface SavedList {
  certificates: IssuedCertificate[];
  /** Names the gate's last list that these include. */
  tag: string;
  /** DER, in base64. */
  crl: string;
}

export const NO_LIST: SavedList = { certificates: [], tag: '', crl: EMPTY_LIST };

const checksumOf = (list: unknown): string =>
  createHash('sha256')
    .update(JSON.stringify(list ?? null))
    .digest('hex');

/** Null if it is missing or damaged. */
export function readCopy(dir: string): SavedList | null {
  const stored = parseJson(readIfPresent(dir, `tls/${COPY_FILE}`) ?? '');
  const { list, checksum } = (stored ?? {}) as { list?: SavedList; checksum?: string };
  return list && checksum === checksumOf(list) ? list : null;
}

export const readList = (dir: string): Buffer | null => readBytesIfPresent(dir, `tls/${LIST_FILE}`);

/** In the order in which to write them, so that after a kill the copy is the newer. */
export const filesOf = (list: SavedList): NewFile[] =>
  [
    { name: COPY_FILE, text: `${JSON.stringify({ checksum: checksumOf(list), list })}\n` },
    { name: LIST_FILE, text: Buffer.from(list.crl, 'base64') },
  ].map((file) => ({ ...file, mode: PUBLIC }));

/** Whether the bytes are one DER sequence, neither cut short nor followed by more. */
function isWhole(der: Buffer): boolean {
  const lengthBytes = (der[1] ?? 0) - 0x80;
  if (der[0] !== 0x30 || lengthBytes < 1 || lengthBytes > 3 || der.length < 8) return false;
  return der.readUIntBE(2, lengthBytes) === der.length - 2 - lengthBytes;
}

/** What to write so that etcd has a sound list. Without a copy, a list that looks whole is left for `sync` to read. */
export function repairs(dir: string): NewFile[] {
  const [copy, list] = [readCopy(dir), readList(dir)];
  if (copy) return list?.toString('base64') === copy.crl ? [] : filesOf(copy).slice(1);
  return list && isWhole(list) ? [] : filesOf(NO_LIST);
}

/** Returns whether the list was missing or broken. It needs no gate. */
export function repairRevocationList(folder: NodeFolder): boolean {
  const files = repairs(folder.dir);
  if (files.length > 0) folder.write('tls', files);
  return files.length > 0;
}

export const LIST_REPAIRED = `tls/${LIST_FILE} was missing or damaged, and has been written again.`;
