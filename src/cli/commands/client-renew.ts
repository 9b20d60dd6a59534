import { parseDuration } from '../../core/durations.ts';
import { UsageError } from '../../core/input.ts';
import { ClientFolder } from '../../node/clients/folder.ts';
import { renewInto, requireClient, type Obtained } from '../../node/clients/obtain.ts';
import { withFolderLock } from '../../node/folder-lock.ts';
import type { Connection } from '../../node/gate-link.ts';
import { operatorClient } from '../../node/local-gate.ts';
import { describeObtained, lastsUntil, OUT_FLAG } from '../client-folder.ts';
import { JSON_FLAG, timeoutFlag, type CommandSpec, type Invocation } from '../command.ts';
import {
  CA_FILE_FLAG,
  LOCAL_GATE_FLAG,
  SERVER_FLAG,
  withLink,
  withLocalGate,
  type ClientFlags,
} from '../reach-gate.ts';
import { runTask } from '../run-task.ts';

interface Flags extends ClientFlags {
  out: string;
  ifExpiring?: string;
  timeout: string;
}

function asClient(
  folder: ClientFolder,
  flags: Flags,
  invocation: Invocation,
  work: (connection: Connection) => Promise<Obtained>,
): Promise<Obtained> {
  const { gate: contact, token } = requireClient(folder);
  if (flags.dir !== undefined) {
    return withLocalGate(flags.dir, invocation, (gate) =>
      work({ client: operatorClient(gate), contact }),
    );
  }
  if (contact.servers.length === 0 && !flags.server?.length) {
    throw new UsageError(
      "This client was issued with --dir, so it knows no gate. Give the gate's URL as --server, which it will remember, or its folder as --dir.",
    );
  }
  return withLink(flags, invocation, async (link) => work(await link.asHolder(contact, token)));
}

export const command: CommandSpec = {
  name: 'client renew',
  summary: "Replace a client's certificate, and update its CAs and URLs. Needs no token.",
  flags: [
    OUT_FLAG,
    {
      syntax: '--if-expiring <time>',
      help: 'keep a certificate that lasts longer than this, unless the CAs have changed',
    },
    { ...SERVER_FLAG, help: "the gate's URL (default: the one that it last used)" },
    CA_FILE_FLAG,
    { ...LOCAL_GATE_FLAG, help: "sign with the gate's folder: also works after expiry" },
    timeoutFlag('30s'),
    JSON_FLAG,
  ],
  example: 'joingate client renew --out /etc/patroni/etcd --if-expiring 90d',
  runsAsNode: true,
  async run(flags: Flags, invocation) {
    const dueWithinMs = invocation.parse('ifExpiring', flags.ifExpiring, parseDuration) ?? Infinity;
    const folder = new ClientFolder(flags.out);
    const result = await withFolderLock(folder.dir, () =>
      runTask(flags, invocation, (task) =>
        asClient(folder, flags, invocation, (connection) =>
          renewInto(folder, connection, dueWithinMs, task),
        ),
      ),
    );
    invocation.report({ ...describeObtained(result, folder), renewed: result.isNew }, [
      `${result.isNew ? 'Renewed' : 'Not due'}: ${lastsUntil(result)}`,
      ...(result.changed && !result.isNew ? ['Its URLs were updated.'] : []),
    ]);
  },
};
