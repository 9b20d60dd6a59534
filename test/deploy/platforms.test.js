// The gate where a platform ends TLS: as a function, and as a container with --plain-http.
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { roster, Site } from '../e2e/site.js';
import { nextAddress } from '../support/addresses.js';
import { createAuthority, issue } from '../support/authority.js';
import { startCli } from '../support/cli.js';
import { newNode } from '../support/node.js';
import { succeeded } from '../support/processes.js';
import { until } from '../support/until.js';
import * as platform from './function-platform.js';

const site = await Site.init(t);
const [ash] = site.nodes;
await succeeded(site.found(ash));
const token = await site.mint('--role', 'operator', '--no-pin');
const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' };
const inFolder = { JOINGATE_DIR: site.dir };

const changeTimes = () =>
  ['.', ...readdirSync(site.dir)].map((file) => [file, statSync(join(site.dir, file)).ctimeMs]);
const untouched = changeTimes();

async function instanceFor(t, env) {
  const instance = await platform.startInstance(env);
  t.teardown(() => instance.kill());
  return instance;
}

async function call(invoke, method, url, body) {
  const event = platform.eventOf({ method, url, headers, body: JSON.stringify(body) });
  const reply = await invoke(event);
  return { status: reply.statusCode, body: JSON.parse(reply.body) };
}

async function joinThrough(t, invoke, name) {
  const address = nextAddress();
  const tls = await issue(await createAuthority(), { sans: [address] });
  const server = await platform.startFront(t, { address, ...tls }, invoke);
  const flags = ['--server', server, '--token', token, '--ca-file', tls.caFile];
  await succeeded(site.join(site.node(name), flags));
}

t.test('a function takes its folder from a variable, or says what it lacks', async (t) => {
  const read = (file) => [file, readFileSync(join(site.dir, file), 'utf8')];
  const JOINGATE_FILES = JSON.stringify(Object.fromEntries(readdirSync(site.dir).map(read)));
  const { invoke } = await instanceFor(t, { JOINGATE_FILES });
  t.match(await call(invoke, 'GET', '/v1/members'), { body: { quorum: { voters: 1 } } });
  t.match((await call(invoke, 'POST', '/v1/tokens', {})).body.token, /^K10::/, 'no pin');
  const ofRestApi = { httpMethod: 'GET', path: '/readyz', headers: {} };
  t.has(await invoke(ofRestApi), { statusCode: 200 }, 'the older format of events');

  const lacking = await instanceFor(t, { JOINGATE_FILES: JOINGATE_FILES.slice(0, -9) });
  const { message } = await lacking.invoke(ofRestApi);
  t.match(message, /JOINGATE_DIR .* JOINGATE_FILES/);
  t.notMatch(message, 'KEY');
});

t.test('a function has no timer: an abandoned learner stays until a call', async (t) => {
  const { invoke } = await instanceFor(t, { ...inFolder, JOINGATE_RECONCILE_INTERVAL: '100ms' });
  const { name, address, csr } = await newNode('gone');
  const { body } = await call(invoke, 'POST', '/v1/join', { name, address, csr, ttlSeconds: 2 });
  await until(() => Date.now() > Date.parse(body.expiresAt) + 1000);
  t.same(await roster(ash), ['?', 'ash']);
  t.match(await call(invoke, 'POST', '/v1/reconcile', {}), {
    body: { actions: [{ type: 'expired' }] },
  });
  t.same(await roster(ash), ['ash']);
});

t.test('a function that is frozen between calls', async (t) => {
  const invoke = platform.frozenBetweenCalls(await instanceFor(t, inFolder));
  t.has(await call(invoke, 'GET', '/readyz'), { status: 200 });
  const thawedAt = Date.now();
  await ash.etcd.restart();
  await ash.client.ready();
  await until(() => Date.now() > thawedAt + 500, { what: 'its shared reads to be too old' });
  t.match(
    await call(invoke, 'GET', '/v1/members'),
    { status: 200, body: { members: [{ state: 'healthy' }] } },
    'its first answer is right, although its connections died meanwhile',
  );

  await joinThrough(t, invoke, 'birch');
  t.same(await roster(ash), ['ash', 'birch']);
});

t.test('a function that is discarded after each call', async (t) => {
  await joinThrough(t, platform.discardedAfterEachCall(inFolder), 'cedar');
  t.same(await roster(ash), ['ash', 'birch', 'cedar']);
  const keys = [...(await ash.client.getAll('/joingate/v1/')).keys()];
  t.notMatch(keys.join('\n'), /\/(turn|intent)$/m, 'no work was left for after the answer');
});

t.test('--plain-http on $PORT believes only the proxies that it is told to', async (t) => {
  async function sourceSeenWith(trusted) {
    const address = nextAddress();
    const flags = ['--plain-http', '--listen', address, '--trust-proxy', trusted];
    const gate = startCli(['serve', '--dir', site.dir, ...flags], { env: { PORT: '8080' } });
    t.teardown(() => gate.kill());
    const url = `http://${address}:8080`;
    await until(async () => (await fetch(`${url}/readyz`)).ok);
    // The client wrote the first address itself, and the proxy added the second.
    await fetch(`${url}/v1/members`, { headers: { 'x-forwarded-for': '127.9.9.1, 127.9.9.2' } });
    return until(() => /"from":"([^"]+)"/.exec(gate.log())?.[1]);
  }
  const seen = await Promise.all(['127.0.0.1/32', '127.0.0.2/32'].map(sourceSeenWith));
  t.same(seen, ['127.9.9.2', '127.0.0.1']);
});

t.test("none of them wrote to the gate's folder", async (t) => {
  t.same(changeTimes(), untouched);
});
