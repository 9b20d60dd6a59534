// The command and the function, which need nothing but Node. Each library is a bundle of its own,
// and our modules run only when imported, so a command pays only for the code that it uses.
import { build } from 'esbuild';
import { cpSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { BIN, DIST, ROOT } from '../lib/paths.js';
import { writeLicenses } from './licenses.js';
import { IN_LIBRARIES, standIns, WITHOUT_GATE } from './stand-ins.js';

const require = createRequire(import.meta.url);
const BUNDLES = join(DIST, 'bundles');

const PROGRAMS = { command: 'src/main/bin.ts', function: 'src/main/lambda.ts' };
/** The command again, for when it has no `--dir` and so runs no gate of its own. */
const REMOTE = { remote: PROGRAMS.command };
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

/** Gives the files that went into them. */
async function bundle(entries, rules) {
  const { metafile } = await build({
    absWorkingDir: ROOT,
    entryPoints: Object.entries(entries).map(([name, path]) => ({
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
    plugins: [otherBundles, standIns(rules)],
    // Names stay, for readable stack traces.
    minifyWhitespace: true,
    minifySyntax: true,
    lineLimit: 200,
    legalComments: 'none',
    metafile: true,
    logLevel: 'warning',
  });
  return Object.keys(metafile.inputs);
}

export async function buildPrograms() {
  const files = await Promise.all([bundle(ENTRIES, IN_LIBRARIES), bundle(REMOTE, WITHOUT_GATE)]);
  cpSync(join(import.meta.dirname, 'loader.cjs'), join(BUNDLES, 'loader.cjs'));
  Object.keys({ ...ENTRIES, ...REMOTE }).forEach(saveBytecode);

  cpSync(join(import.meta.dirname, 'joingate.cjs'), BIN);
  writeFileSync(
    join(DIST, 'lambda.js'),
    `import { load } from './bundles/loader.cjs';\nexport const { handler } = load('function');\n`,
  );
  writeLicenses(files.flat(), join(DIST, 'THIRD-PARTY-LICENSES.txt'));
}
