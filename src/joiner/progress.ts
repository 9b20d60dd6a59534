import type { Finding } from '../contract/common.ts';

/** Where a long command says how it is getting on. */
export interface Progress {
  /** Something has happened, or the user has to do something. */
  note(...lines: string[]): void;
  /** What is under way now. */
  doing(activity: string): void;
  /** Why it cannot go on yet. Called after every attempt, so mostly with the same causes. */
  waiting(causes: readonly Finding[] | string): void;
}

/** What every step of a long command runs under. */
export interface Task {
  progress: Progress;
  /** Aborts, with a Failure as its reason, when time runs out or the user interrupts. */
  signal: AbortSignal;
}

export const SILENT: Progress = { note: () => null, doing: () => null, waiting: () => null };
