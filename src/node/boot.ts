/** `join` on a folder that holds a member's data. */

import { isRefusal } from '../client/errors.ts';
import { isoTime } from '../core/durations.ts';
import { shellWord } from '../core/input.ts';
import { askAtBoot, knownAsAnother } from './ask-at-boot.ts';
import { leaveOldCluster, removalBeforeRecovery } from './come-back.ts';
import { confirmStart } from './confirm-start.ts';
import { credentialFault, firstExpiry } from './credentials.ts';
import { EtcdProcess } from './etcd-process.ts';
import { describeChange } from './etcd-yaml.ts';
import { Failure } from './failure.ts';
import { hostHasAddress } from './host.ts';
import { endMaintenanceAtBoot } from './maintenance/boot.ts';
import type { NodeFolder } from './node-folder.ts';
import type { MemberRecord, NodeIdentity } from './node-record.ts';
import { noteKeptName, relocated, type JoinOptions, type NodeOptions } from './options.ts';
import { requireFreePorts } from './ports.ts';
import { becomeVoter, withdraw, type Voter } from './promotion.ts';
import { renewThrough } from './renew.ts';
import { stopEtcd } from './stop-etcd.ts';
import { type Reporter, type Task } from './task.ts';

/** `joinAgain` is the record of a node whose admission has ended, so that it has to join anew. */
export type Resumed = Voter | { joinAgain: MemberRecord };

function warnOfCertificates(folder: NodeFolder, reporter: Reporter): void {
  const fault = credentialFault(folder);
  if (!fault) return;
  const expiresAt = firstExpiry(folder);
  const what =
    fault.isAboutTime && expiresAt < Date.now()
      ? `expired on ${isoTime(expiresAt)}`
      : `are invalid (${fault.problem})`;
  reporter.note(
    `Warning: This node's certificates ${what}, so its peers will refuse it.`,
    `  With a copy of the gate's folder as GATE, run: joingate renew --node-dir ${shellWord(folder.dir)} --dir GATE`,
  );
}

/** A file that cannot be updated is no reason to keep a member down: etcd may start with it. */
function completeConfig(
  folder: NodeFolder,
  record: MemberRecord,
  etcd: EtcdProcess,
  { reporter, made }: Task,
): void {
  try {
    const { settings, restartDue } = folder.completeConfig(record);
    made.onHost ||= settings.length > 0;
    reporter.note(...settings.map(describeChange));
    if (restartDue && etcd.status === 'already-running') reporter.note('A restart of etcd is due.');
  } catch (error) {
    reporter.note(`Warning: etcd.yaml was not checked. ${(error as Error).message}`);
  }
}

/** Starts the etcd of a node that is a member already. No flag but --address may change it. */
export async function restartEtcd(
  { folder, overrides, startCommand }: NodeOptions,
  record: MemberRecord,
  secret: string | null,
  task: Task,
): Promise<EtcdProcess> {
  const { reporter } = task;
  const { node } = record;
  if (!(await hostHasAddress(node.listenAddress))) {
    throw new Failure(
      'local',
      `This member listens on ${node.listenAddress}, which this host lacks.`,
      {
        remedy: 'If the host has a new address for good, join with that as --address to move it.',
      },
    );
  }
  noteKeptName(node, overrides, reporter);
  warnOfCertificates(folder, reporter);
  const etcd = new EtcdProcess(folder, node);
  await etcd.claimPorts();
  completeConfig(folder, record, etcd, task);
  etcd.start(startCommand, secret, reporter);
  task.made.onHost ||= etcd.status === 'started';
  return etcd;
}

