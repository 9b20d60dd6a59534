import { createServer } from 'node:http';
import { once } from 'node:events';
import t from 'tap';
import { nextAddress } from '../support/addresses.js';
import { insist, startCluster } from '../support/cluster.js';
import { withoutSlow } from '../support/findings.js';
import { startStaticCluster } from '../support/static-cluster.js';
import { until } from '../support/until.js';

const statusOf = async (gate, path, method = 'GET') =>
  (await gate.app.inject({ method, url: path })).statusCode;

t.test('a gate is live without etcd, and ready when etcd is', async (t) => {
  const cluster = await startCluster(t, ['ash']);
  const { ash, gate } = cluster;
  await ash.etcd.kill();
  for (const path of ['/healthz', '/health/live']) t.equal(await statusOf(gate, path), 200);
  for (const path of ['/readyz', '/health/ready']) {
    t.strictSame((await gate.call('GET', path)).body, { status: 'unavailable' });
  }
  const dune = await cluster.node('dune');
  for (const reply of [await gate.join(dune), await gate.call('GET', '/v1/members')]) {
    t.match(reply.body, {
      code: 'ETCD_UNREACHABLE',
      detail: `${ash.clientUrl} (connection refused)`,
    });
  }
  t.equal((await gate.join(dune, { name: '' })).status, 400, 'bad input is still named');

  const waiting = insist((longPoll) => gate.join(dune, longPoll));
  ash.etcd.start();
  t.equal((await waiting).status, 201);
  await until(async () => (await statusOf(gate, '/readyz', 'HEAD')) === 200);
});

t.test('without quorum, reads still say what is wrong', async (t) => {
  const cluster = await startCluster(t, ['ash', 'birch']);
  const { ash, birch } = cluster;
  await birch.etcd.kill();
  const gate = await cluster.startGate();
  const dune = await cluster.node('dune');
  const expectRefusals = async (when) => {
    const replies = await Promise.all([gate.join(dune), gate.remove(birch.id)]);
    t.match(replies, [{ status: 503, code: 'NO_QUORUM' }, { code: 'NO_QUORUM' }], when);
  };
  await expectRefusals('before the survivor has noticed');
  await until(async () => (await ash.client.status()).leader === '0');
  await expectRefusals('and after');

  t.match(await gate.members(), {
    leaderId: null,
    admitting: false,
    quorum: { available: false, voters: 2, needed: 2 },
    findings: [
      { code: 'NO_QUORUM', remedy: 'birch' },
      { member: { id: birch.id }, remedy: /no member can be removed\.$/ },
    ],
    recovery: { survivor: { id: ash.id } },
  });
  t.match((await gate.call('GET', `/v1/members/${birch.id}`)).body, { state: 'unreachable' });
  t.match((await gate.call('GET', '/v1/members/abc')).body, { code: 'NOT_FOUND', detail: ash.id });
  t.equal((await gate.call('GET', '/v1/events')).status, 200);
  t.equal(await statusOf(gate, '/readyz'), 503);
});

t.test('a running replica outlives all its endpoints; a new one names them', async (t) => {
  const cluster = await startCluster(t, ['ash']);
  const { ash, gate } = cluster;
  const dune = await cluster.joined('dune');
  await insist((longPoll) => gate.remove(ash.id, { force: true, ...longPoll }));
  await ash.etcd.ended();

  t.match(withoutSlow(await gate.members()), {
    leaderId: dune.id,
    admitting: true,
    findings: [
      { code: 'NO_FAULT_TOLERANCE' },
      // The founder's certificates are revoked, and dune runs no sync.
      { code: 'REVOCATION_NOT_ENFORCED' },
      { code: 'ENDPOINTS_STALE', message: ash.clientUrl },
    ],
  });
  await cluster.admitted('elm');
  const fresh = await cluster.startGate();
  t.match(await fresh.members(), {
    code: 'ETCD_UNREACHABLE',
    findings: [{ message: ash.clientUrl, remedy: '--endpoints' }],
  });
});

t.test('a split brain with the same IDs on a listed endpoint is reported as a split', async (t) => {
  const cluster = await startCluster(t, ['ash']);
  const { ash } = cluster;
  const { clusterId } = await cluster.gate.members();
  const elm = await cluster.node('elm');

  // The founder's own first start, made again from nothing on another host.
  const address = nextAddress();
  const config = { 'listen-peer-urls': `https://${address}:2380` };
  const plan = { name: ash.name, address, peerUrl: ash.peerUrl, config };
  const rival = await startStaticCluster([plan], cluster);
  t.teardown(rival.stop);
  t.equal(rival.members[0].id, ash.id, 'even the member ID is the same');
  const [rivalUrl] = rival.endpoints;

  const expectSplit = async (when) => {
    const gate = await cluster.startGate({ endpoints: [ash.clientUrl, rivalUrl] });
    const findings = [{ code: 'CLUSTER_SPLIT', message: rivalUrl }];
    t.match(await gate.members(), { clusterId, admitting: false, findings }, when);
    t.match((await gate.join(elm)).body, { code: 'CLUSTER_SPLIT', retryable: false }, when);
    t.equal((await gate.remove(ash.id, { force: true })).code, 'CLUSTER_SPLIT', when);
  };
  await expectSplit('while each partition has one member');
  await cluster.joined('dune');
  await expectSplit('and once the real one has grown');
});

t.test(
  "another cluster is a split at an endpoint, and foreign at a member's address",
  async (t) => {
    const cluster = await startCluster(t);
    const { ash, cedar, gate } = cluster;
    await cluster.lead(ash);
    await cedar.etcd.kill();
    const other = await startStaticCluster([{ name: 'other', address: cedar.address }], cluster);
    t.teardown(other.stop);

    const dune = await cluster.node('dune');
    t.same((await gate.join(dune)).codes, ['CLUSTER_SPLIT', 'MEMBER_UNHEALTHY']);
    const reversed = await cluster.startGate({ endpoints: [cedar.clientUrl, ash.clientUrl] });
    t.match((await reversed.members()).members, [{ name: 'other' }], 'the first endpoint decides');
    const narrow = await cluster.startGate({ endpoints: ash.clientUrl });
    t.match((await narrow.join(dune)).body, { code: 'MEMBER_UNHEALTHY', detail: 'foreign' });
    t.match((await narrow.members()).members[2], { id: cedar.id, state: 'foreign' });
  },
);

t.test('an endpoint that is wrong says how', async (t) => {
  const cluster = await startCluster(t, [{ name: 'ash', sans: ['localhost'] }]);
  const stranger = await startStaticCluster(['other']);
  t.teardown(stranger.stop);
  const address = nextAddress();
  const plain = createServer().listen(2379, address);
  t.teardown(() => plain.close());
  await once(plain, 'listening');

  const faults = [
    [stranger.endpoints[0], /unable to verify|self-signed/],
    [`https://${address}:2379`, 'not speak TLS'],
  ];
  for (const [endpoints, detail] of faults) {
    const gate = await cluster.startGate({ endpoints });
    t.match(await gate.members(), {
      code: 'ETCD_UNREACHABLE',
      detail,
      findings: [{ remedy: 'TLS' }],
    });
  }
});
