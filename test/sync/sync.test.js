import { X509Certificate } from 'node:crypto';
import { appendFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { withFolderLock } from '../../src/node/folder-lock.ts';
import { json, roster, says, Site } from '../e2e/site.js';
import { cli, launchCli, START_ETCD, STOP_ETCD } from '../support/cli.js';
import { succeeded } from '../support/processes.js';
import { tempDir } from '../support/sandbox.js';
import { until } from '../support/until.js';

const site = await Site.grow(t, ['ash', 'birch']);
const [ash, birch] = site.nodes;
const server = ['--server', site.gate.url];
const sync = (node, ...flags) => cli(['sync', '--node-dir', node.dir, ...server, ...flags]);
const serialOf = (node) => new X509Certificate(node.read('tls/server.crt')).serialNumber;
const revision = async () => (await ash.client.status()).header.revision;

await t.test('a node that is up to date is left alone, the founder too', async (t) => {
  for (const node of site.nodes) {
    const serial = serialOf(node);
    t.match(await json(sync(node, '--json')), { warnings: { length: 0 } });
    const before = await revision();
    t.match(await json(sync(node, '--json')), { changed: false, member: { id: node.id } });
    t.same([serialOf(node), await revision()], [serial, before], 'with no write to etcd');
  }
});

await t.test('a folder of no member, or --start without --stop, is refused', async (t) => {
  t.match(await sync({ dir: tempDir('empty') }), { code: 1, stderr: /not the folder of a member/ });
  t.match(await sync(birch, '--start', START_ETCD), { code: 2, stderr: /Give both/ });
});

await t.test(
  'a command that waits for sync to free the folder says so, and can be ended',
  async (t) => {
    const gate = ['--dir', site.dir];
    const whileBusy = async () => {
      for (const command of ['renew', 'found', 'recover']) {
        const waiting = launchCli([command, '--node-dir', ash.dir, ...gate, '--timeout', '0']);
        await says(waiting, /Waiting for another joingate command/);
        waiting.kill('SIGINT');
        t.match(await waiting.done, { code: 1, stderr: /Interrupted by SIGINT/ }, command);
      }
      const late = await cli(['renew', '--node-dir', ash.dir, ...gate, '--timeout', '1ms']);
      t.match(late, { code: 4, stderr: /Timed out/ });
    };
    await withFolderLock(ash.dir, whileBusy, { isSync: true });
  },
);

await t.test('damaged certificates are renewed, and the settings stay as they are', async (t) => {
  appendFileSync(join(site.dir, 'joingate.yaml'), 'etcdConfig:\n  snapshot-count: 5000\n');
  const replica = await site.serve();
  const config = birch.read('etcd.yaml');
  writeFileSync(join(birch.dir, 'tls/client.crt'), '');
  const result = await json(sync(birch, '--json', '--server', replica.url));
  t.match(result, { changed: true, done: [/^Renewed the certificates/], warnings: { length: 0 } });
  t.ok(new X509Certificate(birch.read('tls/client.crt')));
  t.equal(birch.read('etcd.yaml'), config);
  await replica.kill();
});

await t.test('an edit of etcd.yaml is RESTART_PENDING until etcd has restarted', async (t) => {
  appendFileSync(join(birch.dir, 'etcd.yaml'), 'log-level: warn\n');
  t.match(await sync(birch), { code: 0, stderr: /started before the last change to etcd\.yaml/ });
  await site.eventually(['doctor', '--json'], /RESTART_PENDING/);
  await birch.etcd.kill();
  await succeeded(site.join(birch));
  t.notMatch((await sync(birch)).stderr, /started before/);
  await until(async () => !/RESTART_PENDING/.test((await site.operate('doctor', '--json')).stdout));
});

await t.test('sync --watch', async (t) => {
  const watch = site.watch(birch);
  await says(watch, /Up to date, and watching/);

  await t.test('renews in the last third of a life, by itself', async (t) => {
    await site.gate.kill();
    await says(watch, /could not be reached|no gate/i);
    const brief = await site.serve(['--cert-lifetime', '15s']);
    await succeeded(cli(['renew', '--node-dir', birch.dir, '--server', brief.url]));
    const serial = serialOf(birch);
    await brief.kill();
    await site.gate.startAgain();
    await says(watch, /Renewed the certificates/);
    t.not(serialOf(birch), serial);
    t.equal(watch.stderr.match(/Renewed the certificates/g).length, 1);
  });

  await t.test('brings its node back after a recovery', async (t) => {
    const old = birch.record.clusterId;
    await ash.etcd.kill();
    const flags = ['--start', START_ETCD, '--stop', STOP_ETCD, '--force', '--yes'];
    await succeeded(cli(['recover', '--dir', site.dir, ...ash.flags, ...flags]));
    await says(watch, /is a voter of the recovered cluster/);
    t.not(birch.record.clusterId, old);
    t.same(await roster(ash), ['ash', 'birch']);
  });

  await t.test('rests after a removal, and goes on once the host has joined again', async (t) => {
    await succeeded(site.operate('members', 'remove', birch.id, '--force'));
    await says(watch, /sync rests until/);
    t.notOk(birch.etcd.running);
    await succeeded(site.join(birch, ['--reset']));
    await says(watch, /sync rests until[^]*Up to date, and watching/);
  });

  await t.test('names the renewal that helps once its secret is retired', async (t) => {
    const rotate = ['token', 'rotate-secret', '--dir', site.dir];
    await succeeded(cli(rotate));
    await succeeded(cli([...rotate, '--retire']));
    await says(watch, /secret was retired.*\n.*joingate renew.*--dir/);
    t.notMatch(watch.stderr, 'token create');
    await succeeded(cli(['renew', '--node-dir', birch.dir, '--dir', site.dir]));
    await says(watch, /secret was retired[^]*Up to date, and watching/);
  });

  watch.kill('SIGTERM');
  t.match(await watch.done, { code: 0 }, 'it ends cleanly when it is told to');
});
