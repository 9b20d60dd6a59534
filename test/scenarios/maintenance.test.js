import { once } from 'node:events';
import { connect } from 'node:tls';
import t from 'tap';
import { nextAddress } from '../support/addresses.js';
import { insist, startCluster } from '../support/cluster.js';
import { until } from '../support/until.js';

const cluster = await startCluster(t, ['ash', 'birch']);
const { ash, birch, gate } = cluster;
const other = await cluster.startGate();

const path = (id) => `/v1/members/${id}/maintenance`;
const begin = (id, { via = gate, token, wait, ...body } = {}) =>
  via.call('PUT', path(id), { token, wait, body });
const end = (id, { token, wait, ...query } = {}) =>
  gate.call('DELETE', `${path(id)}?${new URLSearchParams(query)}`, { token, wait });
const began = (id, fields) => insist((longPoll) => begin(id, { ...fields, ...longPoll }));
const ended = (id, fields) => insist((longPoll) => end(id, { ...fields, ...longPoll }));
const holder = async (via = ash) => {
  const records = await via.client.getAll('/joingate/v1/maintenance');
  return [...records.values()].map((text) => JSON.parse(text).member.id)[0];
};
const finding = (code) =>
  until(async () => (await gate.members()).findings.find((found) => found.code === code));
let cedar;

/** `cluster.lead` can move the leadership only among the founders. */
async function ashLeads() {
  if (BigInt((await ash.client.status()).leader) === BigInt(`0x${cedar.id}`)) {
    await began(cedar.id);
    await ended(cedar.id);
  }
  await cluster.lead(ash);
}

t.test('with two voters it is refused at once, and force accepts the outage', async (t) => {
  t.match((await begin(ash.id, { wait: 20 })).body, { code: 'QUORUM_AT_RISK', retryable: false });
  t.equal(await holder(), undefined);
  await began(ash.id, { force: true });
  t.equal(await holder(), ash.id);
  await ended(ash.id);
});

t.test('it waits for a join that is under way', async (t) => {
  cedar = await cluster.caughtUp('cedar');
  t.equal((await begin(ash.id, { force: true })).code, 'JOIN_IN_PROGRESS');
  await insist((longPoll) => gate.promote(cedar, longPoll));
});

t.test('the leader hands over, and everything else then counts it as down', async (t) => {
  await ashLeads();
  const { body } = await began(ash.id);
  t.match(body, { changed: true, member: { isLeader: false, maintenance: { actor: /^token:/ } } });
  t.equal((await began(ash.id)).body.changed, false);

  const { actor, since } = body.member.maintenance;
  const refusal = {
    code: 'MAINTENANCE_IN_PROGRESS',
    retryable: true,
    findings: [{ member: { id: ash.id }, message: `${actor} began at ${since}` }],
  };
  t.match((await begin(birch.id, { via: other, force: true })).body, refusal);
  t.match((await other.join(await cluster.node('dune'))).body, refusal);
  t.match((await end(birch.id)).body, refusal, 'the end of the wrong member');
  t.match((await gate.remove(birch.id, { force: true })).body, {
    code: 'QUORUM_AT_RISK',
    detail: 'is in maintenance',
  });
  await finding('MAINTENANCE_IN_PROGRESS');
  t.match(await gate.members(), { admitting: false, quorum: { healthy: 2, faultTolerance: 0 } });

  t.equal((await ended(ash.id)).body.changed, true);
  t.equal((await ended(ash.id)).body.changed, false);
  t.match(await gate.events(), [{ type: 'maintenance-ended' }, { type: 'maintenance-began' }]);
  await cluster.assertAtRest();
});

t.test('of three that ask two replicas at once, one gets the lock', async (t) => {
  const replies = await Promise.all(
    [ash, birch, cedar].map(({ id }, index) =>
      until(async () => {
        const reply = await begin(id, { via: [gate, other][index % 2] });
        return (reply.status === 200 || reply.code === 'MAINTENANCE_IN_PROGRESS') && reply;
      }),
    ),
  );
  const winners = replies.flatMap(({ body }) => body.member?.id ?? []);
  t.same(winners, [await holder()]);
  await ended(winners[0]);
});

