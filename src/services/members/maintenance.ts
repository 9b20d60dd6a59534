import type { WaitTimeout } from '../../change/long-poll.ts';
import { Refusal, refuseIfAny } from '../../core/findings.ts';
import type { Grant } from '../../core/grants.ts';
import {
  planBegin,
  planEnd,
  type BeginRequest,
  type EndRequest,
  type MaintenanceResult,
} from '../../core/plans/maintenance.ts';
import { refuse, type Plan } from '../../core/plans/outcome.ts';
import type { RecordRef } from '../../core/records.ts';
import { forbidden } from '../../core/rules/claims.ts';
import { nobodyIsInMaintenance } from '../../core/rules/maintenance.ts';
import type { Components } from '../components.ts';

/** With this record, the plan can tell a node that its member was removed. */
const recordsFor = (grant: Grant): RecordRef[] =>
  grant.role === 'promotion' ? [{ kind: 'removedKey', id: grant.keyId }] : [];

export interface Caller {
  waitTimeout: WaitTimeout;
  hasGone: () => boolean;
}

/**
 * A replica that was frozen may read a request long after its caller has turned to another. That
 * `begin` would take a lock that nobody releases, and that `end` could release a later one.
 */
export const whileCallerWaits =
  <T>({ hasGone }: Caller, plan: Plan<T>): Plan<T> =>
  (observation) =>
    hasGone()
      ? refuse({
          code: 'INVALID_REQUEST',
          message: 'The caller has gone, so the maintenance lock was left as it is.',
          remedy: 'Keep the connection open until the answer comes.',
        })
      : plan(observation);

export async function beginMaintenance(
  { executor }: Components,
  request: BeginRequest,
  caller: Caller,
): Promise<MaintenanceResult> {
  const { grant } = request;
  const { result } = await executor.change({
    plan: whileCallerWaits(caller, (observation) => planBegin(observation, request)),
    grant,
    records: recordsFor(grant),
    isOwnIntent: () => false,
    waitTimeout: caller.waitTimeout,
  });
  return result;
}

export async function endMaintenance(
  { executor }: Components,
  request: EndRequest,
  caller: Caller,
): Promise<MaintenanceResult> {
  const { grant, force, owner, boot } = request;
  if (force && grant.role !== 'operator') {
    const message = 'Only an operator may end a maintenance by force.';
    const remedy = "Leave out --force, or use an operator's token with --member.";
    throw new Refusal(forbidden(message, remedy, 'force'));
  }
  const { result, observation } = await executor.record({
    plan: whileCallerWaits(caller, (observation) => planEnd(observation, request)),
    grant,
    records: recordsFor(grant),
    isOwnIntent: () => false,
    waitTimeout: caller.waitTimeout,
  });
  // The caller may have named the wrong member, so it is told which one is in maintenance.
  const isForAnyMember = grant.role !== 'promotion' && grant.name === null;
  if (!result.changed && isForAnyMember && owner === undefined && !boot) {
    refuseIfAny(nobodyIsInMaintenance(observation));
  }
  return result;
}
