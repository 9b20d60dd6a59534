import type { Finding } from '../../contract/common.ts';
import type { DesiredState } from '../../contract/sync.ts';
import { shellWord } from '../../core/input.ts';
import { SECOND_MS } from '../../core/limits.ts';
import type { Connection } from '../gate-link.ts';
import type { MemberRecord } from '../node-record.ts';
import type { JoinOptions } from '../options.ts';
import { withTimeout, type Task } from '../task.ts';

export interface SyncOptions extends JoinOptions {
  watches: boolean;
}

export const controlsEtcd = ({ startCommand, stopCommand }: SyncOptions): boolean =>
  startCommand !== null && stopCommand !== null;

/** The remedy when `sync` has to do something that takes --start and --stop. */
export const giveCommands = ({ folder }: SyncOptions, action: string): string =>
  `sync can ${action} only with commands that start and stop etcd. With the shipped units, run: joingate sync --node-dir ${shellWord(folder.dir)} --start 'systemctl start joingate-etcd' --stop 'systemctl stop joingate-etcd'`;

/** What a step works with. The record and the connection are made anew for each step. */
export interface StepInput {
  options: SyncOptions;
  record: MemberRecord;
  /** Under the node's own token. */
  connection: Connection;
  desired: DesiredState;
  task: Task;
}

export interface StepResult {
  /** A sentence for each thing that it has changed. */
  done?: string[];
  /** What stays wrong. `--watch` shows each when it first appears. */
  warnings?: Finding[];
  /** Asks `--watch` for the next pass within this time, even if the desired state stays the same. */
  againInMs?: number;
}

/**
 * One part of a pass. It changes nothing when its part is up to date. It holds the folder's lock,
 * so it returns `againInMs` in place of waiting, unless it has restarted etcd. If it throws, the
 * later steps still run.
 */
export type Step = (input: StepInput) => Promise<StepResult> | StepResult;

/** Gives up on a gate that has gone away, so that the folder's lock is soon free again. */
export const briefly = <T>(task: Task, work: (task: Task) => Promise<T>): Promise<T> =>
  withTimeout(task, 5 * SECOND_MS, work);
