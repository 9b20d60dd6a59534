// A stand-in for a function URL: it ends TLS, and hands each request to an instance as an event.
import { once } from 'node:events';
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { DIST } from '../../scripts/lib/paths.js';
import { nextAddress } from '../support/addresses.js';
import { startDaemon } from '../support/processes.js';
import { tempDir } from '../support/sandbox.js';
import { until } from '../support/until.js';

/** Far from any node_modules, as an uploaded function is. */
const upload = tempDir('function');
cpSync(DIST, join(upload, 'dist'), { recursive: true });
writeFileSync(join(upload, 'package.json'), '{ "type": "module" }');

export async function startInstance(env) {
  const address = nextAddress();
  const runtime = join(import.meta.dirname, 'function-instance.js');
  const args = [runtime, join(upload, 'dist/lambda.js'), address];
  const instance = startDaemon(process.execPath, args, { env });
  await until(() => instance.log().includes('ready'), { what: 'the instance to start' });
  instance.invoke = async (event) => {
    const request = { method: 'POST', body: JSON.stringify(event) };
    return (await fetch(`http://${address}:9000`, request)).json();
  };
  return instance;
}

/** An event in the 2.0 format of function URLs and HTTP APIs. */
export function eventOf({ method = 'GET', url, headers = {}, body, sourceIp = '127.0.0.1' }) {
  const { pathname, searchParams } = new URL(url, 'https://localhost');
  return {
    version: '2.0',
    rawPath: pathname,
    queryStringParameters: Object.fromEntries(searchParams),
    headers,
    requestContext: { http: { method, sourceIp } },
    ...(body?.length > 0 && { body: Buffer.from(body).toString('base64'), isBase64Encoded: true }),
  };
}

/** One instance, which takes one call at a time and runs only during it. */
export function frozenBetweenCalls(instance) {
  let queue = instance.freeze();
  return (event) =>
    (queue = queue.then(async () => {
      instance.thaw();
      return instance.invoke(event).finally(() => instance.freeze());
    }));
}

/** A new instance for each call, killed the moment it has answered. */
export const discardedAfterEachCall = (env) => async (event) => {
  const instance = await startInstance(env);
  return instance.invoke(event).finally(() => instance.kill());
};

/** Serves until `t` ends, and gives its URL. */
export async function startFront(t, { address, certFile, keyFile }, invoke) {
  const tls = { cert: readFileSync(certFile), key: readFileSync(keyFile) };
  const server = createServer(tls, async (request, response) => {
    const { method, url, headers } = request;
    const result = await invoke(eventOf({ method, url, headers, body: await buffer(request) }));
    response.writeHead(result.statusCode ?? 502, result.headers).end(result.body);
  });
  await once(server.listen(0, address), 'listening');
  t.teardown(() => server.close().closeAllConnections());
  return `https://${address}:${server.address().port}`;
}
