// Endpoints that lead to etcd, but not in a way that the gate can use.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { parse, stringify } from 'yaml';
import { nextAddress } from '../support/addresses.js';
import { createAuthority, issue } from '../support/authority.js';
import { insist, startCluster } from '../support/cluster.js';
import { ETCD } from '../support/etcd.js';
import { withoutSlow } from '../support/findings.js';
import { connect } from '../support/outsider.js';
import { startDaemon, succeeded } from '../support/processes.js';
import { until } from '../support/until.js';

const cluster = await startCluster(t, ['ash']);
const { ash } = cluster;
const dune = await cluster.node('dune');

/** The members, a check and a join all give this one cause, and the replica is not ready. */
async function refusesAll(t, gate, cause) {
  const replies = {
    members: await gate.call('GET', '/v1/members'),
    check: await gate.join(dune, { dryRun: true }),
    join: await gate.join(dune),
  };
  for (const [what, { body }] of Object.entries(replies)) {
    t.match(body.findings, { length: 1, 0: { code: 'ETCD_UNREACHABLE', ...cause } }, what);
  }
  t.equal((await gate.call('GET', '/readyz')).status, 503);
}

const admits = (gate) => insist((longPoll) => gate.join(dune, { dryRun: true, ...longPoll }));

async function restartWith(security) {
  const config = parse(readFileSync(ash.configFile, 'utf8'));
  Object.assign(config['client-transport-security'], security);
  writeFileSync(ash.configFile, stringify(config));
  await ash.etcd.restart();
}

const hears = (gate, pattern) =>
  until(async () => pattern.test((await gate.members()).detail), { what: String(pattern) });

t.test("etcd's gRPC proxy is named, and is neither a member nor a split", async (t) => {
  const address = nextAddress();
  const url = `https://${address}:23790`;
  const serving = await issue(cluster.serverCa, { sans: [address, 'localhost'] });
  const calling = await issue(cluster.serverCa, { commonName: '' });
  const proxy = startDaemon(ETCD.etcd, [
    ...['grpc-proxy', 'start', '--endpoints', ash.clientUrl, '--listen-addr', `${address}:23790`],
    ...['--cert', calling.certFile, '--key', calling.keyFile, '--cacert', calling.caFile],
    ...['--cert-file', serving.certFile, '--key-file', serving.keyFile],
    ...['--data-dir', join(ash.dir, 'proxy')],
  ]);
  const client = connect(url, cluster.tls);
  t.teardown(() => (client.close(), proxy.kill()));
  await client.ready();

  const cause = { message: "etcd's gRPC proxy", remedy: "members' own client URLs" };
  await refusesAll(t, await cluster.startGate({ endpoints: [url] }), cause);
  const beside = await cluster.startGate({ endpoints: [url, ash.clientUrl] });
  t.match(withoutSlow(await beside.members()), {
    admitting: true,
    findings: { length: 2, 1: { code: 'ENDPOINTS_STALE', message: url } },
  });
});

t.test('the peer port is named as that, not as a wrong certificate', async (t) => {
  const gate = await cluster.startGate({ endpoints: [ash.peerUrl] });
  const cause = { message: "etcd's peer port", remedy: 'port 2379' };
  await refusesAll(t, gate, cause);
  t.match((await gate.call('GET', '/v1/events')).body.findings, [cause]);
});

t.test('a gate that is given as an endpoint is named as no etcd', async (t) => {
  const url = await (await cluster.startGate()).app.listen({ host: nextAddress(), port: 9345 });
  const cause = { message: 'speaks no gRPC', remedy: "etcd's own client URL" };
  await refusesAll(t, await cluster.startGate({ endpoints: [url] }), cause);
});

t.test('with one CA for both ports, the peer port is named or leads to the members', async (t) => {
  const ca = await createAuthority();
  const other = await startCluster(t, ['elm'], { adopted: { ...ca, serverCa: ca, peerCa: ca } });
  const gate = await other.startGate({ endpoints: [other.elm.peerUrl] });
  const { admitting, detail } = await gate.members();
  t.ok(admitting || /etcd's peer port/.test(detail), detail);
});

t.test('a certificate for names only is named, with its names', async (t) => {
  const leafFor = async (sans) => {
    const { certFile, keyFile } = await issue(cluster.serverCa, { sans });
    return { 'cert-file': certFile, 'key-file': keyFile };
  };
  await restartWith(await leafFor(['ash.lab.test', 'localhost']));
  const gate = await cluster.startGate();
  await hears(gate, /certificate/);
  await refusesAll(t, gate, {
    message: `is not for ${ash.address}, but for ash.lab.test, localhost`,
    remedy: `sign that certificate again with ${ash.address}`,
  });
  await restartWith(await leafFor([ash.address, 'localhost']));
  await admits(gate);
});

t.test('password auth without --client-cert-auth names that flag, not the user', async (t) => {
  for (const command of [
    'role add root',
    ...['root', 'joingate'].flatMap((user) => [
      `user add ${user}:pw`,
      `user grant-role ${user} root`,
    ]),
    'auth enable',
  ]) {
    await succeeded(cluster.etcdctl(...command.split(' ')));
  }
  await restartWith({ 'client-cert-auth': false });
  const gate = await cluster.startGate();
  await hears(gate, /auth on/);
  await refusesAll(t, gate, {
    message: 'runs without --client-cert-auth',
    remedy: 'Restart etcd on each member with --client-cert-auth',
  });
  await restartWith({ 'client-cert-auth': true });
  await admits(gate);
});
