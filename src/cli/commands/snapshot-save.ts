import { existsSync, lstatSync, statSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { InvalidValue, quoted, UsageError } from '../../core/input.ts';
import { formatBytes } from '../../core/wording.ts';
import type { Destination, SnapshotClient } from '../../node/snapshots/save.ts';
import { JSON_FLAG, timeoutFlag, type CommandSpec, type Invocation } from '../command.ts';
import { printNote } from '../output/print.ts';
import { memberLabel } from '../output/tables.ts';
import { CLIENT_FLAGS, withClient, type ClientFlags } from '../reach-gate.ts';
import { runTask } from '../run-task.ts';

const DEFAULT_KEEP = 7;

interface Flags extends ClientFlags {
  to?: string;
  keep?: string;
  timeout: string;
  json?: boolean;
}

function parseKeep(text: string): number {
  if (/^[1-9]\d*$/.test(text)) return Number(text);
  throw new InvalidValue(`is ${quoted(text)}`, 'Give a whole number, 1 or more.');
}

function parseFolder(text: string): string {
  const path = resolve(text);
  if (!existsSync(path) || statSync(path).isDirectory()) return path;
  throw new InvalidValue(
    `is ${quoted(text)}, which is not a folder`,
    'To save to a file, give it without --to.',
  );
}

function toStdout({ json }: Flags): Destination {
  if (json) throw new UsageError('--json and - both use stdout. Give one.');
  if (process.stdout.isTTY) {
    throw new UsageError('stdout is a terminal. Redirect it or pipe it, or give a file.');
  }
  return { kind: 'stdout' };
}

function toFile(text: string): Destination {
  const path = resolve(text);
  const stats = lstatSync(path, { throwIfNoEntry: false });
  if (text.endsWith('/') || stats?.isDirectory()) {
    throw new UsageError(`${path} is a folder. Give it as --to, or give a file's name.`);
  }
  // The finished snapshot is renamed into place, which would replace even /dev/null.
  if (stats && !stats.isFile()) {
    throw new UsageError(
      `${path} is a link, a pipe or a device. Give a plain file, or give - and redirect stdout.`,
    );
  }
  if (!existsSync(dirname(path))) {
    throw new UsageError(`The folder ${dirname(path)} does not exist. Make it, or use --to.`);
  }
  return { kind: 'file', path };
}

function destinationOf(flags: Flags, { args: [file], parse, sourceOf }: Invocation): Destination {
  if (!file) {
    const path = file === undefined ? parse('to', flags.to, parseFolder) : undefined;
    if (path === undefined) {
      throw new UsageError('Say where to save it: give a file, - for stdout, or --to FOLDER.');
    }
    return { kind: 'folder', path, keep: parse('keep', flags.keep, parseKeep) ?? DEFAULT_KEEP };
  }
  // A file on the command line beats JOINGATE_TO and JOINGATE_KEEP.
  const isTyped = (key: 'to' | 'keep'): boolean =>
    flags[key] !== undefined && sourceOf(key).startsWith('--');
  if (isTyped('to')) throw new UsageError('A file and --to exclude each other. Give one.');
  if (isTyped('keep')) throw new UsageError('--keep works only with --to. Give a folder as --to.');
  return file === '-' ? toStdout(flags) : toFile(file);
}

async function withSnapshots<T>(
  flags: Flags,
  invocation: Invocation,
  work: (client: SnapshotClient) => Promise<T>,
): Promise<T> {
  if (flags.dir === undefined) return withClient(flags, invocation, work);
  invocation.wiring.keepHeapSmall();
  const local = await invocation.wiring.openLocalSnapshots(flags.dir);
  return work(local).finally(() => local.close());
}

export const command: CommandSpec = {
  name: 'snapshot save',
  argument: { syntax: '[file]', help: 'the file to write, or - for stdout' },
  summary: 'Save a verified etcd snapshot. Works without quorum too.',
  flags: [
    { syntax: '--to <folder>', help: 'in place of a file: add a dated one to this folder' },
    { syntax: '--keep <count>', help: `with --to, how many to keep (default: ${DEFAULT_KEEP})` },
    ...CLIENT_FLAGS,
    timeoutFlag('1h', 'when to give up'),
    JSON_FLAG,
  ],
  example: 'joingate snapshot save --dir /etc/joingate --to /var/backups/joingate',
  async run(flags: Flags, invocation) {
    const to = destinationOf(flags, invocation);
    const { saveSnapshot } = await import('../../node/snapshots/save.ts');
    const saved = await runTask(flags, invocation, (task) =>
      withSnapshots(flags, invocation, (client) => saveSnapshot(client, to, task)),
    );
    const { file, sizeBytes, member, pruned } = saved;
    const lines = [
      `Saved ${file ?? 'to stdout'}: ${formatBytes(sizeBytes)} from ${memberLabel(member)}, with its SHA-256 checked.`,
      ...pruned.map((old) => `Deleted ${old}.`),
    ];
    if (file === null) printNote(lines);
    else invocation.report({ changed: true, ...saved }, lines);
  },
};
