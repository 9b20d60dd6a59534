import { UsageError } from '../../core/input.ts';
import type { GateLink } from '../../node/gate-link.ts';
import { NodeFolder } from '../../node/node-folder.ts';
import type { SyncOptions } from '../../node/sync/step.ts';
import type { Task } from '../../node/task.ts';
import { JSON_FLAG, timeoutFlag, type CommandSpec, type Invocation } from '../command.ts';
import {
  describeNode,
  labelOf,
  NODE_DIR_FLAG,
  readCommands,
  type NodeFlags,
} from '../node-flags.ts';
import { explain } from '../output/failures.ts';
import { troubleLog } from '../output/trouble-log.ts';
import { CA_FILE_FLAG, MEMBER_SERVER_FLAG, withLink, type ClientFlags } from '../reach-gate.ts';
import { runTask } from '../run-task.ts';

interface Flags extends NodeFlags, ClientFlags {
  watch?: boolean;
}

function optionsOf(flags: Flags, gate: GateLink): SyncOptions {
  return {
    folder: new NodeFolder(flags.nodeDir),
    gate,
    ...readCommands(flags),
    watches: flags.watch ?? false,
    overrides: {},
    etcdVersion: null,
    replace: false,
    reset: false,
  };
}

async function syncOnce(options: SyncOptions, invocation: Invocation, task: Task): Promise<void> {
  const { runPass } = await import('../../node/sync/pass.ts');
  const first = await runPass(options, {}, task);
  // A node that has just rejoined has not yet heard what the new cluster wants of it.
  const isRejoined = first.tag === undefined && first.errors.length === 0;
  const { record, warnings, errors, ...last } = isRejoined
    ? await runPass(options, {}, task)
    : first;
  const done = isRejoined ? [...first.done, ...last.done] : last.done;
  task.reporter.warn(warnings);
  for (const error of errors.slice(1)) task.reporter.note(...explain(error).lines);
  if (errors.length > 0) throw errors[0];
  task.reporter.doing('');
  invocation.report(
    { ...describeNode(record, options.folder), done, warnings, changed: done.length > 0 },
    [`${labelOf(record)} is up to date.`],
  );
}

async function syncForEver(flags: Flags, gate: GateLink, task: Task): Promise<void> {
  const { watch } = await import('../../node/sync/watch.ts');
  await watch({ options: () => optionsOf(flags, gate), show: troubleLog(task.reporter) }, task);
}

export const command: CommandSpec = {
  name: 'sync',
  summary:
    "Keep a member's certificates and revocation list up to date, and restart it in a rollout.",
  flags: [
    NODE_DIR_FLAG,
    MEMBER_SERVER_FLAG,
    CA_FILE_FLAG,
    { syntax: '--watch', help: 'keep running, and follow every change' },
    { syntax: '--start <command>', help: 'a shell command that starts etcd' },
    { syntax: '--stop <command>', help: 'a shell command that stops etcd' },
    timeoutFlag('30m', 'how long to keep trying, without --watch'),
    JSON_FLAG,
  ],
  example: `joingate sync --node-dir /var/lib/joingate --watch \\
  --start 'systemctl start joingate-etcd' --stop 'systemctl stop joingate-etcd'`,
  runsAsNode: true,
  async run(flags: Flags, invocation) {
    const { startCommand, stopCommand } = readCommands(flags);
    // A variable alone may have been set for `join`, which needs only one of the two.
    const isTyped = invocation.sourceOf(startCommand ? 'start' : 'stop').startsWith('--');
    if (!startCommand !== !stopCommand && isTyped) {
      throw new UsageError('sync restarts etcd only with both --start and --stop. Give both.');
    }
    if (flags.watch) invocation.wiring.keepHeapSmall();
    await withLink(flags, invocation, (gate) =>
      flags.watch
        ? runTask({ timeout: '0' }, invocation, (task) => syncForEver(flags, gate, task))
        : runTask(flags, invocation, (task) => syncOnce(optionsOf(flags, gate), invocation, task)),
    );
  },
};
