// A replica that listens, with more callers than it has room for. No etcd runs here.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { connect as connectTls } from 'node:tls';
import t from 'tap';
import { paced } from '../../src/adapters/pki/pace.ts';
import { MAX_CONNECTIONS, MAX_OPEN_REQUESTS } from '../../src/core/limits.ts';
import { nextAddress } from '../support/addresses.js';
import { newGateFolder } from '../support/cluster.js';
import { startGate } from '../support/gate.js';
import { until } from '../support/until.js';

const { dir } = await newGateFolder({ endpoints: [`https://${nextAddress()}:2379`] });
const ca = readFileSync(join(dir, 'api-ca.crt'));
const HEALTHZ = 'GET /healthz HTTP/1.1\r\nHost: gate\r\n\r\n';

async function listening(t, settings) {
  const gate = await startGate({ dir, settings: { reconcileInterval: 0, ...settings } });
  await gate.app.listen({ host: '127.0.0.1', port: 0 });
  const at = { host: '127.0.0.1', port: gate.app.server.address().port, ca };
  const sockets = [];
  t.teardown(() => {
    for (const socket of sockets) socket.destroy();
    return gate.close();
  });
  async function open(isTls = false) {
    const socket = (isTls ? connectTls : connect)(at).on('error', () => null);
    sockets.push(socket.resume());
    await once(socket, isTls ? 'secureConnect' : 'connect');
    return socket;
  }
  /** Leaves a request under way: the gate has its headers, and waits for its body. */
  async function begin(socket) {
    const arrived = once(gate.app.server, 'request');
    socket.write(
      `POST /v1/tokens HTTP/1.1\r\nHost: gate\r\nAuthorization: Bearer ${gate.operator}\r\n` +
        'Content-Length: 1\r\n\r\n',
    );
    await arrived;
    return socket;
  }
  return { ...gate, open, begin };
}

async function statusAfter(socket, text) {
  socket.write(text);
  return Number(String(await once(socket, 'data')).split(' ')[1]);
}

t.test('past the limit on connections, those that have been idle longest go', async (t) => {
  const { open, begin, logged } = await listening(t);
  const busy = await begin(await open(true));
  const reused = await open(true);
  const idle = [await open(true)];
  t.equal(await statusAfter(idle[0], HEALTHZ), 200);
  while (idle.length < MAX_CONNECTIONS - 2) idle.push(await open());
  t.equal(await statusAfter(reused, HEALTHZ), 200);

  for (let extra = 0; extra < 3; extra++)
    t.equal(await statusAfter(await open(true), HEALTHZ), 200, 'a new caller is served');
  await until(() => idle.slice(0, 3).every(({ closed }) => closed));
  t.equal(idle.filter(({ closed }) => closed).length, 3, 'with or without a handshake');
  t.equal(await statusAfter(reused, HEALTHZ), 200, 'one that was used since then stays');
  t.equal(await statusAfter(busy, '?'), 400, 'so does one with a request under way');
  const warnings = logged().filter(({ limit }) => limit);
  t.match(warnings, { length: 1, 0: { level: 'warn', msg: `${MAX_CONNECTIONS} connections` } });
});

t.test('a connection that has ended gives its place back', async (t) => {
  const { app, open, logged } = await listening(t);
  const accepted = once(app.server, 'connection');
  const caller = await open(true);
  await statusAfter(caller, HEALTHZ);
  const [socket] = await accepted;
  caller.end();
  await until(() => socket.closed);
  for (let count = 1; count < MAX_CONNECTIONS; count++) await open();
  t.equal(await statusAfter(await open(true), HEALTHZ), 200);
  t.notOk(logged().some(({ limit }) => limit));
});

t.test('past the limit on requests, only health checks and revocations pass', async (t) => {
  const { open, begin, call } = await listening(t, { plainHttp: true });
  const busy = [];
  while (busy.length < MAX_OPEN_REQUESTS) busy.push(await begin(await open()));
  t.match((await call('GET', '/v1/members')).body, {
    code: 'RATE_LIMITED',
    detail: `${MAX_OPEN_REQUESTS} requests are already under way`,
  });
  t.equal(await statusAfter(await open(), HEALTHZ), 200);
  t.equal((await call('DELETE', `/v1/tokens/${'0'.repeat(16)}`)).code, 'ETCD_UNREACHABLE');

  busy[0].destroy();
  await until(async () => (await call('GET', '/v1/members')).code === 'ETCD_UNREACHABLE');
});

t.test('requests that were sent in a row and abandoned hold no place', async (t) => {
  const { app, open, call, operator } = await listening(t, { plainHttp: true });
  const socket = await open();
  let arrived = 0;
  app.server.on('request', () => ++arrived === MAX_OPEN_REQUESTS + 1 && socket.resetAndDestroy());
  const request = `GET /v1/members HTTP/1.1\r\nHost: gate\r\nAuthorization: Bearer ${operator}\r\n\r\n`;
  socket.write(request.repeat(MAX_OPEN_REQUESTS + 1));
  await until(() => socket.closed);
  await until(async () => {
    const replies = await Promise.all([1, 2, 3].map(() => call('GET', '/v1/members')));
    return replies.every(({ code }) => code === 'ETCD_UNREACHABLE');
  });
  t.equal(arrived, MAX_OPEN_REQUESTS + 1);
});

t.test('costly checks take turns with other work, also after one has failed', async (t) => {
  const order = [];
  const check = paced(async (name) => {
    order.push(name);
    setTimeout(() => order.push('other work'));
    if (name === 'bad') throw new Error(name);
  });
  const results = await Promise.allSettled(['bad', 'good'].map(check));
  t.same(order, ['bad', 'other work', 'good']);
  t.match(results, [{ status: 'rejected' }, { status: 'fulfilled' }]);
});

t.test('costly checks take turns with other work only after a short burst', async (t) => {
  const order = [];
  const check = paced(async (number) => {
    order.push(number);
    if (number === 1) setTimeout(() => order.push('other work'));
  }, 2);
  await Promise.all([1, 2, 3, 4].map(check));
  t.same(order, [1, 2, 3, 'other work', 4]);
});

t.test('a costly check waits while the process has no time to spare', async (t) => {
  const busyUntil = performance.now() + 100;
  const spin = () => performance.now() < busyUntil && setImmediate(spin);
  spin();
  const check = paced(async () => performance.now());
  const [, second] = await Promise.all([check(), check()]);
  t.ok(second >= busyUntil);
});
