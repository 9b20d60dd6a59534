import { request } from 'node:https';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import t from 'tap';
import { ROOT } from '../../scripts/lib/paths.js';
import { roster, Site } from '../e2e/site.js';
import { nextAddress } from '../support/addresses.js';
import { startDaemon, succeeded } from '../support/processes.js';
import { needs } from '../support/programs.js';
import { until } from '../support/until.js';

const { haproxy, skip } = needs('haproxy');

/** One request on a connection of its own, with no retry. Gives its status and its replica. */
const ask = (url, options) =>
  new Promise((resolve) => {
    request(url, { ...options, agent: false }, (reply) => {
      const [replica] = reply.headers['x-request-id'].split('-');
      reply.resume().on('end', () => resolve({ status: reply.statusCode, replica }));
    })
      .on('error', (error) => resolve({ status: error.message }))
      .end();
  });

function keepAsking(url, options) {
  const answers = [];
  let isStopping = false;
  const callers = [1, 2].map(async () => {
    for (; !isStopping; await sleep(20)) answers.push(await ask(url, options));
  });
  return {
    answers,
    replicas: () => new Set(answers.flatMap(({ replica }) => replica ?? [])).size,
    async stop() {
      isStopping = true;
      await Promise.all(callers);
    },
  };
}

t.test('the shipped configuration, over two replicas', { skip }, async (t) => {
  const site = await Site.init(t);
  const [ash, birch] = [site.nodes[0], site.node('birch')];
  const address = nextAddress();
  const server = `https://${address}:9345`;
  await succeeded(site.found(ash));
  const replicas = await Promise.all([1, 2].map(() => site.serve(['--tls-san', address])));
  const [REPLICA_1, REPLICA_2] = replicas.map(({ url }) => new URL(url).host);
  const balancer = startDaemon(haproxy, ['-db', '-f', join(ROOT, 'deploy/haproxy.cfg')], {
    env: { BALANCER_ADDRESS: `${address}:9345`, REPLICA_1, REPLICA_2 },
  });
  t.teardown(() => balancer.kill());
  const ca = readFileSync(join(site.dir, 'api-ca.crt'));
  const asOperator = { ca, headers: { authorization: `Bearer ${site.operatorToken}` } };
  await until(async () => (await ask(`${server}/readyz`, { ca })).status === 200);

  await t.test(
    "a node joins through it, and checks the gate against its token's pin",
    async (t) => {
      await succeeded(site.join(birch, ['--server', server]));
      t.same(await roster(ash), ['ash', 'birch']);
    },
  );

  await t.test('the replicas restart in turn, and no request fails', async (t) => {
    const load = keepAsking(`${server}/v1/members`, asOperator);
    t.teardown(load.stop);
    await until(() => load.replicas() === 2);
    for (const [index, replica] of replicas.entries()) {
      await replica.stop();
      await replica.startAgain();
      await until(() => load.replicas() === 3 + index, { what: 'the new replica to get requests' });
    }
    await load.stop();
    const failed = load.answers.filter(({ status }) => status !== 200);
    t.same(failed, [], `all of ${load.answers.length} requests succeed`);
  });

  await t.test('without quorum no replica is ready, and an operator gets through', async (t) => {
    const noneReady = () => balancer.log().split("'ready' has no server available").length;
    const before = noneReady();
    await birch.etcd.kill();
    await until(() => noneReady() > before, { what: 'haproxy to see that no replica is ready' });
    t.has(await ask(`${server}/readyz`, { ca }), { status: 503 });
    t.match(await site.operate('members', '--server', server), { code: 0, stdout: /unreachable/ });
    t.match(await site.operate('doctor', '--server', server), { code: 3, stdout: /NO_QUORUM/ });
  });
});
