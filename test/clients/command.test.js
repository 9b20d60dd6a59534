// `joingate client`, as docs/applications.md uses it, on one real cluster.
import { X509Certificate } from 'node:crypto';
import * as fs from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { MAX_REVOKED_SERIALS } from '../../src/core/revocation/records.ts';
import { REVOCATIONS_KEY } from '../../src/store/keys.ts';
import { json, Site } from '../e2e/site.js';
import { cli, shell } from '../support/cli.js';
import { succeeded } from '../support/processes.js';
import { needs } from '../support/programs.js';
import { tempDir } from '../support/sandbox.js';
import { examples, POSTGRES_UID } from './manual.js';

const site = await Site.grow(t, ['ash']);
const [ash] = site.nodes;
const root = tempDir('host');
const manual = (heading) => examples('applications.md', heading, { root, nodes: site.nodes });
const asOperator = (script) => succeeded(shell(script, { env: site.operatorEnv }));

const admin = join(root, 'etc/etcd-admin');
const newFolder = () => join(tempDir('app'), 'etcd');
const read = (dir, name) => fs.readFileSync(join(dir, name), 'utf8');
const contents = (dir) => fs.readdirSync(dir).map((name) => [name, read(dir, name)]);
const certificate = (dir) => new X509Certificate(read(dir, 'client.crt'));
const serialOf = (dir) => certificate(dir).serialNumber.toLowerCase();
const issue = (name, dir, ...flags) =>
  site.operate('client', 'issue', name, '--out', dir, ...flags);
const renew = (dir, ...flags) => cli(['client', 'renew', '--out', dir, ...flags]);
const canWrite = async (dir) =>
  (await shell('set -a; . "$DIR/etcd.env"; etcdctl put a b', { env: { DIR: dir } })).code === 0;
const adminSerials = [];

t.test('etcdctl works with an issued certificate, and issuing again changes nothing', async (t) => {
  const { code, stdout, stderr } = await shell(manual('etcdctl')[0], { env: site.operatorEnv });
  t.equal(code, 0, stderr);
  t.match(stdout + stderr, `${ash.clientUrl} is healthy`);
  t.equal(certificate(admin).subject, 'CN=admin');
  t.same(certificate(admin).keyUsage, ['1.3.6.1.5.5.7.3.2'], 'it cannot pose as a server');
  for (const name of ['client.key', 'client.json']) {
    t.equal(fs.statSync(join(admin, name)).mode & 0o777, 0o600, name);
  }
  adminSerials.push(serialOf(admin));
  const before = contents(admin);
  t.match(await json(issue('admin', admin, '--json')), { changed: false });
  t.same(contents(admin), before);
});

const { skip } = needs('patronictl');
t.test('real Patroni lists its cluster with an issued certificate', { skip }, async (t) => {
  const [setUp, config, list] = manual('Patroni');
  await asOperator(setUp);
  t.equal(fs.statSync(join(root, 'etc/patroni/etcd/client.key')).uid, POSTGRES_UID);
  fs.writeFileSync(join(root, 'etc/patroni/config.yml'), config);
  const member = { conn_url: 'postgres://127.0.0.1:5432/postgres', state: 'running' };
  await ash.client.put('/service/main/members/db1', JSON.stringify(member));
  await ash.client.put('/service/main/leader', 'db1');
  // It tries for ever, and `exec` lets a timeout end it.
  t.match(await succeeded(shell(`exec ${list}`)), /db1 .* Leader .* running/);
});

t.test('a renewal needs no token, and follows the voters even when it is not due', async (t) => {
  const birch = site.node('birch');
  await succeeded(site.join(birch));
  t.match(await succeeded(shell(manual('Renewing')[0])), /^Not due.*\nIts URLs were updated/);
  t.match(read(admin, 'etcd.env'), birch.clientUrl);
  t.equal(serialOf(admin), adminSerials[0]);

  const key = read(admin, 'client.key');
  t.match(await json(renew(admin, '--json')), { changed: true, renewed: true });
  t.not(serialOf(admin), adminSerials[0]);
  adminSerials.push(serialOf(admin));
  t.equal(read(admin, 'client.key'), key);
  t.ok(await canWrite(admin));
});

