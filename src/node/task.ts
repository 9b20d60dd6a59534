import { Deadline } from '../client/deadline.ts';
import type { Finding, MemberRef } from '../contract/common.ts';
import { formatDuration } from '../core/durations.ts';
import { Failure } from './failure.ts';

/** Where a long command reports its progress. */
export interface Reporter {
  /** Something has happened, or the user has to do something. */
  note(...lines: string[]): void;
  /** What is under way now. */
  doing(activity: string): void;
  /** The same, for what changes too often for a log. Only a terminal shows it. */
  progress(activity: string): void;
  /** Why it cannot go on yet. Called after every attempt, so mostly with the same causes. */
  waiting(causes: readonly Finding[] | string): void;
  /** Each warning is shown once. */
  warn(warnings: readonly Finding[]): void;
}

/** What a command has changed. A failure must tell the user of the gate's changes. */
export interface ChangesMade {
  /** Dead members that `--replace` has removed. */
  replaced: MemberRef[];
  /** A change that the gate began, and has not confirmed since. */
  unconfirmed: Finding | null;
  /** Whether the command has started a member's etcd again, or completed its configuration. */
  onHost?: boolean;
}

/** What every step of a long command runs under. */
export interface Task {
  reporter: Reporter;
  /** Aborts, with a Failure as its reason, when time runs out or the user interrupts. */
  signal: AbortSignal;
  made: ChangesMade;
}

/** A task of its own, for work that must go on after the command's has ended. */
export function taskFor(timeoutMs: number, reporter: Reporter): Task {
  // Node 20 collects the signal of AbortSignal.timeout once only a combined signal refers to it.
  const timer = new AbortController();
  setTimeout(() => timer.abort(), timeoutMs).unref();
  return { reporter, signal: timer.signal, made: { replaced: [], unconfirmed: null } };
}

/** The same task, which also ends when `other` aborts. */
export const endingWith = (task: Task, other: AbortSignal): Task => ({
  ...task,
  signal: AbortSignal.any([task.signal, other]),
});

/** Like `taskFor`, but it also ends with `task`. Its caller must expect it to run out of time. */
export const limitedTo = (task: Task, timeoutMs: number, reporter = task.reporter): Task =>
  endingWith(taskFor(timeoutMs, reporter), task.signal);

/** Aborts with the Failure that a user is shown when time runs out. */
export const deadlineIn = (timeoutMs: number, parent?: AbortSignal): Deadline =>
  new Deadline(
    timeoutMs,
    () => new Failure('timeout', `Timed out after ${formatDuration(timeoutMs)}.`),
    parent,
  );

/** Runs a part of the task under a shorter timeout. It leaves nothing on `task`, which may run for months. */
export function withTimeout<T>(
  task: Task,
  timeoutMs: number,
  work: (task: Task) => Promise<T>,
): Promise<T> {
  const deadline = deadlineIn(timeoutMs, task.signal);
  return work({ ...task, signal: deadline.signal }).finally(() => deadline.end());
}

/** Aborts `graceMs` after the task ends, so that a request that is under way can still be answered. */
export function withGrace({ signal }: Task, graceMs: number): AbortSignal {
  const late = new AbortController();
  signal.addEventListener('abort', () => {
    setTimeout(() => late.abort(signal.reason), graceMs).unref();
  });
  return late.signal;
}

export const describeReplaced = ({ id, name }: MemberRef): string =>
  `Removed ${name} (${id}), which was dead.`;

/** Only one answer names a removal, and it may be a refusal that is then retried. */
export function noteReplaced({ reporter, made }: Task, members: readonly MemberRef[] = []): void {
  const added = members.filter(({ id }) => !made.replaced.some((known) => known.id === id));
  made.replaced.push(...added);
  for (const member of added) reporter.note(describeReplaced(member));
}

export const SILENT: Reporter = {
  note: () => null,
  doing: () => null,
  progress: () => null,
  waiting: () => null,
  warn: () => null,
};
