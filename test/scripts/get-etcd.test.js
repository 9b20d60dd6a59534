import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { dirname, join } from 'node:path';
import t from 'tap';
import { releaseName } from '../../scripts/lib/etcd-from-release.js';
import { getEtcd } from '../../scripts/lib/get-etcd.js';
import { tempDir } from '../support/sandbox.js';

const VERSION = '3.5.30';
const NAME = releaseName(VERSION);
const folder = () => tempDir('etcd', { onDisk: true });

/** Two scripts that stand in for an etcd of some version and its etcdctl. */
function standIn(version, dir = folder()) {
  mkdirSync(dir, { recursive: true });
  for (const name of ['etcd', 'etcdctl']) {
    writeFileSync(join(dir, name), `#!/bin/sh\necho 'etcd Version: ${version}'\n`, { mode: 0o755 });
  }
  return dir;
}

const archive = execFileSync('tar', ['-cz', NAME], {
  cwd: dirname(standIn(VERSION, join(folder(), NAME))),
});
const sumLine = (bytes) => `${createHash('sha256').update(bytes).digest('hex')}  ${NAME}.tar.gz\n`;

/** A machine with no apt and an empty cache, whose releases come from a server on loopback. */
async function machine(
  t,
  { sums = `${'0'.repeat(64)}  other.zip\n${sumLine(archive)}`, env } = {},
) {
  const files = { [`/v${VERSION}/SHA256SUMS`]: sums, [`/v${VERSION}/${NAME}.tar.gz`]: archive };
  const requests = [];
  const server = createServer(({ url }, reply) => {
    requests.push(url);
    reply.writeHead(files[url] ? 200 : 404, { connection: 'close' }).end(files[url] ?? '');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.teardown(() => server.close());
  const ETCD_RELEASES_URL = `http://127.0.0.1:${server.address().port}`;
  const cache = folder();
  const get = (series) => getEtcd({ series, cache, env: { PATH: '', ETCD_RELEASES_URL, ...env } });
  return { get, cache, requests };
}

t.test('ETCD_BIN beats the path, which beats a download', async (t) => {
  const [PATH, ETCD_BIN] = [standIn('3.4.1'), join(standIn('3.6.2'), 'etcd')];
  t.has(await (await machine(t, { env: { PATH, ETCD_BIN } })).get(), { version: '3.6.2' });
  t.has(await (await machine(t, { env: { PATH } })).get(), { etcdctl: join(PATH, 'etcdctl') });
});

t.test('a wrong ETCD_BIN is an error, not a reason to use another etcd', async (t) => {
  for (const [ETCD_BIN, message] of [
    [join(folder(), 'absent'), /ETCD_BIN is wrong: .* is not a program/],
    [folder(), /is not a program/],
    [join(standIn('3.3.25'), 'etcd'), /learners need 3.4/],
  ]) {
    await t.rejects((await machine(t, { env: { ETCD_BIN } })).get(), message);
  }
});

t.test('an etcd on the path that is too old, or of another series, is passed over', async (t) => {
  const withVersion = (version) => machine(t, { env: { PATH: standIn(version) } });
  t.has(await (await withVersion('3.3.25')).get(), { version: VERSION });
  t.has(await (await withVersion('3.4.23')).get('3.5'), { version: VERSION });
  await t.rejects((await withVersion('3.4.23')).get('3'), /Give 3.4 or 3.5/);
});

t.test('two runs at once share one cached release, and a third downloads nothing', async (t) => {
  const { get, cache, requests } = await machine(t);
  const [first, second] = await Promise.all([get(), get()]);
  t.same(first, second);
  t.same(readdirSync(cache), ['etcd']);
  requests.length = 0;
  t.same(await get(), first);
  t.same(requests, []);
});

t.test('a release that its checksums do not vouch for is not kept', async (t) => {
  for (const [sums, message] of [
    [sumLine('something else'), /has the checksum/],
    ['\n', /does not list/],
    [null, /answered 404/],
  ]) {
    const { get, cache } = await machine(t, { sums });
    await t.rejects(get(), message);
    t.same(readdirSync(cache), []);
  }
});
