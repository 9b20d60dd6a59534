import { X509Certificate } from 'node:crypto';
import t from 'tap';
import { nextAddress } from '../support/addresses.js';
import { insist, startCluster } from '../support/cluster.js';
import { exceptSlow } from '../support/findings.js';
import { until } from '../support/until.js';
import { startWriter } from '../support/writer.js';

t.test('a voter added directly costs a lone member its quorum', async (t) => {
  const { ash, gate } = await startCluster(t, ['ash']);
  const writer = startWriter(ash.client, { timeoutMs: 500 });
  t.teardown(writer.stop);
  await writer.progress(3);
  const id = await ash.client.addMember(`https://${nextAddress()}:2380`, { isLearner: false });
  await until(() => writer.failed.length > 0);
  await until(async () => (await ash.client.status()).leader === '0');
  t.match(await gate.members(), {
    quorum: { available: false, voters: 2 },
    findings: [{ code: 'NO_QUORUM' }, { code: 'MEMBER_UNSTARTED', member: { id } }],
  });
});

t.test('through the gate, a node that is slow to start fails no write', async (t) => {
  const cluster = await startCluster(t, ['ash']);
  const { ash, gate } = cluster;
  const writer = startWriter(ash.client);
  t.teardown(writer.stop);
  const { raftTerm } = await ash.client.status();

  const dune = await cluster.node('Dune');
  const admitted = await gate.join(dune, { sans: ['dune.lab.test'], ttlSeconds: 60 });
  t.match(admitted, {
    status: 201,
    body: {
      state: 'admitted',
      member: { name: /^dune-[0-9a-f]{8}$/, nodeName: 'dune', role: 'learner', state: 'unstarted' },
      etcdConfig: { 'initial-cluster-state': 'existing' },
      promotion: { url: `/v1/join/${admitted.body.id}/promote` },
    },
  });
  t.equal(
    new X509Certificate(admitted.body.credentials.peerCert).subjectAltName,
    `DNS:dune, IP Address:${dune.address}, DNS:dune.lab.test, DNS:localhost, IP Address:127.0.0.1, IP Address:0:0:0:0:0:0:0:1`,
  );
  // Longer than the two election timeouts after which a leader without quorum steps down.
  const early = await gate.promote(dune, { wait: 3 });
  t.match(early.body, { code: 'LEARNER_NOT_READY', retryable: true, detail: 'has not started' });
  t.match((await gate.status(dune)).body, { state: 'admitted', progress: { stage: 'unstarted' } });

  dune.start();
  const promoted = await insist((longPoll) => gate.promote(dune, longPoll));
  t.match(promoted.body, { state: 'promoted', member: { id: dune.id, role: 'voter' } });
  t.match(await gate.promote(dune), { status: 200 }, 'the callback can be repeated');
  await writer.progress(5);
  const { failed, lost } = await writer.verify();
  t.same({ failed, lost }, { failed: [], lost: [] });
  t.equal((await ash.client.status()).raftTerm, raftTerm, 'there was no election');
  t.same(await cluster.roster(), ['ash', 'dune']);
  t.match(await gate.events(), [
    { type: 'promoted', actor: `admission:${dune.admission.id}`, member: { id: dune.id } },
    { type: 'admitted', actor: /^token:/, reason: dune.address },
  ]);
  await cluster.assertAtRest();
});

t.test('the same key gets the same member from a replica that has just started', async (t) => {
  const cluster = await startCluster(t, ['ash']);
  const dune = await cluster.admitted('dune');
  const lost = dune.admission;
  await cluster.gate.close();

  const gate = await cluster.startGate();
  t.match(await gate.join(dune), { status: 200, body: { id: lost.id, member: { id: dune.id } } });
  t.same(dune.admission.etcdConfig, lost.etcdConfig);
  t.equal((await gate.join(dune, { name: 'elm' })).code, 'KEY_IN_USE');
  t.equal((await gate.join(dune, { address: nextAddress() })).code, 'KEY_IN_USE');
  dune.start();
  await insist((longPoll) => gate.promote(dune, longPoll));
  t.match(await gate.join(dune), { status: 200, body: { state: 'promoted', expiresAt: null } });
  t.same(await cluster.roster(), ['ash', 'dune']);
  await cluster.assertAtRest();
});

t.test('a dry run writes nothing, and a withdrawal leaves nothing', async (t) => {
  const cluster = await startCluster(t, ['ash']);
  const { ash, gate } = cluster;
  const dune = await cluster.node('dune');
  const before = await ash.client.status();
  const { body } = await gate.join(dune, { dryRun: true, csr: undefined });
  t.strictSame(
    { ...body, warnings: exceptSlow(body.warnings) },
    { state: 'admissible', warnings: [] },
  );
  t.equal((await ash.client.status()).raftIndex, before.raftIndex);

  const elsewhere = nextAddress();
  t.match(exceptSlow((await gate.join(dune, { remoteAddress: elsewhere })).body.warnings), [
    { code: 'SOURCE_ADDRESS_DIFFERS', remedy: `--san ${elsewhere}` },
  ]);
  t.equal((await gate.withdraw(dune)).status, 204);
  t.equal((await gate.withdraw(dune)).status, 204, 'it can be repeated');
  t.same(await cluster.roster(), ['ash']);
  t.match((await gate.promote(dune)).body, { code: 'JOIN_GONE', detail: 'withdrawn' });

  const again = await insist((longPoll) => gate.join(dune, longPoll));
  t.equal(again.status, 201, 'the key may join again, even within the same second');
  await cluster.assertAtRest();
});

t.test('a node joins a cluster on IPv6', async (t) => {
  const port = 20_000 + (process.pid % 3000) * 4;
  const urls = { peerUrl: `https://[::1]:${port}`, clientUrl: `https://[::1]:${port + 1}` };
  const lone = await startCluster(t, [{ name: 'ash', address: '::1', ...urls }]);
  const dune = await lone.node('dune', '0:0:0:0:0:0:0:1');
  t.equal((await lone.gate.join(dune)).code, 'ADDRESS_CONFLICT', 'however it is spelled');

  const cluster = await startCluster(t, [{ name: 'ash', sans: ['::1'] }]);
  const ports = { peerPort: port + 2, clientPort: port + 3 };
  const elm = await cluster.joined('elm', { address: '::1', ...ports });
  t.equal(elm.admission.etcdConfig['advertise-client-urls'], `https://[::1]:${port + 3}`);
  t.same(await cluster.roster(), ['ash', 'elm']);
});
