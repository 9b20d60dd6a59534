// What a script or an operator on a member's own host sees: `changed`, and the cluster with no gate.
import assert from 'node:assert/strict';
import { cpSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { nextAddress } from '../support/addresses.js';
import { cli, shell } from '../support/cli.js';
import { exceptSlow } from '../support/findings.js';
import { succeeded } from '../support/processes.js';
import { tempDir } from '../support/sandbox.js';
import { until } from '../support/until.js';
import { json, Site } from './site.js';

const site = await Site.init(t, ['ash', 'birch']);
const [ash, birch] = site.nodes;
const changed = async (outcome) => (await json(outcome)).changed;
const onNode = (node, ...args) => cli([...args, '--node-dir', node.dir]);
const statesOf = ({ members }) => members.map(({ nodeName, state }) => `${nodeName} ${state}`);

t.test('found and join have changed something only if they made or started a member', async (t) => {
  const [founded] = await Promise.all([changed(site.found(ash, ['--json'])), site.serve()]);
  t.same([founded, await changed(site.found(ash, ['--json']))], [true, false]);
  const joining = () => changed(site.join(birch, ['--json']));
  t.same([await joining(), await joining()], [true, false]);
  await birch.etcd.kill();
  t.equal(await joining(), true);
  await birch.client.ready();
});

t.test("the manual's init for Ansible changes something once", async (t) => {
  const manual = readFileSync(new URL('../../docs/cli.md', import.meta.url), 'utf8');
  const script = /ansible\.builtin\.command: (.*)/
    .exec(manual)[1]
    .replace('/etc/joingate', join(tempDir(), 'gate'))
    .replace('10.0.0.11', nextAddress());
  const first = await json(shell(script));
  t.equal(first.changed, true);
  t.same(await json(shell(script)), { ...first, changed: false });
  t.match(await shell(`${script} --tls-san gate.lab.test`), {
    code: 0,
    stderr: 'not match --tls-san',
  });
});

t.test('the other commands say whether they changed something', async (t) => {
  const { id, changed: isNew } = await json(site.operate('token', 'create', '--json'));
  t.equal(isNew, true);
  const dir = ['--dir', site.dir];
  for (const [args, expected] of [
    [['token', 'revoke', id, ...dir], true],
    [['token', 'revoke', id, ...dir], false],
    [['token', 'rotate-secret', '--retire', ...dir], false],
    [['reconcile', ...dir], false],
    [['renew', '--node-dir', birch.dir, '--if-expiring', '1d'], false],
    [['renew', '--node-dir', birch.dir], true],
  ]) {
    t.equal(await changed(cli([...args, '--json'])), expected, args.slice(0, 2).join(' '));
  }
});

t.test('JOINGATE_NODE_DIR gives way to a gate, and --node-dir beats a variable', async (t) => {
  const nowhere = { JOINGATE_NODE_DIR: tempDir() };
  await succeeded(cli(['members'], { env: { ...site.operatorEnv, ...nowhere } }));
  await succeeded(cli(['doctor', '--dir', site.dir], { env: nowhere }));
  t.match(await cli(['members'], { env: nowhere }), {
    code: 1,
    stderr: 'not the folder of a member',
  });
  await succeeded(cli(['members', '--node-dir', ash.dir], { env: { JOINGATE_SERVER: 'wrong' } }));
  t.match(await onNode(ash, 'doctor', '--dir', site.dir), {
    code: 2,
    stderr: 'exclude each other',
  });
});

t.test(
  "with no gate, a member's folder gives the gate's own report, and writes nothing",
  async (t) => {
    const summary = (list) => [list.kind, list.quorum, statesOf(list), exceptSlow(list.findings)];
    const expected = summary(await json(site.operate('doctor', '--json')));
    await site.gate.kill();
    const revision = await ash.client.revision();
    // These probe for only 1 s, which a busy machine can miss.
    const agrees = async (node, command) => {
      assert.deepEqual(summary(await json(onNode(node, command, '--json'))), expected);
      return true;
    };
    await t.resolves(until(() => agrees(ash, 'doctor')));
    await t.resolves(until(() => agrees(birch, 'members')));
    t.match(
      await until(() => succeeded(onNode(birch, 'doctor'))),
      /Nodes can join[^]*The gate was not asked/,
    );
    t.equal(await ash.client.revision(), revision);
  },
);

t.test('a missing certificate is named before etcd is asked', async (t) => {
  const dir = tempDir();
  cpSync(birch.dir, dir, { recursive: true, filter: (path) => !path.endsWith('/data') });
  rmSync(join(dir, 'tls/client.crt'));
  t.match(await onNode({ dir }, 'doctor'), {
    code: 1,
    stderr: /client certificate is missing[^]*renew/,
  });
});

t.test('without quorum, and with its own etcd down, a member still gets a diagnosis', async (t) => {
  await birch.etcd.kill();
  for (const node of [ash, birch]) {
    const { code, stdout } = await onNode(node, 'doctor', '--json');
    const list = JSON.parse(stdout);
    t.same([code, list.findings[0].code, list.recovery.survivor.id], [3, 'NO_QUORUM', ash.id]);
    t.equal(statesOf(list)[1], 'birch unreachable');
  }
  await ash.etcd.kill();
  t.match(await onNode(birch, 'doctor'), {
    code: 3,
    stdout: new RegExp(`${ash.clientUrl}[^]*Start etcd on this node`),
  });
  await Promise.all([succeeded(site.found(ash)), succeeded(site.join(birch))]);
});

t.test('--if-exists removes a member once, and never takes a near name for it', async (t) => {
  const remove = (...args) =>
    cli([
      'members',
      'remove',
      ...args,
      '--if-exists',
      '--force',
      '--yes',
      '--dir',
      site.dir,
      '--json',
    ]);
  await until(() => succeeded(remove('birch', '--dry-run')));
  t.equal(await changed(remove('birch', '--dry-run')), false);
  t.same(await json(remove('birc')), { removed: null, changed: false });
  t.match(await remove(birch.address), { code: 3, stderr: 'not a whole ID or name' });
  t.match(await json(remove('birch')), { removed: { id: birch.id }, changed: true });
  t.same(await json(remove('birch')), { removed: null, changed: false });
  t.match(await onNode(birch, 'doctor'), { stderr: /birch-\w+, is not a member of this cluster/ });
  t.match(await onNode(ash, 'doctor'), { stderr: /^$/ });
});
