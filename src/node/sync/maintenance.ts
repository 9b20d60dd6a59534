/** Ends a maintenance that began before this boot, once the member is healthy again. */

import { GateRefusal } from '../../client/errors.ts';
import { SECOND_MS } from '../../core/limits.ts';
import { ENDED_AFTER_BOOT, endEarlierMaintenance } from '../maintenance/boot.ts';
import { briefly, type StepInput, type StepResult } from './step.ts';

/** Without `--watch` there is no next pass, so the gate waits for a member that is catching up. */
const WAIT_SECONDS = 3;

/** The host cannot boot again while this process runs, so the gate is asked only until it has answered. */
let isSettled = false;

export async function endMaintenance({
  options,
  connection,
  task,
}: StepInput): Promise<StepResult> {
  if (isSettled) return {};
  const waitSeconds = options.watches ? 0 : WAIT_SECONDS;
  try {
    const hasEnded = await briefly(task, ({ signal }) =>
      endEarlierMaintenance(connection.client, { signal, waitSeconds }),
    );
    isSettled = true;
    return { done: hasEnded ? [ENDED_AFTER_BOOT] : [] };
  } catch (error) {
    if (!(error instanceof GateRefusal) || !error.retryable) throw error;
    const warnings = error.findings.filter(({ code }) => code === 'MEMBER_UNHEALTHY');
    return { warnings, againInMs: SECOND_MS };
  }
}
