import { existsSync, realpathSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
export const DIST = join(ROOT, 'dist');
export const BIN = join(DIST, 'joingate.cjs');

const modules = join(ROOT, 'node_modules');
/** Downloaded programs; safe to delete. Work trees that link to one node_modules share it too. */
export const CACHE = join(existsSync(modules) ? dirname(realpathSync(modules)) : ROOT, '.cache');
/** Where .ci/install puts the programs that it takes from conda-forge. */
export const CONDA_BIN = join(CACHE, 'conda', 'bin');
