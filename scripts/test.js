// Builds, gets etcd, and runs tap: on the files and folders that are named, or else on all but the
// long suites. `--long` runs those.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, readdirSync, statSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { getEtcd } from './lib/get-etcd.js';
import { ROOT } from './lib/paths.js';
import { tally } from './lib/tally.js';

/** Tests against etcd mostly wait, but too many at once would start elections. */
const JOBS = Math.min(availableParallelism() + 2, 8);

/** Left out by default, so that the everyday run stays short. */
const LONG_SUITES = [
  'adopt',
  'ailments',
  'chaos',
  'clients',
  'deploy',
  'founding',
  'kubernetes',
  'network',
  'page',
  'recovery',
  'release',
  'revocation',
  'rollout',
  'rotation',
  'snapshots',
  'spares',
  'supervisor',
  'sync',
  'systemd',
  'upgrade',
].map((name) => join('test', name));

/** Given a folder, tap would run its helpers too. */
const testsIn = (path) =>
  statSync(path, { throwIfNoEntry: false })?.isDirectory()
    ? readdirSync(path, { recursive: true })
        .filter((name) => name.endsWith('.test.js'))
        .map((name) => join(path, name))
    : path;

const otherSuites = () =>
  readdirSync('test')
    .map((name) => join('test', name))
    .filter((suite) => !LONG_SUITES.includes(suite));

process.chdir(ROOT);
const named = process.argv.slice(2).flatMap((arg) => (arg === '--long' ? LONG_SUITES : arg));
const files = (named.length > 0 ? named : otherSuites()).flatMap(testsIn);

const { etcd, version } = await getEtcd({ say: console.log }).catch((error) => {
  console.error(error.message);
  process.exit(1);
});
execFileSync(process.execPath, [join(ROOT, 'scripts/build.js'), '--no-types'], {
  stdio: 'inherit',
});
console.log(`Testing with etcd ${version}`);

const tap = spawn(join(ROOT, 'node_modules/.bin/tap'), ['--reporter=tap', ...files], {
  env: { TAP_JOBS: String(JOBS), ...process.env, ETCD_BIN: etcd },
  stdio: ['ignore', 'pipe', 'inherit'],
});
const exited = once(tap, 'exit').then(([code]) => code);
const { passed, failed, skipped } = await tally(tap.stdout, exited, {
  say: console.log,
  maySkip: process.env.CI !== 'true',
});

if (named.length === 0) console.log(`\nTo run ${LONG_SUITES.join(', ')}: npm run test:long`);
console.log(`\n${passed} passed, ${failed} failed${skipped > 0 ? `, ${skipped} skipped` : ''}`);
// .ci/run adds up its runs from this file.
if (process.env.TALLY_FILE) appendFileSync(process.env.TALLY_FILE, `${passed} ${failed}\n`);
process.exitCode = failed > 0 ? 1 : 0;
