// npm runs this before it packs, and when it installs from git, where dist/ is not to be had.
import { execFileSync } from 'node:child_process';
import { existsSync, lstatSync, mkdirSync, realpathSync, unlinkSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from './lib/paths.js';

const { env } = process;

// stdout is npm's: `npm pack` prints the file's name there.
const node = (...args) =>
  execFileSync(process.execPath, args, { cwd: ROOT, stdio: ['ignore', 2, 2] });

/** The package would be unpacked through this link, into a clone that npm then deletes. */
function dropLinkToClone() {
  const installed = join(env.npm_config_global_prefix, 'lib/node_modules', env.npm_package_name);
  const isLink = lstatSync(installed, { throwIfNoEntry: false })?.isSymbolicLink();
  if (!isLink || realpathSync(installed) !== realpathSync(ROOT)) return;
  unlinkSync(installed);
  mkdirSync(installed);
}

// `npm install -g git+…` passes "global" on to the install in its temporary clone. That one then
// links the clone into the global folder, instead of fetching the build's tools.
const isClone = env._PACOTE_NO_PREPARE_ !== undefined;
if (isClone) dropLinkToClone();
if (!existsSync(join(ROOT, 'node_modules', 'esbuild'))) {
  const local = ['--global=false', '--location=project', `--prefix=${ROOT}`];
  node(env.npm_execpath, 'ci', ...local, '--include=dev', '--ignore-scripts', '--no-audit');
}
node('scripts/build.js');
