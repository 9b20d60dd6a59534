import type { AdmissionRecord } from '../../core/records.ts';
import { rolloutHolding, stateOf } from '../../core/rules/rollout-order.ts';
import type { SyncRecords } from '../sync/records.ts';

/** The rollout that a node must call about: for its turn, or to release a lock that is left from one. */
export function rolloutDue(
  { clusterId, admissions, rollout, maintenance }: SyncRecords,
  { memberId }: AdmissionRecord,
): { id: string; restarted?: number } | undefined {
  const members = admissions.map((admission) => ({ id: admission.memberId }));
  const isRunning = rollout && stateOf({ id: clusterId, members }, rollout) === 'running';
  if (isRunning && !rollout.restarted.includes(memberId))
    return { id: rollout.id, restarted: rollout.restarted.length };
  const isOwnLock = maintenance?.clusterId === clusterId && maintenance.member.id === memberId;
  const id = isOwnLock ? rolloutHolding(maintenance) : undefined;
  return id === undefined ? undefined : { id };
}
