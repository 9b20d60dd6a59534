import { isDeepStrictEqual } from 'node:util';
import t from 'tap';
import { fingerprint, rancherFolder } from '../adopt/folders.js';
import { nextAddress } from '../support/addresses.js';
import { insist, startCluster } from '../support/cluster.js';
import { decimalId } from '../support/outsider.js';
import { until } from '../support/until.js';
import { startWriter } from '../support/writer.js';
import { basic, promoteLearners, startSupervisor, StockServer } from './stand-ins.js';

const RESERVATION_KEY = '/joingate/v1/ledger/hold';

async function startGuarded(t, program, voters, settings) {
  const folder = await rancherFolder(program);
  const supervisor = await startSupervisor(t, folder);
  const cluster = await startCluster(t, voters, {
    adopted: folder,
    settings: { supervisor: supervisor.url, reconcileInterval: 0, ...settings },
  });
  return {
    ...{ ...cluster, folder, supervisor },
    async stockServer(name, { gate = cluster.gate, ...rest } = {}) {
      if (!gate.app.server.listening) await gate.app.listen({ host: '127.0.0.1', port: 0 });
      return new StockServer(t, { name, folder, serverUrl: gate.app.listeningOrigin, ...rest });
    },
    dbInfo: (remoteAddress, { gate = cluster.gate, login = folder.password, headers } = {}) =>
      gate.call('GET', '/db/info', {
        remoteAddress,
        headers: { authorization: basic('server', login), ...headers },
      }),
    becomes: (...roster) => until(async () => isDeepStrictEqual(await cluster.roster(), roster)),
  };
}

t.test('two stock servers join at once through two replicas, one at a time', async (t) => {
  const cluster = await startGuarded(t, 'k3s', ['ash']);
  const before = fingerprint(cluster.folder.dir);
  const writer = startWriter(cluster.ash.client);
  t.teardown(writer.stop);
  const dune = await cluster.stockServer('dune');
  const elm = await cluster.stockServer('elm', { gate: await cluster.startGate() });

  const joins = [dune.join(), elm.join()];
  await Promise.race(joins);
  const second = dune.etcd ? elm : dune;
  await second.logged(/^503 joingate: JOIN_IN_PROGRESS: .* is still a learner/);
  promoteLearners(t, cluster.ash);
  await Promise.all(joins);
  await cluster.becomes('ash', 'dune', 'elm');

  t.notMatch([...dune.log, ...elm.log].join(), /too many learner/, 'etcd never had to refuse one');
  const { failed, lost } = await writer.verify();
  t.same({ failed, lost }, { failed: [], lost: [] });
  t.same(fingerprint(cluster.folder.dir), before, "k3s's folder is as it was");
  await cluster.assertAtRest();
});

t.test("a server on a dead member's IP logs the member and the remedy", async (t) => {
  const cluster = await startGuarded(t, 'rke2');
  const { ash, cedar, gate } = cluster;
  await cluster.lead(ash);
  const stop = 'systemctl disable rke2-server && rke2-killall.sh';
  t.match((await gate.remove(cedar.id)).body.findings, [
    { code: 'MEMBER_ALIVE', remedy: `First stop and disable rke2-server on cedar (${stop})` },
  ]);
  t.match((await gate.remove(cedar.id, { force: true, dryRun: true })).body.warnings, [
    { code: 'SERVER_MAY_REJOIN', remedy: `run: ${stop}` },
  ]);
  await cedar.etcd.kill();

  const elsewhere = await cluster.dbInfo(nextAddress());
  t.match(
    elsewhere.body.message,
    /^joingate: MEMBER_UNHEALTHY: cedar-\w+ .* Start rke2-server on cedar/,
  );

  const dune = await cluster.stockServer('dune', { address: cedar.address });
  const joining = dune.join();
  const [conflict, unhealthy] = (await dune.logged(/^503/)).split(' | ');
  t.equal(
    conflict,
    `503 joingate: ADDRESS_CONFLICT: ${cedar.address} belongs to ${cedar.name} (${cedar.id}), ` +
      'which does not answer. If cedar is gone for good, delete its Node (kubectl delete node cedar) ' +
      `and then, if the member remains, run: joingate members remove ${cedar.id}`,
  );
  t.match(unhealthy, /^MEMBER_UNHEALTHY/);
  t.equal(await ash.client.get(RESERVATION_KEY), undefined, 'a refusal reserves nothing');

  promoteLearners(t, ash);
  await insist((longPoll) => gate.remove(cedar.id, longPoll));
  await joining;
  await cluster.becomes('ash', 'birch', 'dune');
});

