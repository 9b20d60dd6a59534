/** What the gate needs from etcd. IDs are lower-case hex. */

import type { Switches } from '../core/cluster.ts';
import type { MemberMetrics } from '../core/observation.ts';
import type { PeerProblem, PeerTls } from '../core/peers.ts';

export type EtcdFaultKind =
  // The call may or may not have taken effect.
  | 'timeout'
  | 'unavailable'
  // It never arrived.
  | 'refused'
  | 'tls'
  // etcd said no.
  | 'denied'
  | 'unhealthy-cluster'
  | 'too-many-learners'
  | 'member-exists'
  | 'member-not-found'
  | 'learner-behind'
  | 'not-a-learner'
  | 'not-for-learner'
  | 'not-leader'
  | 'lease-gone'
  | 'compacted'
  | 'no-space';

export class EtcdFault extends Error {
  override readonly name = 'EtcdFault';
  readonly kind: EtcdFaultKind;

  constructor(kind: EtcdFaultKind, message: string) {
    super(message);
    this.kind = kind;
  }
}

/** A probe of a peer port that failed for a known reason. */
export class PeerFault extends EtcdFault {
  readonly problem: PeerProblem;
  readonly commonName: string | null;

  constructor({ kind, message }: EtcdFault, problem: PeerProblem, commonName: string | null) {
    super(kind, message);
    this.problem = problem;
    this.commonName = commonName;
  }
}

/** Whether the call may have taken effect, or may still. */
export const isUnclear = ({ kind }: EtcdFault): boolean =>
  kind === 'timeout' || kind === 'unavailable';

export const timedOut = (): EtcdFault => new EtcdFault('timeout', 'timed out');

export interface MemberStatus {
  clusterId: string;
  memberId: string;
  leaderId: string | null;
  isLearner: boolean;
  version: string;
  dbSizeBytes: number;
  commitIndex: number;
  appliedIndex: number;
  alarms: { memberId: string; type: string }[];
}

export interface ListedMember {
  id: string;
  /** Empty until the member has started once, unless it is a founder. */
  name: string;
  isLearner: boolean;
  peerUrls: string[];
  /** Empty until the member has started once, and has met a leader. */
  clientUrls: string[];
}

export interface PeerAnswer {
  clusterId: string;
  certificateExpiresAt: number | null;
  /** In its certificate. Empty if that has none. */
  commonName?: string;
  tls?: PeerTls;
  /** Of its certificate. */
  serial?: string;
  /** As this member knows them, also without quorum. */
  members?: ListedMember[];
}

/** Two members have the same data if all three are equal. */
export interface KeyHash {
  hash: number;
  revision: number;
  compactRevision: number;
}

export interface Query {
  key: string;
  /** Reads every key that starts with `key`. */
  prefix?: boolean;
  /** Answered from the member's own copy, which may be old but needs no quorum. */
  serializable?: boolean;
  only?: 'keys' | 'count';
  /** With `prefix`, starts behind this key. */
  after?: string;
  /** The most entries to give. The answer's `count` includes those that were left out. */
  limit?: number;
  /** Reads the store as it was at this revision, unless that has been compacted. */
  revision?: number;
}

export interface Entry {
  key: string;
  value: string;
  /** The store's revision when this key was last written. */
  revision: number;
  /** Only for a key on a lease. */
  leaseId?: string;
}

export interface RangeAnswer {
  clusterId: string;
  /** The store's revision. */
  revision: number;
  /** In key order. */
  entries: Entry[];
  count: number;
}

export type Write = { put: string; value: string; leaseId?: string } | { delete: string };

/** The key must still be at this revision; 0 means that it must not exist. */
export interface Guard {
  key: string;
  revision: number;
}

export interface Transaction {
  expect: Guard[];
  writes: Write[];
}

/**
 * One call to one URL, with no retry. Each settles within `timeoutMs` and fails only with an
 * EtcdFault. The simulation implements this too, and one suite holds both to the same answers.
 */
export interface Etcd {
  status(url: string, timeoutMs: number): Promise<MemberStatus>;
  /** May be stale, unless a linearizable read on the same member came first. */
  listMembers(url: string, timeoutMs: number): Promise<ListedMember[]>;
  probePeer(peerUrl: string, timeoutMs: number): Promise<PeerAnswer>;
  /** From a member's metrics: by peer ID, the bytes that it has received. k3s and rke2 serve none. */
  receivedBytes(url: string, timeoutMs: number): Promise<Record<string, number>>;
  metrics(url: string, timeoutMs: number): Promise<MemberMetrics>;
  /** Hashes the member's keys up to `revision`, or all of them for 0. It reads the whole database. */
  hashKeys(url: string, revision: number, timeoutMs: number): Promise<KeyHash>;
  /** Whether it answers a client that has no certificate. Null if that stays unknown. Never fails. */
  servesWithoutCert(url: string, timeoutMs: number): Promise<boolean | null>;
  /** What stays unknown counts as off, so it never fails. The simulation has no such switches. */
  switches?(url: string, peerUrl: string | undefined, timeoutMs: number): Promise<Switches>;
  /** The canonical IPs of a DNS name; none if it does not resolve in time. Never fails. */
  resolve(host: string, timeoutMs: number): Promise<string[]>;

  range(url: string, query: Query, timeoutMs: number): Promise<RangeAnswer>;
  /** The revision that it wrote, or null if an expectation did not hold. */
  transact(url: string, transaction: Transaction, timeoutMs: number): Promise<number | null>;
  grantLease(url: string, ttlMs: number, timeoutMs: number): Promise<string>;
  /** As it was granted. The simulation has only the gate's own leases. */
  leaseTtlMs?(url: string, leaseId: string, timeoutMs: number): Promise<number>;
  revokeLease(url: string, leaseId: string, timeoutMs: number): Promise<void>;

  /** There is no call that adds a voter: safety rule 1 holds by construction. */
  addLearner(url: string, peerUrl: string, timeoutMs: number): Promise<ListedMember[]>;
  promote(url: string, memberId: string, timeoutMs: number): Promise<ListedMember[]>;
  remove(url: string, memberId: string, timeoutMs: number): Promise<ListedMember[]>;
  movePeer(
    url: string,
    memberId: string,
    peerUrl: string,
    timeoutMs: number,
  ): Promise<ListedMember[]>;
  moveLeader(leaderUrl: string, targetId: string, timeoutMs: number): Promise<void>;
}

export interface SnapshotStream {
  /** With the checksum at its end. */
  sizeBytes: number;
  /** The member sends more only as these are taken. They fail only with an EtcdFault. */
  pieces: AsyncIterable<Uint8Array>;
}

/** Apart from `Etcd`, as a snapshot has no deadline and plays no part in any change. */
export interface SnapshotReader {
  /** Fails if the member is ever silent for `silenceMs`. Abort `signal` to free the connection. */
  snapshot(url: string, silenceMs: number, signal: AbortSignal): Promise<SnapshotStream>;
}

/** Returns an EtcdFault as a value. Any other error is a bug, and is thrown on. */
export async function orFault<T>(call: Promise<T>): Promise<T | EtcdFault> {
  try {
    return await call;
  } catch (error) {
    if (error instanceof EtcdFault) return error;
    throw error;
  }
}
