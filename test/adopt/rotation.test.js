import { readFileSync, writeFileSync } from 'node:fs';
import t from 'tap';
import { parse } from 'yaml';
import { certificatesIn, pinOf } from '../../src/core/certificates.ts';
import { createAuthority, issue } from '../support/authority.js';
import { startCluster } from '../support/cluster.js';
import { succeeded } from '../support/processes.js';
import { until } from '../support/until.js';
import { rancherFolder } from './folders.js';
import { skip } from './openssl.js';
import { rotateAuthority } from './rotation.js';

t.test("k3s's CAs are rotated, and no server has restarted", { skip }, async (t) => {
  const folder = await rancherFolder('k3s');
  const settings = { reconcileInterval: 0 };
  const cluster = await startCluster(t, ['ash', 'birch', 'cedar'], { adopted: folder, settings });
  await cluster.lead(cluster.ash);

  for (const ca of [folder.apiCa, folder.serverCa, folder.peerCa]) rotateAuthority(ca);
  const gate = await cluster.startGate();
  t.match(await gate.members(), {
    members: Array(3).fill({ state: 'healthy', certificateExpiresAt: String }),
  });

  const [ca, root, crossSigned, old] = certificatesIn(readFileSync(folder.apiCa.certFile, 'utf8'));
  const pin = root.fingerprint256.replaceAll(':', '').toLowerCase();
  t.same([gate.folder.pin, pinOf([ca, crossSigned, old, root].join(''))], [pin, pin]);

  // etcd reads these files at each handshake, and keeps its open connections to its peers.
  const { cedar } = cluster;
  const stranger = await issue(await createAuthority(), { sans: [cedar.address] });
  const config = parse(readFileSync(cedar.configFile, 'utf8'));
  for (const port of ['client', 'peer']) {
    const files = config[`${port}-transport-security`];
    writeFileSync(files['cert-file'], readFileSync(stranger.certFile));
    writeFileSync(files['key-file'], readFileSync(stranger.keyFile));
  }
  const fresh = await cluster.startGate();
  const unhealthy = await until(async () =>
    (await fresh.members()).findings.find(({ code }) => code === 'MEMBER_UNHEALTHY'),
  );
  t.match(unhealthy, { member: { id: cedar.id }, remedy: /Restart k3s on cedar.*CA was rotated/ });
  t.match(
    (await fresh.remove(cedar.id)).body,
    { code: 'MEMBER_ALIVE', detail: 'still answers' },
    'a member that fails only TLS is alive',
  );
});

t.test('a revoked server token stays revoked when the CA is rotated', { skip }, async (t) => {
  const folder = await rancherFolder('k3s');
  const settings = { reconcileInterval: 0 };
  const cluster = await startCluster(t, ['ash'], { adopted: folder, settings });
  const dune = await cluster.node('dune');
  const ask = async (gate, token = folder.password) =>
    (await gate.join(dune, { token, dryRun: true })).body;
  const rotated = () => (rotateAuthority(folder.apiCa), cluster.startGate());
  const revoke = (gate) =>
    gate.call('DELETE', `/v1/tokens/${gate.folder.clusterTokens.serverGrant().id}`);
  const revoked = { status: 401, detail: 'was revoked' };

  const second = await rotated();
  t.match(await ask(second), { state: 'admissible' });
  await revoke(cluster.gate);
  t.match(await ask(second), revoked, 'on a replica that already has the new CA');
  t.match(await ask(await rotated()), revoked, 'and after the next rotation');

  writeFileSync(folder.tokenFile, 'new-password');
  const renewed = await cluster.startGate();
  t.match(await ask(renewed, 'new-password'), { state: 'admissible' }, 'a new password works');

  // A replica of an earlier release revokes only the ID that the token has at the time.
  await revoke(renewed);
  const lastingKey = `/joingate/v1/tokens/${renewed.folder.clusterTokens.lastingId()}`;
  await succeeded(cluster.etcdctl('del', lastingKey));
  await (await cluster.startGate()).app.listen({ host: '127.0.0.1', port: 0 });
  await until(() => cluster.ash.client.get(lastingKey));
  t.match(await ask(await rotated(), 'new-password'), revoked, 'such a revocation lasts too');
});
