// The maintenance lock on clusters that the gate did not make, with the kured example of the manual.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { blocksUnder, hostOf } from '../e2e/maintenance-host.js';
import { nextAddress } from '../support/addresses.js';
import { startCluster } from '../support/cluster.js';
import { succeeded } from '../support/processes.js';
import { needs } from '../support/programs.js';
import { until } from '../support/until.js';
import { kubeadmFolder, rancherFolder } from './folders.js';

const { kubeadm, skip } = needs('kubeadm');
const NAMES = ['ash', 'birch', 'cedar'];
const [mint, settings, rebootInTurn, unit] = blocksUnder('kured');

async function rebootsInTurn(t, voters, adopted) {
  const cluster = await startCluster(t, voters, { adopted });
  const [ash, birch] = cluster.members;
  const address = nextAddress();
  // A server that is refused never reaches the supervisor.
  const front = adopted.token && { supervisor: `https://${nextAddress()}:6443` };
  const gate = await cluster.startGate({ ...front, reconcileInterval: '0', tlsSan: [address] });
  const server = await gate.app.listen({ host: address, port: 9345 });
  const host = hostOf({ gateDir: cluster.dir, server });
  const kured = () => host.run('/usr/local/sbin/reboot-in-turn');
  const ashIs = (isHeld) =>
    until(async () => {
      const member = (await gate.members()).members.find(({ id }) => id === ash.id);
      return 'maintenance' in member === isHeld && member;
    });

  host.write('/usr/local/sbin/reboot-in-turn', rebootInTurn);
  t.equal(await succeeded(kured()), 'systemctl reboot\n', 'a node with no etcd reboots at once');

  await succeeded(host.run(mint));
  const token = readFileSync(join(host.root, 'maintenance.token'), 'utf8');
  host.write('/etc/joingate-node/maintenance.token', token);
  host.write('/etc/joingate-node/maintenance', settings);
  await cluster.lead(ash);
  t.match(await succeeded(kured()), /may go down.*\nsystemctl reboot\n$/);
  t.match(await ashIs(true), { isLeader: false });
  await ash.etcd.kill();
  const second = await gate.call('PUT', `/v1/members/${birch.id}/maintenance`, { body: {} });
  t.equal(second.code, 'MAINTENANCE_IN_PROGRESS');
  if (adopted.token) {
    const asServer = { token: adopted.token, remoteAddress: nextAddress() };
    t.match(await gate.call('GET', '/db/info', asServer), {
      status: 503,
      body: { message: 'MAINTENANCE_IN_PROGRESS' },
    });
  }

  ash.etcd.start();
  t.match(await succeeded(host.startUnit(unit)), 'Ended the maintenance of ash');
  t.match(await ashIs(false), { state: 'healthy' });
}

for (const program of ['k3s', 'rke2']) {
  t.test(`${program}: kured's reboot takes the lock, and the next boot releases it`, async (t) =>
    rebootsInTurn(t, NAMES, await rancherFolder(program)),
  );
}

t.test(
  "kubeadm: kured's reboot takes the lock, and the next boot releases it",
  { skip },
  async (t) => {
    const voters = NAMES.map((name) => ({ name, address: nextAddress() }));
    const addresses = voters.map(({ address }) => address);
    await rebootsInTurn(t, voters, await kubeadmFolder(kubeadm, addresses));
  },
);
