/** Takes and releases the cluster's maintenance lock, waiting as long as the task allows. */

import { isRefusal } from '../../client/errors.ts';
import type { GateClient } from '../../client/gate-client.ts';
import type {
  MaintenanceEnd,
  MaintenanceRequest,
  MaintenanceResult,
} from '../../contract/maintenance.ts';
import { SECOND_MS } from '../../core/limits.ts';
import { Failure } from '../failure.ts';
import { retry } from '../retry.ts';
import { withGrace, type Task } from '../task.ts';

/** For the answer to a request that is under way when the task ends. */
const GRACE_MS = 5 * SECOND_MS;

/** The member that a command is about, and the client that may act for it. */
export interface Target {
  client: GateClient;
  /** As the API takes it, so it may be `self`. */
  id: string;
  memberId: string;
  name: string;
  /** Known only for a command that runs on the member's host. */
  bootId?: string;
  /** The flags that name this member in a remedy. */
  flags: string;
}

/** If the task ends just as the lock is granted, it is given back: the caller will not use it. */
export async function begin(
  { client, id, name, bootId }: Target,
  request: MaintenanceRequest,
  task: Task,
): Promise<MaintenanceResult> {
  const signal = withGrace(task, GRACE_MS);
  task.reporter.doing(`Asking whether ${name} may go down`);
  const result = await retry(task, ({ waitSeconds }) =>
    client.beginMaintenance(id, { ...request, bootId }, { signal, waitSeconds }),
  );
  if (!task.signal.aborted) return result;
  if (result.changed) {
    await client
      .endMaintenance(id, { owner: request.owner }, { signal })
      .catch(() => task.reporter.note(`Warning: ${name} may still be in maintenance.`));
  }
  throw task.signal.reason;
}

export async function end(
  { client, id, name, flags }: Target,
  request: MaintenanceEnd,
  task: Task,
): Promise<MaintenanceResult> {
  task.reporter.doing(request.force ? 'Releasing the lock' : `Waiting for ${name} to be healthy`);
  try {
    return await retry(task, (options) => client.endMaintenance(id, request, options), {
      // That is another member's maintenance, so the caller has probably named the wrong one.
      only: (error) => !isRefusal(error, 'MAINTENANCE_IN_PROGRESS'),
    });
  } catch (error) {
    if (error instanceof Failure && error.kind !== 'refused') {
      error.notes.push(
        `The lock was not released. Once ${name} is healthy, run:`,
        `    joingate maintenance end ${flags}`,
      );
    }
    throw error;
  }
}
