import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import Fastify from 'fastify';
import t from 'tap';
import { createEtcd } from '../../src/adapters/etcd/index.ts';
import { createIdentities } from '../../src/adapters/pki/identity.ts';
import { createClient } from '../../src/client/index.ts';
import { MAX_SNAPSHOT_STREAMS } from '../../src/core/limits.ts';
import { snapshotSources, snapshotWarnings } from '../../src/core/rules/snapshots.ts';
import { Download } from '../../src/http/download.ts';
import { nextAddress } from '../support/addresses.js';
import { until } from '../support/until.js';
import { fill, startListening, startValve } from './stage.js';

const cluster = await startListening(t, ['ash']);
const { ash, gate } = cluster;
const RECORD = '/joingate/v1/snapshot';

function clientOf(t, server = cluster.url, token = gate.operator) {
  const client = createClient({ server, token });
  t.teardown(() => client.close());
  return client;
}

const small = await buffer((await clientOf(t).snapshot({ record: false })).stream);
await fill(ash);

t.test(
  'the source is the healthy member that is furthest ahead, and a doubt is named',
  async (t) => {
    const member = (name, appliedIndex, more) => ({
      ...{ id: name, name, appliedIndex, answeredAt: name, state: 'healthy', isLeader: false },
      ...more,
    });
    const sick = { state: 'unhealthy' };
    const corrupt = { alarms: [{ memberId: 'a', type: 'CORRUPT' }] };
    const split = { partitions: [{ url: 'b' }, { url: 'a' }] };
    const cases = [
      [[member('a', 8), member('b', 9)], {}, 'ba', []],
      [[member('a', 9, { isLeader: true }), member('b', 9)], {}, 'ba', []],
      [
        [member('a', 9, sick), member('b', 8), member('c', null, { answeredAt: null })],
        {},
        'ba',
        [],
      ],
      [[member('a', 9), member('b', 8)], corrupt, 'ba', []],
      [[member('a', 9)], corrupt, 'a', ['ALARM_ACTIVE']],
      [[member('a', 9, sick)], {}, 'a', ['MEMBER_UNHEALTHY']],
      [[member('a', 8, sick), member('b', 9, sick)], { hasQuorum: false }, 'ba', ['NO_QUORUM']],
      [[member('a', 9), member('b', 8)], split, 'b', ['CLUSTER_SPLIT']],
    ];
    for (const [members, more, order, codes] of cases) {
      const observed = { members, hasQuorum: true, alarms: [], partitions: [], ...more };
      const sources = snapshotSources(observed);
      const warnings = snapshotWarnings(observed, sources[0]);
      t.same(
        [sources.map(({ id }) => id).join(''), warnings.map(({ code }) => code)],
        [order, codes],
      );
    }
  },
);

t.test('only an operator gets a snapshot', async (t) => {
  for (const role of ['viewer', 'join']) {
    const token = gate.token({ role });
    await t.rejects(clientOf(t, cluster.url, token).snapshot(), { code: 'FORBIDDEN' }, role);
    t.has(await gate.call('POST', '/v1/snapshot/saved', { token }), { status: 403 });
  }
  t.has(await gate.call('GET', '/v1/snapshot', { token: null }), { status: 401 });
});

t.test('a replica sends only so many at once, and only a whole one counts as saved', async (t) => {
  const client = clientOf(t, [`https://${nextAddress()}:9345`, cluster.url]);
  const unread = [];
  while (unread.length < MAX_SNAPSHOT_STREAMS) unread.push(await client.snapshot());
  await t.rejects(client.snapshot(), { code: 'RATE_LIMITED', retryable: true });
  t.has(await client.members(), { admitting: true }, 'the gate still answers');
  t.equal(
    ash.etcd.log().match(/successfully sent database snapshot/g).length,
    1,
    'etcd is held back',
  );
  for (const { stream } of unread) stream.destroy();
  t.equal(await ash.client.get(RECORD), undefined);

  const { stream, sizeBytes, member } = await until(() => client.snapshot());
  t.same([(await buffer(stream)).length, member.id], [sizeBytes, ash.id]);
  t.match(JSON.parse(await ash.client.get(RECORD)), { savedAt: Number, actor: /^token:/ });
});

t.test('the client gives up on a silent gate, and obeys its signal', async (t) => {
  const valve = await startValve(t, cluster);
  const client = clientOf(t, valve.url);
  const stalled = await until(() => client.snapshot({ timeoutMs: 1000 }));
  await t.rejects(buffer(stalled.stream), { name: 'SnapshotFailed', reason: 'stalled' });

  const controller = new AbortController();
  const { stream } = await until(() => client.snapshot({ signal: controller.signal }));
  controller.abort(new Error('enough'));
  await t.rejects(buffer(stream), { message: 'enough' });
});

t.test('the client takes nothing but a whole snapshot from a gate', async (t) => {
  const info = { member: { id: 'a', name: 'ash' }, sizeBytes: small.length };
  const headers = { 'joingate-snapshot': JSON.stringify(info) };
  let answer;
  const server = createServer((_request, response) => answer(response));
  await once(server.listen(0, nextAddress()), 'listening');
  t.teardown(() => server.close().closeAllConnections());
  const client = clientOf(t, `http://${server.address().address}:${server.address().port}`);
  const receive = async (...[sent, body]) => {
    answer = (response) => response.writeHead(200, sent).end(body);
    return buffer((await client.snapshot()).stream);
  };
  t.ok(small.equals(await receive(headers, small)));
  await t.rejects(receive(headers, small.with(9000, small[9000] ^ 1)), { reason: 'damaged' });
  await t.rejects(receive(headers, small.subarray(0, -32)), { reason: 'cut' });
  await t.rejects(receive({}, '<html>Sign in</html>'), { name: 'GateUnreachable' });
});

t.test('a caller that stops reading is cut off', async (t) => {
  const app = Fastify();
  t.teardown(() => app.close());
  let download;
  app.get('/', (_request, reply) => {
    download = new Download(300, () => reply.raw.destroy());
    const endless = function* () {
      for (;;) yield small;
    };
    return download.body(endless());
  });
  const response = await fetch(await app.listen({ host: nextAddress(), port: 0 }));
  await until(() => download.signal.aborted);
  await t.rejects(response.arrayBuffer());
});

t.test('the gate gives up on a member that freezes midway', async (t) => {
  const { etcdClient, peerProbe } = createIdentities(
    () => gate.folder.authorities,
    gate.settings,
    null,
  );
  const ended = new AbortController();
  t.teardown(() => ended.abort());
  const etcd = createEtcd({ client: etcdClient, peerProbe });
  const { pieces } = await until(() => etcd.snapshot(ash.clientUrl, 1000, ended.signal));
  await ash.etcd.freeze();
  await t.rejects(buffer(pieces), { kind: 'timeout', message: 'it sent nothing for 1s' });
});
