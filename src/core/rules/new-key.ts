/**
 * A node replaces its key in two renewals. The first certifies the next key, and both keys then work.
 * The second comes with the next key, which shows that the node has installed it, and ends the old one.
 */

import type { Cluster } from '../cluster.ts';
import { isoTime } from '../durations.ts';
import { invalidField, type Cause } from '../findings.ts';
import type { Grant } from '../grants.ts';
import { mayUseKey, type AdmittedMember } from '../ownership.ts';
import type { AdmissionRecord } from '../records.ts';
import { writeBlockers } from './health.ts';

/** A node's earlier tokens are valid for as long as its earlier certificates. */
export function keyIsCurrent(admissions: readonly AdmissionRecord[], grant: Grant | null): Cause[] {
  if (grant?.role !== 'promotion') return [];
  const admission = admissions.find(({ id }) => id === grant.admissionId);
  if (!admission || mayUseKey(admission, grant.keyId)) return [];
  return [
    {
      code: 'FORBIDDEN',
      message: `This token is for a key that ${admission.memberName} no longer has. Its key was replaced at ${isoTime(admission.keyReplacedAt ?? 0)}.`,
      remedy: `If that was not your doing, the key was stolen. To shut the member out, run: joingate members remove ${admission.memberId} --force`,
    },
  ];
}

export function newKeyCauses(cluster: Cluster, { member }: AdmittedMember, keyId: string): Cause[] {
  const holder = cluster.records.admissions.find((a) => [a.keyId, a.nextKeyId].includes(keyId));
  // The node's own next key passes, so that a request may be repeated.
  const isTaken = holder && (holder.memberId !== member.id || holder.keyId === keyId);
  const notYet = 'is for a node that does not vote yet';
  return [
    ...writeBlockers(cluster),
    ...(member.role === 'voter' ? [] : [invalidField('newCsr', notYet, 'Finish the join first.')]),
    ...(isTaken ? [invalidField('newCsr', 'is for a key that is in use', 'Make a new key.')] : []),
  ];
}

/** The admission after a renewal with the key `keyId`, which may ask for a next one. */
export function withKeys(
  old: AdmissionRecord,
  keyId: string,
  nextKeyId: string | undefined,
  now: number,
): AdmissionRecord {
  const { nextKeyId: awaited, ...rest } = old;
  const renewed = keyId === awaited ? { ...rest, keyId, keyReplacedAt: now } : old;
  return nextKeyId === undefined ? renewed : { ...renewed, nextKeyId };
}
