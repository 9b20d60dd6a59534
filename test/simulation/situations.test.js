// Single situations on the model, step by step: those that seeds reach too seldom to guard them.
import { knowledgeBlockers } from '../../src/core/rules/health.ts';
import { reportCluster } from '../../src/services/members/report.ts';
import { timedOut } from '../../src/store/etcd.ts';
import { ADMISSIONS, RECOVERY_KEY } from '../../src/store/keys.ts';
import { clientUrlAt, peerUrlAt } from './model/cluster.js';
import { situation } from './situation.js';
import {
  askPromotion,
  askToJoin,
  askWithdrawal,
  keepJoinResult,
  startEtcd,
} from './stories/node.js';
import { recordNewCluster } from './stories/recovery.js';
import { askRemoval, enrol } from './stories/repair.js';
import { revokeEveryone } from './stories/revocation.js';

situation(
  'a late add is cleared away even if its node starts it with earlier credentials',
  { script: { addLearner: ['lost-request'] } },
  async (t, world, join) => {
    const { cluster, network, settledNodes } = world;
    const node = world.newNode();
    const { answer: joinResult } = await join(node);
    keepJoinResult(node, joinResult);
    await askWithdrawal(world, node);
    await world.sleep(1000);
    // The add that got no answer lands now.
    const url = clientUrlAt(settledNodes[0].address);
    const [, stray] = await network.port().addLearner(url, peerUrlAt(node.address), 1000);
    startEtcd(world, node, joinResult);
    await world.sleep(1000);
    t.equal(cluster.member(stray.id).name, node.memberName, 'it has started');

    const { answer, refusal } = await join(node);
    t.equal(refusal, undefined);
    t.ok(answer.isNew && cluster.member(answer.member.id), 'the node has a new learner');
    t.notOk(cluster.member(stray.id));
  },
);

situation(
  'a retry with other SANs is recorded, and extends the admission',
  {},
  async (t, world, join) => {
    const node = world.newNode();
    const { answer } = await join(node, { sans: [], ttlSeconds: 10 });
    await world.sleep(8000);
    await join(node, { sans: ['other.lab.test'], ttlSeconds: 10 });
    await world.sleep(8000);
    await world.fleet.reconcile('an operator');
    t.ok(world.cluster.member(answer.member.id), 'it outlives its first deadline');
    const { value } = world.cluster.log.latest.keys.entries.get(ADMISSIONS + node.keyId);
    t.same(JSON.parse(value).sans, ['other.lab.test']);
    await world.sleep(4000);
    await world.fleet.reconcile('an operator');
    t.notOk(world.cluster.member(answer.member.id), 'but not its second');
  },
);

for (const probeTimeoutMs of [50, 1000, 10_000]) {
  situation(
    `a frozen voter leaves time to remove it, with a probe timeout of ${probeTimeoutMs} ms`,
    { voters: 3, policy: { probeTimeoutMs } },
    async (t, world) => {
      const { cluster } = world;
      const { id } = cluster.members.find((member) => member.id !== cluster.leaderId);
      cluster.freeze(cluster.servers.get(id));
      const { answer, refusal } = await askRemoval(world, id, false);
      t.equal(refusal, undefined);
      t.equal(answer.removed.id, id);
      t.notOk(cluster.member(id));
    },
  );
}

situation(
  'a leader that the gate cannot reach is removed once it can hand over',
  { voters: 3 },
  async (t, world) => {
    const { cluster } = world;
    const { leaderId } = cluster;
    const server = cluster.servers.get(leaderId);
    const landed = [];
    world.observe({ landed: ({ name }) => landed.push(name) });
    cluster.setNetwork(server, { isHidden: true });
    t.match((await askRemoval(world, leaderId, false)).refusal, {
      code: 'MEMBER_ALIVE',
      message: /still hear it/,
    });
    t.match((await askRemoval(world, leaderId, true)).refusal, {
      code: 'MEMBER_UNHEALTHY',
      message: /move the leadership/,
    });
    t.same(landed, []);

    cluster.setNetwork(server, { isHidden: false });
    await askRemoval(world, leaderId, true);
    t.notOk(cluster.member(leaderId));
    t.equal(landed.filter((name) => name === 'moveLeader').length, 1);
  },
);

