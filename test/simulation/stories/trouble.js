// What happens to a cluster without anybody asking the gate.
import { reportCluster } from '../../../src/services/members/report.ts';
import { clientUrlAt, peerUrlAt, votersIn } from '../model/cluster.js';
import { Call } from '../model/network.js';
import { takeSettledNode } from './node.js';

const TIMEOUT_MS = 2000;

/** Each begins an outage, and gives the function that ends it. */
export const OUTAGES = {
  'is killed': (cluster, server) => {
    cluster.kill(server);
    return () => cluster.restart(server);
  },
  'loses power': (cluster, server) => {
    cluster.kill(server, { isHostDown: true });
    return () => cluster.restart(server);
  },
  freezes: (cluster, server) => {
    cluster.freeze(server);
    return () => cluster.thaw(server);
  },
  'is cut off from its peers': (cluster, server) => {
    cluster.setNetwork(server, { isIsolated: true });
    return () => cluster.setNetwork(server, { isIsolated: false });
  },
  'is cut off from the gate': (cluster, server) => {
    cluster.setNetwork(server, { isHidden: true });
    return () => cluster.setNetwork(server, { isHidden: false });
  },
  "advertises another member's client URL": (cluster, server) => {
    const other = cluster.members.find(({ id, name }) => id !== server.memberId && name !== '');
    cluster.setNetwork(server, { wrongClientUrl: other?.clientUrls[0] });
    return () => cluster.setNetwork(server, { wrongClientUrl: null });
  },
};

/** A voter is away for a while, whether or not the cluster can do without it. */
export async function outage(world) {
  const node = takeSettledNode(world);
  if (!node) return;
  const kind = world.random.pick([...Object.keys(OUTAGES), 'freezes']);
  world.note('outages', `${node.name} ${kind}`);
  const end = OUTAGES[kind](world.cluster, node.server);
  await world.sleep(200, 12_000);
  world.say(`${node.name} is back`);
  end();
  world.settledNodes.push(node);
}

/** Two voters cannot reach each other, and each reaches the rest. Gives the way to end that. */
export function cutTwo(world, among = votersIn(world.cluster.members)) {
  const { cluster, random } = world;
  const first = random.pick(among);
  const pair = [first, random.pick(among.filter((voter) => voter !== first))];
  if (!pair[1]) return () => {};
  world.note('cuts between two members', `${pair[0].name} and ${pair[1].name} lose each other`);
  return cluster.cut(...pair.map(({ id }) => cluster.servers.get(id)));
}

export async function cut(world) {
  const end = cutTwo(world);
  await world.sleep(1000, 15_000);
  end();
}

/** Calls the leader, if there is one, as etcdctl would. Returns once the call can do no more. */
export async function callDirectly(world, name, argument) {
  const leader = world.cluster.servers.get(world.cluster.leaderId);
  if (!leader) return;
  const call = new Call(name, clientUrlAt(leader.address), [argument], TIMEOUT_MS, world.now);
  await new Promise((resolve) => world.network.send(call, resolve));
  while (!call.isOver) await world.sleep(100);
}

export async function moveLeader(world) {
  await callDirectly(world, 'moveLeader', world.random.pick(votersIn(world.cluster.members)).id);
}

/** Another tool adds a learner of its own, and in the end promotes or removes it. */
export async function joinDirectly(world) {
  const { cluster } = world;
  const node = world.newNode();
  const { memberName: name, address } = node;
  const own = () => cluster.members.find(({ peerUrls }) => peerUrls[0] === peerUrlAt(address));
  await callDirectly(world, 'addLearner', peerUrlAt(address));
  await world.sleep(100, 6000);
  const peerUrls = cluster.members.map((member) => member.peerUrls[0]);
  if (world.random.chance(0.7)) world.attach(node, cluster.start({ name, address, peerUrls }));
  do {
    await world.sleep(300, 3000);
    if (own()) await callDirectly(world, node.server ? 'promote' : 'remove', own().id);
  } while (own()?.isLearner);
}

/** Another tool promotes or removes whichever learner it finds, the gate's too. */
export async function meddleWithLearner(world) {
  const { cluster, random } = world;
  const pollMs = random.pick([10, 400]);
  for (const until = world.now + 4000; world.now < until; await world.sleep(pollMs)) {
    const learner = cluster.members.find(({ isLearner }) => isLearner);
    const server = cluster.servers.get(learner?.id);
    const isFit = server?.state === 'running' && !server.transfer && !server.isPeerPortClosed;
    if (isFit || (learner && random.chance(pollMs / 2000))) {
      return callDirectly(world, isFit && random.chance(0.7) ? 'promote' : 'remove', learner.id);
    }
  }
  return undefined;
}

/** Another tool removes a voter from a cluster that is whole. */
export async function removeDirectly(world) {
  const { cluster } = world;
  const voters = votersIn(cluster.members);
  if (!voters.every(({ id }) => cluster.isConnected(id))) return;
  await callDirectly(world, 'remove', world.random.pick(voters).id);
}

/** `joingate doctor`, now and then. */
export async function askDoctor(world) {
  const run = ({ components }) => reportCluster(components);
  for (let round = 0; round < 5; round++) {
    await world.fleet.ask({ kind: 'report', by: 'an operator', run });
    await world.sleep(500, 3000);
  }
}

export async function revokeToken(world) {
  const { id } = world.joinToken;
  const run = ({ tokens }) => tokens.revoke(id, world.newToken({ role: 'operator' }));
  await world.fleet.ask({ kind: 'revoke', by: 'an operator', tokenId: id, run });
}
