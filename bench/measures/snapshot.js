import assert from 'node:assert/strict';
import { rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { etcdOf, START_ETCD } from '../../test/support/cli.js';
import { succeeded } from '../../test/support/processes.js';
import { withDatabase } from '../database.js';
import { peakMb, ratio, spread, timed } from '../stats.js';

const TIMED_BYTES = 200e6;
const HUGE_BYTES = 2e9;
const SAMPLE_MS = 10;
const PATIENT = { timeoutMs: 1_200_000 };

/** By name, how to start each way of saving to `file`. */
function savers({ cluster: { dir, env, tls }, node }, file) {
  const flags = [`--cacert=${tls.caFile}`, `--cert=${tls.certFile}`, `--key=${tls.keyFile}`];
  const save = ['snapshot', 'save', file];
  return {
    etcdctl: () => node.launch('etcdctl', [...flags, `--endpoints=${node.clientUrl}`, ...save]),
    'through the gate': () => node.joingate(save, { env, ...PATIENT }),
    'with --dir': () => node.joingate([...save, '--dir', dir], PATIENT),
  };
}

async function measureTime(database, runs, row) {
  const file = join(database.root, 'snapshot.db');
  const seconds = {};
  for (let run = 0; run < runs; run++) {
    for (const [name, start] of Object.entries(savers(database, file))) {
      (seconds[name] ??= []).push(await timed(() => succeeded(start().done)));
      assert.ok(statSync(file).size > TIMED_BYTES);
      rmSync(file);
    }
  }
  for (const [name, values] of Object.entries(seconds)) {
    const share = name === 'etcdctl' ? '' : `; ${ratio(values, seconds.etcdctl)} times etcdctl`;
    row(`Saving 200 MB, ${name}, ${runs} runs`, spread(values) + share);
  }
}

/** The kernel's own high-water mark. It is 0 once the process has ended. */
function peakMegabytes(running) {
  try {
    return peakMb(running);
  } catch {
    return 0;
  }
}

async function peakOf(running) {
  let peak = 0;
  const timer = setInterval(() => (peak = Math.max(peak, peakMegabytes(running))), SAMPLE_MS);
  await succeeded(running.done).finally(() => clearInterval(timer));
  return peak;
}

async function measureMemory(database, row) {
  const { cluster, node, root } = database;
  const file = join(root, 'snapshot.db');
  const ways = savers(database, file);
  const report = (what, megabytes) => row(`Peak memory with 2 GB: ${what}`, `${megabytes} MB`);
  for (const name of ['through the gate', 'with --dir']) {
    report(`saving ${name}`, await peakOf(ways[name]()));
    assert.ok(statSync(file).size > HUGE_BYTES);
  }
  report('the gate', peakMegabytes(cluster.gate));

  await etcdOf(node.dir).kill();
  const recover = ['recover', '--dir', cluster.dir, '--node-dir', node.dir, '--snapshot', file];
  const flags = ['--start', START_ETCD, '--yes'];
  report('recover --snapshot', await peakOf(node.joingate([...recover, ...flags], PATIENT)));
}

export async function snapshot({ runs = 7, huge }, { row }) {
  await withDatabase(TIMED_BYTES, (database) => measureTime(database, runs, row));
  if (huge) await withDatabase(HUGE_BYTES, (database) => measureMemory(database, row));
}
