/** One pass of `sync`: ask the gate, and then bring the folder up to date under its lock. */

import { isDeepStrictEqual } from 'node:util';
import { GateRefusal, isRefusal } from '../../client/errors.ts';
import type { Finding } from '../../contract/common.ts';
import type { DesiredState } from '../../contract/sync.ts';
import { EtcdProcess } from '../etcd-process.ts';
import { gateIsTooOld } from '../failure.ts';
import { withFolderLock } from '../folder-lock.ts';
import { hasOpenKeySwap } from '../key-swap.ts';
import type { NodeFolder } from '../node-folder.ts';
import type { MemberRecord } from '../node-record.ts';
import { requireMember } from '../renew.ts';
import { retry } from '../retry.ts';
import { usesRevocationList } from '../revocation/config.ts';
import { LIST_REPAIRED, repairRevocationList, repairs } from '../revocation/files.ts';
import { stopEtcd } from '../stop-etcd.ts';
import type { Task } from '../task.ts';
import { renewCertificates } from './certificates.ts';
import { rejoin } from './rejoin.ts';
import { resumeTurn } from './rollout.ts';
import type { StepInput, StepResult, SyncOptions } from './step.ts';
import { STEPS } from './steps.ts';

export interface PassResult {
  record: MemberRecord;
  /** Of the desired state that it worked from, if it had one. */
  tag?: string;
  done: string[];
  warnings: Finding[];
  /** What the steps that failed have thrown. */
  errors: unknown[];
  againInMs: number;
}

/** Holds the gate's answer back while the desired state is the one with this tag. */
export interface Wait {
  known?: string;
  waitSeconds?: number;
}

type Work = () => Promise<StepResult> | StepResult;

/** Null for a node that is on its way back after a recovery: it is in neither cluster. */
async function ask(
  { gate, watches }: SyncOptions,
  record: MemberRecord,
  wait: Wait,
  task: Task,
): Promise<DesiredState | GateRefusal | null> {
  if (record.former) return null;
  const { client } = await gate.asMember(record);
  return retry(task, ({ signal }) => client.desiredState(record.id, { ...wait, signal }), {
    only: () => !watches,
  }).catch((error: unknown) => {
    if (isRefusal(error, 'CLUSTER_RECOVERED', 'NODE_REMOVED', 'NOT_FOUND')) return error;
    throw error;
  });
}

/** A voter that was shut out after a recovery would otherwise keep the old cluster running. */
async function stopRemoved(
  options: SyncOptions,
  { node }: MemberRecord,
  task: Task,
): Promise<void> {
  if (options.stopCommand === null) return;
  const etcd = new EtcdProcess(options.folder, node);
  await stopEtcd(etcd, options.stopCommand, null, task).catch((why: unknown) =>
    task.reporter.note((why as Error).message),
  );
}

function workFor(
  options: SyncOptions,
  record: MemberRecord,
  heard: DesiredState | GateRefusal | null,
  task: Task,
): Work[] {
  // An earlier step may have renewed the node's token.
  const input = async (): Promise<Omit<StepInput, 'desired'>> => {
    const now = requireMember(options.folder);
    return { options, record: now, connection: await options.gate.asMember(now), task };
  };
  if (heard && !(heard instanceof GateRefusal)) {
    return STEPS.map((step) => async () => step({ ...(await input()), desired: heard }));
  }
  if (heard?.code === 'NOT_FOUND') {
    const tooOld = gateIsTooOld('for sync, which can only renew through it');
    return [async () => renewCertificates(await input()), () => Promise.reject(tooOld)];
  }
  if (heard?.code === 'NODE_REMOVED') {
    return [() => stopRemoved(options, record, task).then(() => Promise.reject(heard))];
  }
  return [() => rejoin(options, record, heard, task)];
}

/** Runs before the gate is asked: the gate may need this etcd, which accepts nobody while its list or key is broken. */
async function repairFolder(folder: NodeFolder, task: Task): Promise<void> {
  const lacksList = usesRevocationList(folder) && repairs(folder.dir).length > 0;
  // Taking the lock finishes a swap.
  if (!lacksList && !hasOpenKeySwap(folder.dir)) return;
  const repair = (): Promise<boolean> => Promise.resolve(lacksList && repairRevocationList(folder));
  if (await withFolderLock(folder.dir, repair, { ...task, isSync: true })) {
    task.reporter.note(LIST_REPAIRED);
  }
}

/** Throws if it could not begin. The lock is not held while the gate is asked, which may take long. */
export async function runPass(options: SyncOptions, wait: Wait, task: Task): Promise<PassResult> {
  const { folder } = options;
  await repairFolder(folder, task);
  const read = (): MemberRecord => {
    const saved = folder.readRecord();
    return saved?.state === 'withdrawn' && saved.former ? saved : requireMember(folder);
  };
  const errors: unknown[] = [];
  const { done = [] } = await resumeTurn(options, read(), task).catch((error: unknown) => {
    errors.push(error);
    return { done: [] };
  });
  task.reporter.note(...done);
  const record = read();
  const heard = await ask(options, record, wait, task);
  const pass = async (): Promise<PassResult | null> => {
    if (!isDeepStrictEqual(folder.readRecord(), record)) return null;
    const result: PassResult = { record, done, warnings: [], errors, againInMs: Infinity };
    for (const work of workFor(options, record, heard, task)) {
      task.signal.throwIfAborted();
      try {
        const { done = [], warnings = [], againInMs = Infinity } = await work();
        task.reporter.note(...done);
        result.done.push(...done);
        result.warnings.push(...warnings);
        result.againInMs = Math.min(result.againInMs, againInMs);
      } catch (error) {
        result.errors.push(error);
      }
    }
    return { ...result, ...(heard && 'tag' in heard && { tag: heard.tag }) };
  };
  // If another command has changed the node meanwhile, the gate's answer was for what it used to be.
  const result = await withFolderLock(folder.dir, pass, { ...task, isSync: true });
  return result ?? runPass(options, {}, task);
}