t.test(
  'a bad name, a taken name or a foreign folder is refused, and changes nothing',
  async (t) => {
    const before = [await ash.client.revision(), contents(admin)];
    const tls = join(ash.dir, 'tls');
    const rows = [
      ['a/b c', newFolder(), 3, /cannot name a client/],
      ['root', newFolder(), 3, /etcd's superuser/],
      ['admin', newFolder(), 3, /exists, with another key/],
      ['other', admin, 3, /is the folder of the client admin/],
      ['other', tls, 3, /files that joingate client did not write: client.crt/],
    ];
    for (const [name, dir, code, stderr] of rows) {
      const existed = fs.existsSync(dir);
      t.match(await issue(name, dir), { code, stderr }, name);
      t.equal(fs.existsSync(dir), existed);
    }
    t.match(await issue('other', newFolder(), '--ttl', '9999d'), { code: 2, stderr: /--ttl/ });
    t.match(await renew(newFolder()), { code: 1, stderr: /is not the folder of a client/ });
    t.same([await ash.client.revision(), contents(admin)], before);
  },
);

t.test('an expired client is reported, and is issued again with its old key', async (t) => {
  const dir = join(tempDir('app'), "it's $HOME");
  await succeeded(
    cli(['client', 'issue', 'brief', '--out', dir, '--dir', site.dir, '--ttl', '4s']),
  );
  const key = read(dir, 'client.key');
  t.match(await renew(dir), { code: 2, stderr: /knows no gate/ });
  await site.eventually(['doctor'], /client brief expired[^]*repeat joingate client issue brief/);
  t.match(await renew(dir, '--server', site.gate.url), {
    code: 5,
    stderr: /Repeat joingate client issue/,
  });
  await succeeded(issue('brief', dir, '--ttl', '1d'));
  t.equal(read(dir, 'client.key'), key);
  t.ok(await canWrite(dir), "the folder's name stays text in etcd.env");
  t.notMatch((await site.operate('doctor')).stdout, 'brief');
});

t.test('a client that was issued with --dir remembers the gate of its first renewal', async (t) => {
  const dir = newFolder();
  await succeeded(cli(['client', 'issue', 'local', '--out', dir, '--dir', site.dir]));
  for (const flags of [['--dir', site.dir], ['--server', site.gate.url], []]) {
    t.match(await json(renew(dir, '--json', ...flags)), { renewed: true }, flags[0]);
  }
});

t.test('a timer keeps a certificate that expires with its CA, and warns', async (t) => {
  const dir = newFolder();
  await succeeded(issue('lasting', dir, '--ttl', '3650d'));
  t.equal(certificate(dir).validTo, new X509Certificate(read(dir, 'ca.crt')).validTo);
  t.match(await renew(dir, '--if-expiring', '3650d'), {
    code: 0,
    stdout: /^Not due/,
    stderr: /expires with its CA/,
  });
  t.match(await json(renew(dir, '--json')), { renewed: true }, 'by hand, it still renews');

  await succeeded(issue('lasting', dir, '--ttl', '1d'));
  t.match(await json(renew(dir, '--json', '--if-expiring', '2d')), { renewed: true });
});

t.test('a revocation lists every serial and ends renewals; the name gets a new key', async (t) => {
  t.match(
    await asOperator(manual('Listing and revoking')[0]),
    /^admin +active[^]*Revoked the client admin/m,
  );
  const { holders } = JSON.parse(await ash.client.get(REVOCATIONS_KEY));
  t.same(
    holders.map(({ name, certificates }) => [name, certificates.map(({ serial }) => serial)]),
    [['admin', adminSerials]],
  );
  t.match(await renew(admin), { code: 3, stderr: /was revoked/ });
  t.match(await json(site.operate('client', 'revoke', 'admin', '--json')), { changed: false });
  t.match(await site.operate('client', 'revoke', 'nobody'), { code: 3, stderr: /no record/ });

  const key = read(admin, 'client.key');
  await succeeded(issue('admin', admin));
  t.not(read(admin, 'client.key'), key);
  t.ok(await canWrite(admin));
  const { events } = await json(site.operate('events', '--json'));
  t.same(
    events.filter(({ reason }) => reason.includes('client admin')).map(({ type }) => type),
    ['client-issued', 'client-revoked', 'client-renewed', 'client-issued'],
  );
});

t.test('a revocation that the list has no room for says that the client still works', async (t) => {
  const [last, late] = [newFolder(), newFolder()];
  await succeeded(issue('last', last));
  await succeeded(issue('late', late));
  const list = JSON.parse(await ash.client.get(REVOCATIONS_KEY));
  const { certificates } = list.holders[0];
  while (certificates.length < MAX_REVOKED_SERIALS - 1) {
    certificates.push({ ...certificates[0], serial: `a${certificates.length}` });
  }
  await ash.client.put(REVOCATIONS_KEY, JSON.stringify(list));
  const revoke = (name, ...flags) => site.operate('client', 'revoke', name, ...flags);

  t.match(await revoke('last'), { code: 0, stdout: /^Revoked the client last/ });
  t.match(await revoke('late'), {
    code: 0,
    stdout: /^The client late cannot renew any more, but its certificates still work\.\n$/,
    stderr: /no room for the client late.*\[REVOCATION_NOT_ENFORCED\]\n.*joingate ca rotate/,
  });
  t.match(await renew(late), { code: 3, stderr: /was revoked/ });
  t.match((await json(revoke('late', '--json'))).warnings, [{ code: 'REVOCATION_NOT_ENFORCED' }]);
  t.strictSame((await json(revoke('last', '--json'))).warnings, []);
});

t.test('while the gate is down, only a renewal that is not due succeeds', async (t) => {
  const lasting = newFolder();
  await succeeded(issue('patient', lasting, '--ttl', '3650d'));
  await site.gate.kill();
  t.match(await renew(admin, '--if-expiring', '90d'), { code: 0, stderr: /were not checked/ });
  t.match(await renew(lasting, '--if-expiring', '3650d', '--timeout', '1s'), { code: 4 });
});
