// Builds dist/. With --no-types it leaves out the declarations, which take most of the time.
import { build } from 'esbuild';
import { execFileSync } from 'node:child_process';
import { rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { parseArgs } from 'node:util';
import { buildPage } from './bundle/page.js';
import { buildPrograms } from './bundle/programs.js';
import { DIST, ROOT } from './lib/paths.js';

const { values: flags } = parseArgs({ options: { 'no-types': { type: 'boolean' } } });

/** The library imports its dependencies, so that an application shares one Fastify with it. */
const buildLibrary = () =>
  build({
    absWorkingDir: ROOT,
    entryPoints: { index: 'src/main/index.ts' },
    outdir: DIST,
    bundle: true,
    packages: 'external',
    platform: 'node',
    format: 'esm',
    target: 'node20.19',
    logLevel: 'warning',
  });

function buildTypes() {
  const tsc = createRequire(import.meta.url).resolve('typescript/bin/tsc');
  const args = [tsc, '--project', 'tsconfig.build.json'];
  execFileSync(process.execPath, args, { cwd: ROOT, stdio: 'inherit' });
}

rmSync(DIST, { recursive: true, force: true });
await buildPage();
await Promise.all([buildPrograms(), buildLibrary()]);
if (!flags['no-types']) buildTypes();
