import { wholeNumber } from '../config/setting-values.ts';
import { canonicalIp, parseAddress } from '../core/addresses.ts';
import { parseNodeName, parseSan } from '../core/names.ts';
import { parseVersion } from '../core/versions.ts';
import { resolveOwner } from '../node/host.ts';
import { NodeFolder } from '../node/node-folder.ts';
import { isWildcard, memberNameOf, type MemberRecord } from '../node/node-record.ts';
import type { IdentityOverrides, NodeOptions } from '../node/options.ts';
import { timeoutFlag, type Flag, type Invocation } from './command.ts';

export const NODE_DIR_FLAG = {
  syntax: '--node-dir <folder>',
  help: "the node's folder",
  required: true,
};
export const NAME_FLAG = {
  syntax: '--name <name>',
  help: "the node's name (default: the hostname)",
};
export const LISTEN_ADDRESS_FLAG = {
  syntax: '--listen-address <ip>',
  help: 'where etcd listens, if not on --address',
};
export const SAN_FLAG = {
  syntax: '--san <name>',
  help: "another name or IP for the node's certificates",
  list: true,
};
export const REPLACE_FLAG = {
  syntax: '--replace',
  help: 'take the place of a dead member that has this name or address',
};
export const REPLACE_DEAD_FLAG = {
  syntax: '--replace-dead',
  help: 'take the place of any dead voter; in a full cluster, wait as a spare',
};

export const STOP_FLAG = {
  syntax: '--stop <command>',
  help: 'a shell command that stops etcd, before its data is set aside',
};

export const ROUTED_ADDRESS_FLAG = {
  syntax: '--address <ip>',
  help: 'where the others reach it (default: the address that routes to the gate)',
};

export const NODE_FLAGS: readonly Flag[] = [
  LISTEN_ADDRESS_FLAG,
  { syntax: '--peer-port <port>', help: "etcd's peer port (default: 2380)" },
  { syntax: '--client-port <port>', help: "etcd's client port (default: 2379)" },
  SAN_FLAG,
  {
    syntax: '--start <command>',
    help: 'a shell command that starts etcd, with JOINGATE_ETCD_CONFIG set',
  },
  { syntax: '--owner <user>', help: "the user that etcd runs as, who gets the node's folder" },
  {
    syntax: '--etcd-version <version>',
    help: "this node's etcd (default: that of the etcd on the path)",
  },
  timeoutFlag('30m', 'how long to keep trying; 0 is for ever'),
];

export interface IdentityFlags {
  name?: string;
  address?: string;
  listenAddress?: string;
  peerPort?: string;
  clientPort?: string;
  san?: string[];
  etcdVersion?: string;
}

export interface NodeFlags extends IdentityFlags {
  nodeDir: string;
  start?: string;
  stop?: string;
  owner?: string;
  timeout: string;
}

const parsePort = wholeNumber(1, 65_535);

function parseListenAddress(text: string): string {
  const address = canonicalIp(text);
  return address !== null && isWildcard(address) ? address : parseAddress(text);
}

export const readOverrides = (flags: IdentityFlags, { parse }: Invocation): IdentityOverrides => ({
  name: parse('name', flags.name, parseNodeName),
  address: parse('address', flags.address, parseAddress),
  listenAddress: parse('listenAddress', flags.listenAddress, parseListenAddress),
  peerPort: parse('peerPort', flags.peerPort, parsePort),
  clientPort: parse('clientPort', flags.clientPort, parsePort),
  sans: parse('san', flags.san, (sans) => sans.map(parseSan)),
});

export function readEtcdVersion(
  { etcdVersion }: IdentityFlags,
  { parse }: Invocation,
): string | null {
  parse('etcdVersion', etcdVersion, parseVersion);
  return etcdVersion ?? null;
}

/** A blank one counts as not given, as from an unset shell variable. */
export const readCommands = ({
  start,
  stop,
}: Pick<NodeFlags, 'start' | 'stop'>): Pick<NodeOptions, 'startCommand' | 'stopCommand'> => ({
  startCommand: start?.trim() ? start : null,
  stopCommand: stop?.trim() ? stop : null,
});

export async function readNodeOptions(
  flags: NodeFlags,
  invocation: Invocation,
): Promise<NodeOptions> {
  const owner = flags.owner === undefined ? null : await resolveOwner(flags.owner);
  return {
    folder: new NodeFolder(flags.nodeDir, owner),
    overrides: readOverrides(flags, invocation),
    ...readCommands(flags),
    etcdVersion: readEtcdVersion(flags, invocation),
  };
}

/** What `found`, `join` and `renew` report. It leaves out the record's token. */
export const describeNode = (record: MemberRecord, { configPath }: NodeFolder): object => ({
  state: record.state,
  clusterId: record.clusterId,
  member: { id: record.memberId, name: memberNameOf(record) },
  address: record.node.address,
  configPath,
});

export const labelOf = (record: MemberRecord): string =>
  `${memberNameOf(record)} (${record.memberId})`;
