import { spawn } from 'node:child_process';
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

/** Runs a command with no shell, on this process's streams, and passes signals on to it. */
export function runCommand(
  [program = '', ...args]: readonly string[],
  { env, keepsStdoutFree }: { env: NodeJS.ProcessEnv; keepsStdoutFree: boolean },
): Promise<CommandEnd> {
  const passOn = (signal: NodeJS.Signals): void => void child.kill(signal);
  for (const signal of SIGNALS) process.on(signal, passOn);
  const child = spawn(program, args, { env, stdio: [0, keepsStdoutFree ? 2 : 1, 2] });
  return new Promise<CommandEnd>((resolve) => {
    child.once('exit', (code, signal) =>
      resolve({ status: signal ? 128 + constants.signals[signal] : (code ?? 1) }),
    );
    child.on('error', ({ code = '' }: NodeJS.ErrnoException) => {
      // A signal that may not be sent is an error too, and the command then runs on.
      if (child.pid !== undefined) return;
      const [status, why] = code === 'ENOENT' ? [127, 'was not found'] : [126, 'cannot be run'];
      resolve({ status, problem: `The command ${quoted(program)} ${why} (${code}).` });
    });
  }).finally(() => {
    for (const signal of SIGNALS) process.off(signal, passOn);
  });
}

/**
 * To the gate, all of a host's `maintenance run` commands are one job, so that one can go on after
 * another was killed. So they keep each other out by a lock on the host, until their process ends.
 */
export async function awaitOtherRuns(memberId: string, { reporter, signal }: Task): Promise<void> {
  if (process.platform !== 'linux') return;
  const onWait = (): void =>
    reporter.waiting('Another joingate maintenance run on this host is working on this member.');
  (await awaitLock(`maintenance-${memberId}`, onWait, signal)).unref();
}
