// npm runs this before it packs, and when it installs from git, where dist/ is not to be had.
import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from './lib/paths.js';

// stdout is npm's: `npm pack` prints the file's name there.
const node = (...args) =>
  execFileSync(process.execPath, args, { cwd: ROOT, stdio: ['ignore', 2, 2] });

// `npm install -g git+…` passes "global" on to the install that should fetch the build's tools.
if (!existsSync(join(ROOT, 'node_modules', 'esbuild'))) {
  const local = ['--global=false', '--location=project', `--prefix=${ROOT}`];
  node(process.env.npm_execpath, 'ci', ...local, '--include=dev', '--ignore-scripts', '--no-audit');
}
node('scripts/build.js');
