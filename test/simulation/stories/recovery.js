// The worst day: every voter dies, one is recovered, and the others return on their old data.
// It comes after a run's other stories, whose callers know of only one cluster.
import { joinStatus } from '../../../src/services/members/admission.ts';
import { reportCluster } from '../../../src/services/members/report.ts';
import { recordRecovery } from '../../../src/services/recovery/record.ts';
import { checkRejoin, rejoin } from '../../../src/services/recovery/rejoin.ts';
import { LEDGER, RECOVERY_KEY } from '../../../src/store/keys.ts';
import { clientUrlAt } from '../model/cluster.js';
import { join, tryToVote, TTL_SECONDS, unexpected } from './joining.js';
import { csrOf, keepJoinResult, persist, waitTimeout } from './node.js';
import { askRemoval, enrol } from './repair.js';

const fieldsOf = (node) => ({ name: node.name, address: node.address, csr: csrOf(node) });
const operator = (world) => world.newToken({ role: 'operator' });

/** Sends a request of this node's until it gets an answer or a refusal that is final. */
const insist = (world, kind, node, run, replica) =>
  persist(world, () =>
    world.fleet.ask({ kind, by: node.name, node, waitMs: 250, run }, replica?.()),
  );

/** With `recover`, which knows the last member list only if a member still answered; or by hand. */
export async function recordNewCluster(world, survivor, former) {
  const run = former
    ? ({ components }) => recordRecovery(components, fieldsOf(survivor), former, operator(world))
    : ({ components }) => joinStatus(components, survivor.grant.admissionId, survivor.grant);
  const ownProcess = former ? () => world.fleet.startAside('recover') : undefined;
  const { refusal } = await insist(world, 'recover', survivor, run, ownProcess);
  if (refusal) throw unexpected(survivor, refusal);
}

/** As `joingate join` does at boot. It asks until a gate that has seen the recovery answers. */
async function comeBack(world, node, old) {
  const oldServer = old.servers.get(node.memberId);
  const former = { clusterId: old.id, memberId: node.memberId };
  const askRejoin = (kind, send) =>
    insist(world, kind, node, ({ components }) => {
      const fields = { ...fieldsOf(node), former, ttlSeconds: TTL_SECONDS };
      return send(components, { fields, grant: node.grant, waitTimeout: waitTimeout(world) });
    });
  const askStatus = ({ components }) => joinStatus(components, node.grant.admissionId, node.grant);

  await world.sleep(0, 3000);
  world.say(`${node.name} starts its old etcd`);
  old.restart(oldServer);
  let refusal;
  while (!refusal) {
    await world.sleep(100, 6000);
    ({ refusal } = await insist(world, 'status', node, askStatus));
  }
  if (refusal.code === 'CLUSTER_RECOVERED') ({ refusal } = await askRejoin('check', checkRejoin));
  old.kill(oldServer);
  for (let outcome = 'gone'; !refusal && outcome === 'gone';) {
    const asked = await askRejoin('rejoin', rejoin);
    refusal = asked.refusal;
    if (refusal) break;
    keepJoinResult(node, asked.answer);
    outcome = await tryToVote(world, node, asked.answer);
  }
  if (!refusal) world.count('former voters that came back');
  else if (!node.isRemoved && !node.wasBeingRemoved) throw unexpected(node, refusal);
  else world.count('former voters that stayed out');
}

/** The gate keeps these out too: it cannot tell whether their removal landed later. */
const beingRemoved = ({ keys }) =>
  keys
    .under(LEDGER)
    .map(({ value }) => JSON.parse(value))
    .map((record) => record.intent ?? record)
    .filter(({ kind }) => kind === 'remove')
    .map(({ member }) => member.id);

async function remove(world, node) {
  const { refusal } = await persist(world, () => askRemoval(world, node.memberId, true));
  node.isRemoved = !refusal || refusal.code === 'NOT_FOUND';
}

/** Looks at the cluster through running replicas and through fresh ones. */
async function watch(world) {
  const run = ({ components }) => reportCluster(components);
  for (let round = 0; round < 4; round++) {
    await world.sleep(500, 3000);
    const replica = round % 2 === 0 ? undefined : world.fleet.startAside('a fresh replica');
    await world.fleet.ask({ kind: 'report', by: 'an operator', run }, replica);
  }
}

export async function recover(world) {
  const { cluster, random, fleet } = world;
  const isUp = ({ server }) => cluster.member(server.memberId) && server.state === 'running';
  const nodes = () => world.settledNodes.filter(isUp);
  // No replica can find a new cluster that is at none of its endpoints, and the manual says so.
  const survivor = random.pick(
    nodes().filter((n) => fleet.allHaveEndpoint(clientUrlAt(n.address))),
  );
  if (!survivor || nodes().length !== cluster.members.length) return;
  for (const node of nodes()) if (!node.grant) await enrol(world, node);
  if (nodes().some(({ grant }) => !grant)) return;

  const snapshot = random.chance(0.5) ? cluster.log.latest : null;
  if (random.chance(0.3)) await join(world);
  const others = nodes().filter((node) => node !== survivor);
  const knowsLastList = random.chance(0.5);
  // A snapshot alone cannot know of a removal that came after it.
  if (others.length > 1 && (knowsLastList || !snapshot) && random.chance(0.3)) {
    await remove(world, random.pick(others));
  }
  const voters = cluster.members;
  const restored = snapshot ?? cluster.log.latest;
  for (const node of others) node.wasBeingRemoved = beingRemoved(restored).includes(node.memberId);
  const old = world.recover(restored, survivor);
  world.note(
    'recoveries',
    `all die, and ${survivor.name} is restored as the cluster ${cluster.id}`,
  );

  const known = [{ clusterId: old.id, voters: knowsLastList ? voters : [] }];
  await recordNewCluster(world, survivor, knowsLastList || random.chance(0.5) ? known : null);
  world.recoveredAt = world.now;
  const recovery = JSON.parse(cluster.log.latest.keys.entries.get(RECOVERY_KEY).value);
  const awaited = others.filter((node) =>
    recovery.formerVoters.some(({ member }) => member.id === node.memberId),
  );
  if (awaited.length > 0 && random.chance(0.4)) await remove(world, random.pick(awaited));
  await Promise.all([watch(world), ...others.map((node) => comeBack(world, node, old))]);
}
