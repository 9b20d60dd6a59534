/** What the three `maintenance` commands share: whom they are about, and for how long. */

import { GateClient } from '../client/gate-client.ts';
import { duration } from '../config/setting-values.ts';
import type { MaintenanceRequest } from '../contract/maintenance.ts';
import { shellWord, UsageError } from '../core/input.ts';
import { MAX_MAINTENANCE_MS, SECOND_MS } from '../core/limits.ts';
import { OWN_MEMBER } from '../core/names.ts';
import { bootId } from '../node/maintenance/host-state.ts';
import type { Target } from '../node/maintenance/lock.ts';
import { NodeFolder } from '../node/node-folder.ts';
import { memberNameOf } from '../node/node-record.ts';
import { requireMember } from '../node/renew.ts';
import { retry } from '../node/retry.ts';
import type { Task } from '../node/task.ts';
import { JSON_FLAG, timeoutFlag, type Flag, type Invocation } from './command.ts';
import { selectMember } from './commands/members-remove.ts';
import {
  CLIENT_FLAGS,
  withClient,
  withLink,
  withLocalGate,
  type ClientFlags,
} from './reach-gate.ts';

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

/** Finding a member by its name may have to wait for the gate, so it takes a task. */
export type FindTarget = (task: Task) => Promise<Target>;

async function namedMember(client: GateClient, selector: string, task: Task): Promise<Target> {
  const { members } = await retry(task, ({ signal }) => client.members({ signal }));
  const { id, name } = selectMember(members, selector, 'Nothing was changed.');
  return { client, id, memberId: id, name: name || id, flags: `--member ${id}` };
}

/** A remedy must reach the gate in the same way: a founder has saved no URL. */
const nodeFlagsOf = ({ nodeDir, dir, server, caFile }: MaintenanceFlags): string =>
  Object.entries({ 'node-dir': nodeDir, dir, server: server?.join(), 'ca-file': caFile })
    .flatMap(([flag, value]) => (value ? [`--${flag}`, shellWord(value)] : []))
    .join(' ');

export function withTarget<T>(
  flags: MaintenanceFlags,
  invocation: Invocation,
  work: (find: FindTarget) => Promise<T>,
): Promise<T> {
  const { member, nodeDir, dir } = flags;
  if (member !== undefined) {
    return withClient(flags, invocation, (client) =>
      work((task) => namedMember(client, member, task)),
    );
  }
  if (nodeDir === undefined) {
    throw new UsageError('Say which member: give --node-dir on its host, or --member.');
  }
  const typedToken = ['token', 'tokenFile']
    .filter((key) => key in flags)
    .map(invocation.sourceOf)
    .find((source) => source.startsWith('--'));
  if (typedToken) {
    throw new UsageError(
      `--node-dir uses the node's own token. To use ${typedToken}, give --member in its place.`,
    );
  }
  const record = requireMember(new NodeFolder(nodeDir));
  const asNode = (client: GateClient): Promise<T> =>
    work(() =>
      Promise.resolve({
        client,
        id: OWN_MEMBER,
        memberId: record.memberId,
        name: memberNameOf(record),
        bootId: bootId(),
        flags: nodeFlagsOf(flags),
      }),
    );
  return dir === undefined
    ? withLink(flags, invocation, async (link) => asNode((await link.asMember(record)).client))
    : withLocalGate(dir, invocation, ({ transport }) =>
        asNode(new GateClient(transport, record.promotion.token)),
      );
}
