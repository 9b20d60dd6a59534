import type { Removal } from '../../contract/members.ts';
import { Failure } from '../../node/failure.ts';
import { leave, type Departure } from '../../node/leave.ts';
import { NodeFolder } from '../../node/node-folder.ts';
import type { Task } from '../../node/task.ts';
import { askYesOrNo } from '../ask.ts';
import { JSON_FLAG, timeoutFlag, type CommandSpec } from '../command.ts';
import { labelOf, NODE_DIR_FLAG, readCommands, STOP_FLAG, type NodeFlags } from '../node-flags.ts';
import { removalLines } from '../output/removal.ts';
import { CA_FILE_FLAG, MEMBER_SERVER_FLAG, withLink, type ClientFlags } from '../reach-gate.ts';
import { runTask } from '../run-task.ts';

interface Flags extends Pick<NodeFlags, 'nodeDir' | 'stop' | 'timeout'>, ClientFlags {
  yes?: boolean;
}

async function confirm(preview: Removal, { reporter, signal }: Task): Promise<void> {
  reporter.doing('');
  reporter.note(...removalLines('This removes', preview));
  if (await askYesOrNo('Leave the cluster?', signal)) return;
  signal.throwIfAborted();
  throw new Failure('local', 'Cancelled. This node is still a member.');
}

function describe({ record, removal }: Departure): string[] {
  if (removal) return [...removalLines('Removed', removal), 'Its etcd is stopped.'];
  if (!record || record.state === 'withdrawn') return ['This node is not a member.'];
  return [`${labelOf(record)} is no longer a member. Its etcd is stopped.`];
}

export const command: CommandSpec = {
  name: 'leave',
  summary: 'Remove this node, unless that would cost the quorum, and stop its etcd.',
  flags: [
    NODE_DIR_FLAG,
    MEMBER_SERVER_FLAG,
    CA_FILE_FLAG,
    { ...STOP_FLAG, help: 'a shell command that stops etcd (default: send it SIGTERM)' },
    { syntax: '--yes', help: 'do not ask on a terminal' },
    timeoutFlag('1m'),
    JSON_FLAG,
  ],
  example: "joingate leave --node-dir /var/lib/joingate --stop 'systemctl stop joingate-etcd'",
  runsAsNode: true,
  async run(flags: Flags, invocation) {
    const folder = new NodeFolder(flags.nodeDir);
    const { stopCommand } = readCommands(flags);
    const asks = process.stdin.isTTY && !flags.yes;
    const departure = await withLink(flags, invocation, (gate) =>
      runTask(flags, invocation, (task) =>
        leave(
          { folder, gate, stopCommand, confirm: asks ? (preview) => confirm(preview, task) : null },
          task,
        ),
      ),
    );
    const { removal, changed } = departure;
    invocation.report({ removed: null, ...removal, changed }, describe(departure));
  },
};
