/** Plans that start and abort a rollout. The members' turns are in `rollout-turn.ts`. */

import { votersOf } from '../cluster.ts';
import { isoTime } from '../durations.ts';
import type { Cause } from '../findings.ts';
import { printable } from '../input.ts';
import { rolloutRecord, type Observation } from '../observation.ts';
import type { EventType } from '../records.ts';
import { isSameTarget, type RolloutRecord, type RolloutTarget } from '../rollout.ts';
import { survivesOneDown } from '../rules/going-down.ts';
import { changeBlockers } from '../rules/health.ts';
import { stateOf } from '../rules/rollout-order.ts';
import { unsafeChanges } from '../rules/rollout-settings.ts';
import { counted } from '../wording.ts';
import { answer, needEvidence, refuse, refuseAny, type Outcome } from './outcome.ts';

export interface StartRequest {
  id: string;
  actor: string;
  force: boolean;
  target: RolloutTarget;
}

export interface RolloutChange<Record = RolloutRecord> {
  changed: boolean;
  rollout: Record;
}

export const UNCONFIRMED: Cause = {
  code: 'CHANGE_UNCONFIRMED',
  message: 'The gate could not confirm its write to the rollout. It may have landed, or may still.',
  remedy: 'The same request can be repeated safely.',
};

const write = (
  rollout: RolloutRecord,
  type: EventType,
  actor: string,
  reason: string,
): Outcome<RolloutChange> => ({
  ...answer(
    { changed: true, rollout },
    {
      writes: [{ kind: 'rollout', record: rollout }],
      event: { type, actor, reason, member: null, admissionId: null },
    },
  ),
  ifUnconfirmed: UNCONFIRMED,
});

const anotherIsRunning = ({ actor, startedAt }: RolloutRecord): Cause => ({
  code: 'ROLLOUT_IN_PROGRESS',
  message: `A rollout of other settings or CAs is under way, which ${printable(actor)} started at ${isoTime(startedAt)}.`,
  remedy: 'Wait for it to end. To give it up, run: joingate rollout --abort',
});

/** The same request joins the rollout that is under way, so that it restarts nobody twice. */
export function planStart(observation: Observation, request: StartRequest): Outcome<RolloutChange> {
  const { id, actor, force, target } = request;
  const blocked = refuseAny(changeBlockers(observation));
  if (blocked) return blocked;
  const { nodeReports: reports } = observation.evidence;
  if (!reports) return needEvidence({ kind: 'node-reports' });
  const last = rolloutRecord(observation);
  if (last?.id === id) return answer({ changed: true, rollout: last });
  if (last && stateOf(observation, last) === 'running') {
    if (!isSameTarget(last.target, target)) return refuse(anotherIsRunning(last));
    return force && !last.force
      ? write({ ...last, force }, 'rollout-started', actor, 'It goes on, by force.')
      : answer({ changed: false, rollout: last });
  }
  const { id: clusterId, observedAt: now, members } = observation;
  const [voter] = votersOf(observation);
  const rollout: RolloutRecord = {
    ...{ id, clusterId, actor, force, target },
    state: 'running',
    startedAt: now,
    updatedAt: now,
    waiting: members.map((member) => member.id),
    restarted: [],
  };
  return (
    refuseAny(unsafeChanges(observation, target, reports)) ??
    refuseAny(voter && !force ? survivesOneDown(observation, voter) : []) ??
    write(rollout, 'rollout-started', actor, `It restarts ${counted(members.length, 'member')}.`)
  );
}

/** A member that is in its turn finishes it, and releases the lock itself. */
export function planAbort(
  observation: Observation,
  actor: string,
): Outcome<RolloutChange<RolloutRecord | null>> {
  const blocked = refuseAny(changeBlockers(observation));
  if (blocked) return blocked;
  const last = rolloutRecord(observation);
  if (!last || ['done', 'aborted'].includes(stateOf(observation, last)))
    return answer({ changed: false, rollout: last });
  const aborted = { ...last, state: 'aborted', updatedAt: observation.observedAt } as const;
  const reason = `It had restarted ${counted(last.restarted.length, 'member')}.`;
  return write(aborted, 'rollout-aborted', actor, reason);
}
