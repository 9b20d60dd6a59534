// A rollout, and what each member's `sync` does in it.
import {
  abortRollout,
  endTurn,
  startRollout,
  takeTurn,
} from '../../../src/services/rollout/rollout.ts';
import { ownTarget } from '../../../src/services/rollout/target.ts';
import { maintenanceIn } from '../checkers/maintenance.js';
import { rolloutIn } from '../checkers/rollout.js';
import { releaseByForce } from './maintenance.js';
import { persist } from './node.js';
import { enrol } from './repair.js';

const PATIENCE_MS = 60_000;
/** Longer than a call can take to land. */
const LATE_MS = 30_000;

const operate = (world, kind, run) => world.fleet.ask({ kind, by: 'an operator', run });

/** Takes the node out of `settledNodes` meanwhile, unless another story has it. */
async function withNode(world, node, work) {
  if (!world.settledNodes.includes(node)) return;
  world.settledNodes = world.settledNodes.filter((other) => other !== node);
  await work();
  world.settledNodes.push(node);
}

function askTurn(world, { name, grant, memberId }, { id: rolloutId, force }) {
  const run = ({ components }) => {
    const { bundles } = ownTarget(components);
    return takeTurn(components, { grant, rolloutId, bundles }, { waitMs: 0 });
  };
  // It takes the maintenance lock, so rule 13 judges it as a `begin`.
  return world.fleet.ask({ kind: 'begin', by: name, memberId, force, isAbandoned: true, run });
}

async function tellResult(world, { name, grant, memberId }, rolloutId, failure) {
  let hasGone = false;
  const caller = { waitTimeout: { waitMs: 0 }, hasGone: () => hasGone };
  const run = ({ components }) => endTurn(components, { grant, rolloutId, failure }, caller);
  const request = { kind: 'turn result', by: name, memberId, rolloutId, failure, run };
  const { isLost, refusal } = await world.fleet.ask(request);
  hasGone = true;
  return !isLost && !refusal?.retryable;
}

/** A node asks to end its turn as soon as its start command has returned, whatever became of etcd. */
async function restart(world, node, rolloutId, isBad) {
  const { cluster, random } = world;
  world.note('turns in a rollout', `${node.name} restarts etcd${isBad ? ', which exits' : ''}`);
  cluster.kill(node.server, { isHostDown: false });
  await world.sleep(10, 100);
  for (const until = world.now + random.between(100, 4000); world.now < until;) {
    await tellResult(world, node, rolloutId);
    await world.sleep(100, 1000);
  }
  cluster.restart(node.server);
  const failure = isBad ? { reason: 'etcd exits.', log: [], isBack: true } : undefined;
  const until = world.now + PATIENCE_MS;
  while (world.now < until && !(await tellResult(world, node, rolloutId, failure)))
    await world.sleep(100, 1000);
}

/** The settings are bad for some members in half of the rollouts. */
export async function rollOut(world) {
  const { random, cluster } = world;
  const nodes = world.settledNodes.filter(({ server }) => cluster.member(server.memberId));
  for (const node of nodes) if (!node.grant) await withNode(world, node, () => enrol(world, node));
  const request = { grant: world.newToken({ role: 'operator' }), force: true, dryRun: false };
  const { answer } = await persist(world, () =>
    operate(world, 'rollout', ({ components }) => startRollout(components, request)),
  );
  if (!answer?.changed && rolloutIn(world)?.actor !== `token:${request.grant.id}`) return;
  const rollout = rolloutIn(world);
  const badShare = random.pick([0, 0.5]);
  const until = world.now + PATIENCE_MS;
  const isRunning = () =>
    rolloutIn(world).id === rollout.id && rolloutIn(world).state === 'running';

  async function sync(node) {
    const isBad = random.chance(badShare);
    while (isRunning() && world.now < until && cluster.member(node.memberId)) {
      await withNode(world, node, async () => {
        if (rolloutIn(world).restarted.includes(node.memberId)) return;
        const { answer: settings } = await askTurn(world, node, rollout);
        if (settings) await restart(world, node, rollout.id, isBad);
      });
      await world.sleep(300, 1500);
    }
  }
  await Promise.all(nodes.filter(({ grant }) => grant).map(sync));
  world.count(`rollouts that were ${rolloutIn(world).state}`);
  if (isRunning()) {
    await persist(world, () =>
      operate(world, 'abort', ({ components }) => abortRollout(components, request.grant)),
    );
    await world.sleep(LATE_MS);
  }
  for (const node of nodes) {
    const isOurs = () => maintenanceIn(world)?.owner === `rollout:${rollout.id}`;
    if (isOurs()) await releaseByForce(world, node, isOurs);
  }
}
