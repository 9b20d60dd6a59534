// The built `joingate serve` on loopback, with its memory and its file descriptors capped.
import { readFileSync } from 'node:fs';
import { request } from 'node:https';
import { connect } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { createSecureContext } from 'node:tls';
import { BIN } from '../scripts/lib/paths.js';
import { nextAddress } from '../test/support/addresses.js';
import { cli } from '../test/support/cli.js';
import { launch, succeeded } from '../test/support/processes.js';
import { until } from '../test/support/until.js';
import { peakMb } from './stats.js';

export const CAPS = { heapMb: 128, descriptors: 1024 };
const HEALTH_EVERY_MS = 100;
const CALL_TIMEOUT_MS = 20_000;
const LIFETIME_MS = 120_000;

/** Each call has a new connection, as a new node's has. Its status is 0 if it was cut off. */
function send(at, method, path, { body, headers }) {
  const startedAt = performance.now();
  return new Promise((resolve) => {
    const end = (status, text) =>
      resolve({ status, text, seconds: (performance.now() - startedAt) / 1000 });
    const signal = AbortSignal.timeout(CALL_TIMEOUT_MS);
    request({ ...at, method, path, headers, signal, agent: false }, (reply) =>
      reply.toArray().then(
        (chunks) => end(reply.statusCode, Buffer.concat(chunks).toString()),
        ({ message }) => end(0, message),
      ),
    )
      .on('error', ({ message }) => end(0, message))
      .end(body && JSON.stringify(body));
  });
}

/** Runs `work` against a new replica. What it runs in `watched` has /healthz timed beside it. */
export async function underCaps(dir, flags, work) {
  const token = await succeeded(cli(['token', 'create', '--role', 'operator', '--dir', dir]));
  const authorization = `Bearer ${token.trim()}`;
  const secureContext = createSecureContext({ ca: readFileSync(join(dir, 'api-ca.crt')) });
  const at = { host: nextAddress(), port: 9345, secureContext };
  const serve = [BIN, 'serve', '--dir', dir, '--listen', `${at.host}:${at.port}`, ...flags];
  const replica = launch(
    '/bin/sh',
    ['-c', `ulimit -n ${CAPS.descriptors} && exec "$@"`, 'sh', ...serve],
    {
      env: { PATH: process.env.PATH, NODE_OPTIONS: `--max-old-space-size=${CAPS.heapMb}` },
      timeoutMs: LIFETIME_MS,
    },
  );
  const call = (method, path, { body, headers } = {}) =>
    send(at, method, path, { body, headers: { authorization, ...headers } });
  const checks = [];

  async function watched(load) {
    const timer = setInterval(() => checks.push(call('GET', '/healthz')), HEALTH_EVERY_MS);
    try {
      const result = await load();
      await sleep(HEALTH_EVERY_MS);
      return result;
    } finally {
      clearInterval(timer);
    }
  }

  try {
    await until(async () => (await call('GET', '/healthz')).status === 200);
    const idleConnection = () =>
      connect(at.port, at.host)
        .on('error', () => null)
        .resume();
    const result = await work({ call, watched, connect: idleConnection });
    const replies = await Promise.all(checks);
    const health = {
      slowest: Math.max(...replies.map(({ seconds }) => seconds)),
      failed: replies.filter(({ status }) => status !== 200).length,
    };
    return { result, health, peakMb: peakMb(replica) };
  } finally {
    replica.kill('SIGKILL');
    await replica.done;
  }
}
