import { census } from './census.js';
import { CHECKERS } from './checkers/index.js';
import { checkRecords, leftovers } from './checkers/leftovers.js';
import { Violation } from './checkers/violation.js';
import { isMajority, votersIn } from './model/cluster.js';
import { foundTogether } from './stories/founding.js';
import { STORIES } from './stories/index.js';
import { recover } from './stories/recovery.js';
import { trace } from './trace.js';
import { World } from './world.js';

/** Far more than any run needs once its faults have stopped. */
const TIME_LIMIT_MS = 300_000;
const PASS_INTERVAL_MS = 5000;
/** The share of runs that end in a recovery, unless the plan says. */
const RECOVERY_SHARE = 0.05;

/** Every twentieth seed starts with no cluster, and tells only its founding. */
const foundingPlan = (seed) =>
  seed % 20 === 0
    ? { founders: [3, 5, 3, 5, 1][(seed / 20) % 5], stories: [], recovers: false }
    : undefined;

/** Whether too many hosts are gone for good. The `quorum` checker has judged whose doing that is. */
function isBeyondRepair({ cluster, lostIds }) {
  const voters = votersIn(cluster.members);
  return !isMajority(voters.filter(({ id }) => !lostIds.has(id)).length, voters.length);
}

/** Another tool replaced every member before this replica observed any. It needs new endpoints. */
const triedNoMember = (world, refusal) =>
  refusal?.code === 'ETCD_UNREACHABLE' &&
  refusal.message.includes('Tried') &&
  !world.endpoints().some((url) => refusal.message.includes(url));

/** Without a timer, what no later join has cleared waits for an operator's reconcile pass. */
async function clearUp(world) {
  const { cluster, fleet, calls } = world;
  for (let replica; ;) {
    const { index } = cluster.log.latest;
    const { answer, refusal } = await fleet.reconcile('an operator', replica);
    if (world.isCalm && triedNoMember(world, refusal)) replica = fleet.startAside('a new replica');
    const isIdle = answer && cluster.log.latest.index === index;
    if (isIdle && world.isCalm && !calls.mayStillLand() && leftovers(world).length === 0) return;
    await world.sleep(isIdle || !answer ? PASS_INTERVAL_MS : 100);
  }
}

async function play(world, unfinished) {
  const tell = async (story) => {
    unfinished.add(story);
    await world.sleep(story.atMs);
    await STORIES[story.name].tell(world);
    unfinished.delete(story);
  };
  if (world.founding) {
    const founding = { name: 'founding' };
    unfinished.add(founding);
    await foundTogether(world);
    unfinished.delete(founding);
  }
  await Promise.all(world.plan.stories.map(tell));
  await clearUp(world);
  checkRecords(world);
  if (!(world.plan.recovers ?? world.random.chance(RECOVERY_SHARE))) return;
  const recovery = { name: 'recovery' };
  unfinished.add(recovery);
  await recover(world);
  unfinished.delete(recovery);
  await clearUp(world);
  checkRecords(world);
}

async function watchProgress(world, unfinished) {
  while (world.timeline.elapsedMs < (world.oldCluster ? 2 : 1) * TIME_LIMIT_MS) {
    await world.sleep(PASS_INTERVAL_MS);
    if (isBeyondRepair(world))
      return world.note('clusters beyond repair', 'too many hosts are gone');
  }
  const stuck = [...[...unfinished].map(({ name }) => `"${name}"`), ...leftovers(world)];
  throw new Violation('liveness', `still there: ${stuck.join(', ') || 'writes by an idle gate'}`);
}

/**
 * One run. Gives `{counts, failure, lines}`: `failure` is null or `{rule, message}`, and `lines`
 * is the trace, if it was asked for. `plan` fixes parts of the run that the seed would choose.
 */
export async function runSeed(seed, { isTraced = false, plan } = {}) {
  const world = new World(seed, plan ?? foundingPlan(seed));
  const lines = [];
  if (isTraced) world.observe(trace(world, lines));
  for (const makeObserver of [...CHECKERS, census]) world.observe(makeObserver(world));

  const unfinished = new Set();
  const ends = [play(world, unfinished), watchProgress(world, unfinished), world.failure];
  const failure = await world.timeline.run(Promise.race(ends)).then(
    () => null,
    ({ rule, message, stack }) => (rule ? { rule, message } : { rule: 'crash', message: stack }),
  );
  return { counts: world.counts, failure, lines };
}
