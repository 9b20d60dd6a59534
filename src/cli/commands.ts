import type { CommandSpec } from './command.ts';

const TOKEN: CommandSpec = {
  name: 'token',
  summary: 'Create, list and revoke tokens.',
  flags: [],
  example: 'joingate token create --dir /etc/joingate --uses 2',
};

/** In the order of `--help`. */
export const COMMANDS: readonly CommandSpec[] = [TOKEN];
