/** Flags that several commands share. */

import type { Flag } from './flags.ts';

export const JSON_FLAG: Flag = { syntax: '--json', help: 'print the result as JSON' };

export const DIR_FLAG: Flag = {
  syntax: '--dir <folder>',
  help: "the gate's folder",
  required: true,
};

export const SERVER_FLAG: Flag = {
  syntax: '--server <url>',
  help: "the gate's URL, or those of several replicas",
  list: true,
  rival: '--dir',
};

export const CA_FILE_FLAG: Flag = {
  syntax: '--ca-file <file>',
  help: 'verify the gate with this CA rather than the pin',
};

export const LOCAL_GATE_FLAG: Flag = {
  syntax: '--dir <folder>',
  help: "work from the gate's folder, with no running gate and no token",
  rival: '--server',
};

export const NETWORK_FLAGS: readonly Flag[] = [
  SERVER_FLAG,
  { syntax: '--token <token>', help: 'the token; others may see it in ps', rival: '--token-file' },
  { syntax: '--token-file <file>', help: 'a file that holds the token', rival: '--token' },
  CA_FILE_FLAG,
];

export const CLIENT_FLAGS: readonly Flag[] = [...NETWORK_FLAGS, LOCAL_GATE_FLAG];
