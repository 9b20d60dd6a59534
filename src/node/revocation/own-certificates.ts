/** The certificates that this node has, or had, and that the gate must know in order to revoke them. */

import type { X509Certificate } from 'node:crypto';
import { keyIdOf, soundCertificatesIn } from '../../core/certificates.ts';
import { asIssued } from '../../core/revocation/certificates.ts';
import { MAX_SERIALS_PER_HOLDER } from '../../core/revocation/records.ts';
import { memberIdIn } from '../../core/revocation/serials.ts';
import { LEAVES } from '../credentials.ts';
import { PUBLIC, readIfPresent, type NewFile } from '../files.ts';
import type { NodeFolder } from '../node-folder.ts';

const EARLIER_FILE = 'earlier.crt';

export const leavesOf = (folder: NodeFolder): X509Certificate[] =>
  LEAVES.flatMap(([, which]) => soundCertificatesIn(folder.readCredential(which)).slice(0, 1));

/** With those of the CAs, since etcd looks up every certificate that a caller sends. */
export const serialsInUse = (folder: NodeFolder): Set<string> =>
  new Set(
    [...new Set(LEAVES.flatMap(([, leaf, ca]) => [leaf, ca]))]
      .flatMap((which) => soundCertificatesIn(folder.readCredential(which)))
      .map((certificate) => asIssued(certificate).serial),
  );

/** The unexpired ones of its present key, oldest first, each once. */
export function ownCertificates(folder: NodeFolder): X509Certificate[] {
  const all = [
    ...soundCertificatesIn(readIfPresent(folder.dir, `tls/${EARLIER_FILE}`)),
    ...leavesOf(folder),
  ];
  const keyId = all.map(keyIdOf).at(-1);
  return [...new Map(all.map((one) => [one.fingerprint256, one])).values()].filter(
    (one) => keyIdOf(one) === keyId && asIssued(one).expiresAt > Date.now(),
  );
}

export const wasSignedOffline = (certificate: X509Certificate): boolean =>
  memberIdIn(asIssued(certificate).serial) === null;

/** What to write before the certificates are replaced, so that `sync` can still report those signed offline. */
export function keepingEarlier(folder: NodeFolder): NewFile[] {
  if (!leavesOf(folder).some(wasSignedOffline)) return [];
  const kept = ownCertificates(folder)
    .filter(wasSignedOffline)
    .slice(-MAX_SERIALS_PER_HOLDER / 2);
  return [{ name: EARLIER_FILE, text: kept.map(String).join(''), mode: PUBLIC }];
}
