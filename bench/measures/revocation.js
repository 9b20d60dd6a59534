// From a removal to its refusal on every member, and what the list's length costs etcd and a node.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { DAY_MS } from '../../src/core/limits.ts';
import { MAX_REVOKED_SERIALS } from '../../src/core/revocation/records.ts';
import { serialFor } from '../../src/core/revocation/serials.ts';
import { copyOf, verdict, verdicts } from '../../test/revocation/holders.js';
import { connect } from '../../test/support/outsider.js';
import { until } from '../../test/support/until.js';
import { found } from '../contenders/joingate.js';
import { onStage } from '../stage.js';
import { median, repeat, spread, timed } from '../stats.js';

const HANDSHAKES = 200;
const WATCH_LIFETIME_MS = 3_600_000;
/** A member's three certificates must still fit. */
const FILLER = MAX_REVOKED_SERIALS - 3;

async function handshakeMs(member) {
  const own = copyOf(member).find(({ port }) => port === 2379);
  const connectOnce = async () => assert.equal(await verdict(member, own), 'accepted');
  return (1000 * median(await repeat(HANDSHAKES, () => timed(connectOnce)))).toFixed(1);
}

async function fillList(client) {
  const expiresAt = Date.now() + DAY_MS;
  const certificates = Array.from({ length: FILLER }, (_, number) => ({
    serial: serialFor('1', String(number).padStart(20, '0')),
    expiresAt,
  }));
  const holder = { kind: 'client', id: 'filler', name: 'filler', keyId: '', revokedAt: Date.now() };
  const list = { version: 1, holders: [{ ...holder, certificates }] };
  await client.put('/joingate/v1/revocations', JSON.stringify(list));
}

async function measure(stage, runs, row) {
  const cluster = await found(stage);
  for (const node of stage.nodes) node.read = (file) => readFileSync(join(node.dir, file), 'utf8');
  const [members, leaver] = [stage.nodes.slice(0, 3), stage.nodes[3]];
  for (const node of members.slice(1)) await cluster.join(node);
  for (const node of members) {
    const args = [
      'sync',
      '--watch',
      '--node-dir',
      node.dir,
      '--server',
      cluster.env.JOINGATE_SERVER,
    ];
    const watch = node.joingate(args, { timeoutMs: WATCH_LIFETIME_MS });
    await until(() => /Up to date/.test(watch.stderr));
  }

  async function removal() {
    await cluster.join(leaver, '--reset');
    const held = copyOf(leaver).filter(({ port }) => port === 2379);
    assert.deepEqual(await verdicts(members, held), ['accepted']);
    const { memberId } = JSON.parse(leaver.read('admission.json'));
    const path = `/v1/members/${memberId}?force=true`;
    // etcd refuses for its first seconds with a new voter.
    await until(async () => (await cluster.call('DELETE', path)).status === 200, { everyMs: 500 });
    const isRefused = async () => String(await verdicts(members, held.slice(0, 1))) === 'refused';
    return timed(() => until(isRefused, { everyMs: 50 }));
  }

  row('A connection to etcd, with an empty list', `${await handshakeMs(members[0])} ms`);
  row('A removal to refusal on three members (target 2 s)', spread(await repeat(runs, removal)));

  const client = connect(members[0].clientUrl, cluster.tls);
  stage.atEnd(client.close);
  // The members keep the earlier removals' serials, so their lists end a little over the gate's limit.
  await fillList(client);
  const isFilled = (node) =>
    JSON.parse(node.read('tls/revoked.json')).list.certificates.length > FILLER;
  await until(() => members.every(isFilled));
  row(`The same, with a list of ${MAX_REVOKED_SERIALS}`, spread([await removal()]));
  row(
    `A connection to etcd, with a list of ${MAX_REVOKED_SERIALS}`,
    `${await handshakeMs(members[0])} ms`,
  );
}

export const revocation = ({ runs = 5 }, { row }) =>
  onStage(4, (stage) => measure(stage, runs, row));
