import { accessSync, constants, statSync } from 'node:fs';
import { delimiter, resolve } from 'node:path';
import { CONDA_BIN } from './paths.js';

/** Daemons such as haproxy live in sbin, which an ordinary user's path often lacks. */
const OTHER_FOLDERS = ['/usr/local/sbin', '/usr/sbin', '/sbin'];

export function isExecutable(path) {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/** The full path of a program on the search path, or undefined. */
export function onPath(name, searchPath = process.env.PATH ?? '') {
  const folders = searchPath.split(delimiter).filter(Boolean);
  return folders.map((folder) => resolve(folder, name)).find(isExecutable);
}

/** As `onPath`, but prefers the versions that CI pins, and also looks in sbin. */
export const findProgram = (name) =>
  onPath(name, [CONDA_BIN, process.env.PATH, ...OTHER_FOLDERS].join(delimiter));
