/** After a recovery, takes this node out of the old cluster and into the new one. */

import type { GateRefusal } from '../../client/errors.ts';
import { Refusal } from '../../core/findings.ts';
import { shellWord } from '../../core/input.ts';
import { MINUTE_MS } from '../../core/limits.ts';
import { leaveOldCluster } from '../come-back.ts';
import { refuseForeignData } from '../etcd-data.ts';
import { EtcdProcess } from '../etcd-process.ts';
import { joinUnderLock } from '../join.ts';
import { memberNameOf, type MemberRecord } from '../node-record.ts';
import { briefly } from './briefly.ts';
import { controlsEtcd, type StepResult, type SyncOptions } from './step.ts';
import type { Task } from '../task.ts';

/** As for the `join` command. */
const REJOIN_MS = 30 * MINUTE_MS;

function needsCommands({ folder }: SyncOptions, heard: GateRefusal | null): Refusal {
  const commands = "--start 'systemctl start joingate-etcd' --stop 'systemctl stop joingate-etcd'";
  return new Refusal({
    code: 'CLUSTER_RECOVERED',
    message: heard?.message ?? 'This node has left its old cluster, and is not yet in the new one.',
    remedy: `sync can rejoin only with commands that start and stop etcd. With the shipped units, run: joingate sync --node-dir ${shellWord(folder.dir)} ${commands}`,
  });
}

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
  return briefly(task, comeBack, REJOIN_MS);
}
