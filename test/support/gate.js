// A replica in the test's own process.
import assert from 'node:assert/strict';
import { createLogger } from '../../src/http/log.ts';
import { openGate } from '../../src/main/open.ts';
import { assertDescribed } from './api-description.js';

// Node prints its warnings to the operator, so here each one fails the test.
process.on('warning', (warning) => {
  throw warning;
});

const SECRET = /eyJ[\w-]+\.[\w-]+\.[\w-]{20}|PRIVATE KEY-|CERTIFICATE REQUEST-/;

/**
 * `options` are the library's. It has no timer, as it does not listen. Every reply is held to the
 * API's description, and `close` fails if a secret reached the log.
 */
export async function startGate(options) {
  const log = [];
  const logger = createLogger('debug', { write: (line) => log.push(line) });
  const replica = await openGate({ ...options, logger }, { listens: true });
  const token = (fields = {}) => replica.tokens.mintOffline(fields, true).token;
  const operator = token({ role: 'operator' });
  const joiner = token({ allowReplace: true });

  /** Gives `{status, headers, body}`, and for a problem also `code` and `codes`. */
  async function call(method, url, { token = operator, wait, headers, ...request } = {}) {
    const reply = await replica.app.inject({
      ...request,
      method,
      url,
      headers: {
        ...(token && { authorization: `Bearer ${token}` }),
        ...(wait && { prefer: `wait=${wait}` }),
        ...headers,
      },
    });
    const body = /json/.test(reply.headers['content-type']) ? reply.json() : reply.body;
    const answer = { status: reply.statusCode, headers: reply.headers, body };
    assertDescribed(method, url, answer);
    const findings = (body.code && body.findings) || [];
    return { ...answer, code: body.code, codes: findings.map(({ code }) => code) };
  }

  const asOwner = (node, method, suffix, request) =>
    call(method, `/v1/join/${node.admission.id}${suffix}`, {
      token: node.admission.promotion.token,
      ...request,
    });

  return {
    ...replica,
    call,
    token,
    operator,
    logged: () => log.map((line) => JSON.parse(line)),

    /** Asks for `node`, from test/support/node.js, and gives it the admission if it gets one. */
    async join(node, { token = joiner, wait, dryRun, remoteAddress, ...fields } = {}) {
      const { name, address, csr } = node;
      const url = dryRun ? '/v1/join?dryRun=true' : '/v1/join';
      const body = { name, address, csr, ...fields };
      const reply = await call('POST', url, { token, wait, remoteAddress, body });
      if (reply.body.promotion) node.admission = reply.body;
      return reply;
    },
    status: (node, request) => asOwner(node, 'GET', '', request),
    promote: (node, request) => asOwner(node, 'POST', '/promote', request),
    withdraw: (node, request) => asOwner(node, 'DELETE', '', request),
    async renew(node, fields) {
      const reply = await asOwner(node, 'POST', '/renew', { body: { csr: node.csr, ...fields } });
      if (reply.body.promotion) node.admission = reply.body;
      return reply;
    },
    remove: (id, { wait, ...query } = {}) =>
      call('DELETE', `/v1/members/${id}?${new URLSearchParams(query)}`, { wait }),
    reconcile: async () => (await call('POST', '/v1/reconcile')).body,
    members: async () => (await call('GET', '/v1/members')).body,
    events: async () => (await call('GET', '/v1/events')).body.events,

    async close() {
      await replica.app.close();
      assert.deepEqual(
        log.filter((line) => SECRET.test(line)),
        [],
        'a secret reached the log',
      );
    },
  };
}
