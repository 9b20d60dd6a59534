// `renew --new-key` on a real cluster, also when it is killed.
import { once } from 'node:events';
import { cpSync, existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { request } from 'node:https';
import { join } from 'node:path';
import t from 'tap';
import { json, roster, Site } from '../e2e/site.js';
import { cli } from '../support/cli.js';
import { succeeded } from '../support/processes.js';
import { tempDir } from '../support/sandbox.js';
import { copyOf, untilRefused, verdicts } from './holders.js';

const site = await Site.grow(t, ['ash', 'birch']);
const [ash, birch] = site.nodes;
site.watch(ash);

const run = (command, { dir }, flags = [], env = {}) =>
  cli([command, '--node-dir', dir, ...flags], { env });
const keyOf = (node) => node.read('tls/node.key');

async function hasOnlyItsNewKey(t, old) {
  t.not(keyOf(birch), old[0].key);
  await untilRefused([ash], old);
  t.same(await verdicts([ash, birch], copyOf(birch)), ['accepted']);
}

await t.test(
  'the member goes on with a new key, and the old key and token are useless',
  async (t) => {
    const old = copyOf(birch);
    await succeeded(run('renew', birch, ['--dir', site.dir]));
    old.push(...copyOf(birch));
    const backup = { dir: tempDir('backup') };
    for (const entry of ['tls', 'admission.json'])
      cpSync(join(birch.dir, entry), join(backup.dir, entry), { recursive: true });
    const [{ id }, { pid }] = [birch, birch.etcd];

    const result = await json(run('renew', birch, ['--new-key', '--json']));
    t.match(result, { changed: true, restartDue: false, member: { id } });
    await hasOnlyItsNewKey(t, old);
    t.equal(statSync(join(birch.dir, 'tls/node.key')).mode & 0o777, 0o600);
    t.same([birch.etcd.pid, birch.etcd.running], [pid, true], 'with no restart');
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
  const old = copyOf(birch);
  const move = await run('renew', birch, ['--new-key', '--address', '127.0.0.9']);
  t.match(move, { code: 2, stderr: /Move the member first/ });
  t.same(copyOf(birch), old);
  await succeeded(run('renew', birch, ['--new-key', '--dir', site.dir]));
  await hasOnlyItsNewKey(t, old);
});

const KILLER = join(import.meta.dirname, 'kill-at-rename.cjs');
const killedAt = (file) =>
  run('renew', birch, ['--new-key'], { NODE_OPTIONS: `--require ${KILLER}`, KILL_AT: file });

await t.test('killed before it has saved anything, it leaves the old key working', async (t) => {
  const old = copyOf(birch);
  t.not((await killedAt('next-key.json')).code, 0);
  await succeeded(run('sync', birch));
  t.same(copyOf(birch), old);
  t.same(await verdicts([ash], old), ['accepted']);
});

for (const [file, finish] of [
  ['node.key', () => run('renew', birch)],
  ['server.crt', () => run('sync', birch)],
  ['admission.json', () => run('renew', birch, ['--new-key'])],
  [
    'peer.crt',
    () =>
      birch.etcd
        .kill()
        .then(() => succeeded(site.join(birch)))
        .then(() => run('sync', birch)),
  ],
]) {
  await t.test(`killed before it writes ${file}, the next command finishes it`, async (t) => {
    const old = copyOf(birch);
    t.not((await killedAt(file)).code, 0);
    t.ok(existsSync(join(birch.dir, 'tls/next-key.json')));
    await succeeded(finish());
    await hasOnlyItsNewKey(t, old);
    const leftovers = readdirSync(join(birch.dir, 'tls')).filter((name) => /key/.test(name));
    t.same(leftovers, ['node.key'], 'and no other key is left');
  });
}

await t.test("the gate records only certificates of the node's own key", async (t) => {
  const { id, promotion } = birch.record;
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
  t.equal(await report(birch.read('tls/peer.crt')), 204);
  t.equal(await report(ash.read('tls/peer.crt')), 400);
  t.equal(await report('-----BEGIN CERTIFICATE-----AAAA-----END CERTIFICATE-----'), 400);
});

await t.test('a removal then shuts the new key out', async (t) => {
  t.same(await roster(ash), ['ash', 'birch']);
  await site.dismiss(birch);
  await untilRefused([ash], copyOf(birch));
  t.match(await run('renew', birch), { code: 3, stderr: /was removed/ });
});
