import { setTimeout as sleep } from 'node:timers/promises';

/** The first call is slow because code is loading, which is no reason for a long rest. */
const MAX_REST_MS = 20;
/** So that a process which is never idle still gets on. */
const MAX_RESTS = 10;
const BURST_MS = 10_000;

const idleMs = (): number => performance.nodeTiming.idleTime;

/** Node accepts one connection for each turn of its loop, so only idleness shows that none waits. */
async function restUntilIdle(workedMs: number): Promise<void> {
  const before = idleMs();
  await sleep(Math.min(workedMs, MAX_REST_MS));
  for (let rests = 1; rests < MAX_RESTS && idleMs() - before < 1; rests++) await sleep(MAX_REST_MS);
}

/**
 * Runs the calls of `work` one at a time. Once more than `burst` have come within BURST_MS, it rests after
 * each for as long as it took. A flood then gets only the time that health checks and refusals leave over.
 */
export function paced<A, R>(
  work: (argument: A) => Promise<R>,
  burst = 0,
): (argument: A) => Promise<R> {
  let rested: Promise<void> = Promise.resolve();
  const latestArrivals: number[] = [];
  return (argument) => {
    const now = performance.now();
    const oldest = latestArrivals.push(now) > burst ? latestArrivals.shift() : undefined;
    const isFlood = oldest !== undefined && now - oldest < BURST_MS;
    let startedAt = 0;
    const result = rested.then(() => {
      startedAt = performance.now();
      return work(argument);
    });
    const rest = async (): Promise<void> => {
      if (isFlood) await restUntilIdle(performance.now() - startedAt);
    };
    rested = result.then(rest, rest);
    return result;
  };
}
