/** Whose certificates are revoked, and safety rule 17: none that a current member uses. */

import { memberById, type Cluster } from '../cluster.ts';
import { admissionOf, admittedById } from '../ownership.ts';
import { certificatesOf, mergeCertificates } from '../revocation/list.ts';
import type { IssuedCertificate, SerialsRecord } from '../revocation/records.ts';
import { GATE_ID, memberIdIn } from '../revocation/serials.ts';
import { formerVoterOfKey } from './former-voters.ts';
import { changeBlockers } from './health.ts';
import { isUnrecordedRestore } from './restore.ts';

/** Judged by the member list and the probes alone, since anyone with a certificate can edit records. */
function isInUse(cluster: Cluster, serial: string): boolean {
  const ownerId = memberIdIn(serial);
  return (
    ownerId === GATE_ID ||
    cluster.members.some(({ id, peerSerial }) => id === ownerId || peerSerial === serial)
  );
}

function isCurrent(cluster: Cluster, { id, keyId, name, memberId = '' }: SerialsRecord): boolean {
  return (
    admittedById(cluster, id) !== null ||
    memberById(cluster, memberId) !== undefined ||
    // A restore gives a member a new ID. If its admission is lost too, only its name is left.
    cluster.members.some((member) => member.name === name && !admissionOf(cluster, member.id)) ||
    // A voter from before a recovery may still come back.
    formerVoterOfKey(cluster, keyId)?.removedAt === null
  );
}

/**
 * The holders whose member is gone, whichever replica or tool removed it. `cluster` must have been
 * observed after `holders` were read, or a member that has just joined would seem gone.
 */
export function formerHolders<T extends SerialsRecord>(
  cluster: Cluster,
  holders: readonly T[],
): T[] {
  // A revocation cannot be taken back, so none rests on a doubtful member list.
  if (changeBlockers(cluster).length > 0 || isUnrecordedRestore(cluster)) return [];
  return holders.filter((holder) => holder.kind === 'member' && !isCurrent(cluster, holder));
}

/** The certificates of `revoked` that members are told to refuse. */
export const certificatesToRefuse = (
  cluster: Cluster,
  revoked: readonly SerialsRecord[],
): IssuedCertificate[] =>
  mergeCertificates(certificatesOf(revoked), cluster.observedAt).filter(
    ({ serial }) => !isInUse(cluster, serial),
  );
