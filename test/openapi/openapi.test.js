import { readFileSync } from 'node:fs';
import t from 'tap';
import { describeApi } from '../../openapi/describe.js';
import { PROBLEM_TYPES } from '../../src/contract/problem-types.ts';
import { isRetryable, REFUSAL_CODES, WARNING_CODES } from '../../src/core/codes.ts';
import { assertDescribed, assertFits, description } from '../support/api-description.js';
import { newGateFolder } from '../support/cluster.js';
import { startGate } from '../support/gate.js';

const read = (path) => readFileSync(new URL(`../../${path}`, import.meta.url), 'utf8');
const operations = Object.values(description.paths).flatMap(Object.values);

t.test('the description is what the routes say', async (t) => {
  t.equal(read('openapi/openapi.json'), await describeApi(), 'if not, run: npm run openapi');
  const gate = await startGate(await newGateFolder({ endpoints: 'https://127.0.0.1:1' }).then(({ dir }) => ({ dir })));
  t.teardown(gate.close);
  t.same((await gate.call('GET', '/openapi.json', { token: null })).body, description);
});

t.test('every body and every success has an example that fits', async (t) => {
  for (const { operationId, requestBody, responses } of operations) {
    const successes = Object.entries(responses).flatMap(([status, r]) => (status < 300 ? r : []));
    const bodies = [requestBody, ...successes].flatMap((part) => Object.values(part?.content ?? {}));
    for (const { schema, example } of bodies) {
      t.not(example, undefined, operationId);
      assertFits(schema, example, operationId);
    }
  }
  const { Problem } = description.components.schemas;
  assertFits(Problem, Problem.examples[0], 'the problem');
});

t.test('every code is on a route and in the manual', async (t) => {
  const answers = JSON.stringify(operations.map(({ responses }) => responses));
  t.same(
    REFUSAL_CODES.filter((code) => !answers.includes(`"${code}"`)),
    [],
  );
  const rows = [...read('docs/refusals.md').matchAll(/^\| `([A-Z_]+)` +\|(?: (\d+) +\| (yes)? *\|)?/gm)];
  t.same(
    rows.map(([, code, status, retry]) => [code, Number(status ?? 0), retry === 'yes']),
    [...REFUSAL_CODES, ...WARNING_CODES].map((code) => [
      code,
      PROBLEM_TYPES[code]?.status ?? 0,
      isRetryable(code),
    ]),
  );
});

t.test('a reply that strays from it is noticed', async (t) => {
  const headers = { 'content-type': 'application/json' };
  const check = (status, body) => () => assertDescribed('GET', '/healthz', { status, headers, body });
  t.doesNotThrow(check(200, { status: 'ok' }));
  t.throws(check(200, { status: 'ok', members: [] }), /additional properties/);
  t.throws(check(503, { status: 'ok' }), /not described/);
});
