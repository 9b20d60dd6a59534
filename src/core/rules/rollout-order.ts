/** How far a rollout has come among the members as they are now, and who may go next. */

import type { Cluster, Member } from '../cluster.ts';
import type { MaintenanceRecord } from '../maintenance-record.ts';
import { admissionOf } from '../ownership.ts';
import type { RolloutRecord, RolloutState } from '../rollout.ts';

const OWNER_PREFIX = 'rollout:';

/** The owner of a rollout's maintenance, so that it never ends one that somebody else began. */
export const ownerOf = (rolloutId: string): string => `${OWNER_PREFIX}${rolloutId}`;

/** The ID of the rollout that took this lock, if one did. */
export const rolloutHolding = (lock: MaintenanceRecord | undefined): string | undefined =>
  lock?.owner?.startsWith(OWNER_PREFIX) ? lock.owner.slice(OWNER_PREFIX.length) : undefined;

/** A recovery ends a rollout, and so does the removal of the last member that it waited for. */
export function stateOf(
  cluster: { id: string; members: readonly { id: string }[] },
  rollout: RolloutRecord,
): RolloutState {
  if (rollout.state === 'done' || rollout.state === 'aborted') return rollout.state;
  if (rollout.clusterId !== cluster.id) return 'aborted';
  if (rollout.state === 'halted') return 'halted';
  return cluster.members.some(({ id }) => rollout.waiting.includes(id)) ? 'running' : 'done';
}

/** One that joins meanwhile takes a turn too: the replica that admitted it may have other settings. */
export function waitingMembers(cluster: Cluster, rollout: RolloutRecord): Member[] {
  const isOpen = stateOf(cluster, rollout) === 'running';
  const isNew = (id: string): boolean =>
    isOpen && !rollout.restarted.includes(id) && admissionOf(cluster, id) !== undefined;
  return cluster.members.filter(({ id }) => rollout.waiting.includes(id) || isNew(id));
}

/**
 * Those that may take the next turn. Whoever asks first gets it, so a member with no sync holds up
 * only the leader. The leader is last, so that the cluster changes its leader only once.
 */
export function nextInLine(cluster: Cluster, rollout: RolloutRecord): Member[] {
  const waiting = waitingMembers(cluster, rollout);
  const holder = waiting.find(({ maintenance }) => rolloutHolding(maintenance) !== undefined);
  if (holder) return [holder];
  return waiting.length === 1 ? waiting : waiting.filter(({ isLeader }) => !isLeader);
}
