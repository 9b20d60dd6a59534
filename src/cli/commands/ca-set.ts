import { UsageError } from '../../core/input.ts';
import { CA_FLAGS, readCaFlags, type CaFlags } from '../ca-flags.ts';
import { DIR_FLAG, JSON_FLAG, type CommandSpec } from '../command.ts';

export const command: CommandSpec = {
  name: 'ca set',
  summary: "Point an adopted cluster's folder at other CA files. Its tokens keep working.",
  flags: [DIR_FLAG, ...CA_FLAGS, JSON_FLAG],
  example: `joingate ca set --dir /etc/joingate \\
  --peer-ca-cert /etc/etcd/peer-ca.crt --peer-ca-key /etc/etcd/peer-ca.key`,
  async run(flags: CaFlags & { dir: string }, invocation) {
    const given = readCaFlags(flags, invocation);
    if (!given.serverCa && !given.peerCa) {
      throw new UsageError(
        'No CA was given. Give --peer-ca-cert and --peer-ca-key, or --ca-cert and --ca-key.',
      );
    }
    const { setAuthorities } = await import('../../config/folder/set-authorities.ts');
    const result = await setAuthorities(flags.dir, given);
    invocation.report(result, [
      `The client port's CA is ${result.serverCa.cert}.`,
      `The peer port's CA is ${result.peerCa.cert}.`,
      result.changed
        ? 'If a replica has its own copy of the folder, copy folder.json to it. No restart is needed.'
        : 'Nothing was changed.',
    ]);
  },
};
