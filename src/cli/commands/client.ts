import type { CommandSpec } from '../command.ts';

export const command: CommandSpec = {
  name: 'client',
  summary: 'Give applications their own certificates for etcd.',
  flags: [],
  example: 'joingate client issue patroni-db1 --dir /etc/joingate --out /etc/patroni/etcd',
};
