import { GateClient } from '../client/gate-client.ts';
import { parseServer } from '../client/server-url.ts';
import { UsageError } from '../core/input.ts';
import type { TokenText } from '../core/token-text.ts';
import { GateLink } from '../node/gate-link.ts';
import { operatorClient, type LocalGate } from '../node/local-gate.ts';
import type { Flag, Invocation } from './command.ts';
import { parseTokenFlag, readCaFile, readTokenFile } from './credential-files.ts';

export const SERVER_FLAG: Flag = {
  syntax: '--server <url>',
  help: "the gate's URL, or those of several replicas",
  list: true,
  rival: '--dir',
};

export const MEMBER_SERVER_FLAG: Flag = {
  ...SERVER_FLAG,
  help: "the gate's URL (default: the one that the node last used)",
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

export interface ClientFlags {
  server?: string[];
  token?: string;
  tokenFile?: string;
  caFile?: string;
  dir?: string;
}

export async function withLink<T>(
  flags: ClientFlags,
  { parse }: Invocation,
  work: (link: GateLink) => Promise<T>,
): Promise<T> {
  let token: TokenText | undefined;
  const link = new GateLink({
    servers: parse('server', flags.server, (urls) => urls.map(parseServer)) ?? [],
    readCa: () => parse('caFile', flags.caFile, readCaFile) ?? null,
    readToken() {
      // Once only: the file may be a pipe.
      token ??=
        parse('token', flags.token, parseTokenFlag) ??
        parse('tokenFile', flags.tokenFile, readTokenFile);
      if (token) return token;
      throw new UsageError(
        'A token is missing. Give --token-file or --token, or set JOINGATE_TOKEN.',
      );
    },
  });
  return work(link).finally(() => link.close());
}

export async function withLocalGate<T>(
  dir: string,
  { wiring }: Invocation,
  work: (gate: LocalGate) => Promise<T> | T,
): Promise<T> {
  const gate = await wiring.openLocalGate(dir);
  try {
    return await work(gate);
  } finally {
    await gate.transport.close();
  }
}

/** An operator's client: of a running gate, or with `--dir` of one inside this process. */
export async function withClient<T>(
  flags: ClientFlags,
  invocation: Invocation,
  /** `hosts` are the URLs that the client talks to. */
  work: (client: GateClient, hosts: readonly string[]) => Promise<T>,
): Promise<T> {
  if (flags.dir !== undefined) {
    return withLocalGate(flags.dir, invocation, (gate) =>
      work(operatorClient(gate), gate.endpoints),
    );
  }
  if (!flags.server?.length) {
    throw new UsageError("Give the gate's URL as --server, with a token, or its folder as --dir.");
  }
  return withLink(flags, invocation, async (link) => {
    const { client, contact } = await link.asCaller();
    return work(client, contact.servers);
  });
}
