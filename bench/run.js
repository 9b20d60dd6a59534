// Measures the built command on real etcd, beside scripted etcdctl and kubeadm.
import { Argument, Command } from 'commander';
import { writeFileSync } from 'node:fs';
import { availableParallelism, cpus } from 'node:os';
import { atLeast } from '../scripts/lib/options.js';
import { canPartition, continueSealed } from '../test/chaos/network.js';
import { ETCD } from '../test/support/etcd.js';
import { drawChart } from './chart.js';
import { isAvailable as hasKubeadm } from './contenders/kubeadm.js';
import { foundFive, foundThree } from './measures/founding.js';
import { five, large, three, two } from './measures/joins.js';
import { limits } from './measures/limits.js';
import { load } from './measures/load.js';
import { recover } from './measures/recover.js';
import { repairs } from './measures/repairs.js';
import { revocation } from './measures/revocation.js';
import { rollout } from './measures/rollout.js';
import { far, slowDisk } from './measures/slow.js';
import { snapshot } from './measures/snapshot.js';
import { spares } from './measures/spares.js';
import { startup } from './measures/startup.js';
import { sync } from './measures/sync.js';
import { HAS_NAMESPACES } from './stage.js';

const MEASURES = {
  two,
  three,
  five,
  'found-three': foundThree,
  'found-five': foundFive,
  large,
  far,
  'slow-disk': slowDisk,
  repairs,
  revocation,
  rollout,
  spares,
  sync,
  snapshot,
  recover,
  load,
  limits,
  startup,
};

const command = new Command('npm run bench --')
  .description('Times are "median (min to max)". Run it on an idle machine.')
  .addArgument(new Argument('[measure...]', 'only these').choices(Object.keys(MEASURES)))
  .option('--runs <count>', "in place of each measure's own count", atLeast(1))
  .option('--no-kubeadm', 'leave kubeadm out')
  .option('--no-huge', 'leave out the 2 GB database, which needs 12 GB of disk')
  .option('--chart <file>', 'draw the joins as SVG')
  .addHelpText('after', '\nExample:\n  npm run bench -- two --runs 5')
  .parse();
const options = command.opts();

if (!HAS_NAMESPACES && canPartition()) continueSealed(ETCD.etcd);

const where = HAS_NAMESPACES ? 'network namespaces' : 'loopback';
console.log(
  `etcd ${ETCD.version}, Node ${process.version}, ${availableParallelism()} cores of ${cpus()[0].model}, on ${where}`,
);
if (!hasKubeadm) console.log('Without kubeadm, which needs root and the programs of .ci/install.');

const races = [];
const report = {
  row: (what, result) => console.log(`${what.padEnd(52)} ${result}`),
  chart: (...race) => races.push(race),
};
for (const name of command.args.length > 0 ? command.args : Object.keys(MEASURES)) {
  console.log();
  await MEASURES[name](options, report);
}
if (options.chart) writeFileSync(options.chart, drawChart(races));
