/** `join` on a folder that holds a member's data. */

import { isRefusal } from '../client/errors.ts';
import { isoTime } from '../core/durations.ts';
import { shellWord } from '../core/input.ts';
import { SECOND_MS } from '../core/limits.ts';
import { EtcdProcess } from './etcd-process.ts';
import { Failure } from './failure.ts';
import { hostHasAddress } from './host.ts';
import { relocated } from './identity.ts';
import type { MemberRecord, NodeIdentity } from './node-record.ts';
import type { JoinPlan, NodePlan } from './plan.ts';
import { requireFreePorts } from './ports.ts';
import { endingWith, SILENT, within, type Task } from './progress.ts';
import { becomeVoter, obituary, withdraw, type Voter } from './promotion.ts';
import { renewThrough } from './renew.ts';

const BOOT_WAIT_MS = 2 * SECOND_MS;

/** Starts the etcd of a node that is a member already. No flag but --address may change it. */
export async function restartEtcd(
  { folder, wishes, startCommand }: NodePlan,
  node: NodeIdentity,
  secret: string | null,
  { progress }: Task,
): Promise<EtcdProcess> {
  if (!(await hostHasAddress(node.listenAddress))) {
    throw new Failure(
      'local',
      `This member listens on ${node.listenAddress}, which this host lacks.`,
      {
        remedy: 'If the host has a new address for good, join with that as --address to move it.',
      },
    );
  }
  if (wishes.name !== undefined && wishes.name !== node.name) {
    progress.note(`This node keeps its name, ${node.name}. Only --reset makes it another.`);
  }
  const endsAt = folder.certificatesEndAt();
  if (endsAt < Date.now()) {
    progress.note(
      `Warning: This node's certificates ended on ${isoTime(endsAt)}, so its peers will refuse it.`,
      `  With a copy of the gate's folder as GATE, run: joingate renew --node-dir ${shellWord(folder.dir)} --dir GATE`,
    );
  }
  const etcd = new EtcdProcess(folder, node);
  await etcd.claimPorts();
  etcd.start({ command: startCommand, secret }, progress);
  return etcd;
}

/** Gives a start command a moment to fail. It need not succeed: a large log is slow to load. */
export async function confirmStart(etcd: EtcdProcess, { signal }: Task): Promise<void> {
  if (etcd.status === 'started') await etcd.listens(signal);
  if (!(etcd.failed.reason instanceof Failure)) return;
  etcd.failed.reason.notes.push(...etcd.logTail());
  throw etcd.failed.reason;
}

export const bootWindow = (task: Task): Task =>
  endingWith(within(BOOT_WAIT_MS, SILENT), task.signal);

/** A voter needs nobody's leave to run, so nothing but the word that it was removed stops it. */
async function bootVoter(plan: JoinPlan, record: MemberRecord, task: Task): Promise<Voter> {
  const etcd = await restartEtcd(plan, record.node, plan.gate.secret(), task);
  const window = bootWindow(task);
  const word = await plan.gate.asMember(record).then(
    ({ client }) => obituary({ record, client }, window),
    () => null,
  );
  if (isRefusal(word, 'NODE_REMOVED')) {
    await etcd.stop();
    throw word;
  }
  await confirmStart(etcd, window);
  return { record, warnings: isRefusal(word, 'JOIN_GONE') ? [...word.findings] : [] };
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
  plan: JoinPlan,
  saved: MemberRecord,
  node: NodeIdentity,
  task: Task,
): Promise<Voter | null> {
  const { folder, keys } = plan;
  await requireFreePorts(node);
  const connection = await plan.gate.asMember(saved);
  task.progress.doing(`Moving from ${saved.node.address} to ${node.address}`);
  if (saved.state === 'admitted') {
    const { state } = await withdraw({ folder, record: saved, client: connection.client }, task);
    if (state === 'withdrawn') return null;
  }
  const moved = await renewThrough(connection, { folder, keys, record: saved, node }, task);
  task.progress.note(`Moved to ${node.address}, as the same member.`);
  await confirmStart(await restartEtcd(plan, node, plan.gate.secret(), task), bootWindow(task));
  return moved;
}

/**
 * Starts etcd first and asks the gate afterwards: after a power cut the gate has no cluster to ask
 * until its members are back. Null if the admission has ended, so that the node has to join anew.
 */
export async function resume(
  plan: JoinPlan,
  record: MemberRecord,
  task: Task,
): Promise<Voter | null> {
  const wanted = relocated(record.node, plan.wishes);
  if (await hasMoved(record.node, wanted)) return move(plan, record, wanted, task);
  if (record.state === 'promoted') return bootVoter(plan, record, task);

  const etcd = await restartEtcd(plan, record.node, plan.gate.secret(), task);
  const { client } = await plan.gate.asMember(record);
  try {
    return await becomeVoter({ folder: plan.folder, record, client, etcd }, task);
  } catch (error) {
    if (!isRefusal(error, 'JOIN_GONE')) throw error;
    task.progress.note(`${error.message} Joining again.`);
    return null;
  }
}
