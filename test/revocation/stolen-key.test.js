// When a key is in the wrong hands: `renew --new-key`, also when it is killed, and the runbook's steps.
import { once } from 'node:events';
import { cpSync, existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { request } from 'node:https';
import { join } from 'node:path';
import t from 'tap';
import { examples } from '../clients/manual.js';
import { json, roster, Site } from '../e2e/site.js';
import { cli, shell } from '../support/cli.js';
import { connect, tlsOfNode } from '../support/outsider.js';
import { succeeded } from '../support/processes.js';
import { tempDir } from '../support/sandbox.js';
import { until } from '../support/until.js';
import { copyOf, untilRefused, verdicts } from './holders.js';

const site = await Site.grow(t, ['ash', 'cedar']);
const [ash, cedar] = site.nodes;
site.watch(ash);

const run = (command, { dir }, flags = [], env = {}) =>
  cli([command, '--node-dir', dir, ...flags], { env });
const keyOf = (node) => node.read('tls/node.key');

async function hasOnlyItsNewKey(t, old) {
  t.not(keyOf(cedar), old[0].key);
  await untilRefused([ash], old);
  t.same(await verdicts([ash, cedar], copyOf(cedar)), ['accepted']);
}

await t.test(
  'the member goes on with a new key, and the old key and token are useless',
  async (t) => {
    const old = copyOf(cedar);
    await succeeded(run('renew', cedar, ['--dir', site.dir]));
    old.push(...copyOf(cedar));
    const backup = { dir: tempDir('backup') };
    for (const entry of ['tls', 'admission.json'])
      cpSync(join(cedar.dir, entry), join(backup.dir, entry), { recursive: true });
    const [{ id }, { pid }] = [cedar, cedar.etcd];

    const result = await json(run('renew', cedar, ['--new-key', '--json']));
    t.match(result, { changed: true, restartDue: false, member: { id } });
    await hasOnlyItsNewKey(t, old);
    t.equal(statSync(join(cedar.dir, 'tls/node.key')).mode & 0o777, 0o600);
    t.same([cedar.etcd.pid, cedar.etcd.running], [pid, true], 'with no restart');
    for (const [command, ...flags] of [
      ['renew'],
      ['renew', '--new-key'],
      ['sync'],
      ['leave', '--yes'],
    ]) {
      t.match(await run(command, backup, flags), { code: 3, stderr: /no longer has/ }, command);
    }
  },
);

await t.test("it works with the gate's folder, and not together with a move", async (t) => {
  const old = copyOf(cedar);
  const move = await run('renew', cedar, ['--new-key', '--address', '127.0.0.9']);
  t.match(move, { code: 2, stderr: /Move the member first/ });
  t.same(copyOf(cedar), old);
  await succeeded(run('renew', cedar, ['--new-key', '--dir', site.dir]));
  await hasOnlyItsNewKey(t, old);
});

const KILLER = join(import.meta.dirname, 'kill-at-rename.cjs');
const killedAt = (file) =>
  run('renew', cedar, ['--new-key'], { NODE_OPTIONS: `--require ${KILLER}`, KILL_AT: file });

await t.test('killed before it has saved anything, it leaves the old key working', async (t) => {
  const old = copyOf(cedar);
  t.not((await killedAt('next-key.json')).code, 0);
  await succeeded(run('sync', cedar));
  t.same(copyOf(cedar), old);
  t.same(await verdicts([ash], old), ['accepted']);
});

for (const [file, finish] of [
  ['node.key', () => run('renew', cedar)],
  ['server.crt', () => run('sync', cedar)],
  ['admission.json', () => run('renew', cedar, ['--new-key'])],
  [
    'peer.crt',
    () =>
      cedar.etcd
        .kill()
        .then(() => succeeded(site.join(cedar)))
        .then(() => run('sync', cedar)),
  ],
]) {
  await t.test(`killed before it writes ${file}, the next command finishes it`, async (t) => {
    const old = copyOf(cedar);
    t.not((await killedAt(file)).code, 0);
    t.ok(existsSync(join(cedar.dir, 'tls/next-key.json')));
    await succeeded(finish());
    await hasOnlyItsNewKey(t, old);
    const leftovers = readdirSync(join(cedar.dir, 'tls')).filter((name) => /key/.test(name));
    t.same(leftovers, ['node.key'], 'and no other key is left');
  });
}

await t.test("the gate records only certificates of the node's own key", async (t) => {
  const { id, promotion } = cedar.record;
  const report = async (certificate) => {
    const sent = request(`${site.gate.url}/v1/join/${id}/certificates`, {
      method: 'POST',
      ca: readFileSync(join(site.dir, 'api-ca.crt')),
      headers: { authorization: `Bearer ${promotion.token}`, 'content-type': 'application/json' },
    });
    const [response] = await once(
      sent.end(JSON.stringify({ certificates: [certificate] })),
      'response',
    );
    return response.resume().statusCode;
  };
  t.equal(await report(cedar.read('tls/peer.crt')), 204);
  t.equal(await report(ash.read('tls/peer.crt')), 400);
  t.equal(await report('-----BEGIN CERTIFICATE-----AAAA-----END CERTIFICATE-----'), 400);
});

await t.test(
  "the runbook's steps shut a stolen host out, and end its open connection",
  async (t) => {
    const [steps] = examples('runbook.md', 'A host was stolen', {
      root: tempDir('host'),
      nodes: [],
    });
    t.ok(steps.trim().split('\n').length <= 5, 'in five commands or fewer');
    const cwd = tempDir('operator');
    writeFileSync(join(cwd, 'join.token'), site.token);
    const stolen = copyOf(cedar);
    const open = connect(ash.clientUrl, tlsOfNode(cedar.dir));
    t.teardown(open.close);
    await open.put('before', 'the theft is noticed');

    const { code, stdout, stderr } = await shell(steps, { cwd, env: site.operatorEnv });
    t.equal(code, 0, stderr);
    t.match(stdout, /Nodes can join/);
    t.notMatch(stdout, 'serials were kept');
    // sync reports its list after its turn in the rollout.
    const doctor = () => succeeded(site.operate('doctor'));
    await t.resolves(until(async () => !(await doctor()).includes('revoked certificate')));
    t.same(await roster(ash), ['ash']);
    t.same(await verdicts([ash], stolen), ['refused']);
    await t.rejects(open.put('after', 'the rollout'));
    t.match(await run('renew', cedar), { code: 3, stderr: /was removed/ });
    t.match(await site.check(site.node('dune')), { code: 5 }, 'its join token is dead');
  },
);
