/** Ends a maintenance that began before this boot, so that `begin` and a reboot need no `end`. */

import { uptime } from 'node:os';
import { GateUnreachable, isRefusal } from '../../client/errors.ts';
import type { GateClient, WaitOptions } from '../../client/gate-client.ts';
import type { Member } from '../../contract/members.ts';
import { SECOND_MS } from '../../core/limits.ts';
import { OWN_MEMBER } from '../../core/names.ts';
import type { EtcdProcess } from '../etcd-process.ts';
import type { GateLink } from '../gate-link.ts';
import type { MemberRecord } from '../node-record.ts';
import { retry } from '../retry.ts';
import { limitedTo, type Task } from '../task.ts';
import { bootId } from './host-state.ts';

const ASK_MS = 2 * SECOND_MS;
const CATCH_UP_MS = 60 * SECOND_MS;

export const ENDED_AFTER_BOOT = 'Ended the maintenance that began before this boot.';

/** Whether there was one. The gate refuses while the member is not healthy. */
export async function endEarlierMaintenance(
  client: GateClient,
  options: WaitOptions,
): Promise<boolean> {
  const id = bootId();
  if (id === undefined) return false;
  const boot = { bootId: id, uptimeSeconds: Math.ceil(uptime()) };
  return (await client.endMaintenance(OWN_MEMBER, boot, options)).changed;
}

interface Boot {
  gate: GateLink;
  record: MemberRecord;
  etcd: EtcdProcess;
  /** As the gate has just described it, if it has. */
  member?: Member;
}

/** Never fails, and waits only for a member that the gate has shown to be in maintenance. */
export async function endMaintenanceAtBoot(
  { gate, record, etcd, member }: Boot,
  task: Task,
): Promise<void> {
  if (member && !member.maintenance) return;
  const { reporter, made } = task;
  const end = async (limitMs: number, waits: boolean): Promise<void> => {
    const { client } = await gate.asMember(record);
    const hasEnded = await retry(
      limitedTo(task, limitMs),
      (options) => endEarlierMaintenance(client, options),
      { only: (error) => waits && !(error instanceof GateUnreachable) },
    );
    made.onHost ||= hasEnded;
    if (hasEnded) reporter.note(ENDED_AFTER_BOOT);
  };
  if (!member) {
    const outcome = await end(ASK_MS, false).catch((error: unknown) => error);
    if (!isRefusal(outcome, 'MEMBER_UNHEALTHY')) return;
  }
  // Without --start, etcd may be started only once this command has returned.
  await end(CATCH_UP_MS, etcd.status !== 'not-started').catch(() =>
    reporter.note(
      'Warning: This member is still in maintenance. Once it is healthy, joingate sync or joingate maintenance end releases the lock.',
    ),
  );
}
