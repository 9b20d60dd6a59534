import type { Trust } from '../client/replica.ts';
import type { Admission, JoinRequest, Promotion } from '../contract/join.ts';
import type { EtcdConfig } from '../core/etcd-config.ts';
import type { Founder } from '../core/founding.ts';
import { parseJson } from '../core/input.ts';
import type { Listeners } from '../core/listeners.ts';
import type { ClusterKind } from '../core/names.ts';
import { Failure } from './failure.ts';

const FORMAT_VERSION = 1;
const STATES = ['founding', 'admitted', 'promoted', 'withdrawn'] as const;

/** Where a node's etcd listens. */
export interface Listener {
  listenAddress: string;
  peerPort: number;
  clientPort: number;
}

/** A node's name, addresses and ports. */
export interface NodeIdentity extends Listener {
  name: string;
  address: string;
  /** More names for its certificates. */
  sans: string[];
}

/** How to reach the gate again, so that a renewal needs no flags. */
export interface GateContact extends Trust {
  servers: string[];
}

interface RecordBase {
  node: NodeIdentity;
  gate: GateContact;
  etcdConfig: EtcdConfig;
  /** These two are absent if an earlier joingate wrote the record, or answered. */
  listeners?: Listeners;
  kind?: ClusterKind;
}

export interface FoundingRecord extends RecordBase {
  state: 'founding';
}

/** The node of a founding token, until the gate has recorded it. */
export interface FounderRecord extends FoundingRecord {
  founding: {
    /** The ID that its admission will have. */
    id: string;
    clusterId: string;
    memberId: string;
    callback: Promotion;
    founders: Founder[];
  };
}

export interface MemberRecord extends RecordBase {
  /** `admitted` may vote already: the answer to a promotion can be lost. */
  state: 'admitted' | 'promoted' | 'withdrawn';
  /** The admission's ID. */
  id: string;
  clusterId: string;
  memberId: string;
  promotion: Promotion;
  /** Who it was before a recovery. Set from when it leaves the old cluster until it votes in the new. */
  former?: { clusterId: string; memberId: string };
  /** The admissions before this one that led to no vote. */
  failedJoins?: number;
  /** When `joingate leave` took it out of the cluster. */
  leftAt?: string;
}

/** What `admission.json` holds. */
export type NodeRecord = FoundingRecord | MemberRecord;

export const isFounderRecord = (record: NodeRecord): record is FounderRecord =>
  record.state === 'founding' && 'founding' in record;

export const memberNameOf = ({ etcdConfig }: NodeRecord): string => String(etcdConfig.name);

export const isWildcard = (address: string): boolean => address === '0.0.0.0' || address === '::';

/** Peers check the address that a member dials from, which is the one it listens on. */
export const sansOf = ({ address, listenAddress, sans }: NodeIdentity): string[] =>
  listenAddress === address || isWildcard(listenAddress)
    ? sans
    : [...new Set([...sans, listenAddress])];

export const isClientEndpointOf = (node: NodeIdentity, host: string, port?: number): boolean =>
  [node.address, node.listenAddress, ...node.sans].includes(host) && port === node.clientPort;

export const joinRequestFor = (node: NodeIdentity): JoinRequest => ({
  name: node.name,
  address: node.address,
  peerPort: node.peerPort,
  clientPort: node.clientPort,
  sans: sansOf(node),
  time: new Date().toISOString(),
});

export const recordOf = (
  { id, state, clusterId, member, promotion, etcdConfig, listeners, kind }: Admission,
  node: NodeIdentity,
  gate: GateContact,
): MemberRecord => ({
  state,
  id,
  clusterId,
  memberId: member.id,
  promotion,
  node,
  gate,
  etcdConfig,
  ...(listeners && { listeners }),
  ...(kind && { kind }),
});

export const formatRecord = (record: NodeRecord): string =>
  `${JSON.stringify({ version: FORMAT_VERSION, ...record }, null, 2)}\n`;

function isWhole(record: Partial<MemberRecord> | Partial<FoundingRecord>): record is NodeRecord {
  const { state, node, gate, etcdConfig } = record;
  const { id, clusterId, memberId, promotion } = record as Partial<MemberRecord>;
  const texts = [node?.name, node?.address, node?.listenAddress, etcdConfig?.name];
  if (state !== 'founding') texts.push(id, clusterId, memberId, promotion?.token);
  const { founding } = record as Partial<{ founding: Partial<FounderRecord['founding']> | null }>;
  if (founding !== undefined) {
    if (!Array.isArray(founding?.founders)) return false;
    texts.push(founding.id, founding.clusterId, founding.memberId, founding.callback?.token);
  }
  return (
    STATES.some((known) => known === state) &&
    texts.every((text) => typeof text === 'string') &&
    [node?.peerPort, node?.clientPort].every(Number.isInteger) &&
    [node?.sans, gate?.servers].every(Array.isArray)
  );
}

/** Errors never quote the text, which holds the promotion token. */
export function parseRecord(text: string, path: string): NodeRecord {
  const stored = (parseJson(text.trim()) ?? {}) as { version?: unknown } & Partial<MemberRecord>;
  const { version, ...record } = stored;
  if (typeof version === 'number' && version > FORMAT_VERSION) {
    throw new Failure('local', `${path} has format version ${version}, from a newer joingate.`, {
      remedy: `This one reads version ${FORMAT_VERSION}. Upgrade it.`,
    });
  }
  if (version === FORMAT_VERSION && isWhole(record)) return record;
  throw new Failure('local', `${path} is damaged.`, {
    remedy:
      'Restore it from a backup, or join as a new node with --reset --replace. ' +
      'etcd itself does not need it, and can be started from etcd.yaml meanwhile.',
  });
}
