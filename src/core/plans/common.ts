/** The steps that the executor puts around every operation's own plan. */

import { isHealthy, votersOf, type Cluster } from '../cluster.ts';
import type { Cause } from '../findings.ts';
import type { Grant } from '../grants.ts';
import { tokenRecord, type Observation } from '../observation.ts';
import type { Policy } from '../policy.ts';
import type { RecordRef } from '../records.ts';
import { changeBlockers, votersAreHealthy } from '../rules/health.ts';
import { isSameChange } from '../rules/intents.ts';
import { nobodyIsInMaintenance } from '../rules/maintenance.ts';
import { keyIsCurrent } from '../rules/new-key.ts';
import { notRevoked } from '../rules/tokens.ts';
import { housekeeping, planDrift } from './drift.ts';
import { planOpenIntent } from './open-intent.ts';
import { changesMembers, refuseAny, withNotes, type Outcome, type Plan } from './outcome.ts';
import { afterRestore, planRestore } from './restore.ts';

/** A membership call goes only to a healthy voter. A cluster can have a quorum and no such voter. */
const nobodyToCall = (cluster: Cluster): Cause[] =>
  votersOf(cluster).some(isHealthy)
    ? []
    : [...votersAreHealthy(cluster), ...nobodyIsInMaintenance(cluster)];

/** Refuses a revoked token, and any change that the cluster cannot take or record. */
export function planIfAllowed<T>(
  observation: Observation,
  grant: Grant | null,
  plan: Plan<T>,
): Outcome<T> {
  const outcome =
    refuseAny(grant ? notRevoked(tokenRecord(observation, grant.id)) : []) ??
    refuseAny(keyIsCurrent(observation.records.admissions, grant)) ??
    plan(observation);
  if (!changesMembers(outcome)) return outcome;
  return refuseAny(changeBlockers(observation)) ?? refuseAny(nobodyToCall(observation)) ?? outcome;
}

/** First finishes what other replicas and tools have left. So no timer is needed for that. */
export function planAfterOpenWork<T>(
  observation: Observation,
  policy: Policy,
  plan: Plan<T>,
): Outcome<T> {
  // Without quorum, in a split or under an alarm, nothing could be recorded.
  if (changeBlockers(observation).length > 0) return plan(afterRestore(observation));
  const openWork =
    planRestore(observation) ?? planOpenIntent(observation) ?? planDrift(observation);
  if (openWork && openWork.kind !== 'change-first') return openWork;

  const outcome = plan(observation);
  if (openWork) {
    // A caller that asks for the very change that was left open succeeds when it is repeated.
    return outcome.kind === 'change' && isSameChange(outcome.intent, openWork.intent)
      ? outcome
      : (refuseAny(nobodyToCall(observation)) ?? openWork);
  }
  if (outcome.kind === 'need-evidence') return outcome;
  const own = [
    ...(outcome.notes ?? []),
    ...('update' in outcome ? (outcome.update?.writes ?? []) : []),
  ];
  const isUntouched = ({ kind, id }: RecordRef): boolean =>
    !own.some((write) => write.kind === kind && write.id === id);
  return withNotes(outcome, housekeeping(observation, policy).filter(isUntouched));
}
