/** Whose certificates are revoked, and safety rule 17: none that a current member uses. */

import { memberById, type Cluster, type Member } from '../cluster.ts';
import { admissionOf, admittedById, admittedByKey, mayUseKey } from '../ownership.ts';
import { certificatesOf, mergeCertificates, withRevoked } from '../revocation/list.ts';
import {
  NO_REVOCATIONS,
  type IssuedCertificate,
  type RevocationRecords,
  type RevocationsRecord,
  type StoredSerials,
} from '../revocation/records.ts';
import { GATE_ID, haveSameOwner, memberIdIn } from '../revocation/serials.ts';
import { formerVoterOfKey } from './former-voters.ts';
import { recordsAreSound } from './damage.ts';
import { knowledgeBlockers } from './health.ts';
import { isUnrecordedRestore } from './restore.ts';

function mayUse({ id, state, peerSerial = '' }: Member, serial: string): boolean {
  // What answers at the URL of a member that has not started may be the host that it replaces.
  const served = state === 'unstarted' || state === 'foreign' ? '' : peerSerial;
  if (served === serial || haveSameOwner(served, serial)) return true;
  const servesOtherKey = memberIdIn(served) === id;
  return memberIdIn(serial) === id && !servesOtherKey;
}

/** Judged by the member list and the probes alone, since anyone with a certificate can edit records. */
const isInUse = ({ members }: Cluster, serial: string): boolean =>
  memberIdIn(serial) === GATE_ID || members.some((member) => mayUse(member, serial));

function isCurrent(cluster: Cluster, holder: StoredSerials): boolean {
  const { admissionId = '', clusterId, memberId = '', keyId, name } = holder;
  const { intent } = cluster.records;
  // The observation may be from before its member was added.
  if (holder.revision > cluster.revision) return true;
  if (intent?.kind === 'add' && intent.draft.id === admissionId) return true;
  const admitted = admittedById(cluster, admissionId);
  if (admitted) return mayUseKey(admitted.admission, keyId);
  return (
    memberById(cluster, memberId) !== undefined ||
    // A restore gives a member a new ID. If its admission is lost too, only its name is left.
    (clusterId !== cluster.id &&
      cluster.members.some((member) => member.name === name && !admissionOf(cluster, member.id))) ||
    // A voter from before a recovery may still come back, or has come back with the same key.
    (clusterId !== cluster.id && admittedByKey(cluster, keyId) !== null) ||
    formerVoterOfKey(cluster, keyId, admissionId)?.removedAt === null
  );
}

export interface Revocations {
  /** The holders that belong on the list and are not stored there yet. */
  former: StoredSerials[];
  /** With those. */
  list: RevocationsRecord;
  /** What the members are told to refuse. */
  certificates: IssuedCertificate[];
  /** False if time alone may change this, as when a member that was down answers again. */
  isSettled: boolean;
}

/**
 * A holder is revoked once its member is gone, whichever replica or tool removed it. A node never
 * takes a revocation back, so this is null while the member list is in doubt.
 */
export function revocationsOf(cluster: Cluster, records: RevocationRecords): Revocations | null {
  if (knowledgeBlockers(cluster).length > 0) return null;
  const canJudge = recordsAreSound(cluster).length === 0 && !isUnrecordedRestore(cluster);
  const former = records.holders.filter((holder) => canJudge && !isCurrent(cluster, holder));
  const current = records.holders.filter((holder) => !former.includes(holder));
  const held = new Set(certificatesOf(current).map(({ serial }) => serial));
  const list = withRevoked(records.list ?? NO_REVOCATIONS, former, cluster.observedAt);
  const listed = mergeCertificates(certificatesOf(list.holders), cluster.observedAt);
  const certificates = listed.filter(
    ({ serial }) => !held.has(serial) && !isInUse(cluster, serial),
  );
  return {
    former,
    list,
    certificates,
    isSettled: canJudge && certificates.length === listed.length,
  };
}
