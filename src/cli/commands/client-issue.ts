import { parseDuration } from '../../core/durations.ts';
import { InvalidValue, quoted, shellWord } from '../../core/input.ts';
import { MAX_CLIENT_TTL_MS, SECOND_MS } from '../../core/limits.ts';
import { readClientName } from '../../core/rules/clients.ts';
import { ClientFolder } from '../../node/clients/folder.ts';
import { issueInto } from '../../node/clients/obtain.ts';
import { withFolderLock } from '../../node/folder-lock.ts';
import type { Connection } from '../../node/gate-link.ts';
import { contactOf, operatorClient } from '../../node/local-gate.ts';
import { describeObtained, lastsUntil, OUT_FLAG } from '../client-folder.ts';
import { JSON_FLAG, timeoutFlag, type CommandSpec, type Invocation } from '../command.ts';
import { CLIENT_FLAGS, withLink, withLocalGate, type ClientFlags } from '../reach-gate.ts';
import { runTask } from '../run-task.ts';

interface Flags extends ClientFlags {
  out: string;
  ttl?: string;
  timeout: string;
}

function parseTtlSeconds(text: string): number {
  const ttlMs = parseDuration(text);
  if (ttlMs >= SECOND_MS && ttlMs <= MAX_CLIENT_TTL_MS) return Math.round(ttlMs / SECOND_MS);
  throw new InvalidValue(`is ${quoted(text)}`, 'Give from 1s to 3650d.');
}

/** The client is told the gate's pin either way, so that it can verify the gate when it renews. */
function asOperator<T>(
  flags: Flags,
  invocation: Invocation,
  work: (connection: Connection) => Promise<T>,
): Promise<T> {
  if (flags.dir === undefined)
    return withLink(flags, invocation, async (link) => work(await link.asCaller()));
  return withLocalGate(flags.dir, invocation, (gate) =>
    work({ client: operatorClient(gate), contact: contactOf(gate) }),
  );
}

export const command: CommandSpec = {
  name: 'client issue',
  argument: { syntax: '<name>', help: "the certificate's common name, which is etcd's user name" },
  summary: 'Make a key for an application, and write it with its certificate and etcd.env.',
  flags: [
    OUT_FLAG,
    { syntax: '--ttl <time>', help: 'how long each of its certificates lasts (default: 365d)' },
    ...CLIENT_FLAGS,
    timeoutFlag('30s'),
    JSON_FLAG,
  ],
  example: 'joingate client issue patroni-db1 --dir /etc/joingate --out /etc/patroni/etcd',
  async run(flags: Flags, invocation) {
    const name = readClientName(invocation.args[0] ?? '');
    const ttlSeconds = invocation.parse('ttl', flags.ttl, parseTtlSeconds);
    const folder = new ClientFolder(flags.out);
    const result = await withFolderLock(folder.dir, () =>
      runTask(flags, invocation, (task) =>
        asOperator(flags, invocation, (connection) =>
          issueInto(folder, connection, { name, ttlSeconds }, task),
        ),
      ),
    );
    const gate = folder.readState()?.gate.servers.length ? '' : ', with --server or --dir';
    invocation.report({ ...describeObtained(result, folder), issued: result.isNew }, [
      `${result.isNew ? 'Issued' : 'Already issued'}: ${lastsUntil(result)}`,
      `To use it with etcdctl:  set -a; . ${shellWord(folder.paths.env)}; set +a`,
      `To renew it${gate}:  joingate client renew --out ${shellWord(folder.dir)}`,
    ]);
  },
};
