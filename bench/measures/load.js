import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { Pool } from 'undici';
import { findProgram } from '../../scripts/lib/programs.js';
import { createCsr, generateNodeKey } from '../../src/adapters/pki/node-key.ts';
import { run, succeeded } from '../../test/support/processes.js';
import { until } from '../../test/support/until.js';
import { found } from '../contenders/joingate.js';
import { onStage } from '../stage.js';
import { median, repeat, residentMb } from '../stats.js';

const WRK = findProgram('wrk');
const SECONDS = 3;
const PATHS = ['/healthz', '/readyz', '/v1/members'];
const CYCLES = { count: 1000, step: 200 };

async function requestsPerSecond({ env }, path, callers) {
  const args = [
    '-t1',
    `-c${callers}`,
    `-d${SECONDS}`,
    '-H',
    `Authorization: Bearer ${env.JOINGATE_TOKEN}`,
  ];
  const report = await succeeded(run(WRK, [...args, env.JOINGATE_SERVER + path]));
  assert.doesNotMatch(report, /Non-2xx|Socket errors/);
  return Number(/Requests\/sec:\s+([\d.]+)/.exec(report)[1]);
}

/** As the members themselves count them. */
async function callsToEtcd(nodes, tls) {
  const [ca, cert, key] = [tls.caFile, tls.certFile, tls.keyFile].map((file) => readFileSync(file));
  let calls = 0;
  for (const { clientUrl } of nodes) {
    const pool = new Pool(clientUrl, { connect: { ca, cert, key } });
    const text = await (await pool.request({ method: 'GET', path: '/metrics' })).body.text();
    await pool.destroy();
    for (const [, n] of text.matchAll(/^grpc_server_started_total\S+ (\S+)/gm)) calls += Number(n);
  }
  return calls;
}

async function measureReads(cluster, nodes, runs, row) {
  const round = () => repeat(PATHS.length, (index) => requestsPerSecond(cluster, PATHS[index], 10));
  await round();
  const rounds = await repeat(runs, round);
  PATHS.forEach((path, index) => {
    const rate = Math.round(median(rounds.map((rates) => rates[index])));
    const share = median(rounds.map((rates) => rates[index] / rates[0])).toFixed(2);
    row(`GET ${path}`, `${rate} a second${index > 0 ? `; ${share} of /healthz` : ''}`);
  });
  for (const callers of [10, 100]) {
    const before = await callsToEtcd(nodes, cluster.tls);
    await requestsPerSecond(cluster, '/v1/members', callers);
    const calls = (await callsToEtcd(nodes, cluster.tls)) - before;
    row(
      `Calls to etcd, with ${callers} callers of /v1/members`,
      `${Math.round(calls / SECONDS)} a second`,
    );
  }
  row('Memory after that load', `${residentMb(cluster.gate)} MB`);
}

async function admitAndWithdraw(cluster, { name, address }, cycle) {
  // etcd will not take the same peer URL twice in one second.
  const body = { name, address, peerPort: 10_000 + cycle, csr: await createCsr(generateNodeKey()) };
  const id = await until(async () => (await cluster.call('POST', '/v1/join', body)).body.id);
  assert.equal((await cluster.call('DELETE', `/v1/join/${id}`)).status, 204);
}

export const load = ({ runs = 5 }, { row }) =>
  onStage(4, async (stage) => {
    const cluster = await found(stage);
    const voters = stage.nodes.slice(0, 3);
    for (const node of voters.slice(1)) await cluster.join(node);
    row('Memory of a replica after two joins', `${residentMb(cluster.gate)} MB`);
    if (WRK) await measureReads(cluster, voters, runs, row);
    else row('Requests a second', 'not measured: install wrk');

    const sizes = [];
    for (let cycle = 1; cycle <= CYCLES.count; cycle++) {
      await admitAndWithdraw(cluster, stage.nodes[3], cycle);
      if (cycle % CYCLES.step === 0) sizes.push(residentMb(cluster.gate));
    }
    row(`Memory after each ${CYCLES.step} admit-and-withdraw cycles`, `${sizes.join(', ')} MB`);
  });
