import t from 'tap';
import { block, nextAddress } from '../support/addresses.js';
import { insist, startCluster } from '../support/cluster.js';
import { ETCD } from '../support/etcd.js';
import { exceptSlow, withoutSlow } from '../support/findings.js';
import { until } from '../support/until.js';

const HOUR_MS = 3_600_000;

t.test('a healthy cluster refuses what is wrong with the joiner', async (t) => {
  const cluster = await startCluster(t);
  const { ash, cedar, gate } = cluster;
  const dune = await cluster.node('dune');
  const small = await cluster.startGate({ maxVoters: 3, allowedCidr: block.cidr });
  const revision = await ash.client.revision();
  const ago = (durationMs) => new Date(Date.now() - durationMs).toISOString();

  const cases = [
    ['an empty name', { name: '' }, ['INVALID_REQUEST'], /^name is empty/],
    ["a live member's address", { address: cedar.address }, ['ADDRESS_CONFLICT'], cedar.name],
    [
      'the same on other ports',
      { address: cedar.address, peerPort: 1, clientPort: 2 },
      ['ADDRESS_CONFLICT'],
      cedar.id,
    ],
    [
      'the same in IPv6 spelling',
      { address: `::ffff:${cedar.address}` },
      ['ADDRESS_CONFLICT'],
      cedar.id,
    ],
    ["a live member's name", { name: 'CEDAR' }, ['NAME_CONFLICT'], cedar.address],
    ['both', { name: 'cedar', address: cedar.address }, ['ALREADY_MEMBER'], 'another key'],
    [
      'one of each',
      { name: 'ash', address: cedar.address },
      ['ADDRESS_CONFLICT', 'NAME_CONFLICT'],
      cedar.id,
    ],
    [
      'replacing a live member',
      { name: 'cedar', replace: true },
      ['MEMBER_ALIVE', 'NAME_CONFLICT'],
      cedar.id,
    ],
    ["a member's name as a SAN", { sans: ['ash'] }, ['INVALID_REQUEST'], ash.id],
    ["a member's address as a SAN", { sans: [ash.address] }, ['INVALID_REQUEST'], ash.id],
    ['a clock 8 h behind', { time: ago(8 * HOUR_MS) }, ['CLOCK_SKEW'], /8h(\d+s)? behind/],
    [
      'an older etcd',
      { etcdVersion: `3.${ETCD.version.split('.')[1] - 1}.9` },
      ['VERSION_TOO_OLD'],
      ETCD.version.slice(0, 3),
    ],
  ];
  for (const [situation, fields, codes, detail] of cases) {
    for (const dryRun of [false, true]) {
      const reply = await gate.join(dune, { ...fields, dryRun });
      t.same(reply.codes, codes, situation);
      t.match(reply.body, { detail, retryable: false }, situation);
    }
  }
  t.same((await small.join(dune)).codes, ['CLUSTER_FULL']);
  t.match((await small.join(dune, { address: '127.0.0.9' })).body, {
    code: 'FORBIDDEN',
    detail: block.cidr,
  });
  t.equal(await ash.client.revision(), revision, 'none of them wrote anything');

  const late = await insist((longPoll) => gate.join(dune, { time: ago(120_000), ...longPoll }));
  t.equal(late.status, 201, 'a clock 2 min behind is fine');
});

t.test('a dead member is named, with its remedy', async (t) => {
  const cluster = await startCluster(t);
  const { ash, cedar, gate } = cluster;
  await cluster.lead(ash);
  await cedar.etcd.kill();
  const remove = `joingate members remove ${cedar.id}`;
  const member = { id: cedar.id, name: cedar.name };
  const dune = await cluster.node('dune');

  t.match((await gate.join(dune)).body, {
    code: 'MEMBER_UNHEALTHY',
    retryable: true,
    findings: [{ member, message: 'refused the connection', remedy: remove }],
  });
  const reinstalled = await gate.join(dune, { name: 'cedar', address: cedar.address });
  t.same(reinstalled.codes, ['ALREADY_MEMBER', 'MEMBER_UNHEALTHY'], 'the same name and address');
  const renamed = await gate.join(dune, { address: cedar.address });
  t.same(renamed.codes, ['ADDRESS_CONFLICT', 'MEMBER_UNHEALTHY'], 'the same address only');
  t.match(renamed.body, {
    type: 'urn:joingate:problem:address-conflict',
    status: 409,
    retryable: false,
    findings: [{ member, message: 'does not answer', remedy: new RegExp(`--replace.*${remove}$`) }],
  });
  t.match(await gate.members(), {
    admitting: false,
    leaderId: ash.id,
    quorum: { available: true, voters: 3, healthy: 2, needed: 2, faultTolerance: 0 },
    members: [{ state: 'healthy' }, { state: 'healthy' }, { state: 'unreachable', version: null }],
    findings: [{ code: 'MEMBER_UNHEALTHY', member }, { code: 'NO_FAULT_TOLERANCE' }],
  });
  t.equal((await gate.call('GET', '/readyz')).status, 200, 'the gate stays in its balancer');

  const waiting = insist((longPoll) => gate.join(dune, longPoll));
  await until(() => gate.components.longPoll.size === 1);
  t.equal((await gate.remove(cedar.id)).status, 200, 'a waiter does not block the repair');
  t.equal((await waiting).status, 201);
});

