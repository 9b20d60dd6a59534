/** The lock is an abstract socket, which Linux frees however a process ends, so none is ever stale. */

import { createHash } from 'node:crypto';
import { createServer, type Server } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { Failure } from './failure.ts';
import { finishKeySwap, hasOpenKeySwap } from './key-swap.ts';
import { NodeFolder } from './node-folder.ts';
import type { Task } from './task.ts';

const POLL_MS = 50;

interface Caller extends Partial<Pick<Task, 'reporter' | 'signal'>> {
  isSync?: boolean;
}

/** Null if another process has it. */
export function take(name: string): Promise<Server | null> {
  const lock = createServer((socket) => socket.destroy());
  return new Promise((settle) => {
    lock.once('error', ({ code }: NodeJS.ErrnoException) =>
      settle(code === 'EADDRINUSE' ? null : lock),
    );
    lock.listen(name, () => settle(lock));
  });
}

async function awaitTurn(name: string, { reporter, signal }: Caller): Promise<Server> {
  for (let attempts = 0; ; attempts++) {
    const lock = await take(name);
    if (lock) return lock;
    if (attempts === 20) reporter?.doing('Waiting for another joingate command in this folder');
    await sleep(POLL_MS);
    signal?.throwIfAborted();
  }
}

/**
 * Runs `ownWork` while nothing else may use the folder. Of two commands, the second fails at once.
 * `sync` comes and goes by itself, so it waits for a command, and a command waits for it.
 */
export async function withFolderLock<T>(
  dir: string,
  ownWork: () => Promise<T>,
  caller: Caller = {},
): Promise<T> {
  // Until a killed swap is finished, the key may not fit the certificates, and nothing else can work.
  const work = async (): Promise<T> => {
    if (hasOpenKeySwap(dir)) finishKeySwap(new NodeFolder(dir));
    return ownWork();
  };
  if (process.platform !== 'linux') return work();
  const name = `\0joingate-${createHash('sha256').update(dir).digest('hex')}`;
  const forCommands = caller.isSync ? undefined : await take(`${name}-command`);
  if (forCommands === null) {
    throw new Failure('local', `Another joingate command is working in ${dir}.`, {
      remedy: 'Wait for it to end, or stop it.',
    });
  }
  try {
    const lock = await awaitTurn(name, caller);
    return await work().finally(() => lock.close());
  } finally {
    forCommands?.close();
  }
}
