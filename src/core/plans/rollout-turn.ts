/**
 * A member's turn in a rollout. It begins and ends in the same transaction as the member's
 * maintenance, so the lock and the rollout never disagree.
 */

import { isHealthy, label, memberById, refOf, votersOf, type Member } from '../cluster.ts';
import { withNamesOf } from '../corruption-checks.ts';
import type { Cause } from '../findings.ts';
import { actorOf, type PromotionGrant } from '../grants.ts';
import { DEFAULT_MAINTENANCE_MS } from '../limits.ts';
import { rolloutRecord, type Observation } from '../observation.ts';
import { admittedById } from '../ownership.ts';
import type { EventType, RecordUpdate } from '../records.ts';
import {
  haveSameEntries,
  type Bundles,
  type Halt,
  type RolloutRecord,
  type RolloutTarget,
  type TurnSettings,
} from '../rollout.ts';
import { changeBlockers } from '../rules/health.ts';
import {
  nextInLine,
  ownerOf,
  rolloutHolding,
  stateOf,
  waitingMembers,
} from '../rules/rollout-order.ts';
import { ALIGN_REPLICAS, replicaDisagrees } from '../rules/rollout-progress.ts';
import { tuningFor } from '../rules/rollout-settings.ts';
import { minorsOf } from '../versions.ts';
import { refuseGone } from './admission.ts';
import { notBack, planBegin, planEnd } from './maintenance.ts';
import { answer, refuse, refuseAny, type Outcome } from './outcome.ts';
import { UNCONFIRMED } from './rollout.ts';

interface Request {
  grant: PromotionGrant;
  rolloutId: string;
}

export interface TurnRequest extends Request {
  /** Those that the node has installed. */
  bundles: Bundles;
  /** What this replica would roll out. */
  own: RolloutTarget;
}

export interface ResultRequest extends Request {
  failure?: Omit<Halt, 'member'>;
}

/** Runs `plan` if the node's member still has a turn to take. If not, only a lock may be left to release. */
function whileDue<T>(
  observation: Observation,
  { grant, rolloutId }: Request,
  plan: (member: Member, rollout: RolloutRecord) => Outcome<T>,
): Outcome<T | null> {
  const member = admittedById(observation, grant.admissionId)?.member;
  if (!member) return refuseGone(observation, grant);
  const blocked = refuseAny(changeBlockers(observation));
  if (blocked) return blocked;
  const rollout = rolloutRecord(observation);
  const isRunning = rollout?.id === rolloutId && stateOf(observation, rollout) === 'running';
  if (isRunning && waitingMembers(observation, rollout).includes(member))
    return plan(member, rollout);
  const request = { memberId: member.id, grant, force: false, owner: ownerOf(rolloutId) };
  const ended = planEnd(observation, request);
  return 'result' in ended ? { ...ended, result: null } : ended;
}

/** The record as of now: it gains the members that have joined, and loses those that have gone. */
const updated = (observation: Observation, rollout: RolloutRecord): RolloutRecord => ({
  ...rollout,
  updatedAt: observation.observedAt,
  waiting: waitingMembers(observation, rollout).map(({ id }) => id),
  restarted: rollout.restarted.filter((id) => memberById(observation, id)),
});

function notYet(
  observation: Observation,
  member: Member,
  rollout: RolloutRecord,
  { own, bundles }: TurnRequest,
): Cause[] {
  const because = (message: string, remedy: string): Cause[] => [
    { code: 'ROLLOUT_IN_PROGRESS', member: refOf(member), message, remedy },
  ];
  const disagreement = replicaDisagrees(rollout.target, own);
  if (disagreement !== null) return because(disagreement, ALIGN_REPLICAS);
  if (!haveSameEntries(bundles, rollout.target.bundles))
    return because(`${label(member)} has not installed the rollout's CAs.`, "Read its sync's log.");
  const line = nextInLine(observation, rollout);
  return line.includes(member)
    ? []
    : because(
        `In the rollout, ${label(member)} comes after ${line.map(label).join(' and ')}.`,
        'Wait for its turn. The leader is last.',
      ).map((cause) => ({ ...cause, isNormal: true }));
}

