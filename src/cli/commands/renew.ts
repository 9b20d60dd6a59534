import { isoTime, parseDuration } from '../../core/durations.ts';
import { UsageError } from '../../core/input.ts';
import { credentialFault, firstExpiry } from '../../node/credentials.ts';
import { describeChange } from '../../node/etcd-yaml.ts';
import { withFolderLock } from '../../node/folder-lock.ts';
import { replaceKey } from '../../node/new-key.ts';
import { NodeFolder } from '../../node/node-folder.ts';
import { relocated } from '../../node/options.ts';
import { requireOwnAddress } from '../../node/ports.ts';
import type { Voter } from '../../node/promotion.ts';
import { renewLocally, renewThrough, requireMember, type Renewal } from '../../node/renew.ts';
import type { Task } from '../../node/task.ts';
import { JSON_FLAG, timeoutFlag, type CommandSpec, type Invocation } from '../command.ts';
import {
  describeNode,
  labelOf,
  LISTEN_ADDRESS_FLAG,
  NODE_DIR_FLAG,
  readOverrides,
  SAN_FLAG,
  type NodeFlags,
} from '../node-flags.ts';
import { allFindingLines, printNote } from '../output/print.ts';
import { toSecond } from '../output/tables.ts';
import {
  CA_FILE_FLAG,
  LOCAL_GATE_FLAG,
  MEMBER_SERVER_FLAG,
  withLink,
  withLocalGate,
  type ClientFlags,
} from '../reach-gate.ts';
import { runTask } from '../run-task.ts';

interface Flags extends NodeFlags, ClientFlags {
  ifExpiring?: string;
  newKey?: boolean;
}

const renew = (
  renewal: Renewal,
  flags: Flags,
  invocation: Invocation,
  task: Task,
): Promise<Voter> =>
  flags.dir === undefined
    ? withLink(flags, invocation, async (link) =>
        (flags.newKey ? replaceKey : renewThrough)(
          await link.asMember(renewal.record),
          renewal,
          task,
        ),
      )
    : withLocalGate(flags.dir, invocation, (gate) =>
        renewLocally(gate, renewal, task, flags.newKey ? replaceKey : undefined),
      );

async function renewIfDue(
  folder: NodeFolder,
  flags: Flags,
  invocation: Invocation,
  task: Task,
): Promise<Voter & { renewed: boolean; hasMoved: boolean }> {
  const dueWithinMs = invocation.parse('ifExpiring', flags.ifExpiring, parseDuration) ?? Infinity;
  const overrides = readOverrides(flags, invocation);
  const record = requireMember(folder);
  const node = relocated(record.node, overrides);
  const hasMoved = node.address !== record.node.address;
  const isMove = hasMoved || node.listenAddress !== record.node.listenAddress;
  const hasSameSans = node.sans.join() === record.node.sans.join();
  const isDue = credentialFault(folder) !== null || firstExpiry(folder) - Date.now() <= dueWithinMs;
  if (isMove && flags.newKey) {
    throw new UsageError('--new-key cannot go with a new address. Move the member first.');
  }
  if (isMove) await requireOwnAddress(node);
  else if (hasSameSans && !isDue) {
    return {
      record,
      warnings: [],
      changes: folder.completeConfig(record),
      renewed: false,
      hasMoved,
    };
  }
  const voter = await renew({ folder, record, node }, flags, invocation, task);
  return { ...voter, renewed: true, hasMoved };
}

const RESTART_DUE =
  'A restart is due: etcd reads its settings and its CAs only as it starts. ' +
  'Restart one member at a time.';

const KEY_REPLACED =
  "It has a new key. The members that run sync refuse the old key's certificates.";

export const command: CommandSpec = {
  name: 'renew',
  summary: "Replace a member's certificates, and update its settings.",
  flags: [
    NODE_DIR_FLAG,
    MEMBER_SERVER_FLAG,
    CA_FILE_FLAG,
    { ...LOCAL_GATE_FLAG, help: "sign with the gate's folder: works offline, and after expiry" },
    {
      syntax: '--if-expiring <time>',
      help: 'do nothing unless they are invalid, or expire within this time',
    },
    { syntax: '--new-key', help: "replace the node's key, and revoke the old one's certificates" },
    { syntax: '--address <ip>', help: 'move the member here; its etcd must be stopped' },
    LISTEN_ADDRESS_FLAG,
    SAN_FLAG,
    timeoutFlag('30s'),
    JSON_FLAG,
  ],
  example: 'joingate renew --node-dir /var/lib/joingate --if-expiring 90d',
  runsAsNode: true,
  async run(flags: Flags, invocation) {
    const folder = new NodeFolder(flags.nodeDir);
    const { record, warnings, changes, renewed, hasMoved } = await runTask(
      flags,
      invocation,
      (task) => withFolderLock(folder.dir, () => renewIfDue(folder, flags, invocation, task), task),
    );
    const { settings = [], restartDue = false } = changes ?? {};
    const expiresAt = isoTime(firstExpiry(folder));
    const changed = renewed || settings.length > 0;
    const verdict = renewed ? 'Renewed' : 'Not due';
    printNote(allFindingLines(warnings));
    invocation.report(
      {
        ...describeNode(record, folder),
        renewed,
        expiresAt,
        warnings,
        settings,
        restartDue,
        changed,
      },
      [
        `${verdict}: the certificates of ${labelOf(record)} last until ${toSecond(expiresAt)}.`,
        ...(renewed && flags.newKey ? [KEY_REPLACED] : []),
        ...settings.map(describeChange),
        ...(hasMoved ? [`It is now at ${record.node.address}. Start its etcd.`] : []),
        ...(restartDue && !hasMoved ? [RESTART_DUE] : []),
      ],
    );
  },
};
