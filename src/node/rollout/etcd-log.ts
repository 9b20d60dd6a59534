import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { printable } from '../../core/input.ts';
import { MAX_LOG_COLUMNS, MAX_LOG_LINES, SECOND_MS } from '../../core/limits.ts';
import type { NodeOptions } from '../options.ts';
import { journalCommand, startLogTail } from '../start-log.ts';
import type { OpenTurn } from './turn-file.ts';

export const toLine = (text: string): string =>
  printable(text.replace(/\s+/g, ' ').trim()).slice(0, MAX_LOG_COLUMNS);

async function journalTail(command: string, since: number): Promise<string[]> {
  const [program = '', ...unit] = command.split(' ');
  const range = [`--since=@${since / SECOND_MS}`, `--lines=${MAX_LOG_LINES}`];
  try {
    const args = [...unit, ...range, '--output=cat', '--no-pager', '--quiet'];
    const { stdout } = await promisify(execFile)(program, args, { timeout: 5 * SECOND_MS });
    return stdout.split('\n').filter(Boolean);
  } catch {
    return [`The journal could not be read. On that host, run: ${command}`];
  }
}

/** The end of what etcd has logged in this turn. Under systemd that is in the journal. */
export async function etcdLogTail(
  { folder, startCommand }: NodeOptions,
  { logOffset, startedAt }: OpenTurn,
): Promise<string[]> {
  const journal = journalCommand(startCommand ?? '');
  const [, ...output] = startLogTail(folder, logOffset);
  const lines = [...output, ...(journal === null ? [] : await journalTail(journal, startedAt))];
  return lines.slice(-MAX_LOG_LINES).map(toLine);
}
