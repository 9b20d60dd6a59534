/** Stops a node's etcd for certain, before its data is moved. */

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, fstatSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { SECOND_MS } from '../core/limits.ts';
import { environmentWithout, processesRunning, type EtcdProcess } from './etcd-process.ts';
import { Failure } from './failure.ts';
import type { NodeFolder } from './node-folder.ts';
import { isListening } from './ports.ts';
import { openStartLog, startLogTail } from './start-log.ts';
import type { Task } from './task.ts';

/** An etcd without quorum takes some seconds to give up the requests that it holds. */
const EXIT_WAIT_MS = 20 * SECOND_MS;
const POLL_MS = 20;

/** Returns how the command failed, with the end of its output, or null if it succeeded. */
async function runStopCommand(
  folder: NodeFolder,
  command: string,
  secret: string | null,
  { signal }: Task,
): Promise<string[] | null> {
  const log = openStartLog(folder);
  const offset = fstatSync(log).size;
  const child = spawn(command, {
    shell: true,
    stdio: ['ignore', log, log],
    env: { ...environmentWithout(secret), JOINGATE_ETCD_CONFIG: folder.configPath },
  });
  closeSync(log);
  child.unref();
  await once(child, 'exit', { signal }).catch((error: unknown) => {
    throw signal.aborted ? signal.reason : error;
  });
  if (child.exitCode === 0) return null;
  const how = child.signalCode ?? String(child.exitCode);
  return [`The stop command ended with ${how}.`, ...startLogTail(folder, offset)];
}

/**
 * Throws unless etcd has ended. Without a stop command it ends only what `etcd.start` left running,
 * because a service manager would start any other etcd again while its data is being moved.
 */
export async function stopEtcd(
  etcd: EtcdProcess,
  stopCommand: string | null,
  secret: string | null,
  task: Task,
): Promise<void> {
  const { folder, listener } = etcd;
  // etcd closes its ports before its files.
  const runs = async (): Promise<boolean> =>
    processesRunning(folder.configPath).length > 0 || isListening(listener);
  // The command runs even if no etcd does: a service manager may be about to start it again.
  const failure =
    stopCommand === null ? null : await runStopCommand(folder, stopCommand, secret, task);
  const isOurs = etcd.isStoppable;
  if (isOurs) await etcd.stop();
  const isEnding = isOurs || (stopCommand !== null && failure === null);
  const giveUpAt = performance.now() + (isEnding ? EXIT_WAIT_MS : 0);
  while (await runs()) {
    task.signal.throwIfAborted();
    if (performance.now() > giveUpAt) {
      throw new Failure('local', `etcd still runs from ${folder.dir}. Its data was not touched.`, {
        remedy:
          stopCommand === null
            ? 'Stop etcd and run this command again, or give it --stop. With the shipped units, run: systemctl stop joingate-etcd'
            : 'Check --stop, or stop etcd by hand. Then run this command again.',
        notes: failure ?? [],
      });
    }
    await sleep(POLL_MS);
  }
}
