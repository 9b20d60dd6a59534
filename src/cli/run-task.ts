import { parseDuration } from '../core/durations.ts';
import { Failure } from '../node/failure.ts';
import { deadlineIn, type ChangesMade, type Task } from '../node/task.ts';
import type { Invocation } from './command.ts';
import { PartlyDone } from './output/failures.ts';
import { openReporter } from './output/reporter.ts';

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

/** 0 waits for ever. */
const parseTimeout = (text: string): number => parseDuration(text) || Infinity;

/** Runs a long command under `--timeout`. A first signal lets it clean up; a second ends it. */
export async function runTask<T>(
  { timeout }: { timeout: string },
  { parse }: Invocation,
  work: (task: Task) => Promise<T>,
): Promise<T> {
  const timeoutMs = parse('timeout', timeout, parseTimeout) ?? 0;
  const deadline = deadlineIn(timeoutMs);
  const stopListening = (): void => {
    for (const signal of SIGNALS) process.off(signal, interrupt);
  };
  function interrupt(signal: NodeJS.Signals): void {
    stopListening();
    deadline.abort(new Failure('local', `Interrupted by ${signal}.`));
  }
  for (const signal of SIGNALS) process.on(signal, interrupt);
  const reporter = openReporter();
  const made: ChangesMade = { replaced: [], unconfirmed: null };
  try {
    return await work({ reporter, signal: deadline.signal, made });
  } catch (error) {
    throw made.replaced.length > 0 || made.unconfirmed ? new PartlyDone(error, made) : error;
  } finally {
    reporter.end();
    stopListening();
    deadline.end();
  }
}
