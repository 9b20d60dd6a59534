import type { ClientInfo } from '../../contract/clients.ts';
import { JSON_FLAG, type CommandSpec } from '../command.ts';
import { tableLines, toSecond } from '../output/tables.ts';
import { CLIENT_FLAGS, withClient, type ClientFlags } from '../reach-gate.ts';

const HEAD = ['NAME', 'STATE', 'ISSUED', 'EXPIRES', 'CA', 'CREATED BY'];

const row = ({ name, state, issuedAt, expiresAt, caIds, createdBy }: ClientInfo): string[] => [
  name,
  state,
  toSecond(issuedAt),
  toSecond(expiresAt),
  caIds[0]?.slice(0, 8) ?? '-',
  createdBy,
];

export const command: CommandSpec = {
  name: 'client list',
  summary: 'List the clients, each with its newest certificate.',
  flags: [...CLIENT_FLAGS, JSON_FLAG],
  example: 'joingate client list --dir /etc/joingate',
  async run(flags: ClientFlags, invocation) {
    const list = await withClient(flags, invocation, (client) => client.clients());
    const rows = list.clients.map(row);
    invocation.report(list, rows.length > 0 ? tableLines([HEAD, ...rows]) : ['No clients.']);
  },
};