/** A voter starts without the gate. It is stopped only if it was removed, or its cluster was replaced. */
async function bootVoter(options: JoinOptions, record: MemberRecord, task: Task): Promise<Resumed> {
  const { gate } = options;
  const etcd = await restartEtcd(options, record, gate.secret(), task);
  const status = await askAtBoot(gate, record, task);
  const isUnknown = isRefusal(status, 'JOIN_GONE');
  const heard = (isUnknown ? await removalBeforeRecovery(options, record, task) : null) ?? status;
  if (isRefusal(heard, 'CLUSTER_RECOVERED')) {
    return { joinAgain: await leaveOldCluster(options, record, etcd, task) };
  }
  if (isRefusal(heard, 'NODE_REMOVED')) {
    // A voter that was shut out after a recovery would otherwise keep the old cluster running.
    const stopping =
      options.stopCommand === null
        ? etcd.stop()
        : stopEtcd(etcd, options.stopCommand, gate.secret(), task);
    await stopping.catch((error: unknown) => task.reporter.note((error as Error).message));
    throw heard;
  }
  await confirmStart(etcd, task);
  if (heard === null) {
    task.reporter.note(
      'No gate has confirmed this membership. After a recovery, run this again with the --server of a gate that runs.',
    );
  }
  const voter = { record, wasVoter: true } as const;
  if (isRefusal(heard, 'JOIN_GONE')) return { ...voter, warnings: [...heard.findings] };
  const member = heard && 'member' in heard ? heard.member : undefined;
  await endMaintenanceAtBoot({ gate, record, etcd, member }, task);
  const known = member?.id ?? record.memberId;
  return { ...voter, warnings: known === record.memberId ? [] : [knownAsAnother(record, known)] };
}

/** A new --listen-address alone counts only if the old one is gone, since etcd could run on that. */
async function hasMoved(saved: NodeIdentity, wanted: NodeIdentity): Promise<boolean> {
  if (wanted.address !== saved.address) return true;
  return (
    wanted.listenAddress !== saved.listenAddress && !(await hostHasAddress(saved.listenAddress))
  );
}

/** Null for a learner, which cannot move: it is withdrawn, to join anew. */
async function move(
  options: JoinOptions,
  saved: MemberRecord,
  node: NodeIdentity,
  task: Task,
): Promise<Voter | null> {
  const { folder } = options;
  await requireFreePorts(node);
  const connection = await options.gate.asMember(saved);
  task.reporter.doing(`Moving from ${saved.node.address} to ${node.address}`);
  if (saved.state === 'admitted') {
    const { state } = await withdraw({ folder, record: saved, client: connection.client }, task);
    if (state === 'withdrawn') return null;
  }
  const moved = await renewThrough(connection, { folder, record: saved, node }, task);
  const changed = moved.changes?.settings.map(describeChange) ?? [];
  task.reporter.note(`Moved to ${node.address}, as the same member.`, ...changed);
  const etcd = await restartEtcd(options, moved.record, options.gate.secret(), task);
  await confirmStart(etcd, task);
  await endMaintenanceAtBoot({ gate: options.gate, record: moved.record, etcd }, task);
  return moved;
}

/** A learner goes on to its promotion. */
async function bootLearner(
  options: JoinOptions,
  record: MemberRecord,
  task: Task,
): Promise<Resumed> {
  const etcd = await restartEtcd(options, record, options.gate.secret(), task);
  const { client } = await options.gate.asMember(record);
  try {
    const voter = await becomeVoter({ folder: options.folder, record, client, etcd }, task);
    // The gate also reports success for a member promoted before this boot, even if it is down.
    await confirmStart(etcd, task);
    return voter;
  } catch (error) {
    if (isRefusal(error, 'CLUSTER_RECOVERED')) {
      return { joinAgain: await leaveOldCluster(options, record, etcd, task) };
    }
    if (!isRefusal(error, 'JOIN_GONE')) throw error;
    task.reporter.note(`${error.message} Joining again.`);
    return { joinAgain: { ...record, state: 'withdrawn', former: undefined } };
  }
}

/**
 * Starts etcd first and asks the gate afterwards: after a power cut the gate has no cluster to ask
 * until its members are back.
 */
export async function resume(
  options: JoinOptions,
  record: MemberRecord,
  task: Task,
): Promise<Resumed> {
  const wanted = relocated(record.node, options.overrides);
  if (!(await hasMoved(record.node, wanted))) {
    return (record.state === 'promoted' ? bootVoter : bootLearner)(options, record, task);
  }
  try {
    return (
      (await move(options, record, wanted, task)) ?? {
        joinAgain: { ...record, state: 'withdrawn' },
      }
    );
  } catch (error) {
    if (!isRefusal(error, 'CLUSTER_RECOVERED')) throw error;
    const etcd = new EtcdProcess(options.folder, record.node);
    return { joinAgain: await leaveOldCluster(options, record, etcd, task) };
  }
}
