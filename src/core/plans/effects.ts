/** What follows from a change that took effect: in the records, and in the member list. */

import { memberById, without, type Cluster } from '../cluster.ts';
import type { Observation } from '../observation.ts';
import { admissionOf, unconfirmedEndedBy } from '../ownership.ts';
import {
  putAdmission,
  type AddIntent,
  type EventType,
  type Intent,
  type RecordRef,
  type RecordUpdate,
  type RecordWrite,
  type RemovalCause,
} from '../records.ts';
import { serialsOfUnrecordedFounder } from '../revocation/unrecorded-founder.ts';
import { forgetFormerVoter, formerVoterOfKey, shutOut } from '../rules/former-voters.ts';
import { tokenUse } from './tokens.ts';

type MemberIntent = Exclude<Intent, AddIntent>;

const REMOVAL_EVENTS: Record<RemovalCause, EventType> = {
  expired: 'expired',
  stray: 'expired',
  withdrawn: 'withdrawn',
  removed: 'removed',
  replaced: 'removed',
  orphaned: 'removed',
};

function eventTypeOf(intent: MemberIntent): EventType {
  if (intent.kind === 'remove') return REMOVAL_EVENTS[intent.cause];
  return intent.kind === 'move' ? 'moved' : 'promoted';
}

function recordOfAdd(observation: Observation, intent: AddIntent, memberId: string): RecordUpdate {
  const { draft, grant, actor, reason } = intent;
  // An add that another replica finishes late still leaves its node time to start.
  const expiresAt = Math.max(draft.expiresAt, observation.observedAt + draft.ttlMs / 2);
  const member = { id: memberId, name: draft.memberName };
  return {
    writes: [
      putAdmission({ ...draft, memberId, clusterId: observation.id, expiresAt }),
      ...(intent.isRejoin ? [] : tokenUse(observation, grant, draft.keyId)),
    ],
    event: { type: 'admitted', actor, member, reason, admissionId: draft.id },
  };
}

function admissionWrites(cluster: Cluster, intent: MemberIntent): RecordWrite[] {
  const admission = admissionOf(cluster, intent.member.id);
  if (!admission) return [];
  if (intent.kind === 'promote') {
    return [
      putAdmission({ ...admission, state: 'promoted' }),
      ...forgetFormerVoter(cluster, admission),
    ];
  }
  if (intent.kind === 'move') {
    return [putAdmission({ ...admission, address: intent.address, sans: intent.sans })];
  }
  const { keyId, nextKeyId } = admission;
  const keyIds = nextKeyId === undefined ? [keyId] : [keyId, nextKeyId];
  const removed = {
    member: intent.member,
    actor: intent.actor,
    removedAt: cluster.observedAt,
  };
  // A former voter whose learner merely expires may come back again.
  const former =
    intent.cause === 'removed' ? formerVoterOfKey(cluster, keyId, admission.id) : undefined;
  return [
    { kind: 'admission', id: keyId, record: null },
    { kind: 'nodeReport', id: admission.id, record: null },
    ...(former ? shutOut(cluster, former) : []),
    ...(intent.wasVoter || former
      ? keyIds.map((id) => ({ kind: 'removedKey', id, record: { ...removed, keyId: id } }) as const)
      : []),
  ];
}

/** The records and the event of a change that took effect on the member `memberId`. */
export function recordOfChange(
  observation: Observation,
  intent: Intent,
  memberId: string,
): RecordUpdate {
  if (intent.kind === 'add') return recordOfAdd(observation, intent, memberId);
  const { member, actor, reason } = intent;
  const admission = admissionOf(observation, memberId);
  const writes = admissionWrites(observation, intent);
  if (intent.kind === 'remove') {
    writes.push({ kind: 'unreachable', id: memberId, record: null });
    writes.push(...serialsOfUnrecordedFounder(observation, intent));
  }
  const guards: RecordRef[] = [];
  // Of two replicas that record one change, only the first then succeeds.
  if (admission) guards.push({ kind: 'admission', id: admission.keyId });
  if (intent.kind === 'remove' && memberById(observation, memberId)?.maintenance) {
    writes.push({ kind: 'maintenance', record: null });
    guards.push({ kind: 'maintenance' });
  }
  for (const { id } of unconfirmedEndedBy(observation, intent)) {
    writes.push({ kind: 'unconfirmed', id, record: null });
  }
  return {
    writes,
    guards,
    event: { type: eventTypeOf(intent), actor, member, reason, admissionId: admission?.id ?? null },
  };
}

/** The members as they would be after a promotion or a removal. */
export function afterChange<C extends Cluster>(cluster: C, intent: Intent): C {
  if (intent.kind === 'remove') return without(cluster, [intent.member]);
  if (intent.kind !== 'promote') throw new TypeError(`A dry run cannot go past an ${intent.kind}.`);
  const promoted = memberById(cluster, intent.member.id);
  const members = cluster.members.map((member) =>
    member === promoted ? { ...member, role: 'voter' as const } : member,
  );
  return { ...cluster, members };
}
