/** After a recovery, takes this node out of the old cluster and into the new one. */

import type { GateRefusal } from '../../client/errors.ts';
import { Refusal } from '../../core/findings.ts';
import { MINUTE_MS } from '../../core/limits.ts';
import { leaveOldCluster } from '../come-back.ts';
import { refuseForeignData } from '../etcd-data.ts';
import { EtcdProcess } from '../etcd-process.ts';
import { joinUnderLock } from '../join.ts';
import { memberNameOf, type MemberRecord } from '../node-record.ts';
import { controlsEtcd, giveCommands, type StepResult, type SyncOptions } from './step.ts';
import { withTimeout, type Task } from '../task.ts';

/** As for the `join` command. */
const REJOIN_MS = 30 * MINUTE_MS;

const needsCommands = (options: SyncOptions, heard: GateRefusal | null): Refusal =>
  new Refusal({
    code: 'CLUSTER_RECOVERED',
    message: heard?.message ?? 'This node has left its old cluster, and is not yet in the new one.',
    remedy: giveCommands(options, 'rejoin'),
  });

/** `heard` is null for a rejoin that an earlier run began. */
export async function rejoin(
  options: SyncOptions,
  record: MemberRecord,
  heard: GateRefusal | null,
  task: Task,
): Promise<StepResult> {
  if (!controlsEtcd(options)) throw needsCommands(options, heard);
  const comeBack = async (limited: Task): Promise<StepResult> => {
    if (heard) {
      // The data may be that of a restore on this host, which must stay where it is.
      refuseForeignData(options.folder, record);
      await leaveOldCluster(options, record, new EtcdProcess(options.folder, record.node), limited);
    }
    const { record: voter } = await joinUnderLock(options, limited);
    const done = [`${memberNameOf(voter)} is a voter of the recovered cluster ${voter.clusterId}.`];
    return { done, againInMs: 0 };
  };
  return withTimeout(task, REJOIN_MS, comeBack);
}
