import { join } from 'node:path';
import t from 'tap';
import { ROOT } from '../../scripts/lib/paths.js';
import { run } from '../support/processes.js';

const SEEDS = 2000;

/** A simulation that stopped reaching one of these would pass for the wrong reason. */
const SITUATIONS = [
  'adds',
  'promotions',
  'removals',
  'replacements',
  'moves',
  'expiries',
  'strays removed',
  'leader hand-overs',
  'crashes',
  'pauses',
  'takeovers',
  'unconfirmed changes',
  'late landings',
  'lost replies',
  'outages',
  'changes by other tools',
  'tokens refused',
  'revocation lists',
  'cuts between two members',
  'living members that look dead',
  'open intents shown',
  'undisturbed requests',
  'recoveries',
  'old clusters named',
  'former voters that came back',
  'former voters that stayed out',
  'foundings',
  'late founders',
  'founders that never come',
  'founders killed',
  'founders wiped',
  'refused with ALREADY_FOUNDED',
  'maintenances',
  'rollouts that were done',
  'rollouts that were halted',
  'replicas that died during a maintenance',
  'spares that joined',
  'nodes that left',
  'refused with MAINTENANCE_IN_PROGRESS',
  'refused with CHANGE_UNCONFIRMED',
  'refused with CLUSTER_SETTLING',
  'refused with NO_QUORUM',
  'refused with NODE_REMOVED',
  'refused with QUORUM_AT_RISK',
  'refused with REPLACE_PENDING',
];

// In a process of its own, since tap's async hooks would slow every promise down.
const simulate = (...args) =>
  run(process.execPath, [join(ROOT, 'scripts/simulate.js'), ...args], { timeoutMs: 280_000 });

t.test(`${SEEDS} seeds keep every guarantee`, async (t) => {
  const { code, stdout } = await simulate('--seeds', String(SEEDS), '--json');
  const { seeds, failures, counts } = JSON.parse(stdout);
  t.same(failures, [], 'no seed fails; replay one with: npm run simulate -- --seed N --trace');
  t.same({ code, seeds }, { code: 0, seeds: SEEDS });
  t.same(
    SITUATIONS.filter((what) => !(counts[what] >= 10)),
    [],
    'each situation comes up at least ten times',
  );
});

t.test('a seed replays its run, whatever ran before it', async (t) => {
  const traces = async (...args) => {
    const { stdout } = await simulate(...args, '--trace');
    return stdout.match(/^plan: .*(\n +\d+\.\d{3} .*)+/gm);
  };
  const [[alone], among] = await Promise.all([traces('--seed', '7'), traces('--seeds', '8')]);
  t.equal(among[6], alone);
  t.equal(new Set(among).size, 8, 'other seeds give other runs');
});

t.test('a failing seed ends the command with 1, and says how to replay it', async (t) => {
  const { code, stdout } = await simulate('--without', 'learner-probe', '--max-failures', '1');
  t.equal(code, 1);
  t.match(stdout, /^Seed (\d+) fails, rule 2: [^]*--seed \1 --trace --without learner-probe$/m);
});

t.test('a count that is no number is refused', async (t) => {
  const { code, stderr } = await simulate('--seeds', 'many');
  t.equal(code, 1);
  t.match(stderr, /--seeds.*Give a whole number/);
});
