// Founding through each kind of gate. All of them start before there is a cluster.
import { join } from 'node:path';
import t from 'tap';
import { ROOT } from '../../scripts/lib/paths.js';
import * as platform from '../deploy/function-platform.js';
import { json, roster, says, Site } from '../e2e/site.js';
import { copyOf, untilRefused, verdicts } from '../revocation/holders.js';
import { nextAddress } from '../support/addresses.js';
import { createAuthority, issue } from '../support/authority.js';
import { cli } from '../support/cli.js';
import { startDaemon, succeeded } from '../support/processes.js';
import { needs } from '../support/programs.js';
import { filesOf, listOf, refusalOf, wipe } from './site.js';

const { haproxy, skip } = needs('haproxy');

/** The certificates of a founder whose host is lost before its etcd has started. */
async function lostBeforeStart(site, node, flags, env) {
  const attempt = site.launchJoin(node, flags, { ...env, JOINGATE_START: '' });
  await says(attempt, /Waiting for the cluster/);
  attempt.kill('SIGKILL');
  await attempt.done;
  const certificates = copyOf(node);
  await wipe(node);
  return certificates;
}

t.test('five founders are listed behind the balancer, and four come', { skip }, async (t) => {
  const site = await Site.init(t, ['ash', 'birch', 'cedar', 'dune', 'elm']);
  const [ash, birch, ...others] = site.nodes;
  const address = nextAddress();
  const replicas = await Promise.all([1, 2].map(() => site.serve(['--tls-san', address])));
  const [REPLICA_1, REPLICA_2] = replicas.map(({ url }) => new URL(url).host);
  const balancer = startDaemon(haproxy, ['-db', '-f', join(ROOT, 'deploy/haproxy.cfg')], {
    env: { BALANCER_ADDRESS: `${address}:9345`, REPLICA_1, REPLICA_2 },
  });
  t.teardown(() => balancer.kill());
  const JOINGATE_TOKEN = await site.mint('--founders', listOf(site.nodes));
  const env = { JOINGATE_SERVER: `https://${address}:9345`, JOINGATE_TOKEN };

  const [lost] = await Promise.all([
    lostBeforeStart(site, ash, [], env),
    ...[birch, ...others].map((node) => succeeded(site.join(node, [], env))),
  ]);
  const { members } = await json(site.operate('members', '--json'));
  t.same(
    members.map(({ nodeName, role, state }) => `${nodeName} ${role} ${state === 'unstarted'}`),
    site.nodes.map((node) => `${node.name} voter ${node === ash}`),
  );

  t.same(await verdicts([birch], lost), ['accepted']);
  await succeeded(site.operate('members', 'remove', 'ash'));
  t.same(await roster(birch), ['birch', 'cedar', 'dune', 'elm'], 'the absent one can be removed');
  await succeeded(cli(['sync', '--node-dir', birch.dir]));
  await t.resolves(untilRefused([birch], lost), 'which revokes its certificates');
  t.same(await verdicts([birch], others.flatMap(copyOf)), ['accepted'], 'and no others');
  t.match(
    await refusalOf(site.join(ash, ['--json'], env)),
    { exit: 3, code: 'ALREADY_FOUNDED', stderr: 'has since removed ash' },
    'and its place is then gone',
  );
  t.same(filesOf(ash), []);
});

t.test('a function founds a cluster, and another one at the same addresses', async (t) => {
  const site = await Site.init(t, ['ash', 'birch', 'cedar']);
  const [ash, birch, cedar] = site.nodes;
  const instance = await platform.startInstance({ JOINGATE_DIR: site.dir });
  t.teardown(() => instance.kill());
  const address = nextAddress();
  const tls = await issue(await createAuthority(), { sans: [address] });
  const frozen = platform.frozenBetweenCalls(instance);
  const server = await platform.startFront(t, { address, ...tls }, frozen);
  const flags = ['--server', server, '--ca-file', tls.caFile];
  async function found(listed, coming = listed) {
    const JOINGATE_TOKEN = await site.mint('--founders', listOf(listed), '--no-pin');
    await Promise.all(coming.map((node) => succeeded(site.join(node, flags, { JOINGATE_TOKEN }))));
    return { JOINGATE_TOKEN };
  }

  await found([cedar]);
  const first = cedar.record.clusterId;
  await wipe(cedar);
  const lost = await lostBeforeStart(site, cedar, flags, await found(site.nodes, [ash, birch]));
  t.not(ash.record.clusterId, first, 'each token gives IDs of its own');

  const dune = site.node('dune', cedar.address);
  await succeeded(site.join(dune, [...flags, '--replace']));
  t.same(await roster(ash), ['ash', 'birch', 'dune'], 'a founder that never came is replaced');
  t.same(await verdicts([dune], lost), ['refused'], 'which revokes its certificates');
  t.same(await verdicts([dune], [ash, birch, dune].flatMap(copyOf)), ['accepted'], 'and no others');
});
