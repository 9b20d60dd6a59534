// etcd's keys for a revocation list are not documented, so this file runs on every series.
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { json, roster, says, Site } from '../e2e/site.js';
import { cli } from '../support/cli.js';
import { succeeded } from '../support/processes.js';
import { tempDir } from '../support/sandbox.js';
import { scrape } from '../support/scrape.js';
import { until } from '../support/until.js';
import { copyOf, listOn, serialOf, untilRefused, verdicts } from './holders.js';

const LIST_KEY = '/joingate/v1/revocations';

const site = await Site.grow(t, ['ash', 'birch', 'cedar']);
const [ash, birch, cedar] = site.nodes;
const members = [ash, birch];
const onNode = (command, node, ...flags) =>
  succeeded(cli([command, '--node-dir', node.dir, ...flags]));
const server = ['--server', site.gate.url];
const gaps = async () =>
  (await json(site.operate('doctor', '--json'))).findings.filter(
    ({ code }) => code === 'REVOCATION_NOT_ENFORCED',
  );

/** Everything that has been revoked so far. */
const revoked = [];

async function areShutOut(t, certificates, by = members) {
  await untilRefused(by, certificates);
  revoked.push(...certificates);
  t.same(await verdicts(by, revoked), ['refused'], 'so are all earlier ones');
  t.same(await verdicts(by, by.flatMap(copyOf)), ['accepted'], "the members' own work");
}

const watches = [site.watch(ash)];

await t.test('a removal revokes every certificate, also those signed offline', async (t) => {
  const held = copyOf(cedar);
  for (const flags of [[], ['--dir', site.dir], ['--dir', site.dir]]) {
    await onNode('renew', cedar, ...flags);
    held.push(...copyOf(cedar));
  }
  await onNode('sync', cedar);
  t.equal(new Set(held.map(serialOf)).size, 12);
  t.same(await verdicts(members, held), ['accepted']);

  await site.dismiss(cedar);
  await untilRefused([ash], held);
  t.same(await verdicts([birch], held), ['accepted'], 'but for a member that runs no sync');
  await until(async () => (await gaps()).length === 1);
  t.match(
    await gaps(),
    [{ member: { id: birch.id }, message: /it runs no sync/ }],
    'doctor says so',
  );
  const series = 'joingate_findings{code="REVOCATION_NOT_ENFORCED"} 1';
  await until(async () => (await scrape(site)).includes(series), { what: series });

  watches.push(site.watch(birch));
  await areShutOut(t, held);
  await until(async () => (await gaps()).length === 0, { what: 'the warning to go' });
});

const dune = site.node('dune');

await t.test('a withdrawal revokes, and the node can still join with its key', async (t) => {
  t.match(await site.join(dune, ['--start', 'false']), { stderr: /admission was withdrawn/ });
  const held = copyOf(dune);
  await areShutOut(t, held);

  await succeeded(site.join(dune));
  t.equal(copyOf(dune)[0].key, held[0].key);
  t.same(await verdicts([dune], revoked), ['refused'], 'it starts with the list, before any sync');
});

const successor = site.node('dune', dune.address);

await t.test('a replacement revokes, also what was held before a renewal', async (t) => {
  const held = copyOf(dune);
  await onNode('renew', dune);
  held.push(...copyOf(dune));
  t.same(await verdicts(members, held), ['accepted']);
  await dune.end();
  await succeeded(site.join(successor, ['--replace']));
  await areShutOut(t, held, [...members, successor]);
  t.same(await roster(ash), ['ash', 'birch', 'dune']);
});

await t.test('a removal by another tool revokes too', async (t) => {
  await successor.etcd.kill();
  const { id } = successor;
  await until(async () => {
    await ash.client.removeMember(id).catch(() => null);
    return (await ash.client.members()).length === 2;
  });
  await areShutOut(t, copyOf(successor));
});

await t.test("a client's revocation shuts out that client, and no other", async (t) => {
  const [shop, blog] = ['shop', 'blog'].map((name) => join(tempDir(name), 'etcd'));
  const copyIn = (dir) => ({
    port: 2379,
    cert: readFileSync(join(dir, 'client.crt')),
    key: readFileSync(join(dir, 'client.key')),
  });
  await succeeded(site.operate('client', 'issue', 'shop', '--out', shop));
  await succeeded(site.operate('client', 'issue', 'blog', '--out', blog));
  const held = [copyIn(shop)];
  await succeeded(cli(['client', 'renew', '--out', shop]));
  held.push(copyIn(shop));
  t.not(serialOf(held[0]), serialOf(held[1]));
  t.same(await verdicts(members, held), ['accepted']);

  await succeeded(site.operate('client', 'revoke', 'shop'));
  await areShutOut(t, held);
  t.same(await verdicts(members, [copyIn(blog)]), ['accepted']);
});

await t.test("edited records revoke no member's certificate, and shorten no list", async (t) => {
  const before = members.map(listOn);
  const serials = [...members.flatMap(copyOf).map(serialOf), 'abc'];
  const certificates = serials.map((serial) => ({ serial, expiresAt: Date.now() + 3_600_000 }));
  const holder = { kind: 'client', id: 'x', name: 'x', keyId: 'x', revokedAt: 1, certificates };
  await ash.client.raw.delete().prefix('/joingate/v1/serials/');
  await ash.client.put(LIST_KEY, JSON.stringify({ version: 1, holders: [holder] }));

  await until(() => members.every((member) => listOn(member).includes('abc')));
  t.same(
    members.map(listOn),
    before.map((list) => [...list, 'abc']),
  );
  await areShutOut(t, revoked.slice(0, 3));
  const recorded = async () =>
    [...(await ash.client.getAll('/joingate/v1/serials/')).values()].join();
  await until(async () => (await recorded()).includes(serials[0]), {
    what: 'sync to report again',
  });
});

await t.test('a damaged list is reported, and the members keep theirs', async (t) => {
  const good = await ash.client.get(LIST_KEY);
  await ash.client.put(LIST_KEY, 'not a record');
  await site.eventually(['doctor', '--json'], /RECORD_DAMAGED.*revocations/s);
  await onNode('sync', birch, ...server);
  t.same(await verdicts(members, revoked), ['refused']);
  t.equal(await ash.client.get(LIST_KEY), 'not a record', 'nothing is written over it');
  await ash.client.put(LIST_KEY, good);
});

await t.test('a list that is lost on a node comes back whole', async (t) => {
  await says(watches[1], /Up to date/);
  for (const watch of watches) watch.kill('SIGTERM');
  await Promise.all(watches.map(({ done }) => done));
  const before = listOn(birch);
  const path = join(birch.dir, 'tls/revoked.crl');

  writeFileSync(join(birch.dir, 'tls/revoked.json'), '{');
  await onNode('sync', birch);
  t.same(listOn(birch), before, 'from the list itself, if its copy is damaged');

  await site.gate.kill();
  writeFileSync(path, readFileSync(path).subarray(0, 100));
  t.same(await verdicts([birch], copyOf(ash)), ['refused'], 'etcd refuses all while it is broken');
  await cli(['sync', '--node-dir', birch.dir, '--timeout', '1s']);
  t.same(listOn(birch), before, 'by sync, with no gate');

  await birch.etcd.kill();
  rmSync(path);
  t.match(await site.join(birch), { code: 0, stderr: /revoked\.crl was missing/ }, 'and at boot');
  await birch.client.ready();
  await areShutOut(t, revoked.slice(0, 3));
});
