import type { RefusalCode } from '../core/codes.ts';
import { Refusal } from '../core/findings.ts';
import { MAX_WAIT_MS } from '../core/limits.ts';
import type { Clock } from '../store/system.ts';

const RETRY_MS = 100;
/** For a wait on somebody else's join or maintenance. Its end wakes the waiter, unless another replica ends it. */
const QUEUE_RETRY_MS = 250;
const MAX_PAUSE_MS = 500;
/** The more requests wait, the more slowly each retries, so that etcd's load stays the same. */
const PAUSE_PER_WAITER_MS = 4;
/** From this many on, waiters wake on common ticks, so that each observation serves many. */
const CROWD = 16;

/** From `Prefer: wait`. */
export interface WaitTimeout {
  waitMs: number;
  /** Aborts when the time is up, the caller has gone, or the replica is draining. */
  signal?: AbortSignal;
}

export const NO_WAIT: WaitTimeout = { waitMs: 0 };

const QUEUES: readonly RefusalCode[] = [
  'JOIN_IN_PROGRESS',
  'MEMBER_UNSTARTED',
  'MAINTENANCE_IN_PROGRESS',
];

const retryMsOf = ({ code, retryAfterMs }: Refusal): number =>
  retryAfterMs ?? (QUEUES.includes(code) ? QUEUE_RETRY_MS : RETRY_MS);

/** Repeats a request through retryable refusals. It holds no lock meanwhile, so it blocks no repair. */
export class LongPoll {
  readonly #clock: Clock;
  readonly #sleepers = new Set<() => void>();
  #waiters = 0;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  get size(): number {
    return this.#waiters;
  }

  /** This replica has changed something that may have been in a waiter's way. */
  wakeAll(): void {
    for (const wake of this.#sleepers) wake();
  }

  /** `wakeOn` may replace the pause with something that ends as soon as the cause does. */
  async retry<T>(
    { waitMs, signal }: WaitTimeout,
    attempt: () => Promise<T>,
    wakeOn?: (maxMs: number) => Promise<unknown> | undefined,
  ): Promise<T> {
    if (waitMs <= 0) return attempt();
    const until = this.#clock.now() + Math.min(waitMs, MAX_WAIT_MS);
    let isWaiting = false;
    try {
      for (;;) {
        try {
          return await attempt();
        } catch (error) {
          const leftMs = until - this.#clock.now();
          if (!(error instanceof Refusal && error.retryable) || leftMs <= 0) throw error;
          if (!isWaiting) this.#waiters++;
          isWaiting = true;
          const pauseMs = this.#pauseMsAfter(error);
          await (wakeOn?.(Math.min(MAX_PAUSE_MS, leftMs)) ??
            this.pause(Math.min(pauseMs, leftMs), signal));
          // A last attempt at the deadline could take a whole probe timeout beyond it.
          if (signal?.aborted || this.#clock.now() >= until) throw error;
        }
      }
    } finally {
      if (isWaiting) this.#waiters--;
    }
  }

  /** Sleeps, but ends early once this replica has changed something. */
  async pause(durationMs: number, signal?: AbortSignal): Promise<void> {
    if (signal?.aborted) return;
    const woken = new AbortController();
    const wake = (): void => woken.abort();
    this.#sleepers.add(wake);
    signal?.addEventListener('abort', wake);
    await this.#clock.sleep(durationMs, woken.signal);
    signal?.removeEventListener('abort', wake);
    this.#sleepers.delete(wake);
  }

  #pauseMsAfter(refusal: Refusal): number {
    const pauseMs = Math.max(
      Math.min(retryMsOf(refusal), MAX_PAUSE_MS),
      this.#waiters * PAUSE_PER_WAITER_MS,
    );
    if (this.#waiters < CROWD) return pauseMs;
    return pauseMs + QUEUE_RETRY_MS - ((this.#clock.now() + pauseMs) % QUEUE_RETRY_MS);
  }
}