situation(
  'a leader whose followers have lost each other stays, and leads again',
  { voters: 3 },
  async (t, world) => {
    const { cluster } = world;
    const { leaderId } = cluster;
    cluster.cut(...[...cluster.servers.values()].filter(({ memberId }) => memberId !== leaderId));
    const { refusal } = await askRemoval(world, leaderId, true);
    t.match(refusal, { code: 'QUORUM_AT_RISK', message: /did not follow it/ });
    t.equal(cluster.members.length, 3);
    t.equal(cluster.leaderId, leaderId);
  },
);

situation(
  'a removal that a dead replica left open is shown, and days later only closed',
  { voters: 3, script: { remove: ['crash-before'] } },
  async (t, world) => {
    const { cluster, fleet } = world;
    const [first, second] = cluster.members.filter(({ id }) => id !== cluster.leaderId);
    t.ok((await askRemoval(world, first.id, true)).isLost);
    await world.sleep(3 * 86_400_000);
    const report = () => fleet.ask({ run: ({ components }) => reportCluster(components) });
    t.match((await report()).answer.findings, [
      { code: 'CHANGE_PENDING', member: { id: first.id }, message: /will not carry it out/ },
    ]);
    await fleet.reconcile('an operator');
    t.ok(cluster.member(first.id));
    t.same((await report()).answer.findings, []);
    t.equal(
      (await askRemoval(world, second.id, true)).refusal,
      undefined,
      'it counts against no other',
    );
  },
);

for (const hasTimer of [false, true]) {
  situation(
    `a caller that asks twice, a minute apart, replaces a dead voter only with a timer: ${hasTimer}`,
    { voters: 3, hasTimer, policy: { replaceAfterMs: 60_000 } },
    async (t, world) => {
      const { cluster, settledNodes } = world;
      const old = settledNodes.find(({ server }) => server.memberId !== cluster.leaderId);
      const node = world.newNode({ name: old.name });
      const ask = () => askToJoin(world, node, world.joinToken, { replace: true });
      cluster.kill(old.server);
      t.match((await ask()).refusal, { code: 'REPLACE_PENDING', retryAfterMs: 5000 });
      await world.sleep(61_000);
      const { refusal } = await ask();
      t.match(refusal?.message ?? 'replaced', hasTimer ? 'replaced' : /counts as dead in 1m\./);
    },
  );
}

situation(
  'a voter that was back between two close probes is not dead',
  { voters: 3, policy: { replaceAfterMs: 60_000 } },
  async (t, world) => {
    const { cluster, settledNodes } = world;
    const old = settledNodes.find(({ server }) => server.memberId !== cluster.leaderId);
    const node = world.newNode({ name: old.name });
    const ask = () => askToJoin(world, node, world.joinToken, { replace: true });
    cluster.kill(old.server);
    await ask();
    cluster.restart(old.server);
    await world.sleep(8000);
    cluster.kill(old.server);
    t.match((await ask()).refusal, { code: 'REPLACE_PENDING', message: /counts as dead in 1m\./ });
  },
);

situation(
  'at a distance, an admission and a promotion each take 14 round trips at most',
  { roundTripMs: 150 },
  async (t, world) => {
    const { timeline } = world;
    const node = world.newNode();
    const roundTrips = async (request) => {
      const askedAtMs = timeline.elapsedMs;
      const { answer, refusal } = await request;
      t.equal(refusal, undefined);
      const count = Math.floor((timeline.elapsedMs - askedAtMs) / 150);
      t.ok(count <= 14, `it took ${count}`);
      return answer;
    };
    const joinResult = await roundTrips(askToJoin(world, node, world.joinToken));
    keepJoinResult(node, joinResult);
    startEtcd(world, node, joinResult);
    await world.sleep(1000);
    await roundTrips(askPromotion(world, node));
  },
);

situation(
  'a member that falls silent after its status is not called another cluster',
  { script: { listMembers: ['lost-reply'], range: ['lost-reply'] } },
  async (t, world) => {
    const { refusal } = await world.fleet.reconcile('an operator');
    t.match(refusal, { code: 'ETCD_UNREACHABLE', message: /gave its status, but no member list/ });
  },
);

