import { appendFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { Agent, request } from 'undici';
import { cli, launchCli, launchShell } from '../support/cli.js';
import { startEtcd } from '../support/etcd.js';
import { nextAddress } from '../support/addresses.js';
import { succeeded } from '../support/processes.js';
import { until } from '../support/until.js';
import { roster, says, Site } from './site.js';

const site = await Site.init(t);
const [ash] = site.nodes;
const dispatcher = new Agent({ connect: { ca: readFileSync(join(site.dir, 'api-ca.crt')) } });
t.teardown(() => dispatcher.destroy());

async function statusOf(url) {
  const { statusCode, body } = await request(url, { dispatcher });
  await body.dump();
  return statusCode;
}

t.test('the gate starts while etcd is down, and is ready when etcd is', async (t) => {
  const { url } = await site.serve();
  t.equal(await statusOf(`${url}/healthz`), 200);
  t.equal(await statusOf(`${url}/readyz`), 503);
  t.match(await site.operate('doctor'), { code: 3, stdout: /^Problem: .*ETCD_UNREACHABLE/ });

  const birch = site.node('birch');
  const joining = site.launchJoin(birch);
  await says(joining, /ETCD_UNREACHABLE/);
  await succeeded(site.found(ash));
  await until(async () => (await statusOf(`${url}/readyz`)) === 200);
  t.match(await joining.done, { code: 0 }, 'a node that came early joins');
  await site.dismiss(birch);
});

t.test('on SIGTERM it stops being ready, still answers, and exits 0', async (t) => {
  const listen = `${nextAddress()}:9345`;
  const gate = launchCli(['serve', '--dir', site.dir, '--listen', listen]);
  await until(async () => (await statusOf(`https://${listen}/readyz`)) === 200);
  gate.kill('SIGTERM');
  await until(async () => (await statusOf(`https://${listen}/readyz`)) === 503);
  t.equal(await statusOf(`https://${listen}/healthz`), 200);
  t.match(await gate.done, { code: 0, stderr: /^$/, stdout: '"msg":"stopped"' });
});

t.test('join passes a dead and a frozen replica, and one that dies under it', async (t) => {
  const [frozen, spare] = await Promise.all([site.serve(), site.serve()]);
  await frozen.freeze();
  const servers = [`https://${nextAddress()}:9345`, frozen.url, spare.url, site.gate.url].join();
  const cedar = site.node('cedar');
  const joining = site.launchJoin(cedar, ['--server', servers, '--start', '']);
  await says(joining, /Start etcd now/);
  // On a busy machine the first live one may be passed over as silent too.
  const admitter = await until(() =>
    [spare, site.gate].find((gate) => gate.log().includes('admitted: cedar')),
  );
  await admitter.kill();
  const [, command] = /Start etcd now:\n +(.*)/.exec(joining.stderr);
  launchShell(`exec ${command}`);
  t.match(await joining.done, { code: 0 });
  t.same(await roster(ash), ['ash', 'cedar']);
  if (admitter === site.gate) await site.gate.startAgain();
  await Promise.all([site.dismiss(cedar), frozen.kill(), spare.kill()]);
});

t.test('join rides out a restart of its only gate', async (t) => {
  const dune = site.node('dune');
  const joining = site.launchJoin(dune, ['--start', 'true']);
  await says(joining, /has not started yet/);
  await site.gate.kill();
  await says(joining, /No gate answered: .* refused the connection/);
  const etcd = startEtcd(join(dune.dir, 'etcd.yaml'));
  await site.gate.startAgain();
  t.match(await joining.done, { code: 0 });
  t.same(await roster(ash), ['ash', 'dune']);
  await site.dismiss(dune);
  await etcd.kill();
});

t.test('a rotated secret verifies until it is retired', async (t) => {
  const rotate = (...flags) => cli(['token', 'rotate-secret', '--dir', site.dir, ...flags]);
  await succeeded(rotate());
  const fresh = await site.mint('--role', 'viewer');
  await site.eventually(['members', '--token', fresh], /healthy/);
  t.match(await site.operate('members'), { code: 0 }, 'the old token');
  await succeeded(cli(['renew', '--node-dir', ash.dir, '--server', site.gate.url]));

  await succeeded(rotate('--retire'));
  t.match(await site.eventually(['members'], /UNAUTHENTICATED/), { code: 5 });
  t.match(await site.operate('members', '--token', fresh), { code: 0 });
  t.match(await cli(['renew', '--node-dir', ash.dir]), { code: 0 }, 'a member that had renewed');
});

t.test('a wrong setting is refused at start, by the name that it was given under', async (t) => {
  const serve = (flags, env) =>
    cli(['serve', '--dir', site.dir, '--listen', `${nextAddress()}:9345`, ...flags], { env });
  t.match(await serve(['--probe-timeout', '5']), { code: 2, stderr: '--probe-timeout' });
  t.match(await serve([], { JOINGATE_MAX_VOTERS: 'x' }), {
    code: 2,
    stderr: 'JOINGATE_MAX_VOTERS',
  });
  t.match(await serve(['--listen', new URL(site.gate.url).host]), { code: 2, stderr: '--listen' });
  appendFileSync(join(site.dir, 'joingate.yaml'), 'probe_timeout: 2s\n');
  t.match(await serve([]), { code: 2, stderr: /probe_timeout.*joingate.yaml.*as probeTimeout/ });
});
