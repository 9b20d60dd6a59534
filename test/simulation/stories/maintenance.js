// Hosts that reboot under the maintenance lock.
import { beginMaintenance, endMaintenance } from '../../../src/services/members/maintenance.ts';
import { maintenanceIn } from '../checkers/maintenance.js';
import { askToJoin, takeSettledNode, waitTimeout } from './node.js';
import { OUTAGES } from './trouble.js';

const PATIENCE_MS = 40_000;
const LONG_MS = 1_800_000;
/** Longer than a call can take to land. */
const LATE_MS = 30_000;

async function ask(world, kind, { name, server: { memberId } }, fields) {
  const wait = waitTimeout(world);
  const grant = world.newToken({
    role: kind === 'end' && fields.force ? 'operator' : 'maintenance',
  });
  const caller = { waitTimeout: wait, hasGone: () => request.isAbandoned };
  const useCase = kind === 'begin' ? beginMaintenance : endMaintenance;
  const run = ({ components }) => useCase(components, { memberId, grant, ...fields }, caller);
  const request = { kind, by: name, memberId, ...fields, ...wait, isAbandoned: false, run };
  const outcome = await world.fleet.ask(request);
  request.isAbandoned = true;
  return { ...outcome, replica: request.replica };
}

/** Null if it is refused for good, or its time runs out. */
async function insist(world, ...request) {
  for (const until = world.now + PATIENCE_MS; world.now < until; await world.sleep(100, 2000)) {
    const outcome = await ask(world, ...request);
    if (outcome.answer) return outcome;
    if (outcome.refusal && !outcome.refusal.retryable) break;
  }
  return null;
}

/** `whileDown` resolves when the host comes back. */
async function reboot(world, node, whileDown) {
  const { random, cluster } = world;
  const fields = { force: random.chance(0.25), forMs: random.pick([2000, LONG_MS, LONG_MS]) };
  const begun = await insist(world, 'begin', node, fields);
  if (begun) {
    world.note('maintenances', `${node.name} may go down`);
    if (!world.isCalm && begun.replica.state === 'running' && random.chance(0.5)) {
      world.count('replicas that died during a maintenance');
      begun.replica.crash();
    }
    await world.sleep(0, 3000);
    const boot = OUTAGES[random.pick(['is killed', 'loses power'])](cluster, node.server);
    await whileDown();
    world.say(`${node.name} has rebooted`);
    boot();
    await insist(world, 'end', node, { force: false });
  }
  // A begin that was never confirmed may hold the lock, and an operator then releases it.
  await world.sleep(begun ? 0 : LATE_MS);
  await releaseByForce(world, node, () => !maintenanceIn(world).owner);
}

export async function releaseByForce(world, node, isMeant) {
  while (maintenanceIn(world)?.member.id === node.server.memberId && isMeant()) {
    await ask(world, 'end', node, { force: true });
    await world.sleep(500, 3000);
  }
}

/** Up to three hosts are told to reboot at once. */
export async function rebootAll(world) {
  const nodes = Array.from({ length: world.random.between(1, 3) }, () => takeSettledNode(world));
  await Promise.all(
    nodes.filter(Boolean).map((node) => reboot(world, node, () => world.sleep(200, 8000))),
  );
}

/** A host stays down for longer than it takes to count as dead, and another wants its place. */
export async function rebootBesideSpare(world) {
  const node = takeSettledNode(world);
  if (!node) return;
  const isSpare = world.random.chance(0.6);
  const rival = world.newNode(isSpare ? {} : { name: node.name });
  const fields = { [isSpare ? 'replaceDead' : 'replace']: true, ttlSeconds: 2 };
  const token = world.newToken();
  await reboot(world, node, async () => {
    for (const until = world.now + 14_000; world.now < until; await world.sleep(300, 1000))
      await askToJoin(world, rival, token, fields);
  });
}
