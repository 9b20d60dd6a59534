import { createHash } from 'node:crypto';
import { SECOND_MS } from '../core/limits.ts';
import { Failure } from './failure.ts';
import { awaitLock, tryLock } from './host-lock.ts';
import { finishKeySwap, hasOpenKeySwap } from './key-swap.ts';
import { NodeFolder } from './node-folder.ts';
import type { Task } from './task.ts';

interface Caller extends Partial<Pick<Task, 'reporter' | 'signal'>> {
  isSync?: boolean;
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
  const name = createHash('sha256').update(dir).digest('hex');
  const forCommands = caller.isSync ? undefined : await tryLock(`${name}-command`);
  if (forCommands === null) {
    throw new Failure('local', `Another joingate command is working in ${dir}.`, {
      remedy: 'Wait for it to end, or stop it.',
    });
  }
  const onWait = (waitedMs: number): void => {
    if (waitedMs === SECOND_MS)
      caller.reporter?.doing('Waiting for another joingate command in this folder');
  };
  try {
    const lock = await awaitLock(name, onWait, caller.signal);
    return await work().finally(() => lock.close());
  } finally {
    forCommands?.close();
  }
}
