// Builds dist/. With --no-types it leaves out the declarations, which take most of the time.
import { build } from 'esbuild';
import { execFileSync } from 'node:child_process';
import { chmodSync, cpSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { parseArgs } from 'node:util';
import { buildPage } from './lib/build-page.js';
import { writeLicenses } from './lib/licenses.js';
import { BIN, DIST, ROOT } from './lib/paths.js';

const require = createRequire(import.meta.url);
const { values: flags } = parseArgs({ options: { 'no-types': { type: 'boolean' } } });

/** The bundled libraries are CommonJS, and expect these. */
const COMMONJS_GLOBALS = `import { createRequire as __createRequire } from 'node:module';
const require = __createRequire(import.meta.url), __dirname = import.meta.dirname;`;

const common = {
  absWorkingDir: ROOT,
  outdir: DIST,
  bundle: true,
  platform: 'node',
  format: 'esm',
  target: 'node20.19',
  logLevel: 'warning',
};

/** The command and the function carry their libraries: one file loads far faster than hundreds. */
async function buildPrograms() {
  const { metafile } = await build({
    ...common,
    entryPoints: { joingate: 'src/main/bin.ts', lambda: 'src/main/lambda.ts' },
    // Each import() becomes a file of its own, so a command loads only the code that it runs.
    splitting: true,
    chunkNames: 'chunks/[name]-[hash]',
    banner: { js: COMMONJS_GLOBALS },
    // Names stay, for readable stack traces.
    minifyWhitespace: true,
    minifySyntax: true,
    lineLimit: 200,
    legalComments: 'none',
    metafile: true,
  });
  chmodSync(BIN, 0o755);
  // etcd3 reads ../proto, as seen from the chunk that holds it.
  const etcd3 = dirname(require.resolve('etcd3/package.json'));
  cpSync(join(etcd3, 'proto'), join(DIST, 'proto'), { recursive: true });
  writeLicenses(Object.keys(metafile.inputs), join(DIST, 'THIRD-PARTY-LICENSES.txt'));
}

/** The library imports its dependencies, so that an application shares one Fastify with it. */
const buildLibrary = () =>
  build({ ...common, entryPoints: { index: 'src/main/index.ts' }, packages: 'external' });

function buildTypes() {
  const args = [require.resolve('typescript/bin/tsc'), '--project', 'tsconfig.build.json'];
  execFileSync(process.execPath, args, { cwd: ROOT, stdio: 'inherit' });
}

rmSync(DIST, { recursive: true, force: true });
await buildPage();
await Promise.all([buildPrograms(), buildLibrary()]);
if (!flags['no-types']) buildTypes();
