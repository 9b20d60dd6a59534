/** A former voter leaves the cluster that a recovery has replaced, so that it can join the new one. */

import { isRefusal, type GateRefusal } from '../client/errors.ts';
import type { RejoinRequest } from '../contract/rejoin.ts';
import type { Refusal } from '../core/findings.ts';
import { SECOND_MS } from '../core/limits.ts';
import type { EtcdProcess } from './etcd-process.ts';
import { installedEtcdVersion } from './host.ts';
import { joinRequestFor, type MemberRecord } from './node-record.ts';
import { relocated, type JoinOptions } from './options.ts';
import { retry } from './retry.ts';
import { stopEtcd } from './stop-etcd.ts';
import { limitedTo, SILENT, type Task } from './task.ts';

const ASK_MS = 10 * SECOND_MS;

/** The gate gives these only after it has accepted the node as a former voter. The join waits them out. */
const isOnlyBusy = (error: unknown): boolean =>
  isRefusal(
    error,
    'JOIN_IN_PROGRESS',
    'MEMBER_UNSTARTED',
    'MEMBER_UNHEALTHY',
    'CLUSTER_SETTLING',
    'ALARM_ACTIVE',
  );

const hasNoPlace = (error: unknown): boolean =>
  isRefusal(
    error,
    'NODE_REMOVED',
    'ADDRESS_CONFLICT',
    'NAME_CONFLICT',
    'ALREADY_MEMBER',
    'CLUSTER_FULL',
  );

/**
 * CLUSTER_RECOVERED alone is too little to give up data for: the gate may follow an older cluster than
 * this node's. So it is told whose data this is, and must agree that it would admit the node.
 */
async function requireWayBack(
  { folder, gate, overrides, etcdVersion }: JoinOptions,
  record: MemberRecord,
  former: RejoinRequest['former'],
  task: Task,
): Promise<void> {
  const { client } = await gate.asMember(record);
  const node = relocated(record.node, overrides);
  const fields = {
    former,
    csr: await folder.csrFor(folder.ensureKey()),
    etcdVersion: etcdVersion ?? (await installedEtcdVersion()),
  };
  task.reporter.doing('Checking that this node may come back');
  await retry(
    task,
    ({ signal }) =>
      client.checkRejoin(record.id, { ...joinRequestFor(node), ...fields }, { signal }),
    { only: (error) => !isOnlyBusy(error) },
  ).catch((error: unknown) => {
    if (!isOnlyBusy(error)) throw error;
  });
}

/**
 * For a voter that has heard JOIN_GONE. A snapshot has no record of one that both joined and was
 * removed after it, so the gate can tell only from the node's data. Null unless it was removed.
 */
export function removalBeforeRecovery(
  options: JoinOptions,
  record: MemberRecord,
  task: Task,
): Promise<GateRefusal | Refusal | null> {
  const { clusterId, memberId } = record;
  const asking = limitedTo(task, ASK_MS, SILENT);
  return requireWayBack(options, record, { clusterId, memberId }, asking).then(
    () => null,
    (error: unknown) => (isRefusal(error, 'NODE_REMOVED') ? error : null),
  );
}

/**
 * For a node that has heard CLUSTER_RECOVERED. Afterwards its old etcd is stopped, and its record
 * makes `join` set the data aside and come back. A kill before that leaves the node as it was.
 */
export async function leaveOldCluster(
  options: JoinOptions,
  record: MemberRecord,
  etcd: EtcdProcess,
  task: Task,
): Promise<MemberRecord> {
  const former = record.former ?? { clusterId: record.clusterId, memberId: record.memberId };
  const stop = (): Promise<void> =>
    stopEtcd(etcd, options.stopCommand, options.gate.secret(), task);
  try {
    await requireWayBack(options, record, former, task);
  } catch (error) {
    // It keeps its data, but must not keep the old cluster running.
    if (hasNoPlace(error))
      await stop().catch((why: unknown) => task.reporter.note((why as Error).message));
    throw error;
  }
  task.reporter.note(`A recovery has replaced this node's cluster, ${former.clusterId}.`);
  task.reporter.doing('Stopping the old etcd');
  await stop();
  const leaving: MemberRecord = { ...record, state: 'withdrawn', former };
  options.folder.saveRecord(leaving);
  return leaving;
}
