import { build } from 'esbuild';
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { compileFunction } from 'node:vm';
import { ROOT } from '../../scripts/lib/paths.js';

/** The patched text of each file, by its path. A patch that no longer fits is an error. */
function patchedSources(patches) {
  const sources = new Map();
  for (const { file, find, put } of patches) {
    const path = join(ROOT, file);
    const parts = (sources.get(path) ?? readFileSync(path, 'utf8')).split(find);
    if (parts.length !== 2) {
      throw new Error(
        `${file} has "${find}" ${parts.length - 1} times, not once. Update test/simulation/mutations.js.`,
      );
    }
    sources.set(path, parts.join(put));
  }
  return sources;
}

/** The simulation and the product as one bundle, with `patches` applied. Gives its `runSeed`. */
export async function loadSimulation(patches = []) {
  const sources = patchedSources(patches);
  const load = ({ path }) =>
    sources.has(path) ? { contents: sources.get(path), loader: 'ts' } : null;
  const { outputFiles } = await build({
    entryPoints: [join(ROOT, 'test/simulation/run.js')],
    bundle: true,
    write: false,
    platform: 'node',
    format: 'cjs',
    packages: 'external',
    logLevel: 'error',
    plugins: [{ name: 'patches', setup: (hooks) => hooks.onLoad({ filter: /\.ts$/ }, load) }],
  });
  const module = { exports: {} };
  const options = { filename: 'simulation-bundle.js' };
  const evaluate = compileFunction(outputFiles[0].text, ['module', 'require'], options);
  evaluate(module, createRequire(import.meta.url));
  return module.exports.runSeed;
}
