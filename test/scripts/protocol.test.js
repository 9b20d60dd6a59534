// The command talks to etcd in generated code, and the library in etcd3's own. They must agree.
import fc from 'fast-check';
import { createRequire } from 'node:module';
import protobuf from 'protobufjs';
import t from 'tap';
import { PROTOCOL_FILE, protocolSource } from '../../scripts/bundle/protocol.js';

/** As etcd3 gives them. */
const OPTIONS = { keepCase: true, longs: String, enums: String, defaults: true, oneofs: true };
const MAX_DEPTH = 4;

const require = createRequire(PROTOCOL_FILE);
const theirs = require('@grpc/proto-loader').loadSync(PROTOCOL_FILE, OPTIONS);
const generated = {};
new Function('module', 'require', protocolSource())(generated, require);
const ours = generated.exports.loadSync(PROTOCOL_FILE, OPTIONS);
const root = new protobuf.Root().loadSync(PROTOCOL_FILE, OPTIONS).resolveAll();
const services = root.lookup('etcdserverpb').nestedArray.filter((part) => part.methodsArray);

const SCALARS = {
  bool: fc.boolean(),
  string: fc.string({ unit: 'grapheme' }),
  bytes: fc.uint8Array().map((bytes) => Buffer.from(bytes)),
  uint32: fc.nat(),
  int64: fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n).map(String),
  uint64: fc.bigInt(0n, 2n ** 64n - 1n).map(String),
};

function anyValue({ type, resolvedType }, depth) {
  if (!resolvedType) return SCALARS[type];
  if (resolvedType.values) return fc.constantFrom(...Object.keys(resolvedType.values));
  return depth < MAX_DEPTH ? anyMessage(resolvedType, depth + 1) : fc.constant({});
}

function anyMessage({ fieldsArray }, depth = 0) {
  const fields = fieldsArray.map((field) => {
    const value = anyValue(field, depth);
    return [field.name, field.repeated ? fc.array(value, { maxLength: 2 }) : value];
  });
  return fc.record(Object.fromEntries(fields), { requiredKeys: [] });
}

const samplesOf = (message) => fc.sample(anyMessage(message), { seed: 1, numRuns: 25 });

function behaviourOf(definition, { resolvedRequestType, resolvedResponseType }, asEtcd) {
  const { path, originalName, requestStream, responseStream } = definition;
  return {
    ...{ path, requestStream, responseStream },
    // etcd3 calls hashKV, which its loader spells hashKv.
    originalName: originalName.replace('hashKv', 'hashKV'),
    requests: samplesOf(resolvedRequestType).map((value) => definition.requestSerialize(value)),
    answers: samplesOf(resolvedResponseType).map((value) =>
      definition.responseDeserialize(asEtcd(value)),
    ),
  };
}

t.same(
  Object.keys(ours),
  ['KV', 'Watch', 'Lease', 'Cluster', 'Maintenance', 'Auth'].map((name) => `etcdserverpb.${name}`),
);

for (const { name, methodsArray } of services) {
  t.test(name, async (t) => {
    for (const method of methodsArray) {
      const [found, wanted] = [ours, theirs].map((all) => all[`etcdserverpb.${name}`][method.name]);
      const [ourWay, theirWay] = [found, wanted].map((definition) =>
        behaviourOf(definition, method, wanted.responseSerialize),
      );
      t.strictSame(ourWay, theirWay, method.name);
    }
  });
}