t.test('a reservation keeps every other address out, on every replica', async (t) => {
  const cluster = await startGuarded(t, 'k3s', ['ash'], { allowPlainMembers: true });
  const { ash, dbInfo, folder } = cluster;
  const other = await cluster.startGate();
  const addresses = [nextAddress(), nextAddress(), nextAddress(), nextAddress()];
  const replies = await Promise.all(
    addresses.map((at, index) => dbInfo(at, { gate: index % 2 ? other : cluster.gate })),
  );
  t.same(replies.map(({ status }) => status).sort(), [200, 503, 503, 503]);
  const winner = addresses[replies.findIndex(({ status }) => status === 200)];
  const loser = addresses.find((address) => address !== winner);
  t.match(
    (await dbInfo(loser)).body.message,
    `JOIN_IN_PROGRESS: The server at ${winner} was authorized`,
  );
  t.equal((await other.join(await cluster.node('elm'))).code, 'JOIN_IN_PROGRESS');

  const reservation = JSON.parse(await ash.client.get(RESERVATION_KEY));
  t.ok(reservation.until <= Date.now() + 20_000);
  const revision = await ash.client.revision();
  const { body } = await other.app.inject({
    url: '/db/info',
    remoteAddress: winner,
    headers: { authorization: basic('server', folder.password) },
  });
  t.equal(
    body,
    `{"members":[{"ID":${decimalId(ash.id)},"name":"${ash.name}",` +
      `"peerURLs":["${ash.peerUrl}"],"clientURLs":["${ash.clientUrl}"]}]}`,
  );
  t.equal(await ash.client.revision(), revision, 'asking again does not lengthen it');

  await ash.client.put(RESERVATION_KEY, JSON.stringify({ ...reservation, until: Date.now() - 1 }));
  t.equal((await dbInfo(loser)).status, 200, 'once its time is up, the next one is authorized');
});

t.test('a server that added itself and was restarted finds its own learner', async (t) => {
  const cluster = await startGuarded(t, 'k3s', ['ash']);
  const crashed = await (await cluster.stockServer('dune')).bootstrap();
  await crashed.addItself();
  t.match(
    (await cluster.dbInfo(nextAddress())).body.message,
    /^joingate: MEMBER_UNSTARTED: [^|]+$/,
  );
  const { members } = (await cluster.dbInfo(crashed.address)).body;
  t.same(Object.keys(members.find(({ isLearner }) => isLearner)), ['ID', 'peerURLs', 'isLearner']);

  promoteLearners(t, cluster.ash);
  await (await cluster.stockServer('dune', { address: crashed.address })).join();
  await cluster.becomes('ash', 'dune');
});

t.test("the gate's own learner is nobody else's, and goes when it is due", async (t) => {
  const cluster = await startGuarded(t, 'k3s', ['ash'], { allowPlainMembers: true });
  const { address } = await cluster.admitted('dune', { ttlSeconds: 2 });
  t.match((await cluster.dbInfo(address)).body.message, 'MEMBER_UNSTARTED');
  await until(async () => (await cluster.dbInfo(address)).status === 200);
  t.match(await cluster.gate.events(), [{ type: 'expired' }]);
});

t.test('only a caller with a fitting token gets the members', async (t) => {
  const cluster = await startGuarded(t, 'k3s', ['ash'], { trustProxy: '127.0.0.1' });
  const { ash, dbInfo, folder, gate } = cluster;
  const at = nextAddress();
  t.match(await dbInfo(at, { login: 'guess' }), { status: 401, body: { reason: 'Unauthorized' } });
  t.match(await dbInfo(at, { login: folder.agentPassword }), {
    status: 403,
    body: { message: /agent token.*\/var\/lib\/rancher\/k3s\/server\/token/ },
  });
  const withToken = (fields) =>
    gate.call('GET', '/db/info', { remoteAddress: at, token: gate.token(fields) });
  t.equal((await withToken({ role: 'viewer' })).status, 403);
  t.equal((await withToken({ cidr: `${ash.address}/32` })).status, 403);
  const narrow = await cluster.startGate({ allowedCidr: ash.address });
  t.match((await dbInfo(at, { gate: narrow })).body.message, 'FORBIDDEN: Members must have');
  const plain = await cluster.startGate({ supervisor: [] });
  t.match(await dbInfo(at, { gate: plain }), { status: 404, body: { message: '--supervisor' } });
  const forwardedFor = (value) => dbInfo('127.0.0.1', { headers: { 'x-forwarded-for': value } });
  t.equal((await forwardedFor('unknown')).status, 400);
  t.equal(await ash.client.get(RESERVATION_KEY), undefined, 'none of them got a reservation');

  t.equal((await forwardedFor(ash.address)).status, 200, "a member's IP is a balancer's");
  t.match(JSON.parse(await ash.client.get(RESERVATION_KEY)), { address: ash.address });

  await ash.etcd.kill();
  t.match(await dbInfo(at), { status: 503, body: { message: 'ETCD_UNREACHABLE' } });
});
