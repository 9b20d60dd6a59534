import { found } from '../../node/found.ts';
import { DIR_FLAG, JSON_FLAG, type CommandSpec } from '../command.ts';
import {
  describeNode,
  labelOf,
  NAME_FLAG,
  NODE_DIR_FLAG,
  NODE_FLAGS,
  readNodeOptions,
  type NodeFlags,
} from '../node-flags.ts';
import { withLocalGate } from '../reach-gate.ts';
import { runTask } from '../run-task.ts';

export const command: CommandSpec = {
  name: 'found',
  summary:
    "Start a cluster of one from the gate's folder. For several hosts, see token create --founders.",
  flags: [
    DIR_FLAG,
    NODE_DIR_FLAG,
    NAME_FLAG,
    {
      syntax: '--address <ip>',
      help: "where the others reach it (default: this host's among the endpoints)",
    },
    ...NODE_FLAGS,
    JSON_FLAG,
  ],
  example: `joingate found --dir /etc/joingate --node-dir /var/lib/joingate \\
  --owner etcd --start 'systemctl start joingate-etcd'`,
  async run(flags: NodeFlags & { dir: string }, invocation) {
    const options = await readNodeOptions(flags, invocation);
    const { record, isNew, changed } = await runTask(flags, invocation, async (task) => {
      const founded = await found(
        options,
        (work) => withLocalGate(flags.dir, invocation, work),
        task,
      );
      return { ...founded, changed: founded.isNew || task.made.onHost === true };
    });
    invocation.report({ ...describeNode(record, options.folder), founded: isNew, changed }, [
      isNew
        ? `Founded cluster ${record.clusterId}, with ${labelOf(record)} as its one voter.`
        : `${labelOf(record)} is a voter of cluster ${record.clusterId} already.`,
    ]);
  },
};
