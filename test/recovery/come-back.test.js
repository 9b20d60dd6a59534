// After `joingate recover`, the other nodes only run their usual `join`, with no token.
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { json, roster, Site } from '../e2e/site.js';
import { cli } from '../support/cli.js';
import { succeeded } from '../support/processes.js';
import { tempDir } from '../support/sandbox.js';
import { until } from '../support/until.js';
import { manual } from './manual.js';
import { dataEntries, recover, stopOf } from './recover.js';

t.setTimeout(300_000);
const site = await Site.grow(t, ['ash', 'birch']);
const [ash, birch] = site.nodes;
const [cedar, dune] = ['cedar', 'dune'].map((name) => site.node(name));

async function saveSnapshot() {
  const file = join(tempDir('snapshot'), 'etcd.db');
  await succeeded(site.operate('snapshot', 'save', file));
  return file;
}
const boot = (node, env) => site.join(node, [], { JOINGATE_TOKEN: '', ...env });
const killAll = (nodes) => Promise.all(nodes.map((node) => node.etcd.kill()));
const restore = (node, file) =>
  json(recover(site, node, ['--snapshot', file, '--force', '--yes', '--json', ...stopOf(node)]));

async function notBack({ clusterId }) {
  const { stdout } = await site.eventually(['members'], new RegExp(`Cluster ${clusterId}`));
  return (/^Not back.*/m.exec(stdout)?.[0].match(/\w+(?=-[0-9a-f]{8})/g) ?? []).sort();
}

async function staysOut(t, node) {
  t.match(await boot(node), { code: 3, stderr: 'NODE_REMOVED' }, `${node.name} stays out`);
  t.same([node.etcd.running, dataEntries(node)], [false, ['member']], 'stopped, with its data');
}

async function comeBack(t, nodes, { clusterId }) {
  for (const booted of await Promise.all(nodes.map((node) => boot(node))))
    t.match(booted, { code: 0, stdout: clusterId, stderr: 'Moved the data of the old cluster' });
  for (const node of nodes) t.equal(await until(() => node.client.get('kept')), 'yes');
}

/** Gives what a thief of the old key has. */
async function replaceKey(node) {
  const { dir } = node;
  const stolen = tempDir('stolen');
  for (const entry of ['tls', 'admission.json'])
    cpSync(join(dir, entry), join(stolen, entry), { recursive: true });
  await succeeded(cli(['renew', '--new-key', '--node-dir', dir, '--dir', site.dir]));
  node.reconnect();
  return stolen;
}

async function isUseless(t, stolen) {
  const renewal = await cli(['renew', '--node-dir', stolen, '--server', site.gate.url]);
  t.match(renewal, { code: 3, stderr: /no longer has|NODE_REMOVED/ }, 'a replaced key stays out');
}

await ash.client.put('kept', 'yes');
const early = await saveSnapshot();
await succeeded(site.join(dune));
await site.dismiss(dune);
await succeeded(site.join(cedar));
const ashsFirstKey = await replaceKey(ash);

t.test(
  'after a snapshot, a voter that joined since is awaited, and a removed one is not',
  async (t) => {
    await killAll([ash, cedar]);
    const recovered = await restore(birch, early);
    t.same(await notBack(recovered), ['ash', 'cedar']);
    await staysOut(t, dune);

    const alone = await boot(ash, { JOINGATE_SERVER: '' });
    t.match(
      alone,
      { code: 0, stderr: /No gate has confirmed.*--server/ },
      'a founder has saved no URL',
    );
    await ash.etcd.kill();

    t.test('the two "dead" boot together, and come back', async (t) => {
      await comeBack(t, [ash, cedar], recovered);
      t.same(await roster(birch), ['ash', 'birch', 'cedar']);
      await succeeded(cli(['renew', '--node-dir', cedar.dir]));
      await isUseless(t, ashsFirstKey);
      // The old key is revoked, and no member here runs sync.
      const { stdout } = await site.eventually(['doctor'], /3 of 3 voters healthy/);
      t.notMatch(stdout, /Not back|\[(?!REVOCATION_NOT_ENFORCED|SLOW_MEMBER)[A-Z_]+\]/);
    });
  },
);

t.test("after a recovery from a survivor's own data, an operator shuts one out", async (t) => {
  const stolen = await Promise.all([ash, birch].map(replaceKey));
  await killAll([birch, cedar]);
  const recovered = await json(recover(site, ash, ['--yes', '--json', ...stopOf(ash)]));
  t.same(await notBack(recovered), ['birch', 'cedar']);
  await succeeded(site.operate('members', 'remove', 'cedar'));
  t.match(await boot(cedar), { code: 3, stderr: 'NODE_REMOVED' });
  t.notOk(cedar.etcd.running);
  const { code, stderr } = await manual('Bring the other nodes back', site, birch);
  t.equal(code, 0, stderr);
  t.same(await roster(ash), ['ash', 'birch']);
  await Promise.all(stolen.map((copy) => isUseless(t, copy)));
});

t.test('the wrong snapshot, and then the right one: nobody is taken for removed', async (t) => {
  const right = await saveSnapshot();
  await birch.etcd.kill();
  await restore(ash, early);
  const recovered = await restore(ash, right);
  t.same(await notBack(recovered), ['birch']);
  await comeBack(t, [birch], recovered);
  t.match(await boot(cedar), { code: 3, stderr: 'NODE_REMOVED' });
});
