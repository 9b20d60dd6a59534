import { execFile } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { SECOND_MS } from '../../core/limits.ts';

/** The kernel makes a new one at each boot. Undefined where there is no /proc. */
export function bootId(): string | undefined {
  try {
    return readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').trim() || undefined;
  } catch {
    return undefined;
  }
}

/** Whether systemd has begun a shutdown, or `shutdown -r +5` has scheduled one. */
export async function isShuttingDown(): Promise<boolean> {
  if (existsSync('/run/systemd/shutdown/scheduled')) return true;
  const state = await new Promise<string>((resolve) => {
    const options = { timeout: 5 * SECOND_MS };
    execFile('systemctl', ['is-system-running'], options, (_error, stdout) => resolve(stdout));
  });
  return state.trim() === 'stopping';
}
