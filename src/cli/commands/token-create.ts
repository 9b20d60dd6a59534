import { duration, oneOf, wholeNumber } from '../../config/setting-values.ts';
import type { TokenRequest } from '../../contract/tokens.ts';
import { parseCidr } from '../../core/addresses.ts';
import { ROLES } from '../../core/grants.ts';
import { MAX_TOKEN_TTL_MS, MAX_TOKEN_USES, SECOND_MS } from '../../core/limits.ts';
import { parseNodeName } from '../../core/names.ts';
import { formatToken, parseToken } from '../../core/token-text.ts';
import { JSON_FLAG, type CommandSpec } from '../command.ts';
import { printNote } from '../output/print.ts';
import { toSecond } from '../output/tables.ts';
import { CLIENT_FLAGS, withClient, withLocalGate, type ClientFlags } from '../reach-gate.ts';

interface Flags extends ClientFlags {
  role: string;
  ttl: string;
  uses?: string;
  name?: string;
  cidr?: string;
  allowReplace?: boolean;
  pin: boolean;
}

const parseTtlSeconds = (text: string): number =>
  Math.ceil(duration(SECOND_MS, MAX_TOKEN_TTL_MS)(text) / SECOND_MS);

export const command: CommandSpec = {
  name: 'token create',
  summary: 'Print a new token. With --dir it needs neither a gate nor etcd.',
  flags: [
    ...CLIENT_FLAGS,
    { syntax: '--role <role>', help: 'join, viewer, maintenance or operator', default: 'join' },
    { syntax: '--ttl <time>', help: 'how long it lasts, up to 400d', default: '24h' },
    { syntax: '--uses <n>', help: 'how many nodes may join with it' },
    {
      syntax: '--name <name>',
      help: 'the only node name that may join, or be maintained, with it',
    },
    {
      syntax: '--cidr <cidr>',
      help: 'the only addresses that may join with it, under any name without --name',
    },
    { syntax: '--allow-replace', help: 'let it replace dead members' },
    {
      syntax: '--no-pin',
      help: 'leave out the CA pin, for a gate behind a proxy that terminates TLS',
    },
    JSON_FLAG,
  ],
  example: 'joingate token create --dir /etc/joingate --uses 2 --ttl 1h > join.token',
  async run(flags: Flags, invocation) {
    const { parse } = invocation;
    const { dir, pin } = flags;
    const request: TokenRequest = {
      role: parse('role', flags.role, oneOf(ROLES)),
      ttlSeconds: parse('ttl', flags.ttl, parseTtlSeconds),
      uses: parse('uses', flags.uses, wholeNumber(1, MAX_TOKEN_USES)),
      name: parse('name', flags.name, parseNodeName),
      cidr: parse('cidr', flags.cidr, parseCidr),
      allowReplace: flags.allowReplace,
    };
    const minted = await (dir === undefined
      ? withClient(flags, invocation, (client) => client.createToken(request))
      : withLocalGate(dir, invocation, (gate) => gate.createToken(request, { pin })));
    const token = pin ? minted.token : formatToken({ ...parseToken(minted.token), pin: null });
    // A script that captures both streams must still get the token alone.
    if (process.stderr.isTTY)
      printNote([`Token ${minted.id} lasts until ${toSecond(minted.expiresAt ?? '')}.`]);
    invocation.report({ ...minted, token, changed: true }, [token]);
  },
};
