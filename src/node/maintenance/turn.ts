import { setTimeout as sleep } from 'node:timers/promises';
import { take } from '../folder-lock.ts';
import type { Task } from '../task.ts';

const POLL_MS = 100;

/**
 * To the gate, all of a host's `maintenance run` commands are one job, so that one can go on after
 * another was killed. They take turns by an abstract socket, which lasts until this process ends.
 */
export async function awaitTurnOnHost(memberId: string, { reporter, signal }: Task): Promise<void> {
  if (process.platform !== 'linux') return;
  for (;;) {
    const lock = await take(`\0joingate-maintenance-${memberId}`);
    if (lock?.unref()) return;
    reporter.waiting('Another joingate maintenance run on this host is working on this member.');
    await sleep(POLL_MS);
    signal.throwIfAborted();
  }
}
