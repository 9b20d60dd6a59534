/** A lock among this host's processes. It is an abstract socket, which Linux frees however a process ends. */

import { createServer, type Server } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';

const POLL_MS = 50;

/** Null if another process has it. */
export function tryLock(name: string): Promise<Server | null> {
  const lock = createServer((socket) => socket.destroy());
  return new Promise((settle) => {
    lock.once('error', ({ code }: NodeJS.ErrnoException) =>
      settle(code === 'EADDRINUSE' ? null : lock),
    );
    lock.listen(`\0joingate-${name}`, () => settle(lock));
  });
}

/** Calls `onWait` after each try that fails. */
export async function awaitLock(
  name: string,
  onWait: (waitedMs: number) => void,
  signal?: AbortSignal,
): Promise<Server> {
  for (let waitedMs = 0; ; waitedMs += POLL_MS) {
    const lock = await tryLock(name);
    if (lock) return lock;
    onWait(waitedMs);
    await sleep(POLL_MS);
    signal?.throwIfAborted();
  }
}