situation('a probe that fails late is not waited for twice', { voters: 3 }, async (t, world) => {
  const { cluster, timeline } = world;
  const { id } = cluster.members.find((member) => member.id !== cluster.leaderId);
  const server = cluster.servers.get(id);
  cluster.freeze(server);
  timeline.after(950, () => cluster.kill(server, { isHostDown: true }));
  await askRemoval(world, id, false);
  t.notOk(cluster.member(id));
  t.ok(timeline.elapsedMs < 1500, `it took ${timeline.elapsedMs} virtual ms`);
});

situation('a learner that stays behind is not waited for twice', {}, async (t, world, join) => {
  const { cluster, timeline } = world;
  const node = world.newNode();
  const { answer: joinResult } = await join(node);
  startEtcd(world, node, joinResult);
  await world.sleep(1000);
  cluster.setNetwork(node.server, { isIsolated: true });
  cluster.log.append();
  const askedAtMs = timeline.elapsedMs;
  await askRemoval(world, joinResult.member.id, false);
  t.notOk(cluster.member(joinResult.member.id));
  const tookMs = timeline.elapsedMs - askedAtMs;
  t.ok(tookMs > 300 && tookMs < 500, `it took ${tookMs} virtual ms`);
});

situation(
  'a voter that freezes mid-request is not waited for twice',
  { voters: 3 },
  async (t, world, join) => {
    const { cluster, timeline } = world;
    const { id } = cluster.members.find((member) => member.id !== cluster.leaderId);
    // The next join has two steps, as it must first remove this learner.
    await join(world.newNode(), { ttlSeconds: 2 });
    await world.sleep(3000);
    world.observe({
      landed: ({ name }) => name === 'grantLease' && cluster.freeze(cluster.servers.get(id)),
    });
    const askedAtMs = timeline.elapsedMs;
    const { refusal } = await askToJoin(world, world.newNode(), world.joinToken);
    t.match(refusal, { code: 'MEMBER_UNHEALTHY' });
    const tookMs = timeline.elapsedMs - askedAtMs;
    t.ok(tookMs < 1500, `it took ${tookMs} virtual ms`);
  },
);

situation(
  'a successor that cannot win an election is asked only once',
  { voters: 5 },
  async (t, world) => {
    const { cluster } = world;
    const { leaderId } = cluster;
    const followers = [...cluster.servers.values()].filter(({ memberId }) => memberId !== leaderId);
    for (const other of followers.slice(1)) cluster.cut(followers[0], other);
    const handovers = [];
    world.observe({ sent: ({ name, args }) => name === 'moveLeader' && handovers.push(args[0]) });
    t.match((await askRemoval(world, leaderId, true)).refusal, {
      code: 'QUORUM_AT_RISK',
      message: /did not take that over/,
    });
    t.same(handovers, [followers[0].memberId]);
    t.equal(cluster.leaderId, leaderId);
  },
);

situation(
  'a leader that missed its probe is still asked whom it hears',
  { voters: 5 },
  async (t, world) => {
    const { cluster } = world;
    const [leaderUrl] = cluster.member(cluster.leaderId).clientUrls;
    const { id } = cluster.members.find((member) => member.id !== cluster.leaderId);
    cluster.setNetwork(cluster.servers.get(id), { isHidden: true });
    world.observe({
      sent: (call) =>
        call.url === leaderUrl && call.name === 'status' && (call.loses = 'connection'),
    });
    t.match((await askRemoval(world, id, false)).refusal, {
      code: 'MEMBER_ALIVE',
      message: /still hear it/,
    });
  },
);

situation(
  'a removal that a dead replica has begun is not refused by the next',
  { voters: 3, script: { remove: ['crash-before'] } },
  async (t, world) => {
    const { cluster } = world;
    const [first, second] = cluster.members.filter(({ id }) => id !== cluster.leaderId);
    t.ok((await askRemoval(world, first.id, true)).isLost);
    await world.sleep(3000);
    t.equal((await askRemoval(world, first.id, true)).refusal.code, 'CHANGE_UNCONFIRMED');
    t.equal((await askRemoval(world, second.id, true)).refusal.code, 'JOIN_IN_PROGRESS');
  },
);

/** Hides a follower from the gate, and gives its ID. */
function hideFollower({ cluster }) {
  const { id } = cluster.members.find((member) => member.id !== cluster.leaderId);
  cluster.setNetwork(cluster.servers.get(id), { isHidden: true });
  return id;
}

