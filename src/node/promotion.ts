/** From a learner whose etcd is starting to a voter, or to a clean withdrawal. */

import { isRefusal, type GateRefusal } from '../client/errors.ts';
import type { GateClient } from '../client/gate-client.ts';
import type { Finding } from '../contract/common.ts';
import type { Refusal } from '../core/findings.ts';
import { SECOND_MS } from '../core/limits.ts';
import type { EtcdProcess } from './etcd-process.ts';
import { Failure } from './failure.ts';
import type { ConfigChanges, NodeFolder } from './node-folder.ts';
import { memberNameOf, type MemberRecord } from './node-record.ts';
import { retry } from './retry.ts';
import { endingWith, SILENT, taskFor, type Task } from './task.ts';

const WITHDRAWAL_MS = 10 * SECOND_MS;
const REMOVAL_CHECK_MS = 2 * SECOND_MS;

export interface Learner {
  folder: NodeFolder;
  record: MemberRecord;
  /** Under the promotion token. */
  client: GateClient;
  etcd: EtcdProcess;
}

export interface Voter {
  record: MemberRecord;
  warnings: Finding[];
  /** After a renewal or a move. */
  changes?: ConfigChanges;
  /** Set if it had its vote before this command, and at this address. */
  wasVoter?: true;
}

type Withdrawal = 'withdrawn' | 'promoted';

const askToWithdraw = (
  { record, client }: Pick<Learner, 'record' | 'client'>,
  task: Task,
): Promise<Withdrawal> =>
  retry(task, ({ signal }) => client.withdraw(record.id, { signal })).then(
    () => 'withdrawn',
    (error: unknown) => {
      if (isRefusal(error, 'MEMBER_ALIVE')) return 'promoted';
      throw error;
    },
  );

/** Asks the gate to remove the learner, and saves what is known afterwards. */
export async function withdraw(learner: Omit<Learner, 'etcd'>, task: Task): Promise<MemberRecord> {
  const record = { ...learner.record, state: await askToWithdraw(learner, task) };
  learner.folder.saveRecord(record);
  return record;
}

/** A full disk must not hide what happened in the cluster. The next run asks the gate again. */
function saveState(
  { folder, record }: Learner,
  state: Withdrawal,
  { reporter }: Task,
): MemberRecord {
  const saved = { ...record, state };
  if (state === 'promoted') delete saved.former;
  try {
    folder.saveRecord(saved);
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    const why = code === 'ENOSPC' ? 'its disk is full' : message;
    reporter.note(`Warning: ${folder.recordPath} could not be updated: ${why}.`);
  }
  return saved;
}

export const isGone = (error: unknown): error is GateRefusal | Refusal =>
  isRefusal(error, 'JOIN_GONE', 'NODE_REMOVED', 'CLUSTER_RECOVERED');

/** The refusal with which the gate says that this member is gone. Null if none comes in time. */
const askIfRemoved = ({ record, client }: Learner): Promise<Error | null> =>
  retry(taskFor(REMOVAL_CHECK_MS, SILENT), ({ signal }) =>
    client.joinStatus(record.id, { signal }),
  ).then(
    () => null,
    (error: unknown) => (isGone(error) ? error : null),
  );

async function stopOrWarn({ etcd }: Learner): Promise<string[]> {
  return (await etcd.stop()) ? [] : ['etcd still runs, and is no member. Stop it.'];
}

/** etcd is stopped only once the gate has confirmed that it is no member: it may be a voter. */
async function giveUp(learner: Learner, error: unknown, task: Task): Promise<Voter> {
  const { etcd } = learner;
  const { reporter, made } = task;
  // A removed member's etcd fails as it starts, and the removal is then the real cause.
  const cause = (error === etcd.failed.reason ? await askIfRemoved(learner) : null) ?? error;
  // Its etcd and its data stay until the gate has confirmed that this node may come back.
  if (isRefusal(cause, 'CLUSTER_RECOVERED') && !learner.record.former) throw cause;
  if (isGone(cause)) {
    saveState(learner, cause.code === 'NODE_REMOVED' ? 'promoted' : 'withdrawn', task);
    reporter.note(...(await stopOrWarn(learner)));
    throw cause;
  }

  reporter.doing('Withdrawing the admission');
  const tail = etcd.logTail();
  const after = await askToWithdraw(learner, taskFor(WITHDRAWAL_MS, reporter)).then(
    (state) => saveState(learner, state, task),
    () => learner.record,
  );
  // The answer to the withdrawal shows whether an unconfirmed promotion took effect.
  if (after.state !== 'admitted') made.unconfirmed = null;
  if (after.state === 'promoted' && !etcd.failed.aborted) return { record: after, warnings: [] };
  const outcome = {
    withdrawn: 'The admission was withdrawn, so this node is not a member.',
    promoted: 'This node is a voter already, and the cluster counts on it. Start its etcd.',
    admitted:
      etcd.status === 'not-started' && !learner.folder.holdsData()
        ? 'The gate did not confirm a withdrawal. etcd has not started here, so its learner expires by itself.'
        : 'The gate did not confirm a withdrawal, so etcd was not stopped: it may be a voter. ' +
          'Run this command again to find out.',
  }[after.state];
  const notes = [
    ...tail,
    outcome,
    ...(after.state === 'withdrawn' ? await stopOrWarn(learner) : []),
  ];
  if (cause instanceof Failure) cause.notes.push(...notes);
  else reporter.note(...notes);
  throw cause;
}

/** Runs `start`, and calls the promotion callback until the node votes. */
export async function becomeVoter(
  learner: Learner,
  task: Task,
  start: () => Promise<void> | void = () => undefined,
): Promise<Voter> {
  const { client, etcd } = learner;
  let warnings: Finding[];
  try {
    await start();
    task.reporter.doing(`Waiting for ${memberNameOf(learner.record)} to catch up`);
    ({ warnings } = await retry(
      endingWith(task, etcd.failed),
      (options) => client.promote(learner.record.id, options),
      { waitsFromTheStart: true },
    ));
  } catch (error) {
    return giveUp(learner, error, task);
  }
  return { record: saveState(learner, 'promoted', task), warnings };
}
