import { duration, oneOf, wholeNumber } from '../../config/setting-values.ts';
import type { MintedToken, TokenRequest } from '../../contract/tokens.ts';
import { parseCidr } from '../../core/addresses.ts';
import {
  DEFAULT_FOUNDING_TTL_MS,
  MAX_FOUNDING_TTL_MS,
  parseFounders,
} from '../../core/founding.ts';
import { ROLES } from '../../core/grants.ts';
import { UsageError } from '../../core/input.ts';
import {
  DEFAULT_TOKEN_TTL_MS,
  MAX_TOKEN_TTL_MS,
  MAX_TOKEN_USES,
  SECOND_MS,
} from '../../core/limits.ts';
import { parseNodeName } from '../../core/names.ts';
import { formatToken, parseToken } from '../../core/token-text.ts';
import { JSON_FLAG, type CommandSpec, type Invocation } from '../command.ts';
import { printNote } from '../output/print.ts';
import { toSecond } from '../output/tables.ts';
import { CLIENT_FLAGS, withClient, withLocalGate, type ClientFlags } from '../reach-gate.ts';

interface Flags extends ClientFlags {
  role: string;
  ttl?: string;
  founders?: string[];
  uses?: string;
  name?: string;
  cidr?: string;
  allowReplace?: boolean;
  pin: boolean;
}

function readTtlSeconds(
  { ttl }: Flags,
  { parse }: Invocation,
  defaultMs: number,
  maxMs: number,
): number {
  return Math.ceil((parse('ttl', ttl, duration(SECOND_MS, maxMs)) ?? defaultMs) / SECOND_MS);
}

function mint(flags: Flags, invocation: Invocation): Promise<MintedToken> {
  const { parse } = invocation;
  const { dir, pin } = flags;
  const request: TokenRequest = {
    role: parse('role', flags.role, oneOf(ROLES)),
    ttlSeconds: readTtlSeconds(flags, invocation, DEFAULT_TOKEN_TTL_MS, MAX_TOKEN_TTL_MS),
    uses: parse('uses', flags.uses, wholeNumber(1, MAX_TOKEN_USES)),
    name: parse('name', flags.name, parseNodeName),
    cidr: parse('cidr', flags.cidr, parseCidr),
    allowReplace: flags.allowReplace,
  };
  return dir === undefined
    ? withClient(flags, invocation, (client) => client.createToken(request))
    : withLocalGate(dir, invocation, (gate) => gate.createToken(request, { pin }));
}

function mintForFounders(flags: Flags, invocation: Invocation): Promise<MintedToken> {
  const { parse, sourceOf } = invocation;
  const { dir, pin } = flags;
  const limits = (['uses', 'name', 'cidr', 'allowReplace'] as const).filter((key) => flags[key]);
  const rival = flags.role === 'join' ? limits[0] : 'role';
  if (rival) {
    throw new UsageError(
      `${sourceOf(rival)} does not apply to a founding token, which serves only the listed hosts. Leave it out.`,
    );
  }
  if (dir === undefined) {
    throw new UsageError("A founding token is made from the gate's folder. Give that as --dir.");
  }
  const request = {
    founders: parse('founders', flags.founders?.join(), parseFounders) ?? [],
    ttlSeconds: readTtlSeconds(flags, invocation, DEFAULT_FOUNDING_TTL_MS, MAX_FOUNDING_TTL_MS),
  };
  return withLocalGate(dir, invocation, (gate) => gate.createFoundingToken(request, { pin }));
}

export const command: CommandSpec = {
  name: 'token create',
  summary: 'Print a new token. With --dir it needs neither a gate nor etcd.',
  flags: [
    ...CLIENT_FLAGS,
    { syntax: '--role <role>', help: 'join, viewer, maintenance or operator', default: 'join' },
    {
      syntax: '--ttl <time>',
      help: 'how long it lasts (default: 24h, up to 400d; for --founders 1h, up to 24h)',
    },
    {
      syntax: '--founders <name=ip>',
      help: 'the one, three or five hosts that may found a new cluster with it',
      list: true,
    },
    { syntax: '--uses <n>', help: 'how many nodes may join with it' },
    {
      syntax: '--name <name>',
      help: 'the only node name that may join, or be maintained, with it',
    },
    {
      syntax: '--cidr <cidr>',
      help: 'the only addresses that may join with it; this does not limit their names',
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
    const { pin } = flags;
    const minted = await (flags.founders === undefined ? mint : mintForFounders)(flags, invocation);
    const token = pin ? minted.token : formatToken({ ...parseToken(minted.token), pin: null });
    // A script that captures both streams must still get the token alone.
    if (process.stderr.isTTY)
      printNote([`Token ${minted.id} lasts until ${toSecond(minted.expiresAt ?? '')}.`]);
    invocation.report({ ...minted, token, changed: true }, [token]);
  },
};
