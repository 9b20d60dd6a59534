// Single situations on the model, step by step: those that seeds reach too seldom to guard them.
import { ADMISSIONS } from '../../src/state/keys.ts';
import { clientUrlAt, peerUrlAt } from './model/cluster.js';
import { situation } from './situation.js';
import { askToJoin, askWithdrawal, keepPapers, startEtcd } from './stories/node.js';
import { askRemoval } from './stories/repair.js';

situation(
  'a late add is cleared away even if its node starts it with earlier credentials',
  { script: { addLearner: ['lost-request'] } },
  async (t, world, join) => {
    const { cluster, network, settledNodes } = world;
    const node = world.newNode();
    const { answer: papers } = await join(node);
    keepPapers(node, papers);
    await askWithdrawal(world, node);
    await world.sleep(1000);
    // The add that got no answer lands now.
    const url = clientUrlAt(settledNodes[0].address);
    const [, stray] = await network.port().addLearner(url, peerUrlAt(node.address), 1000);
    startEtcd(world, node, papers);
    await world.sleep(1000);
    t.equal(cluster.member(stray.id).name, node.memberName, 'it has started');

    const { answer, refusal } = await join(node);
    t.equal(refusal, undefined);
    t.ok(answer.isNew && cluster.member(answer.member.id), 'the node has a new learner');
    t.notOk(cluster.member(stray.id));
  },
);

situation('a retry with other SANs is recorded, and buys time', {}, async (t, world, join) => {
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
});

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

for (const [what, hiddenMs, handOvers] of [
  ['that missed its probes still hands over', 1080, 1],
  ['that the gate cannot reach is still removed', 60_000, 0],
]) {
  situation(`a leader ${what}`, { voters: 3 }, async (t, world) => {
    const { cluster, timeline } = world;
    const { leaderId } = cluster;
    const server = cluster.servers.get(leaderId);
    const landed = [];
    world.observe({ landed: ({ name }) => landed.push(name) });
    cluster.setNetwork(server, { isHidden: true });
    timeline.after(hiddenMs, () => cluster.setNetwork(server, { isHidden: false }));
    await askRemoval(world, leaderId, true);
    t.notOk(cluster.member(leaderId));
    t.equal(landed.filter((name) => name === 'moveLeader').length, handOvers);
  });
}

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

situation('nor is a learner that stays behind', {}, async (t, world, join) => {
  const { cluster, timeline } = world;
  const node = world.newNode();
  const { answer: papers } = await join(node);
  startEtcd(world, node, papers);
  await world.sleep(1000);
  cluster.setNetwork(node.server, { isIsolated: true });
  cluster.log.append();
  const askedAtMs = timeline.elapsedMs;
  await askRemoval(world, papers.member.id, false);
  t.notOk(cluster.member(papers.member.id));
  const tookMs = timeline.elapsedMs - askedAtMs;
  t.ok(tookMs > 300 && tookMs < 500, `it took ${tookMs} virtual ms`);
});

situation('nor is a voter that freezes mid-request', { voters: 3 }, async (t, world, join) => {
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
});
