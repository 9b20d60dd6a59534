// Three hosts follow the manual, and then live through a bad year.
import { BUSY_HOSTS, examplesOf, hasVoters, openSite, skip } from './site.js';
import { join } from 'node:path';
import t from 'tap';
import { exceptSlow } from '../support/findings.js';
import { connect, tlsOfNode } from '../support/outsider.js';
import { until } from '../support/until.js';
import { startWriter } from '../support/writer.js';

const [installEtcd, install, startGate, found, check, joinToken] = examplesOf('getting-started.md');
const GATE = '--dir /etc/joingate';
const ETCD_UNIT = '/etc/systemd/system/joingate-etcd.service';
const NODE = '--node-dir /var/lib/joingate';

t.test('a cluster from getting started', { skip }, async (t) => {
  const site = await openSite(t, 11);
  const hosts = await site.addHosts('ash', 'birch', 'cedar');
  const [ash, birch, cedar] = hosts;
  const onAll = (work) => Promise.all(hosts.map(work));
  const setUp = (host) => host.sh(`cp ${site.tarball} .\n${site.fill(installEtcd)}${install}`);
  const setOnGate = (yaml) =>
    ash.sh(`echo '${yaml}' >> /etc/joingate/joingate.yaml; systemctl restart joingate`);
  const withRetries = (script) => until(() => ash.sh(script), { everyMs: 500, timeoutMs: 90_000 });
  const events = async () => JSON.parse(await ash.sh(`joingate events ${GATE} --json`)).events;
  let clients;
  let writer;

  await t.test('is founded by the commands as they stand', async (t) => {
    await onAll(setUp);
    const token = (await ash.sh(startGate)).split('\n').at(-1);
    await onAll((host) => host.sh(found.replace('THE_TOKEN', token)));
    await hasVoters(t, ash, 'ash,birch,cedar');
    for (const host of hosts) await host.logs('joingate-sync', 'Up to date, and watching');
    t.match(await withRetries(check), /3 of 3 voters healthy[^]*Nodes can join/);
    const { findings } = JSON.parse(await withRetries(`joingate doctor ${GATE} --json`));
    t.same(exceptSlow(findings), []);
    await setOnGate(BUSY_HOSTS);
    clients = hosts.map(({ address, root }) =>
      connect(`https://${address}:2379`, tlsOfNode(join(root, 'var/lib/joingate'))),
    );
    writer = startWriter(clients, { everyMs: 50 });
  });

  await t.test('reboots one host at a time, when all are told to at once', async (t) => {
    await onAll(async (host) => {
      const boot = await host.booted();
      await host.sh(`joingate maintenance begin ${NODE}`);
      await writer.progress();
      await host.run('systemctl reboot');
      await host.booted(boot);
    });
    const ofLock = async () => (await events()).filter(({ type }) => /^maintenance/.test(type));
    await until(async () => (await ofLock()).length === 6, { everyMs: 500, timeoutMs: 60_000 });
    const order = (await ofLock()).map(({ member }) => member.id);
    t.same(order, [order[0], order[0], order[2], order[2], order[4], order[4]]);
    t.equal(new Set(order).size, 3);
    await hasVoters(t, ash, 'ash,birch,cedar');
  });

  await t.test('comes back from a power cut', async (t) => {
    await onAll((host) => host.cutPower());
    await onAll((host) => host.switchOn());
    await hasVoters(t, ash, 'ash,birch,cedar');
    await writer.progress();
  });

  await t.test('halts a bad setting at the first member', async (t) => {
    // etcd maps its whole quota into memory as it starts.
    const limit = '[Service]\nLimitAS=100G';
    await onAll((host) =>
      host.sh(
        `printf '${limit}' | install -D -m 644 /dev/stdin ${ETCD_UNIT}.d/small.conf; systemctl daemon-reload`,
      ),
    );
    await setOnGate(`etcdConfig: { quota-backend-bytes: ${2 ** 40} }`);
    const { code, stdout, stderr } = await ash.run(`joingate rollout ${GATE} --wait`);
    t.equal(code, 1);
    t.match(stdout + stderr, 'cannot allocate memory', "it shows the end of etcd's journal");
    await hasVoters(t, ash, 'ash,birch,cedar');
    const configs = await onAll((host) => host.sh('cat /var/lib/joingate/etcd.yaml'));
    t.notMatch(configs.join(), 'quota-backend-bytes');
    const failed = hosts.filter((host) =>
      host.journal('--unit=joingate-etcd').includes('cannot allocate'),
    );
    t.equal(failed.length, 1);
    await ash.sh("sed -i '/^etcdConfig/d' /etc/joingate/joingate.yaml");
  });

  await t.test('rolls a good setting out', async (t) => {
    await setOnGate('etcdConfig: { snapshot-count: 5000 }');
    await ash.sh(`joingate rollout ${GATE} --wait`);
    for (const host of hosts) {
      await t.resolves(host.logs('joingate-etcd', '"snapshot-count":5000'));
    }
  });

  await t.test('replaces a lost host, with no person', async (t) => {
    await setOnGate('maxVoters: 3\nreplaceAfter: 5s');
    const [dune] = await site.addHosts('dune');
    await site.cloudInit(dune, 'member.yaml', {
      '10.0.0.10': ash.address,
      THE_TOKEN: await ash.sh(`joingate token create ${GATE} --allow-replace`),
    });
    await cedar.cutPower();
    await hasVoters(t, ash, 'ash,birch,dune');
  });

  await t.test('adds a member, whose renewal timer of version 0.1 still works', async (t) => {
    await ash.sh("sed -i '/^maxVoters/d' /etc/joingate/joingate.yaml; systemctl restart joingate");
    const [elm] = await site.addHosts('elm');
    await setUp(elm);
    await elm.sh(found.replace('THE_TOKEN', await ash.sh(joinToken)));
    await hasVoters(t, ash, 'ash,birch,dune,elm');
    await elm.sh('systemctl start joingate-renew');
    await t.resolves(elm.logs('joingate-renew', 'Not due'));
  });

  await t.test("renews from inside sync's sandbox", async (t) => {
    await birch.sh(': > /var/lib/joingate/tls/client.crt');
    await birch.logs('joingate-sync', 'Renewed the certificates');
    t.equal(await birch.sh('stat -c %U /var/lib/joingate/tls/* | sort -u'), 'etcd');
  });

  t.same((await writer.verify(clients[0])).lost, [], 'no acknowledged write is lost');
  for (const client of clients) client.close();
});
