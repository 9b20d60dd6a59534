import { readClientName } from '../../core/rules/clients.ts';
import { JSON_FLAG, type CommandSpec } from '../command.ts';
import { allFindingLines, printNote } from '../output/print.ts';
import { CLIENT_FLAGS, withClient, type ClientFlags } from '../reach-gate.ts';

export const command: CommandSpec = {
  name: 'client revoke',
  argument: { syntax: '<name>', help: "the client's name" },
  summary: "Put all of a client's certificates on the revocation list, and end its renewals.",
  flags: [...CLIENT_FLAGS, JSON_FLAG],
  example: 'joingate client revoke patroni-db1 --dir /etc/joingate',
  async run(flags: ClientFlags, invocation) {
    const name = readClientName(invocation.args[0] ?? '');
    const revoked = await withClient(flags, invocation, (client) => client.revokeClient(name));
    const { changed, warnings } = revoked;
    printNote(allFindingLines(warnings));
    invocation.report(
      revoked,
      warnings.length > 0
        ? [`The client ${name} cannot renew any more, but its certificates still work.`]
        : [
            changed ? `Revoked the client ${name}.` : `The client ${name} was already revoked.`,
            'Members that run joingate sync refuse its new connections. Open ones last until a rollout.',
            'To see whether any member would still accept it, run:',
            '    joingate doctor',
          ],
    );
  },
};
