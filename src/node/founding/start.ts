/** A founder's second step: it starts etcd, waits for the others, and has the gate record it. */

import { setTimeout as sleep } from 'node:timers/promises';
import { isRefusal } from '../../client/errors.ts';
import type { WaitOptions } from '../../client/gate-client.ts';
import type { Admission } from '../../contract/join.ts';
import { SECOND_MS } from '../../core/limits.ts';
import { confirmStart } from '../confirm-start.ts';
import { EtcdProcess } from '../etcd-process.ts';
import { Failure } from '../failure.ts';
import type { NodeFolder } from '../node-folder.ts';
import { joinRequestFor, recordOf, type FounderRecord } from '../node-record.ts';
import type { JoinOptions } from '../options.ts';
import { isListening, peerSocket } from '../ports.ts';
import type { Voter } from '../promotion.ts';
import { retry } from '../retry.ts';
import { installRevocations } from '../revocation/install.ts';
import { endingWith, limitedTo, taskFor, type Task } from '../task.ts';
import { awaitEarlierFounder, etcdAnswers, requireMajority } from './peers.ts';
import { explainOldGate } from './prepare.ts';

const POLL_MS = 20;
/** Longer than a first election, so that nobody is told of a wait that is about to end. */
const QUIET_WAIT_MS = 2 * SECOND_MS;
const STATE = 'initial-cluster-state';

export const hasStarted = ({ etcdConfig }: FounderRecord): boolean => etcdConfig[STATE] !== 'new';

/** Whether `condition` comes true within a short time. */
async function soon(
  task: Task,
  condition: (signal: AbortSignal) => boolean | Promise<boolean>,
): Promise<boolean> {
  const { signal } = limitedTo(task, QUIET_WAIT_MS);
  while (!signal.aborted) {
    if (await condition(signal)) return true;
    await sleep(POLL_MS);
  }
  return false;
}

/** etcd needs `new` only to write its log. With `existing`, a wiped founder cannot found again. */
async function forbidFounding(
  folder: NodeFolder,
  record: FounderRecord,
  task: Task,
): Promise<FounderRecord> {
  if (hasStarted(record) || !(await soon(task, () => folder.hasLog()))) return record;
  const started = { ...record, etcdConfig: { ...record.etcdConfig, [STATE]: 'existing' } };
  folder.save(started);
  return started;
}

/** etcd accepts a client at once, and answers it when the cluster has a leader and knows this member. */
function servesSoon(folder: NodeFolder, { node }: FounderRecord, task: Task): Promise<boolean> {
  const at = { ...peerSocket(node), port: node.clientPort, certificate: 'clientCert' } as const;
  return soon(task, (signal) => etcdAnswers(folder, at, signal));
}

type AskGate = (options: WaitOptions) => Promise<Admission>;

function untilRecorded(
  folder: NodeFolder,
  prepared: FounderRecord,
  etcd: EtcdProcess,
  askGate: AskGate,
  task: Task,
): Promise<Admission> {
  const { node, founding } = prepared;
  let record = prepared;
  const attempt: AskGate = async (options) => {
    record = await forbidFounding(folder, record, task);
    if (!hasStarted(record) || !(await servesSoon(folder, record, task))) {
      if (!(await isListening(node))) await confirmStart(etcd, task);
      await requireMajority({ folder, node, founders: founding.founders }, task);
    }
    return askGate(options);
  };
  return retry(task, attempt, { waitsFromTheStart: true });
}

/** A removed member's etcd ends as it starts, and the removal is then the real cause. */
async function realCause(error: unknown, askGate: AskGate, { reporter }: Task): Promise<unknown> {
  if (!(error instanceof Failure) || error.kind !== 'local') return error;
  const { signal } = taskFor(QUIET_WAIT_MS, reporter);
  const answer = await askGate({ signal }).catch((refusal: unknown) => refusal);
  return isRefusal(answer, 'NODE_REMOVED', 'ALREADY_FOUNDED') ? answer : error;
}

/** etcd is not stopped on a timeout: the other founders may count on its vote. */
export async function startFounder(
  { folder, gate, startCommand }: JoinOptions,
  record: FounderRecord,
  task: Task,
): Promise<Voter> {
  const { node, founding } = record;
  const { id, clusterId, memberId, founders, callback } = founding;
  const etcd = new EtcdProcess(folder, node);
  await etcd.claimPorts();
  if (!folder.hasLog() && startCommand !== null)
    await awaitEarlierFounder({ folder, node, founders }, task);
  task.signal.throwIfAborted();
  etcd.start(startCommand, gate.secret(), task.reporter);
  task.reporter.doing(`Waiting for the cluster ${clusterId} to form`);

  const { client, contact } = await gate.asMember({ gate: record.gate, promotion: callback });
  const [csr] = await Promise.all([folder.csrFor(folder.ensureKey()), client.warmUp()]);
  const askGate: AskGate = (options) =>
    client
      .founded(id, { ...joinRequestFor(node), csr, clusterId, memberId }, options)
      .catch(explainOldGate);
  try {
    const running = endingWith(task, etcd.failed);
    const admission = await untilRecorded(folder, record, etcd, askGate, running);
    const member = recordOf(admission, node, contact);
    await installRevocations(folder, admission.revoked);
    folder.save(member, admission.credentials);
    return { record: member, warnings: admission.warnings };
  } catch (error) {
    const cause = await realCause(error, askGate, task);
    if (isRefusal(cause, 'NODE_REMOVED', 'ALREADY_FOUNDED')) {
      if (!(await etcd.stop())) task.reporter.note('etcd still runs, and is no member. Stop it.');
    } else if (cause instanceof Failure) {
      const tail = cause === etcd.failed.reason && cause.notes.length === 0 ? etcd.logTail() : [];
      cause.notes.push(...tail, 'Run this command again to go on.');
    }
    throw cause;
  }
}
