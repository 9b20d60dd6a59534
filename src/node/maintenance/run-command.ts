import { spawn, type ChildProcess } from 'node:child_process';
import { constants } from 'node:os';
import { quoted } from '../../core/input.ts';
import { awaitLock } from '../host-lock.ts';
import type { Task } from '../task.ts';

const SIGNALS = ['SIGHUP', 'SIGINT', 'SIGQUIT', 'SIGTERM', 'SIGUSR2'] as const;

export interface CommandEnd {
  /** As a shell would report it. */
  status: number;
  /** Why it could not be started. */
  problem?: string;
}

function notStarted(program: string, { code = '' }: NodeJS.ErrnoException): CommandEnd {
  const [status, why] = code === 'ENOENT' ? [127, 'was not found'] : [126, 'cannot be run'];
  return { status, problem: `The command ${quoted(program)} ${why} (${code}).` };
}

/** Runs a command with no shell, on this process's streams, and passes signals on to it. Never throws. */
export async function runCommand(
  [program = '', ...args]: readonly string[],
  { env, keepsStdoutFree }: { env: NodeJS.ProcessEnv; keepsStdoutFree: boolean },
): Promise<CommandEnd> {
  let child: ChildProcess | undefined;
  const passOn = (signal: NodeJS.Signals): void => void child?.kill(signal);
  for (const signal of SIGNALS) process.on(signal, passOn);
  try {
    return await new Promise<CommandEnd>((resolve, reject) => {
      // `spawn` throws some errors, such as ENOTDIR and ETXTBSY, and emits the others.
      child = spawn(program, args, { env, stdio: [0, keepsStdoutFree ? 2 : 1, 2] });
      child.once('exit', (code, signal) =>
        resolve({ status: signal ? 128 + constants.signals[signal] : (code ?? 1) }),
      );
      child.on('error', (error) => {
        // A signal that may not be sent is an error too, and the command then runs on.
        if (child?.pid === undefined) reject(error);
      });
    });
  } catch (error) {
    return notStarted(program, error as NodeJS.ErrnoException);
  } finally {
    for (const signal of SIGNALS) process.off(signal, passOn);
  }
}

/**
 * All `maintenance run` commands on a host give the gate the same owner, so that a new one can take
 * over from one that was killed. The gate cannot tell them apart, so a lock on the host lets only
 * one run at a time. It is held until the process ends.
 */
export async function awaitOtherRuns(memberId: string, { reporter, signal }: Task): Promise<void> {
  if (process.platform !== 'linux') return;
  const onWait = (): void =>
    reporter.waiting('Another joingate maintenance run on this host is working on this member.');
  (await awaitLock(`maintenance-${memberId}`, onWait, signal)).unref();
}
