// One operation, with the faults that a seed draws for it.
import { setTimeout as sleep } from 'node:timers/promises';
import { INTENT_KEY, LOCK_KEY, MAINTENANCE_KEY } from '../../src/store/keys.ts';
import { FAULTS } from './faults.js';
import { canImpair } from './impairments.js';
import { OPERATIONS } from './operations.js';

/** Most of a join is spent waiting, so a fault is aimed at a step that the gate writes to etcd. */
const MOMENTS = [
  { name: 'the start' },
  { name: 'the first lock', key: LOCK_KEY, event: 'put', nth: 1 },
  { name: 'the first intent', key: INTENT_KEY, event: 'put', nth: 1 },
  { name: 'the first result', key: INTENT_KEY, event: 'delete', nth: 1 },
  { name: 'the second lock', key: LOCK_KEY, event: 'put', nth: 2, needsJoiner: true },
  { name: 'the second intent', key: INTENT_KEY, event: 'put', nth: 2, needsJoiner: true },
];
/** Some outlast an election, some an admission, and some the lock's lease. */
const DURATIONS_MS = [200, 1500, 3000, 6000, 10_000];

function draw(random, table, fits) {
  const entries = Object.entries(table).filter(([, entry]) => fits(entry));
  return random.pick(entries.flatMap((entry) => Array(entry[1].weight).fill(entry)));
}

function drawFaults(site, random, { joiner, subject, spare, killsAtMaintenance }) {
  const others = site.voters.filter((node) => node !== subject);
  // A joiner that dies as the second voter stops the cluster, which no gate can prevent.
  const hasThirdVoter = others.length >= 2 && (spare > 0 || site.voters.length === 2);
  const targets = {
    replica: random.chance(0.8) ? site.replicas[0] : site.replicas[1],
    voter: spare > 0 && random.pick(others),
    joiner: hasThirdVoter && joiner,
    command: joiner,
  };
  const { canPartition } = site.network;
  const can = { partitions: canPartition, impairments: canPartition && canImpair() };
  const faults = [];
  if (killsAtMaintenance) {
    const name = 'kill a replica';
    const moment = { name: 'the maintenance lock', key: MAINTENANCE_KEY, event: 'put', nth: 1 };
    const timing = { moment, delayMs: 0, durationMs: random.pick(DURATIONS_MS) };
    faults.push({ name, strike: FAULTS[name].strike, target: site.replicas[0], ...timing });
    targets.replica = site.replicas[1];
  }
  for (let left = random.between(1, 3); left > 0; left--) {
    const [name, fault] =
      draw(random, FAULTS, (f) => targets[f.target] && (!f.needs || can[f.needs])) ?? [];
    if (!fault) break;
    // A joiner's etcd runs only from the second step on.
    const isEarly = (moment) => fault.target === 'joiner' && !fault.isOnLink && moment.nth !== 2;
    // A maintenance records no intent.
    const comes = (m) =>
      (joiner || !m.needsJoiner) && !(killsAtMaintenance && m.key === INTENT_KEY);
    const moments = MOMENTS.filter((m) => comes(m) && !isEarly(m));
    faults.push({
      name,
      strike: fault.strike,
      target: targets[fault.target],
      moment: random.pick(moments),
      delayMs: random.pick([0, 0, 5, 20, 100]),
      durationMs: random.pick(DURATIONS_MS),
    });
    targets[fault.target] = null;
    if (['voter', 'joiner'].includes(fault.target)) targets.voter = targets.joiner = null;
  }
  return faults;
}

/** Gives `reached`, which resolves to true at the moment, and `cancel`. */
async function awaitMoment(witness, { key, event, nth }) {
  if (!key) return { reached: Promise.resolve(true), cancel: () => {} };
  const watcher = await witness.client.raw.watch().key(key).create();
  let seen = 0;
  const reached = new Promise((resolve) => {
    // A watch that breaks only means a fault that never strikes, and is not counted.
    watcher.on('error', () => {}).on(event, () => ++seen === nth && resolve(true));
  });
  return { reached, cancel: () => void watcher.cancel().catch(() => {}) };
}

async function inflict(site, checks, { name, strike, target, moment, delayMs, durationMs }) {
  if (delayMs > 0) await sleep(delayMs);
  const undo = await strike(target, site);
  if (!undo) return;
  site.diary.count(`fault: ${name}`);
  site.diary.note(
    `${name} (${target.name}), ${delayMs} ms after ${moment.name}, for ${durationMs} ms`,
  );
  await sleep(durationMs);
  await checks.quorumHolds();
  await undo();
}

export async function playRound(site, checks, random) {
  const voters = site.voters.length;
  const [name, operation] = draw(random, OPERATIONS, ({ fits }) => fits(voters));
  const plan = await operation.prepare(site, random, checks);
  const whom = [plan.subject, plan.joiner].flatMap((node) => node?.name ?? []).join(', ');
  site.diary.note(`== With ${voters} voters: ${name} (${whom})`);

  const faults = drawFaults(site, random, plan);
  const spared = [plan.subject, plan.silent, ...faults.map(({ target }) => target)];
  const witness = site.voters.find((node) => !spared.includes(node));
  const cues = await Promise.all(faults.map(({ moment }) => awaitMoment(witness, moment)));
  const running = plan.run();
  const tooLate = running.then(() => false);
  await Promise.all([
    running,
    ...faults.map(async (fault, index) => {
      const isDue = await Promise.race([cues[index].reached, tooLate]).finally(cues[index].cancel);
      if (isDue) await inflict(site, checks, fault);
    }),
  ]);
  await checks.comesToRest();
  site.diary.count(`operation: ${name}`);
}
