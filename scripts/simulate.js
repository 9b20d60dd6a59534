// Runs the gate's use cases against a model of etcd, under faults that a seed decides.
import { Command, Option } from 'commander';
import { setImmediate } from 'node:timers/promises';
import { loadSimulation } from '../test/simulation/load.js';
import { MUTATIONS } from '../test/simulation/mutations.js';
import { atLeast } from './lib/options.js';

const PROGRESS_EVERY = 10_000;

const options = new Command('npm run simulate --')
  .description('Runs the gate against a model of etcd. Exits 1 if a seed breaks a guarantee.')
  .addOption(
    new Option('--seed <n>', 'run this one seed')
      .argParser(atLeast(0))
      .conflicts(['seeds', 'from']),
  )
  .option('--seeds <count>', 'how many seeds to run', atLeast(1), 2000)
  .option('--from <n>', 'the first of them', atLeast(0), 1)
  .option('--trace', 'print what happens, step by step')
  .option('--max-failures <count>', 'stop after this many failing seeds', atLeast(1), 20)
  .addOption(
    new Option('--without <safeguard>', 'take one out of the gate').choices(Object.keys(MUTATIONS)),
  )
  .option('--json', 'print the result as JSON')
  .addHelpText('after', '\nExample:\n  npm run simulate -- --seed 7 --trace')
  .parse()
  .opts();

const [from, seeds] =
  options.seed === undefined ? [options.from, options.seeds] : [options.seed, 1];
const say = options.json ? () => {} : console.log;
const runSeed = await loadSimulation(MUTATIONS[options.without]);
// Every refusal is an Error, and their stacks would take much of a run's time.
if (seeds > 1) Error.stackTraceLimit = 0;

// An interrupted run still reports how far it got.
let isStopped = false;
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => (isStopped = true));

const result = { seeds: 0, failures: [], counts: {} };
const startedAt = performance.now();
while (!isStopped && result.seeds < seeds && result.failures.length < options.maxFailures) {
  const seed = from + result.seeds++;
  const { counts, failure, lines } = await runSeed(seed, { isTraced: options.trace });
  if (options.trace) say(lines.join('\n'));
  for (const [what, n] of Object.entries(counts))
    result.counts[what] = (result.counts[what] ?? 0) + n;
  if (failure) {
    result.failures.push({ seed, ...failure });
    say(`Seed ${seed} fails, ${failure.rule}: ${failure.message}`);
  }
  if (result.seeds % PROGRESS_EVERY === 0) say(`${result.seeds} of ${seeds} seeds`);
  // A run never goes back to the event loop, where Node handles signals and frees promises.
  await setImmediate();
}

const eachMs = (performance.now() - startedAt) / result.seeds;
for (const what of Object.keys(result.counts).sort((a, b) => a.localeCompare(b))) {
  say(`${String(result.counts[what]).padStart(9)}  ${what}`);
}
say(`${result.seeds} run, ${result.failures.length} failed, ${eachMs.toFixed(1)} ms each`);
if (isStopped) process.exitCode = 1;
if (result.failures.length > 0) {
  const without = options.without ? ` --without ${options.without}` : '';
  say(`To see why, run: npm run simulate -- --seed ${result.failures[0].seed} --trace${without}`);
  process.exitCode = 1;
}
if (options.json) console.log(JSON.stringify(result));
