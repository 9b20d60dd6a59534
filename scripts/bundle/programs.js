// The command and the function, which need nothing but Node. Each library is a bundle of its own,
// and our modules run only when imported, so a command pays only for the code that it uses.
import { build } from 'esbuild';
import { cpSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { BIN, DIST, ROOT } from '../lib/paths.js';
import { writeLicenses } from './licenses.js';

const require = createRequire(import.meta.url);
const BUNDLES = join(DIST, 'bundles');

const PROGRAMS = { command: 'src/main/bin.ts', function: 'src/main/lambda.ts' };
/** Fastify requires the last three only for features that the gate seldom or never uses. */
const LIBRARIES = [
  ...['commander', 'yaml', 'undici', 'pino', 'prom-client', 'typebox', 'typebox/schema'],
  ...['etcd3', '@grpc/grpc-js', 'cockatiel', '@peculiar/x509', 'reflect-metadata'],
  ...['fastify', '@fastify/jwt', '@fastify/rate-limit'],
  ...['light-my-request', '@fastify/ajv-compiler', '@fastify/fast-json-stringify-compiler'],
];
const ENTRIES = {
  ...Object.fromEntries(LIBRARIES.map((name) => [name, name])),
  undici: 'scripts/bundle/undici.cjs',
  ...PROGRAMS,
};

const otherBundles = {
  name: 'other bundles',
  setup: (builder) =>
    builder.onResolve({ filter: new RegExp(`^(${LIBRARIES.join('|')})$`) }, ({ kind }) =>
      kind === 'entry-point' ? undefined : { external: true },
    ),
};

/** V8 saves only what it has compiled, and by default compiles a function at its first call. */
function saveBytecode(name) {
  const { compile, bytecodeOf } = require(join(BUNDLES, 'loader.cjs'));
  setFlagsFromString('--no-lazy');
  const script = compile(name);
  setFlagsFromString('--lazy');
  writeFileSync(bytecodeOf(name), script.createCachedData());
}

export async function buildPrograms() {
  const { metafile } = await build({
    absWorkingDir: ROOT,
    entryPoints: Object.entries(ENTRIES).map(([name, path]) => ({
      in: path,
      out: name.replaceAll('/', '+'),
    })),
    outdir: BUNDLES,
    outExtension: { '.js': '.cjs' },
    bundle: true,
    platform: 'node',
    format: 'cjs',
    target: 'node20.19',
    supported: { 'dynamic-import': false },
    plugins: [otherBundles],
    // Names stay, for readable stack traces.
    minifyWhitespace: true,
    minifySyntax: true,
    lineLimit: 200,
    legalComments: 'none',
    metafile: true,
    logLevel: 'warning',
  });
  cpSync(join(import.meta.dirname, 'loader.cjs'), join(BUNDLES, 'loader.cjs'));
  Object.keys(ENTRIES).forEach(saveBytecode);

  cpSync(join(import.meta.dirname, 'joingate.cjs'), BIN);
  writeFileSync(
    join(DIST, 'lambda.js'),
    `import { load } from './bundles/loader.cjs';\nexport const { handler } = load('function');\n`,
  );
  // etcd3 reads ../proto, as seen from its bundle.
  const etcd3 = dirname(require.resolve('etcd3/package.json'));
  cpSync(join(etcd3, 'proto'), join(DIST, 'proto'), { recursive: true });
  writeLicenses(Object.keys(metafile.inputs), join(DIST, 'THIRD-PARTY-LICENSES.txt'));
}
