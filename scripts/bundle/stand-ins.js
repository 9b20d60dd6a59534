// Code that a bundle would carry in vain. A process reads all of a bundle that it loads.
import { ROOT } from '../lib/paths.js';
import { protocolSource } from './protocol.js';

const LEFT_OUT = `throw new Error('The build left this module out: see scripts/bundle/stand-ins.js.');`;

/** `path` is as `importer` writes it. */
export const IN_LIBRARIES = [
  { importer: /\/etcd3\//, path: /^@grpc\/proto-loader$/, source: protocolSource },
  // For channelz and for load reports, neither of which the gate's channels use.
  { importer: /\/grpc-js\//, path: /^@grpc\/proto-loader$/, source: () => LEFT_OUT },
  // For bodies of form data.
  { importer: /\/undici\//, path: /\/fetch\/body\.js$/, source: () => LEFT_OUT },
  // Required at once, but called only under `allowH2`.
  { importer: /\/undici\//, path: /\/client-h2\.js$/, source: () => '' },
];

export const WITHOUT_GATE = [
  {
    importer: /\/main\/bin\.ts$/,
    path: /\/(server|local-gate|folder\/index)\.ts$/,
    source: () => LEFT_OUT,
  },
];

export const standIns = (rules) => ({
  name: 'stand-ins',
  setup(builder) {
    for (const [index, { importer, path, source }] of rules.entries()) {
      const namespace = `stand-in-${index}`;
      builder.onResolve({ filter: path }, (asked) =>
        importer.test(asked.importer) ? { path: asked.path, namespace } : undefined,
      );
      builder.onLoad({ filter: /./, namespace }, () => ({ contents: source(), resolveDir: ROOT }));
    }
  },
});