for (const [when, isLost, code] of [
  ['at first', (read) => read === 1, 'MEMBER_ALIVE'],
  ['the second time', (read) => read === 2, 'MEMBER_ALIVE'],
  ['at all', () => true, 'MEMBER_UNHEALTHY'],
]) {
  situation(
    `a hidden voter stays when the leader's metrics cannot be read ${when}`,
    { voters: 3 },
    async (t, world) => {
      const [leaderUrl] = world.cluster.member(world.cluster.leaderId).clientUrls;
      let reads = 0;
      world.observe({
        sent(call) {
          if (call.name === 'receivedBytes' && call.url === leaderUrl && isLost(++reads))
            call.loses = 'connection';
        },
      });
      t.equal((await askRemoval(world, hideFollower(world), false)).refusal.code, code);
    },
  );
}

situation('no voter is removed while the leader is unknown', { voters: 3 }, async (t, world) => {
  const { cluster } = world;
  const { leaderId } = cluster;
  cluster.setNetwork(cluster.servers.get(leaderId), { isHidden: true });
  // Only the call that asks a follower who leads has so short a deadline.
  const asksWhoLeads = ({ name, deadline, sentAt }) => name === 'status' && deadline - sentAt < 500;
  world.observe({ sent: (call) => asksWhoLeads(call) && (call.loses = 'connection') });
  t.match((await askRemoval(world, leaderId, true)).refusal, {
    code: 'CLUSTER_SETTLING',
    message: /which member/,
  });
  t.ok(cluster.member(leaderId));
});

situation(
  'a request that finishes the same removal, left open, succeeds',
  { voters: 3, script: { remove: ['crash-before'] } },
  async (t, world) => {
    const { id } = world.cluster.members.find((member) => member.id !== world.cluster.leaderId);
    t.ok((await askRemoval(world, id, true)).isLost);
    await world.sleep(10_000);
    t.match(await askRemoval(world, id, true), { answer: { removed: { id } } });
  },
);

situation(
  'a leadership that cannot be moved back is reported',
  { voters: 3, script: { moveLeader: [null, 'lost-request'] } },
  async (t, world) => {
    const { cluster } = world;
    const { leaderId } = cluster;
    cluster.cut(...[...cluster.servers.values()].filter(({ memberId }) => memberId !== leaderId));
    t.match((await askRemoval(world, leaderId, true)).refusal, {
      code: 'QUORUM_AT_RISK',
      message: /could not move the leadership back/,
    });
  },
);

situation(
  'a request that paused does not hand out an edited list against a member that it never saw',
  { voters: 3 },
  async (t, world, join) => {
    const run = async ({ components }) => {
      const before = await components.observer.fresh();
      await join(world.newNode());
      await revokeEveryone(world);
      return { revoked: await components.revocations.asOf(before) };
    };
    const { answer } = await world.fleet.ask({ kind: 'sync', by: 'a sync', run });
    t.same(answer.revoked, []);
  },
);

situation(
  'a recovered cluster that falls silent beside the old one causes no final refusal',
  { voters: 3 },
  async (t, world) => {
    const { cluster, fleet } = world;
    const [survivor, ...others] = world.settledNodes;
    await enrol(world, survivor);
    const voters = cluster.members;
    const old = world.recover(cluster.log.latest, survivor);
    await recordNewCluster(world, survivor, [{ clusterId: old.id, voters }]);
    for (const { server } of others) old.restart(old.servers.get(server.memberId));
    await world.sleep(6000);

    const run = async ({ components: { etcd, observer } }) => {
      const { range } = etcd;
      etcd.range = (url, query, timeoutMs) =>
        query.key === RECOVERY_KEY && url === clientUrlAt(survivor.address)
          ? Promise.reject(timedOut())
          : range(url, query, timeoutMs);
      const during = knowledgeBlockers(await observer.fresh());
      etcd.range = range;
      return { during, after: await observer.fresh() };
    };
    const request = { kind: 'sync', by: 'a sync', run };
    const { answer } = await fleet.ask(request, fleet.startAside('a fresh replica'));
    const split = answer.during.find(({ code }) => code === 'CLUSTER_SPLIT');
    t.match(split, { retryable: true, remedy: /^Try again/ });
    t.equal(answer.after.id, cluster.id, 'the next try follows the new cluster');
    t.same(answer.after.partitions, []);
  },
);
