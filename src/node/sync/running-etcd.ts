/** Compares the running etcd with the files that it reads only as it starts. */

import * as fs from 'node:fs';
import { uptime } from 'node:os';
import { SECOND_MS } from '../../core/limits.ts';
import { closeAfter, ifPresent } from '../directory.ts';
import { processesRunning } from '../etcd-process.ts';
import { openToParse } from '../files.ts';
import type { NodeFolder } from '../node-folder.ts';

const READ_AT_START = ['etcd.yaml', 'tls/server-ca.crt', 'tls/peer-ca.crt'];
/** Linux gives a process's start, and the time since boot, in these units on every architecture. */
const TICK_MS = 10;
/** In /proc/PID/stat, counted from the field after the command's name. */
const START_TIME_FIELD = 19;

function startOf(pid: number): number[] {
  let stat: string;
  try {
    stat = fs.readFileSync(`/proc/${pid}/stat`, 'utf8');
  } catch {
    return [];
  }
  const ticks = Number(stat.slice(stat.lastIndexOf(')') + 2).split(' ')[START_TIME_FIELD]);
  // The clock is read last and a tick is added, so that the result is never too early.
  return [-uptime() * SECOND_MS + Date.now() + (ticks + 1) * TICK_MS];
}

const changedAt = ({ dir }: NodeFolder, file: string): number =>
  ifPresent(() => closeAfter(openToParse(dir, file), (opened) => fs.fstatSync(opened).mtimeMs)) ??
  0;

/** Null if no process runs from this folder. Each call reads all of /proc. */
export function etcdStartedAt(folder: NodeFolder): number | null {
  const starts = processesRunning(folder.configPath).flatMap(startOf);
  // A wrapper with the same arguments is older than the etcd that it runs.
  return starts.length === 0 ? null : Math.max(...starts);
}

/** The files that have changed since etcd started. Null if it does not run. */
export const changedSinceStart = (
  folder: NodeFolder,
  startedAt = etcdStartedAt(folder),
  files = READ_AT_START,
): string[] | null =>
  startedAt === null ? null : files.filter((file) => changedAt(folder, file) > startedAt);
