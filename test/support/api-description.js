// Holds real replies to openapi/openapi.json, with a validator that the product does not use.
import addFormats from 'ajv-formats';
import Ajv from 'ajv/dist/2020.js';
import assert from 'node:assert/strict';
import description from '../../openapi/openapi.json' with { type: 'json' };

export { description };

const ajv = addFormats(new Ajv({ strict: false, allErrors: true }));
const validators = new Map();

export function assertFits(schema, value, what) {
  if (!validators.has(schema)) {
    validators.set(schema, ajv.compile({ ...schema, components: description.components }));
  }
  const validate = validators.get(schema);
  if (validate(value)) return;
  assert.fail(`${what}: ${ajv.errorsText(validate.errors)}\n${JSON.stringify(value, null, 1)}`);
}

function operationFor(method, url) {
  const [path] = url.split('?');
  const template = Object.keys(description.paths).find((candidate) =>
    new RegExp(`^${candidate.replace(/\{\w+\}/g, '[^/]*')}$`).test(path),
  );
  return description.paths[template]?.[method.toLowerCase()];
}

/** Throws unless the description allows this reply. A path that it lacks must give a problem. */
export function assertDescribed(method, url, { status, headers, body }) {
  const what = `${method} ${url} gave ${status}`;
  const operation = operationFor(method, url);
  if (!operation) return assertFits(description.components.schemas.Problem, body, what);
  const answer = operation.responses[status];
  assert.ok(answer, `${what}, which is not described: ${JSON.stringify(body)}`);
  if (!answer.content) return assert.equal(body, '', what);
  const [mediaType] = headers['content-type'].split(';');
  assert.ok(answer.content[mediaType], `${what} as ${mediaType}`);
  assertFits(answer.content[mediaType].schema, body, what);
  assert.equal('retry-after' in headers, body.retryable === true, `${what}: Retry-After`);
}