/** A member that an earlier rollout left in maintenance takes its own lock over. */
function withLockPassedOn(observation: Observation, member: Member, owner: string): Observation {
  const { maintenance } = member;
  if (!maintenance || rolloutHolding(maintenance) === undefined) return observation;
  const heir = { ...member, maintenance: { ...maintenance, owner } };
  return { ...observation, members: observation.members.map((m) => (m === member ? heir : m)) };
}

/** Answers null if the member has nothing to do. A repeat is judged again, as for any maintenance. */
export const planTurn = (
  observation: Observation,
  request: TurnRequest,
): Outcome<TurnSettings | null> =>
  whileDue(observation, request, (member, rollout) => {
    const owner = ownerOf(rollout.id);
    const begun =
      refuseAny(notYet(observation, member, rollout, request)) ??
      planBegin(withLockPassedOn(observation, member, owner), {
        memberId: member.id,
        grant: request.grant,
        owner,
        forMs: DEFAULT_MAINTENANCE_MS,
        // A larger cluster never needs an outage, so there the rollout waits for a sick voter.
        force: rollout.force && votersOf(observation).length < 3,
      });
    if (!('result' in begun)) return begun;
    // Each series also reads the names of the one before it, so this holds across an upgrade.
    const series = minorsOf([member])[0] ?? minorsOf(observation.members)[0] ?? null;
    const result = {
      tuning: withNamesOf(series, tuningFor(observation, member, rollout.target)),
      allowClientsWithoutCerts: rollout.target.allowClientsWithoutCerts,
    };
    if (begun.kind !== 'answer' || !begun.update) return { ...begun, result };
    const record = updated(observation, rollout);
    const writes = [...begun.update.writes, { kind: 'rollout', record } as const];
    return { ...begun, result, update: { ...begun.update, writes } };
  });

function afterTurn(
  rollout: RolloutRecord,
  member: Member,
  failure: ResultRequest['failure'],
): { record: RolloutRecord; type: EventType; reason: string } {
  if (failure) {
    const halt = { member: refOf(member), ...failure };
    const record = { ...rollout, state: 'halted', halt } as const;
    return { record, type: 'rollout-halted', reason: failure.reason };
  }
  const waiting = rollout.waiting.filter((id) => id !== member.id);
  const record = { ...rollout, waiting, restarted: [...rollout.restarted, member.id] };
  const reason = `It is healthy again, with etcd ${member.version ?? 'of an unknown version'}.`;
  return waiting.length > 0
    ? { record, type: 'restarted', reason }
    : { record: { ...record, state: 'done' }, type: 'rollout-done', reason };
}

/**
 * A node may give up and undo its settings just as the gate records its turn as a success. When it then
 * reports the failure, its turn counts as still open, so that the rollout halts.
 */
function reopened(
  observation: Observation,
  { grant, rolloutId, failure }: ResultRequest,
): Observation {
  const id = admittedById(observation, grant.admissionId)?.member.id ?? '';
  const rollout = observation.records.rollouts.get('');
  const isPast = rollout?.id === rolloutId && rollout.restarted.includes(id);
  if (!failure || !isPast || !['running', 'done'].includes(rollout.state)) return observation;
  const open: RolloutRecord = {
    ...rollout,
    state: 'running',
    waiting: [...rollout.waiting, id],
    restarted: rollout.restarted.filter((other) => other !== id),
  };
  return { ...observation, records: { ...observation.records, rollouts: new Map([['', open]]) } };
}

/** Only the gate's own probes show that a member is back. One that is not keeps the lock. */
export const planTurnResult = (observation: Observation, request: ResultRequest): Outcome<null> =>
  whileDue(reopened(observation, request), request, (member, rollout) => {
    const { failure, grant } = request;
    if (!failure && !isHealthy(member)) return refuse(notBack(observation, member));
    const { record, ...event } = afterTurn(updated(observation, rollout), member, failure);
    const releases = isHealthy(member) && rolloutHolding(member.maintenance) === rollout.id;
    const update: RecordUpdate = {
      writes: [
        { kind: 'rollout', record },
        ...(releases ? [{ kind: 'maintenance', record: null } as const] : []),
      ],
      guards: [{ kind: 'maintenance' }],
      event: { ...event, actor: actorOf(grant), member: refOf(member), admissionId: null },
    };
    return { ...answer(null, update), ifUnconfirmed: UNCONFIRMED };
  });
