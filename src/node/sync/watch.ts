/** `sync --watch`: one pass after another, each begun by a change at the gate or by the clock. */

import { statSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { isRefusal } from '../../client/errors.ts';
import type { Finding } from '../../contract/common.ts';
import { SECOND_MS } from '../../core/limits.ts';
import type { Task } from '../task.ts';
import { runPass, type Wait } from './pass.ts';
import type { SyncOptions } from './step.ts';

/** The longest time between passes, and so until a change on this host is seen. */
const IDLE_MS = 10 * SECOND_MS;
/** Replicas that disagree for a while must not drive a node round in a tight loop. */
const MIN_GAP_MS = 250;
/** After a failure. It is short enough to see a change within 2 s of the gate's return. */
const RETRY_MS = SECOND_MS;
/** After a refused token, so that this host's other commands are not RATE_LIMITED for it. */
const REFUSED_RETRY_MS = 5 * SECOND_MS;

/** What is wrong after a pass. */
export interface Trouble {
  warnings: readonly Finding[];
  errors: readonly unknown[];
}

export interface Watcher {
  /** Called for each pass, since the folder may not exist yet, or may get another owner. */
  options(): SyncOptions;
  show(trouble: Trouble): void;
}

const pause = (ms: number, signal: AbortSignal): Promise<unknown> =>
  sleep(ms, null, { signal }).catch(() => null);

/** A removed node leaves the gate alone, until another command makes something new of its folder. */
async function awaitNewRecord(watcher: Watcher, { reporter, signal }: Task): Promise<void> {
  const changedAt = (): number | undefined =>
    statSync(watcher.options().folder.recordPath, { throwIfNoEntry: false })?.mtimeMs;
  const before = changedAt();
  reporter.note('sync rests until this host has joined again.');
  while (!signal.aborted && changedAt() === before) await pause(RETRY_MS, signal);
}

/** Runs until the task ends. */
export async function watch(watcher: Watcher, task: Task): Promise<void> {
  const { signal } = task;
  let wait: Wait = {};
  let failures = 0;
  for (;;) {
    const startedAt = performance.now();
    const { tag, againInMs, ...trouble } = await (async () =>
      runPass(watcher.options(), wait, task))().catch((error: unknown) => ({
      tag: undefined,
      againInMs: 0,
      warnings: [],
      errors: [error],
    }));
    if (signal.aborted) return;
    watcher.show(trouble);
    if (trouble.errors.some((error) => isRefusal(error, 'NODE_REMOVED'))) {
      await awaitNewRecord(watcher, task);
    }

    failures = trouble.errors.length > 0 ? failures + 1 : 0;
    // A step that keeps failing is tried less often. A change at the gate still ends the wait.
    const retryMs = failures > 0 ? failures * RETRY_MS : Infinity;
    const waitMs = Math.min(againInMs, retryMs, IDLE_MS);
    wait = { known: tag, waitSeconds: Math.floor(waitMs / SECOND_MS) };
    const gapMs = failures > 0 && tag === undefined ? RETRY_MS : MIN_GAP_MS;
    const isRefused = trouble.errors.some((e) => isRefusal(e, 'UNAUTHENTICATED', 'RATE_LIMITED'));
    const leftMs = startedAt + (isRefused ? REFUSED_RETRY_MS : gapMs) - performance.now();
    if (leftMs > 0) await pause(leftMs, signal);
  }
}