t.test('a token acts only for the members that it is for', async (t) => {
  const own = cedar.admission.promotion.token;
  const forBirch = gate.token({ role: 'maintenance', name: 'birch' });
  for (const token of [own, forBirch]) {
    const refusal = { code: 'FORBIDDEN', findings: [{ member: { id: ash.id } }] };
    t.match((await begin(ash.id, { token })).body, refusal);
    t.match((await end(ash.id, { token })).body, refusal);
  }
  for (const role of ['viewer', 'join'])
    t.equal((await begin(ash.id, { token: gate.token({ role }) })).code, 'FORBIDDEN', role);
  t.equal((await begin('0123456789abcdef')).code, 'NOT_FOUND');
  t.equal(await holder(), undefined);

  const token = gate.token({ role: 'maintenance' });
  t.equal((await gate.call('GET', '/v1/members', { token })).status, 200);
  t.equal((await gate.call('DELETE', `/v1/members/${ash.id}`, { token })).code, 'FORBIDDEN');
  t.equal((await gate.call('POST', '/v1/tokens', { token, body: {} })).code, 'FORBIDDEN');

  await began(cedar.id, { token: own });
  t.match((await end(birch.id, { token: forBirch })).body, { changed: false });
  t.equal((await end('self', { token: own, force: true })).code, 'FORBIDDEN');
  t.equal(await holder(), cedar.id);
  await ended('self', { token: own });
});

t.test('two jobs never share the lock, and a boot ends only what began before it', async (t) => {
  await began(ash.id, { owner: 'patch', bootId: 'first' });
  t.equal((await begin(ash.id, { owner: 'defrag' })).code, 'MAINTENANCE_IN_PROGRESS');
  t.equal((await ended(ash.id, { owner: 'defrag' })).body.changed, false);
  t.equal((await ended(ash.id, { bootId: 'first', uptimeSeconds: 0 })).body.changed, false);
  t.equal((await ended(ash.id, { bootId: 'second' })).body.changed, true);
});

t.test('a request whose caller has hung up takes no lock', async (t) => {
  const replica = await cluster.startGate({ reconcileInterval: '0' });
  const at = { host: nextAddress(), port: 9345 };
  await replica.app.listen(at);
  const socket = connect({ ...at, rejectUnauthorized: false });
  await once(socket, 'secureConnect');
  const headers = `Host: gate\r\nAuthorization: Bearer ${gate.operator}\r\nContent-Type: application/json`;
  replica.app.server.once('request', (request) => request.once('end', () => socket.destroy()));
  socket.write(`PUT ${path(ash.id)} HTTP/1.1\r\n${headers}\r\nContent-Length: 2\r\n\r\n{}`);
  await until(() =>
    replica.logged().some(({ code, findings }) => code === 'INVALID_REQUEST' && !findings[0].field),
  );
  t.equal(await holder(), undefined);
});

t.test('beside a member that is down, only that member may begin', async (t) => {
  await ashLeads();
  await cedar.etcd.kill();
  t.match((await begin(birch.id)).body, {
    code: 'MEMBER_UNHEALTHY',
    findings: [{ member: { id: cedar.id } }],
  });
  t.equal((await begin(birch.id, { force: true })).code, 'QUORUM_AT_RISK');
  await began(cedar.id);
  t.equal((await end(cedar.id)).code, 'MEMBER_UNHEALTHY');
  t.equal(await holder(), cedar.id);
  t.equal((await end(cedar.id, { force: true })).body.changed, true);
});

t.test('nothing replaces it before it is overdue, and its removal releases the lock', async (t) => {
  const eager = await cluster.startGate({ replaceAfter: '1s', maxVoters: 3 });
  const [spare, twin] = [await cluster.node('elm'), await cluster.node('cedar', cedar.address)];
  await began(cedar.id);
  const replies = [
    await eager.join(spare, { replaceDead: true, wait: 4 }),
    await eager.join(twin, { replace: true }),
  ];
  for (const { body } of replies)
    t.match(body, { code: 'MAINTENANCE_IN_PROGRESS', retryable: true });
  t.same(await cluster.roster(), ['ash', 'birch', 'cedar']);

  await began(cedar.id, { forSeconds: 1 });
  t.match(await finding('MAINTENANCE_OVERDUE'), { member: { id: cedar.id } });
  t.equal((await begin(ash.id)).code, 'MAINTENANCE_IN_PROGRESS', 'the lock does not expire');
  await insist((longPoll) => eager.join(spare, { replaceDead: true, ...longPoll }));
  t.equal(await holder(), undefined);
  await cluster.assertAtRest();
});
