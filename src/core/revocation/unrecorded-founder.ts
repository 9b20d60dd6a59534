/** A founder gets its certificates before there is a cluster, and may go before it is recorded there. */

import { memberById, type Cluster } from '../cluster.ts';
import { AUTHORITY_LIFETIME_MS } from '../limits.ts';
import { hasKeySuffix } from '../names.ts';
import { admissionOf } from '../ownership.ts';
import type { RecordWrite, RemoveIntent } from '../records.ts';
import type { SerialsRecord } from './records.ts';
import { founderSerials } from './serials.ts';

/** A wrong yes only revokes serials that nobody has. */
function mayBeUnrecordedFounder(cluster: Cluster, { member, wasVoter }: RemoveIntent): boolean {
  if (cluster.kind !== 'joingate' || !wasVoter || admissionOf(cluster, member.id)) return false;
  // A member that another tool has added has no name until it starts, and then none of our form.
  const hasStarted = Boolean(memberById(cluster, member.id)?.clientUrls.length);
  return hasStarted ? hasKeySuffix(member.name) : member.name !== '';
}

/**
 * Records such a founder's serials as it is removed, so that they are revoked like any former member's.
 * They contain its member ID, so no other member has them (safety rule 17).
 */
export function serialsOfUnrecordedFounder(cluster: Cluster, intent: RemoveIntent): RecordWrite[] {
  if (!mayBeUnrecordedFounder(cluster, intent)) return [];
  const { id: memberId, name } = intent.member;
  // Nothing says when its certificates expire, but none outlives its CA.
  const expiresAt = cluster.observedAt + AUTHORITY_LIFETIME_MS;
  const record: SerialsRecord = {
    kind: 'member',
    id: `founder-${memberId}`,
    name,
    keyId: '',
    clusterId: cluster.id,
    memberId,
    certificates: founderSerials(memberId).map((serial) => ({ serial, expiresAt })),
  };
  return [{ kind: 'serials', id: `members/${record.id}`, record }];
}
