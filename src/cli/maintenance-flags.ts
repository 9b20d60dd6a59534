/** The flags that the three `maintenance` commands share. */

import { duration } from '../config/setting-values.ts';
import type { MaintenanceRequest } from '../contract/maintenance.ts';
import { MAX_MAINTENANCE_MS, SECOND_MS } from '../core/limits.ts';
import { JSON_FLAG, timeoutFlag, type Flag, type Invocation } from './command.ts';
import { CLIENT_FLAGS, type ClientFlags } from './reach-gate.ts';

export interface MaintenanceFlags extends ClientFlags {
  nodeDir?: string;
  member?: string;
  for: string;
  force?: boolean;
  timeout: string;
  json?: boolean;
}

export const BEGIN_FLAGS: readonly Flag[] = [
  { syntax: '--for <time>', help: 'when the maintenance becomes overdue', default: '30m' },
  {
    syntax: '--force',
    help: 'go on although a cluster of one or two voters will stop, or beside an unhealthy voter if a majority remains',
  },
];

export const maintenanceFlags = (own: readonly Flag[]): Flag[] => [
  {
    syntax: '--node-dir <folder>',
    help: "this host's member, with the node's own token",
    rival: '--member',
  },
  {
    syntax: '--member <id-or-name>',
    help: 'any member, with a maintenance or operator token',
    rival: '--node-dir',
  },
  ...CLIENT_FLAGS,
  ...own,
  timeoutFlag('30m', 'how long to wait; 0 is for ever'),
  JSON_FLAG,
];

export function readRequest(flags: MaintenanceFlags, { parse }: Invocation): MaintenanceRequest {
  const forMs = parse('for', flags.for, duration(SECOND_MS, MAX_MAINTENANCE_MS)) ?? 0;
  return { forSeconds: Math.ceil(forMs / SECOND_MS), force: flags.force };
}
