import { BUSY_HOSTS, examplesOf, hasVoters, openSite, skip } from './site.js';
import t from 'tap';
import { until } from '../support/until.js';

t.test('a group from the cloud-init files', { skip }, async (t) => {
  const site = await openSite(t, 10);
  const [gate, ...founders] = await site.addHosts('gate', 'ash', 'birch', 'cedar');
  const [foundingToken, spareToken] = examplesOf('spares.md').slice(-2);
  const becomes = (t, names) => hasVoters(t, gate, names);

  await t.test('three machines found the cluster', async (t) => {
    await site.cloudInit(gate, 'gate.yaml');
    await gate.sh(
      `echo '${BUSY_HOSTS}' >> /etc/joingate/joingate.yaml; systemctl restart joingate`,
    );
    const THE_TOKEN = await gate.sh(foundingToken);
    await Promise.all(founders.map((host) => site.cloudInit(host, 'member.yaml', { THE_TOKEN })));
    await becomes(t, 'ash,birch,cedar');
  });

  await t.test('one that is switched off leaves, and the spare takes its place', async (t) => {
    const [dune] = await site.addHosts('dune');
    await site.cloudInit(dune, 'member.yaml', { THE_TOKEN: await gate.sh(spareToken) });
    await until(() => dune.journal('--identifier=joingate').includes('This node is a spare'), {
      everyMs: 500,
    });
    await founders[2].switchOff();
    t.match(await gate.sh('joingate events --dir /etc/joingate'), 'Its node asked to leave.');
    await becomes(t, 'ash,birch,dune');
  });

  await t.test('one that reboots stays the member that it was', async (t) => {
    const [ash] = founders;
    const boot = await ash.booted();
    await ash.run('systemctl reboot');
    await ash.booted(boot);
    await becomes(t, 'ash,birch,dune');
    t.equal((await gate.sh('joingate events --dir /etc/joingate')).match(/to leave/g).length, 1);
  });

  await t.test('the snapshot unit saves one', async (t) => {
    await gate.sh('systemctl start joingate-snapshot');
    t.match(await gate.sh('ls /var/lib/joingate-snapshots'), /\.db$/);
  });
});
