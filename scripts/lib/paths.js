import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
export const DIST = join(ROOT, 'dist');
export const BIN = join(DIST, 'joingate.js');
/** Downloaded programs. Ignored by git, and safe to delete. */
export const CACHE = join(ROOT, '.cache');
/** Where .ci/install puts the programs that it takes from conda-forge. */
export const CONDA_BIN = join(CACHE, 'conda', 'bin');
