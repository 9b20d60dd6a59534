import { join } from '../../node/join.ts';
import { JSON_FLAG, type CommandSpec } from '../command.ts';
import {
  describeNode,
  labelOf,
  NAME_FLAG,
  NODE_DIR_FLAG,
  NODE_FLAGS,
  readNodeOptions,
  REPLACE_DEAD_FLAG,
  REPLACE_FLAG,
  ROUTED_ADDRESS_FLAG,
  STOP_FLAG,
  type NodeFlags,
} from '../node-flags.ts';
import { NETWORK_FLAGS, withLink, type ClientFlags } from '../reach-gate.ts';
import { runTask } from '../run-task.ts';

interface Flags extends NodeFlags, ClientFlags {
  replace?: boolean;
  replaceDead?: boolean;
  reset?: boolean;
}

export const command: CommandSpec = {
  name: 'join',
  summary: 'Make this node a voter. Safe to run at every boot.',
  flags: [
    ...NETWORK_FLAGS,
    NODE_DIR_FLAG,
    NAME_FLAG,
    ROUTED_ADDRESS_FLAG,
    ...NODE_FLAGS,
    STOP_FLAG,
    REPLACE_FLAG,
    REPLACE_DEAD_FLAG,
    { syntax: '--reset', help: "set the folder's contents aside, and join as a new node" },
    JSON_FLAG,
  ],
  example: `joingate join --server https://10.0.0.11:9345 --token-file join.token \\
  --node-dir /var/lib/joingate --owner etcd --start 'systemctl start joingate-etcd'`,
  runsAsNode: true,
  async run(flags: Flags, invocation) {
    const options = await readNodeOptions(flags, invocation);
    const { replace = false, replaceDead = false, reset = false } = flags;
    const joined = await withLink(flags, invocation, (gate) =>
      runTask(flags, invocation, async (task) => {
        const voter = await join({ ...options, gate, replace, replaceDead, reset }, task);
        task.reporter.warn(voter.warnings);
        const changed = !voter.wasVoter || task.made.onHost === true;
        return { ...voter, replaced: task.made.replaced, changed };
      }),
    );
    const { record, warnings, replaced, changes, changed } = joined;
    invocation.report(
      {
        ...describeNode(record, options.folder),
        replaced,
        warnings,
        settings: changes?.settings ?? [],
        changed,
      },
      [`${labelOf(record)} is a voter of cluster ${record.clusterId}.`],
    );
  },
};
