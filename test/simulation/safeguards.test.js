// The simulation can fail: each safeguard is taken out of the gate in turn, and must be missed.
import { setImmediate } from 'node:timers/promises';
import t from 'tap';
import { loadSimulation } from './load.js';
import { MUTATIONS } from './mutations.js';

const MAX_SEEDS = 300;
const FOUNDING = { founders: 3, stories: [], recovers: false };

/** The rule that must break. A `plan` steers the runs to a situation that few seeds reach. */
const EXPECTED = {
  'learner-probe': { rule: 'rule 2' },
  lock: { rule: 'rule 3' },
  'intent-record': { rule: 'liveness' },
  'quorum-guard': { rule: 'rule 4' },
  'unconfirmed-changes': { rule: 'liveness' },
  listening: { rule: 'rule 11' },
  'probe-gap': {
    rule: 'rule 11',
    plan: { voters: 3, hasMetrics: false, stories: ['reboot twice'] },
  },
  'plan-after-handover': { rule: 'rule 12' },
  'intent-deadline': {
    rule: 'rule 14',
    plan: {
      voters: 3,
      hasTimer: false,
      stories: ['remove and leave'],
      script: { remove: ['crash-before'] },
    },
  },
  'maintenance-health': {
    rule: 'rule 13',
    plan: { voters: 3, stories: ['outage', 'reboot in maintenance'] },
  },
  'maintenance-lock': { rule: 'rule 13', plan: { voters: 5, stories: ['reboot in maintenance'] } },
  'maintenance-replace': {
    rule: 'rule 13',
    plan: { voters: 3, stories: ['reboot beside a spare'] },
  },
  'maintenance-quorum': {
    rule: 'rule 12',
    plan: { voters: 3, stories: ['reboot in maintenance', 'remove anyone'] },
  },
  'honest-reply': { rule: 'rule 15' },
  'own-writes': { rule: 'rule 16' },
  'in-use': { rule: 'rule 17', plan: { stories: ['join', 'follow the revocation list'] } },
  lineage: { rule: 'rule 18', plan: { voters: 3, stories: [], recovers: true } },
  'shut-out': { rule: 'rule 18', plan: { voters: 3, stories: [], recovers: true } },
  'founded-before': { rule: 'rule 19', plan: FOUNDING },
  'other-cluster': { rule: 'rule 19', plan: FOUNDING },
  'rollout-health': { rule: 'rule 18', plan: { voters: 3, stories: ['rollout'] } },
  'rollout-halt': { rule: 'rule 18', plan: { voters: 3, stories: ['rollout'] } },
  'pause-check': {
    rule: 'rule 2',
    // The first transaction takes the lock, and the second records the intent.
    plan: { voters: 3, stories: ['join', 'outage'], script: { transact: [null, 'freeze-after'] } },
  },
  'token-use': {
    rule: 'tokens',
    plan: { tokenUses: 1, stories: ['join', 'join'], script: { addLearner: ['crash-after'] } },
  },
};

async function firstBreach(runSeed, { rule, plan }) {
  for (let seed = 1; seed <= MAX_SEEDS; seed++) {
    const { failure } = await runSeed(seed, { plan });
    if (failure?.rule === rule) return { seed, ...failure };
    // Node frees a run's promises only in the event loop.
    await setImmediate();
  }
  return null;
}

const runWhole = await loadSimulation();

for (const [name, patches] of Object.entries(MUTATIONS)) {
  const { rule, plan } = EXPECTED[name];
  t.test(`without the safeguard "${name}", the simulation reports ${rule}`, async (t) => {
    const breach = await firstBreach(await loadSimulation(patches), { rule, plan });
    if (!t.ok(breach, `within ${MAX_SEEDS} seeds`)) return;
    t.comment(`seed ${breach.seed}: ${breach.message}`);
    t.equal((await runWhole(breach.seed, { plan })).failure, null, 'the whole gate passes there');
  });
}

t.test('a patch that no longer fits the source is an error', async (t) => {
  const patch = { file: 'src/core/cluster.ts', find: 'no such text', put: '' };
  await t.rejects(loadSimulation([patch]), /"no such text" 0 times/);
});
