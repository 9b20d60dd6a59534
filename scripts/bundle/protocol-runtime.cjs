// Turns what protocol.js generates into the definitions that gRPC makes its clients from.
const { Reader, Writer, util } = require('protobufjs/minimal');

const mapValues = (object, change) =>
  Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value, key)]));

/** Messages hold each other, so all of them exist before any gets its code. */
function link(messages) {
  const codecs = mapValues(messages, () => ({}));
  for (const [name, { fieldTypes, code }] of Object.entries(messages)) {
    const types = fieldTypes.map((type) => (typeof type === 'string' ? codecs[type] : type));
    Object.assign(codecs[name], code(types));
  }
  return codecs;
}

function methodDefinition(service, method, codecs, options) {
  const { name, requestStream, responseStream } = method;
  const [request, response] = [codecs[method.request], codecs[method.response]];
  return {
    path: `/${service}/${name}`,
    originalName: util.lcFirst(name),
    requestStream,
    responseStream,
    requestSerialize: (value) => request.encode(request.fromObject(value)).finish(),
    responseDeserialize: (bytes) => response.toObject(response.decode(bytes), options),
  };
}

const loaderOf = (services, messages) => ({
  loadSync(_file, options) {
    const codecs = link(messages);
    const entry = (service) => (method) => [
      method.name,
      methodDefinition(service, method, codecs, options),
    ];
    return mapValues(services, (methods, service) =>
      Object.fromEntries(methods.map(entry(service))),
    );
  },
});

module.exports = { Reader, Writer, util, loaderOf };
