import type { Operation } from '../../change/executor.ts';
import type { WaitTimeout } from '../../change/long-poll.ts';
import type { PromotionGrant } from '../../core/grants.ts';
import { planLeave } from '../../core/plans/leave.ts';
import type { Removal } from '../../core/plans/removal.ts';
import type { Components } from '../components.ts';

export interface LeaveCall {
  grant: PromotionGrant;
  dryRun: boolean;
  waitTimeout: WaitTimeout;
}

export async function leave(
  { executor }: Components,
  { grant, dryRun, waitTimeout }: LeaveCall,
): Promise<Removal> {
  const operation: Operation<Removal> = {
    plan: (observation) => planLeave(observation, grant),
    grant,
    records: [{ kind: 'removedKey', id: grant.keyId }],
    waitTimeout,
  };
  return (await (dryRun ? executor.dryRun(operation) : executor.change(operation))).result;
}
