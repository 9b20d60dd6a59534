import { parseSetting } from '../../core/input.ts';
import { SECOND_MS } from '../../core/limits.ts';
import { parseNodeName } from '../../core/names.ts';
import { decideBoot, refuseSecondCluster, type BootDecision } from '../../node/boot-guard.ts';
import { defaultAddress } from '../../node/host.ts';
import { joinRequestFor } from '../../node/node-record.ts';
import { newIdentity, type IdentityOverrides } from '../../node/options.ts';
import { retry } from '../../node/retry.ts';
import type { ServerConfig } from '../../node/server-config.ts';
import { JSON_FLAG, timeoutFlag, type CommandSpec, type Invocation } from '../command.ts';
import {
  NAME_FLAG,
  readEtcdVersion,
  readOverrides,
  REPLACE_DEAD_FLAG,
  REPLACE_FLAG,
  ROUTED_ADDRESS_FLAG,
  type IdentityFlags,
} from '../node-flags.ts';
import { allFindingLines, printNote } from '../output/print.ts';
import { CLIENT_FLAGS, withClient, type ClientFlags } from '../reach-gate.ts';
import { runTask } from '../run-task.ts';

interface Flags extends ClientFlags, IdentityFlags {
  dataDir?: string;
  unit?: string;
  replace?: boolean;
  replaceDead?: boolean;
  wait?: boolean;
  timeout: string;
}

/** How long a server that founds a cluster is held up by a gate that does not answer. */
const FOUNDER_TIMEOUT_MS = 3 * SECOND_MS;

/** A flag beats what the k3s or rke2 server is configured with. */
function overridesFor(
  flags: Flags,
  invocation: Invocation,
  config?: ServerConfig,
): IdentityOverrides {
  const given = readOverrides(flags, invocation);
  const nodeName = flags.name === undefined ? config?.nodeName : undefined;
  return {
    ...given,
    name: nodeName ? parseSetting('node-name', () => parseNodeName(nodeName)) : given.name,
    address: given.address ?? config?.nodeIp,
  };
}

export const command: CommandSpec = {
  name: 'check',
  summary: 'Ask whether this node could join now. Changes nothing.',
  flags: [
    ...CLIENT_FLAGS,
    NAME_FLAG,
    ROUTED_ADDRESS_FLAG,
    { syntax: '--etcd-version <version>', help: "also check this version against the cluster's" },
    REPLACE_FLAG,
    REPLACE_DEAD_FLAG,
    {
      syntax: '--data-dir <folder>',
      help: "etcd's data folder; a member's passes at once. With k3s's or rke2's, their configuration is read too",
    },
    { syntax: '--unit <name>', help: "that k3s or rke2 server's systemd unit, to read its flags" },
    { syntax: '--wait', help: 'wait through refusals that may clear by themselves' },
    timeoutFlag('30m', 'how long --wait waits'),
    JSON_FLAG,
  ],
  example: `joingate check --wait --server https://10.0.0.11:9346 --token-file join.token \\
  --data-dir /var/lib/rancher/rke2/server/db/etcd`,
  runsAsNode: true,
  async run(flags: Flags, invocation) {
    const { dataDir, unit } = flags;
    const hasGate = flags.server !== undefined || flags.dir !== undefined;
    const boot: BootDecision =
      dataDir === undefined
        ? { state: 'joiner' }
        : await decideBoot({ dataDir, unit, hasGate }, process.env);
    if (boot.state === 'founder') {
      await refuseSecondCluster(boot.config, () =>
        withClient(flags, invocation, async (client, hosts) => {
          const overrides = overridesFor(flags, invocation, boot.config);
          const node = await newIdentity(overrides, () => defaultAddress(hosts));
          return client.check(joinRequestFor(node), {
            signal: AbortSignal.timeout(FOUNDER_TIMEOUT_MS),
          });
        }),
      );
    }
    if (boot.state !== 'joiner') {
      invocation.report({ state: boot.state, warnings: [] }, [boot.reason]);
      return;
    }
    const overrides = overridesFor(flags, invocation, boot.config);
    const asked = {
      etcdVersion: readEtcdVersion(flags, invocation) ?? undefined,
      replace: flags.replace,
      replaceDead: flags.replaceDead,
    };
    await withClient(flags, invocation, async (client, hosts) => {
      const node = await newIdentity(overrides, () => defaultAddress(hosts));
      const answer = await runTask(flags, invocation, (task) =>
        retry(task, (options) => client.check({ ...joinRequestFor(node), ...asked }, options), {
          only: () => flags.wait === true,
        }),
      );
      printNote(allFindingLines(answer.warnings));
      invocation.report(answer, [
        `${node.name} at ${node.address} could join now.`,
        ...(answer.replaced ?? []).map(({ name, id }) => `It would replace ${name} (${id}).`),
      ]);
    });
  },
};
