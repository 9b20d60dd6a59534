/** Finds the member that a `maintenance` command is about, and a client that may act for it. */

import { GateClient } from '../client/gate-client.ts';
import { shellWord, UsageError } from '../core/input.ts';
import { OWN_MEMBER } from '../core/names.ts';
import { bootId } from '../node/maintenance/host-state.ts';
import type { Target } from '../node/maintenance/lock.ts';
import { NodeFolder } from '../node/node-folder.ts';
import { memberNameOf, type MemberRecord } from '../node/node-record.ts';
import { requireMember } from '../node/renew.ts';
import { retry } from '../node/retry.ts';
import type { Task } from '../node/task.ts';
import type { Invocation } from './command.ts';
import { selectMember } from './commands/members-remove.ts';
import type { MaintenanceFlags } from './maintenance-flags.ts';
import { withClient, withLink, withLocalGate, type ClientFlags } from './reach-gate.ts';

/** Finding a member by its name may have to wait for the gate, so it takes a task. */
type FindTarget = (task: Task) => Promise<Target>;

/** A remedy must reach the gate in the same way: a founder has saved no URL. */
const nodeFlagsOf = (nodeDir: string, { dir, server, caFile }: ClientFlags): string =>
  Object.entries({ 'node-dir': nodeDir, dir, server: server?.join(), 'ca-file': caFile })
    .flatMap(([flag, value]) => (value ? [`--${flag}`, shellWord(value)] : []))
    .join(' ');

/** Looks the name up only once, since it may later be another member's. */
function findByName(client: GateClient, selector: string): FindTarget {
  let target: Target | undefined;
  return async (task) => {
    if (target) return target;
    const { members } = await retry(task, ({ signal }) => client.members({ signal }));
    const { id, name } = selectMember(members, selector, 'Nothing was changed.');
    target = { client, id, memberId: id, name: name || id, flags: `--member ${id}` };
    return target;
  };
}

/** Reads the folder each time, since a renewal may have replaced the node's token. */
const findInFolder =
  (
    nodeDir: string,
    flags: ClientFlags,
    clientFor: (record: MemberRecord) => Promise<GateClient> | GateClient,
  ): FindTarget =>
  async () => {
    const record = requireMember(new NodeFolder(nodeDir));
    return {
      client: await clientFor(record),
      id: OWN_MEMBER,
      memberId: record.memberId,
      name: memberNameOf(record),
      bootId: bootId(),
      flags: nodeFlagsOf(nodeDir, flags),
    };
  };

export function withTarget<T>(
  flags: MaintenanceFlags,
  invocation: Invocation,
  work: (find: FindTarget) => Promise<T>,
): Promise<T> {
  const { member, nodeDir, dir } = flags;
  if (member !== undefined) {
    return withClient(flags, invocation, (client) => work(findByName(client, member)));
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
  return dir === undefined
    ? withLink(flags, invocation, (link) =>
        work(findInFolder(nodeDir, flags, async (record) => (await link.asMember(record)).client)),
      )
    : withLocalGate(dir, invocation, ({ transport }) =>
        work(
          findInFolder(
            nodeDir,
            flags,
            (record) => new GateClient(transport, record.promotion.token),
          ),
        ),
      );
}
