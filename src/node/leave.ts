/** Takes this node out of its cluster. etcd is stopped only once the gate confirms the removal. */

import { isRefusal } from '../client/errors.ts';
import type { Removal } from '../contract/members.ts';
import { EtcdProcess, processesRunning } from './etcd-process.ts';
import { Failure } from './failure.ts';
import { withFolderLock } from './folder-lock.ts';
import type { GateLink } from './gate-link.ts';
import { memberNameOf, type MemberRecord } from './node-record.ts';
import type { NodeOptions } from './options.ts';
import { retry } from './retry.ts';
import { stopEtcd } from './stop-etcd.ts';
import type { Task } from './task.ts';

export interface LeaveOptions extends Pick<NodeOptions, 'folder' | 'stopCommand'> {
  gate: GateLink;
  /** Shown what would happen, and throws to call it off. Null asks nobody. */
  confirm: ((preview: Removal) => Promise<void>) | null;
}

export interface Departure {
  /** Null for a node that has never been admitted, such as a spare. */
  record: MemberRecord | null;
  /** Null if the member was gone already. */
  removal: Removal | null;
  changed: boolean;
}

/** Null for a spare, which has a key and no record. A mistyped --node-dir is an error, not a node that has left. */
function readMember({ folder }: LeaveOptions): MemberRecord | null {
  const record = folder.readRecord();
  if (record?.state === 'founding') {
    throw new Failure('refused', `${folder.dir} is from a founding that never finished.`, {
      remedy: 'Run the command that founds it again, and leave afterwards.',
    });
  }
  if (record || (folder.readKey() !== null && !folder.holdsData())) return record;
  throw new Failure('local', `${folder.dir} is not the folder of a member.`, {
    remedy: 'Check --node-dir. To remove a member from anywhere, use joingate members remove.',
  });
}

/** Null if the member is gone already. */
async function askToLeave(
  { gate, confirm }: LeaveOptions,
  record: MemberRecord,
  task: Task,
): Promise<Removal | null> {
  const { client } = await gate.asMember(record);
  const ask = (dryRun: boolean): Promise<Removal> =>
    retry(task, (options) => client.leave(record.id, { ...options, dryRun }));
  try {
    if (confirm) await confirm(await ask(true));
    task.reporter.doing(`Asking the gate to remove ${memberNameOf(record)}`);
    return await ask(false);
  } catch (error) {
    if (!isRefusal(error, 'NODE_REMOVED', 'JOIN_GONE')) throw error;
    // A removed voter gets NODE_REMOVED. JOIN_GONE may mean that it still votes, and its admission is lost.
    if (error.code === 'JOIN_GONE' && record.state === 'promoted') {
      throw new Failure(
        'refused',
        'The gate has no record of this voter, so etcd was left alone.',
        {
          remedy: `If it is still a member, as an operator run: joingate members remove ${record.memberId} --force`,
        },
      );
    }
    task.made.unconfirmed = null;
    return null;
  }
}

async function stopRemovedEtcd(
  options: LeaveOptions,
  { node }: MemberRecord,
  task: Task,
): Promise<void> {
  const etcd = new EtcdProcess(options.folder, node);
  task.reporter.doing('Stopping etcd');
  // A signal is enough here: if a service manager starts a removed member again, it exits.
  if (options.stopCommand === null && (await etcd.stopEverywhere())) return;
  await stopEtcd(etcd, options.stopCommand, options.gate.secret(), task).catch((error: unknown) => {
    if (error instanceof Failure)
      error.notes.push('This node has left the cluster. Only its etcd still has to be stopped.');
    throw error;
  });
}

/** Safe to run again. Once the folder says that the node has left, it needs no gate. */
export const leave = (options: LeaveOptions, task: Task): Promise<Departure> =>
  withFolderLock(
    options.folder.dir,
    async () => {
      const { folder } = options;
      const record = readMember(options);
      // A voter that is rejoining after a recovery is "withdrawn" too, but the gate still expects it.
      if (!record || (record.state === 'withdrawn' && !record.former)) {
        return { record, removal: null, changed: false };
      }
      const isNew = record.leftAt === undefined;
      const changed = isNew || processesRunning(folder.configPath).length > 0;
      const removal = isNew ? await askToLeave(options, record, task) : null;
      if (isNew) folder.saveRecord({ ...record, leftAt: new Date().toISOString() });
      await stopRemovedEtcd(options, record, task);
      return { record, removal, changed };
    },
    task,
  );
