import { removeMember } from '../../../src/services/members/remove.ts';
import { recordFounder } from '../../../src/services/members/found.ts';
import { isMajority, votersIn } from '../model/cluster.js';
import { join, unexpected } from './joining.js';
import {
  askRenewal,
  askToJoin,
  csrOf,
  keepJoinResult,
  waitTimeout,
  persist,
  stopEtcd,
  takeSettledNode,
} from './node.js';
import { askDoctor, cutTwo, OUTAGES } from './trouble.js';

/** Hosts are lost one at a time, and only from a cluster that can do without one. */
function canLoseHost({ cluster, lostIds }) {
  const voters = votersIn(cluster.members);
  return isMajority(voters.length - 1, voters.length) && !voters.some(({ id }) => lostIds.has(id));
}

/** Returns whether the host was lost. */
export function loseHost(world, node) {
  if (!node || !canLoseHost(world)) return false;
  world.lostIds.add(node.server.memberId);
  stopEtcd(world, node, { isHostDown: world.random.chance(0.5) });
  return true;
}

export function askRemoval(world, memberId, force) {
  const grant = world.newToken({ role: 'operator' });
  const call = { memberId, force, dryRun: false, grant, waitTimeout: waitTimeout(world) };
  const run = ({ components }) => removeMember(components, call);
  return world.fleet.ask({ kind: 'remove', by: 'an operator', ...call, ...call.waitTimeout, run });
}

/** A voter's host is wiped, and a new node takes its name, its address or both. */
export async function replace(world) {
  const old = takeSettledNode(world);
  if (!loseHost(world, old)) return;
  const { name, address } = old;
  const place = world.random.pick([{ name, address }, { name }, { address }]);
  await world.sleep(0, 2000);
  if (place.address) world.cluster.kill(old.server, { isHostDown: false });
  await join(world, world.newNode(place), { replace: true });
}

/** Somebody asks to replace a member that runs, or is only rebooting. */
export async function replaceTooSoon(world) {
  const old = takeSettledNode(world);
  if (!old) return;
  const node = world.newNode({ name: old.name });
  const ask = () => askToJoin(world, node, world.newToken(), { replace: true, ttlSeconds: 2 });
  if (world.random.chance(0.7)) stopEtcd(world, old);
  await ask();
  await world.sleep(500, 4000);
  const asked = ask();
  await world.sleep(0, 1500);
  world.say(`${old.name} is up`);
  world.cluster.restart(old.server);
  await asked;
  await ask();
}

/** A voter runs, but seems dead. Somebody tries to replace it, or to remove it without force. */
export async function displaceLiving(world) {
  const old = takeSettledNode(world);
  if (!old) return;
  const how = world.random.pick([
    'is cut off from the gate',
    "advertises another member's client URL",
  ]);
  // Without metrics, no gate can tell a hidden voter from a dead one.
  if (!world.plan.hasMetrics && how.includes('cut off')) return;
  world.note('living members that look dead', `${old.name} ${how}`);
  const end = OUTAGES[how](world.cluster, old.server);
  const node = world.newNode({ name: old.name });
  const token = world.newToken();
  const ask = world.random.chance(0.5)
    ? () => askToJoin(world, node, token, { replace: true, ttlSeconds: 2 })
    : () => askRemoval(world, old.server.memberId, false);
  for (const until = world.now + 12_000; world.now < until; await world.sleep(500, 1500))
    await ask();
  end();
}

/** A voter reboots twice, and between the two nobody asks the gate anything. */
export async function rebootTwice(world) {
  const old = takeSettledNode(world);
  if (!old) return;
  const node = world.newNode({ name: old.name });
  const token = world.newToken();
  for (let reboots = 0; reboots < 2; reboots++) {
    stopEtcd(world, old);
    await askToJoin(world, node, token, { replace: true, ttlSeconds: 2 });
    world.cluster.restart(old.server);
    await world.sleep(7000, 10_000);
  }
}

/** The leader is removed by force while two of its followers cannot reach each other. */
export async function removeLeaderBesideCut(world) {
  const { leaderId, members } = world.cluster;
  if (leaderId === null) return;
  const end = cutTwo(
    world,
    votersIn(members).filter(({ id }) => id !== leaderId),
  );
  await world.sleep(0, 4000);
  await askRemoval(world, leaderId, true);
  await world.sleep(0, 4000);
  end();
}

/** An operator asks once for a removal, and never retries. */
export async function removeAndLeave(world) {
  await askRemoval(world, world.random.pick(world.cluster.members).id, true);
  await askDoctor(world);
  await world.sleep(25_000, 60_000);
}

export async function removeDead(world) {
  const node = takeSettledNode(world);
  if (!loseHost(world, node)) return;
  const { memberId } = node.server;
  while (world.cluster.member(memberId)) {
    await persist(world, () => askRemoval(world, memberId, false));
    await world.sleep(500, 3000);
  }
}

/** Operators who are in a hurry: one or two at once, at any member, mostly with force. */
export async function removeAny(world) {
  const { random, cluster } = world;
  const operate = async () => {
    const { id } = random.pick(cluster.members);
    const force = random.chance(0.8);
    for (let tries = random.between(1, 3); tries > 0 && cluster.member(id); tries--) {
      await askRemoval(world, id, force);
      await world.sleep(100, 3000);
    }
  };
  await Promise.all(random.chance(0.5) ? [operate()] : [operate(), operate()]);
}

/** A founder gets its admission as `joingate found` would have given it. */
export async function enrol(world, node) {
  const { name, address } = node;
  const run = ({ components }) =>
    recordFounder(components, { name, address, csr: csrOf(node) }, world.newToken());
  const { answer } = await persist(world, () =>
    world.fleet.ask({ kind: 'found', by: name, node, run }),
  );
  if (answer) keepJoinResult(node, answer);
}

/** A running voter is removed on purpose. Its host reboots, and replays its join. */
export async function removeAndReplay(world) {
  const node = takeSettledNode(world);
  if (node && !node.grant) await enrol(world, node);
  if (!node?.grant) return;
  await persist(world, () => askRemoval(world, node.memberId, true));
  await world.sleep(100, 3000);
  await persist(world, () => askToJoin(world, node, world.newToken(), { ttlSeconds: 2 }));
}

/** A voter comes back on a new address, with its data. */
export async function move(world) {
  const node = takeSettledNode(world);
  if (node && !node.grant && canLoseHost(world)) await enrol(world, node);
  if (!node?.grant || !loseHost(world, node)) return;
  const { address } = world.newNode();
  await world.sleep(0, 2000);
  const { refusal } = await persist(world, () => askRenewal(world, node, { address }));
  if (refusal?.code === 'NODE_REMOVED') return;
  if (refusal) throw unexpected(node, refusal);
  world.say(`${node.name} starts etcd at ${address}`);
  world.cluster.restart(node.server, address);
  world.lostIds.delete(node.server.memberId);
  world.settledNodes.push(Object.assign(node, { address }));
}
