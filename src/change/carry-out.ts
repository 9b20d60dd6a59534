/** One change to the members, under the lock: record the intent, call etcd, record the result. */

import { memberById } from '../core/cluster.ts';
import { CHANGE_TIMEOUT_MS, INTENT_TTL_MS } from '../core/limits.ts';
import type { Observation } from '../core/observation.ts';
import { hasPeerUrl, peerUrlOf } from '../core/ownership.ts';
import { recordOfChange } from '../core/plans/effects.ts';
import { closingIntent, rememberUnconfirmed } from '../core/plans/open-intent.ts';
import type { Refuse } from '../core/plans/outcome.ts';
import { LEASE_MARGIN_MS, maxObservationAgeMs } from '../core/policy.ts';
import type { Intent, RecordRef } from '../core/records.ts';
import type { BaseDependencies } from '../observe/failure-detector.ts';
import { EtcdFault, isUnclear, orFault, type ListedMember } from '../store/etcd.ts';
import { call, memberToCall, refusalFor } from './calls.ts';
import { handOver } from './handover.ts';
import type { Journal } from './journal.ts';
import type { HeldLock } from './lock.ts';
import type { Trail } from './trail.ts';

export interface CarryOutDependencies extends BaseDependencies {
  journal: Journal;
}

export interface LockedChange {
  lock: HeldLock;
  observation: Observation;
  intent: Intent;
  guards: readonly RecordRef[];
  trail: Trail;
}

/** Any outcome but `made` and `refuse` leaves the request to observe and plan again. */
export type CarryOutResult =
  | { kind: 'made'; members: ListedMember[] }
  | Refuse
  /** The member that is to be removed was the leader, and has been told to hand that over. */
  | { kind: 'handed-over' }
  /** The observation or the lease became too old, or a record changed. No member was changed. */
  | { kind: 'out-of-date' }
  /** The intent is still open, and the member list will show whether the call took effect. */
  | { kind: 'left-open' };

/** False after a pause or a slow step, when the observation or the lock may be out of date. */
export function mayAct(
  { clock, policy }: CarryOutDependencies,
  { lock, observation }: Pick<LockedChange, 'lock' | 'observation'>,
): boolean {
  return (
    lock.remainingMs() > CHANGE_TIMEOUT_MS + LEASE_MARGIN_MS &&
    clock.now() - observation.observedAt <= maxObservationAgeMs(policy)
  );
}

/** For a call that was turned down, or never sent. */
async function abandon(
  { journal }: CarryOutDependencies,
  { observation, intent, trail }: LockedChange,
  fault: EtcdFault | 'not-sent',
): Promise<CarryOutResult> {
  // When this repeats another replica's call, that earlier call may still take effect.
  const isRepeat = observation.records.intent !== null;
  const writes = isRepeat ? rememberUnconfirmed(observation, intent) : [];
  const { kind } = await journal.write(observation.origin, closingIntent({ writes }));
  if (kind === 'written') trail.dropped(intent);
  if (fault === 'not-sent') return { kind: 'out-of-date' };
  if (fault.kind === 'denied') throw fault;
  // The repeated intent may be somebody else's, so etcd's "no" is not passed on to this caller.
  return (isRepeat ? undefined : refusalFor(observation, intent, fault)) ?? { kind: 'out-of-date' };
}

/** The intent is on record. */
async function callAndRecord(
  dependencies: CarryOutDependencies,
  change: LockedChange,
): Promise<CarryOutResult> {
  const { etcd, clock, journal } = dependencies;
  const { lock, observation, intent, trail } = change;
  if (!mayAct(dependencies, change)) return abandon(dependencies, change, 'not-sent');
  const members = await orFault(call(etcd, observation.origin.url, intent, CHANGE_TIMEOUT_MS));
  if (members instanceof EtcdFault) {
    return isUnclear(members) ? { kind: 'left-open' } : abandon(dependencies, change, members);
  }

  const memberId =
    intent.kind === 'add'
      ? members.find((member) => hasPeerUrl(member, peerUrlOf(intent.draft)))?.id
      : intent.member.id;
  if (memberId === undefined) return { kind: 'left-open' };
  trail.confirmed(intent);
  // The node's time to start counts from now, however long the calls before this one took.
  const now = { ...observation, observedAt: clock.now() };
  const update = closingIntent(recordOfChange(now, intent, memberId));
  // Recording needs no lock, so releasing it at the same time saves a round trip.
  const [written] = await Promise.all([journal.write(observation.origin, update), lock.release()]);
  if (written.kind === 'conflict') return { kind: 'left-open' };
  trail.recorded(written.event);
  return { kind: 'made', members };
}

export async function carryOut(
  dependencies: CarryOutDependencies,
  change: LockedChange,
): Promise<CarryOutResult> {
  const { clock, journal } = dependencies;
  const { lock, observation, guards, trail } = change;
  // When the leader is to be removed, this member also becomes its successor.
  const callee = memberToCall(observation, change.intent);
  if (!callee?.answeredAt || !mayAct(dependencies, change)) return { kind: 'out-of-date' };
  const url = callee.answeredAt;
  lock.releaseThrough(url);

  // Safety rule 12: the removal is planned again once it shows who follows the next leader.
  const leaving =
    change.intent.kind === 'remove' && memberById(observation, change.intent.member.id);
  if (leaving && leaving.isLeader && leaving.answeredAt !== null) {
    const refusal = await handOver(dependencies, change, leaving, callee, 'removal');
    return refusal ?? { kind: 'handed-over' };
  }

  // A repeated intent keeps its deadline (safety rule 14).
  const intent = observation.records.intent ?? {
    ...change.intent,
    deadline: clock.now() + INTENT_TTL_MS,
  };
  trail.begun(intent);
  const origin = await journal.open({ ...observation.origin, url }, intent, guards, lock.guard);
  if (origin === 'conflict') {
    trail.dropped(intent);
    return { kind: 'out-of-date' };
  }
  return callAndRecord(dependencies, {
    ...change,
    intent,
    observation: { ...observation, origin },
  });
}
