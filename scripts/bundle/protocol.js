// etcd3 parses its .proto files whenever it loads, and protobufjs then writes a message's code at
// its first use. This does both at build time, with the same generators.
import { createRequire } from 'node:module';
import { join } from 'node:path';
import protobuf from 'protobufjs';

export const PROTOCOL_FILE = createRequire(import.meta.url).resolve('etcd3/proto/rpc.proto');
const RUNTIME = join(import.meta.dirname, 'protocol-runtime.cjs');

const GENERATORS = {
  ctor: protobuf.Type.generateConstructor,
  encode: protobuf.encoder,
  decode: protobuf.decoder,
  fromObject: protobuf.converter.fromObject,
  toObject: protobuf.converter.toObject,
};

const everythingIn = ({ nestedArray = [] }) =>
  nestedArray.flatMap((part) => [part, ...everythingIn(part)]);

/** A field's type, as the generated code needs it: a message by its name, an enum by its values. */
const typeOf = ({ resolvedType: type }) =>
  type instanceof protobuf.Enum ? { values: { ...type.valuesById } } : (type?.fullName ?? null);

function messageSource(message) {
  const code = Object.entries(GENERATORS).map(
    ([name, generate]) => `${name}: ${generate(message)}`,
  );
  return `${JSON.stringify(message.fullName)}: {
    fieldTypes: ${JSON.stringify(message.fieldsArray.map(typeOf))},
    code: (types) => ({ ${code.join(',\n')} }),
  }`;
}

const describe = (method) => ({
  name: method.name,
  request: method.resolvedRequestType.fullName,
  response: method.resolvedResponseType.fullName,
  requestStream: method.requestStream === true,
  responseStream: method.responseStream === true,
});

/** A module that stands for @grpc/proto-loader, and can load only etcd's protocol. */
export function protocolSource() {
  const root = new protobuf.Root().loadSync(PROTOCOL_FILE, { keepCase: true }).resolveAll();
  const all = (kind) => everythingIn(root).filter((part) => part instanceof kind);
  const services = all(protobuf.Service).map(({ fullName, methodsArray }) => [
    fullName.slice(1),
    methodsArray.map(describe),
  ]);
  return `
    const { Reader, Writer, util, loaderOf } = require(${JSON.stringify(RUNTIME)});
    module.exports = loaderOf(
      ${JSON.stringify(Object.fromEntries(services))},
      { ${all(protobuf.Type).map(messageSource).join(',\n')} },
    );`;
}
