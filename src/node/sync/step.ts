import type { Finding } from '../../contract/common.ts';
import type { DesiredState } from '../../contract/sync.ts';
import type { Connection } from '../gate-link.ts';
import type { MemberRecord } from '../node-record.ts';
import type { JoinOptions } from '../options.ts';
import type { Task } from '../task.ts';

export interface SyncOptions extends JoinOptions {
  watches: boolean;
}

export const controlsEtcd = ({ startCommand, stopCommand }: SyncOptions): boolean =>
  startCommand !== null && stopCommand !== null;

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
 * so it never waits for the cluster: it returns `againInMs`. If it throws, the later steps still run.
 */
export type Step = (input: StepInput) => Promise<StepResult> | StepResult;
