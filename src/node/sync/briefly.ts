import { Deadline } from '../../client/deadline.ts';
import { formatDuration } from '../../core/durations.ts';
import { SECOND_MS } from '../../core/limits.ts';
import { Failure } from '../failure.ts';
import type { Task } from '../task.ts';

const BRIEF_MS = 5 * SECOND_MS;

/** Gives up on a gate that has gone away, so that the folder's lock is soon free again. */
export function briefly<T>(
  task: Task,
  work: (task: Task) => Promise<T>,
  limitMs = BRIEF_MS,
): Promise<T> {
  const tooLate = (): Error =>
    new Failure('timeout', `Timed out after ${formatDuration(limitMs)}.`);
  const deadline = new Deadline(limitMs, tooLate, task.signal);
  return work({ ...task, signal: deadline.signal }).finally(() => deadline.end());
}
