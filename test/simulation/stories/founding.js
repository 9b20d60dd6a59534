// A run that starts with no cluster. Its founders do as `joingate join` does with a founding token.
import { clusterIdOf, founderIdOf, nameUntilStarted } from '../../../src/core/founding.ts';
import { grantFounding, recordFounded } from '../../../src/services/members/founding.ts';
import { Violation } from '../checkers/violation.js';
import { peerUrlAt } from '../model/cluster.js';
import { SECRET } from '../replica.js';
import { join, unexpected } from './joining.js';
import { csrOf, persist, stopEtcd, waitTimeout } from './node.js';
import { askRemoval } from './repair.js';

const STEPS = ['asking', 'starting', 'waiting', 'done'];

const newFoundingToken = (world, founders) =>
  world.newToken({ role: 'founding', founders, clusterToken: world.random.hex(16) });

/** Gives the model the IDs and the member list that etcd derives from the founders' configuration. */
export function listFounders(world) {
  const { cluster, plan } = world;
  const nodes = Array.from({ length: plan.founders }, () => world.newNode());
  const token = newFoundingToken(
    world,
    nodes.map(({ name, address }) => ({ name, address })),
  );
  const members = nodes.map((node) => ({
    id: founderIdOf(token, node),
    name: nameUntilStarted(node),
    isLearner: false,
    peerUrls: [peerUrlAt(node.address)],
    clientUrls: [],
  }));
  cluster.expectFounders(clusterIdOf(token), members);
  return { nodes, token };
}

const fieldsOf = (node) => ({ name: node.name, address: node.address, csr: csrOf(node) });

function askToFound(world, node, grant = world.founding.token) {
  const fields = fieldsOf(node);
  const checkRevocation = () => Promise.resolve();
  const run = ({ components }) => grantFounding(components, { fields, grant, checkRevocation });
  return world.fleet.ask({ kind: 'founding', by: node.name, node, fields, grant, run });
}

function askToRecord(world, node, { clusterId, memberId, promotionToken }) {
  const grant = JSON.parse(promotionToken.slice(SECRET.length));
  const call = { fields: { ...fieldsOf(node), clusterId, memberId }, grant };
  const wait = waitTimeout(world);
  const run = ({ components }) => recordFounded(components, { ...call, waitTimeout: wait });
  return world.fleet.ask({ kind: 'founded', by: node.name, node, ...call, ...wait, run });
}

/** Goes on from wherever the node's folder was left, up to the step `until`. False if it is refused. */
async function found(world, node, until = 'done') {
  const goesTo = (step) => STEPS.indexOf(step) <= STEPS.indexOf(until);
  while (!node.server) {
    const { answer, refusal } = await persist(world, () => askToFound(world, node));
    if (refusal?.code === 'ALREADY_FOUNDED') return false;
    if (refusal) throw unexpected(node, refusal);
    if (!goesTo('starting')) return true;
    await world.sleep(10, 300);
    node.granted = answer;
    world.attach(node, world.cluster.startFounder({ ...node, name: answer.etcdConfig.name }));
    if (!node.server) world.note('wiped founders that only etcd stops', `${node.name} exits`);
  }
  world.cluster.restart(node.server);
  if (!goesTo('waiting')) return true;
  await world.sleep(50, 2500);
  const ask = () => askToRecord(world, node, node.granted);
  const { refusal } = await (goesTo('done') ? persist(world, ask) : ask());
  if (refusal && !refusal.retryable) throw unexpected(node, refusal);
  return true;
}

async function foundOrFail(world, node) {
  if (await found(world, node)) return true;
  throw new Violation('liveness', `${node.name} was refused, and had lost nothing`);
}

async function interrupt(world, node, what) {
  const step = world.random.pick(STEPS);
  await found(world, node, step);
  await world.sleep(0, 200);
  world.note(`founders ${what}`, `${node.name} is ${what} after the step "${step}"`);
  stopEtcd(world, node, { isHostDown: world.random.chance(0.3) });
  await world.sleep(100, 4000);
}

/** What becomes of one founder. Each gives whether it votes in the end. */
const FATES = {
  prompt: foundOrFail,

  async late(world, node) {
    await world.sleep(3000, 15_000);
    world.count('late founders');
    return foundOrFail(world, node);
  },

  async killed(world, node) {
    await interrupt(world, node, 'killed');
    return foundOrFail(world, node);
  },

  async wiped(world, node) {
    await interrupt(world, node, 'wiped');
    return found(world, world.newNode(node));
  },

  async absent(world) {
    world.count('founders that never come');
    return false;
  },
};

/** Somebody uses the token again, or another one for the same hosts. Nothing starts from the answer. */
async function useTokenAgain(world) {
  const { random, founding } = world;
  const { founders } = founding.token;
  const token = random.pick([founding.token, newFoundingToken(world, founders)]);
  await askToFound(world, { ...random.pick(founding.nodes), keyId: random.hex(32) }, token);
}

/** The cluster admits nobody while a voter is missing, so only the last one can be replaced. */
async function repair(world, [last, ...others]) {
  for (const node of others) {
    const memberId = founderIdOf(world.founding.token, node);
    while (world.cluster.member(memberId)) {
      await persist(world, () => askRemoval(world, memberId, false));
      await world.sleep(500);
    }
  }
  if (last) await join(world, world.newNode(last), { replace: true });
}

export async function foundTogether(world) {
  const { random, cluster, founding, plan } = world;
  const { nodes } = founding;
  // A cluster that loses a majority for good needs a recovery, which is another story.
  const mayBeLost = nodes.slice(0, Math.floor(nodes.length / 2));
  const lives = nodes.map(async (node) => {
    const losses = mayBeLost.includes(node) ? ['wiped', 'wiped', 'absent'] : [];
    await world.sleep(0, 500);
    return FATES[random.pick(['prompt', 'late', 'killed', ...losses])](world, node);
  });
  const meddling = [1, 2].map(() => world.sleep(0, plan.stormMs).then(() => useTokenAgain(world)));
  const votes = await Promise.all(lives);
  await Promise.all(meddling);
  await repair(
    world,
    nodes.filter((_, index) => !votes[index]),
  );
  await useTokenAgain(world);
  if (!cluster.members.every(({ id }) => cluster.servers.has(id))) {
    throw new Violation('liveness', 'a founder that never came is still a member');
  }
  world.count('foundings');
}
