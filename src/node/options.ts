import { hostname } from 'node:os';
import { DEFAULT_CLIENT_PORT, DEFAULT_PEER_PORT } from '../core/etcd-config.ts';
import { parseSetting, UsageError } from '../core/input.ts';
import { parseNodeName } from '../core/names.ts';
import type { GateLink } from './gate-link.ts';
import type { NodeFolder } from './node-folder.ts';
import type { NodeIdentity } from './node-record.ts';
import type { Reporter } from './task.ts';

/** The parts of a node's identity that the user gave. */
export type IdentityOverrides = Partial<NodeIdentity>;

/** What `found` and `join` are told about the node that they run. */
export interface NodeOptions {
  folder: NodeFolder;
  overrides: IdentityOverrides;
  /** A shell command. Without one, the user is told what to run. */
  startCommand: string | null;
  /** A shell command that stops etcd. It is never stored: etcd's user can write to the folder. */
  stopCommand: string | null;
  /** Without one, the `etcd` on the path is asked. */
  etcdVersion: string | null;
}

export interface JoinOptions extends NodeOptions {
  gate: GateLink;
  replace: boolean;
  replaceDead?: boolean;
  reset: boolean;
}

/** The listen address follows a new address, unless the two were different before. */
export function withOverrides(saved: NodeIdentity, overrides: IdentityOverrides): NodeIdentity {
  const address = overrides.address ?? saved.address;
  const listenAddress = saved.listenAddress === saved.address ? address : saved.listenAddress;
  const node = {
    name: overrides.name ?? saved.name,
    address,
    listenAddress: overrides.listenAddress ?? listenAddress,
    peerPort: overrides.peerPort ?? saved.peerPort,
    clientPort: overrides.clientPort ?? saved.clientPort,
    sans: overrides.sans ?? saved.sans,
  };
  if (node.peerPort === node.clientPort) {
    throw new UsageError(`--peer-port and --client-port are both ${node.peerPort}. Give two.`);
  }
  return node;
}

export async function newIdentity(
  overrides: IdentityOverrides,
  defaultAddress: () => Promise<string>,
): Promise<NodeIdentity> {
  const name =
    overrides.name ??
    parseSetting('The hostname, which --name defaults to,', () => parseNodeName(hostname()));
  const address = overrides.address ?? (await defaultAddress());
  const ports = { peerPort: DEFAULT_PEER_PORT, clientPort: DEFAULT_CLIENT_PORT };
  return withOverrides({ name, address, listenAddress: address, sans: [], ...ports }, overrides);
}

/** A note and not a refusal: a wrong --name is no reason to keep a member down. */
export function noteKeptName(
  saved: NodeIdentity,
  { name }: IdentityOverrides,
  reporter: Reporter,
): void {
  if (name === undefined || name === saved.name) return;
  reporter.note(`This node keeps its name, ${saved.name}. Only --reset makes it another.`);
}

/** A member can change where it is, but not its name or its ports. */
export const relocated = (
  saved: NodeIdentity,
  { address, listenAddress, sans }: IdentityOverrides,
): NodeIdentity => withOverrides(saved, { address, listenAddress, sans });