t.test('a frozen voter, first in every list, hangs nothing', async (t) => {
  const cluster = await startCluster(t);
  const { ash, birch, gate } = cluster;
  await cluster.lead(birch);
  await gate.members();
  await ash.etcd.freeze();
  const dune = await cluster.node('dune');

  for (const replica of [gate, await cluster.startGate()]) {
    const [plain, renamed, list] = await Promise.all([
      replica.join(dune),
      replica.join(dune, { name: 'ash' }),
      until(async () => {
        const members = await replica.members();
        return !members.admitting && members;
      }),
    ]);
    t.match(plain.body, { code: 'MEMBER_UNHEALTHY', detail: new RegExp(`${ash.id}.*timed out`) });
    t.same(renamed.codes, ['NAME_CONFLICT', 'MEMBER_UNHEALTHY']);
    t.match(list.members[0], { id: ash.id, state: 'unreachable' });
  }
  t.same(await cluster.roster(birch), ['ash', 'birch', 'cedar']);
  ash.etcd.thaw();
  t.equal((await insist((longPoll) => gate.join(dune, longPoll))).status, 201);
});

t.test("another tool's unstarted learner blocks joins, and is left alone", async (t) => {
  const cluster = await startCluster(t, ['ash']);
  const { ash, gate } = cluster;
  const address = nextAddress();
  const id = await ash.client.addMember(`https://${address}:2380`);
  const dune = await cluster.node('dune');
  t.match((await gate.join(dune)).body, {
    code: 'MEMBER_UNSTARTED',
    findings: [{ member: { id, name: '' }, message: address, remedy: `members remove ${id}` }],
  });
  t.same((await gate.join(dune, { address })).codes, ['ADDRESS_CONFLICT', 'MEMBER_UNSTARTED']);
  t.same((await gate.reconcile()).actions, []);
  t.same(await cluster.roster(), ['?', 'ash']);
});

t.test('a member without a host in its name blocks nothing', async (t) => {
  const cluster = await startCluster(t, [{ name: '-c13fbae3' }]);
  t.match(withoutSlow(await cluster.gate.members()), {
    admitting: true,
    members: [{ name: '-c13fbae3', nodeName: null, state: 'healthy' }],
    findings: [{ code: 'NO_FAULT_TOLERANCE' }, { code: 'NAME_WITHOUT_HOST' }],
  });
  const dune = await cluster.joined('dune');
  t.match(exceptSlow(dune.admission.warnings), [{ code: 'NAME_WITHOUT_HOST' }]);
  t.same(await cluster.roster(), ['', 'dune']);
});

t.test('a database over the quota refuses a join, and so does an alarm', async (t) => {
  const quota = 4 * 1024 ** 2;
  const cluster = await startCluster(t, ['ash'], { config: { 'quota-backend-bytes': quota } });
  const { ash, gate } = cluster;
  const fill = (key) => ash.client.put(`/filler/${key}`, 'x'.repeat(256 * 1024));
  const dune = await cluster.node('dune');
  for (let key = 0; key < 5; key++) await fill(key);
  await until(async () => (await ash.client.status()).dbSize > 1024 ** 2);

  const stingy = await cluster.startGate({ etcdConfig: { 'quota-backend-bytes': 1024 ** 2 } });
  t.match((await stingy.join(dune)).body, {
    code: 'DATABASE_TOO_LARGE',
    findings: [{ member: { id: ash.id }, remedy: 'quota-backend-bytes' }],
  });
  t.same((await ash.client.status()).errors, [], 'no alarm was raised');

  await until(() =>
    fill(Math.random()).then(
      () => false,
      (error) => /space exceeded/.test(error.message),
    ),
  );
  await until(async () => (await ash.client.status()).errors.length > 0);
  const alarm = {
    code: 'ALARM_ACTIVE',
    findings: [{ member: { id: ash.id }, message: 'NOSPACE' }],
  };
  t.match((await gate.join(dune)).body, { ...alarm, retryable: true });
  t.match((await gate.call('POST', '/v1/tokens')).body, alarm);
  t.match(await gate.reconcile(), { actions: [], findings: alarm.findings });
  t.match((await ash.client.status()).errors, [/NOSPACE/], 'the gate never disarms it');
});
