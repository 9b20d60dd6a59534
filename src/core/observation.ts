/** Everything that a plan may know. It is plain data, and holds no connection. */

import type { ClientRecord } from './client-record.ts';
import type { Cluster, Member, Switches } from './cluster.ts';
import type { DamagedRecord } from './damaged-record.ts';
import { Refusal } from './findings.ts';
import type { NodeReportRecord } from './node-report.ts';
import type { KubeNode } from './nodes.ts';
import type { PeerFailure } from './peers.ts';
import type { EventRecord, RecordKind, RemovedKey, TokenRecord } from './records.ts';
import type { RolloutRecord } from './rollout.ts';
import { recordDamaged } from './rules/damage.ts';

/** By voter ID, the bytes that it has received from one member. A voter without metrics is absent. */
export type ReceivedBytes = Record<string, number>;

/** What the failure detector found out about a member that did not answer its probe. */
export interface Watch {
  /** Whether the watch was long enough to prove the member dead. A short one only asks the other voters. */
  isProof: boolean;
  hasAnswered: boolean;
  /** Whether another voter received anything from it meanwhile. */
  isHeard: boolean;
  /** The cluster serves metrics, but the leader's could not be read. Only it hears every follower. */
  isInconclusive: boolean;
  received: ReceivedBytes;
  endedAt: number;
}

export interface MemberMetrics {
  /** Null if it has turned its quota off. */
  quotaBytes: number | null;
  /** The syncs of its log to disk since it started. */
  syncs: { count: number; overHalfSecond: number; overSecond: number };
}

/** Facts that cost time to get, so the executor gets them only when a plan asks. */
export interface Evidence {
  /** By member ID. */
  watches?: Record<string, Watch>;
  /** By member ID, its peer URLs that failed again when they were probed once more. */
  peers?: Record<string, PeerFailure[]>;
  /** By member ID. One that did not answer is absent, here and in `hashes`. */
  metrics?: Record<string, MemberMetrics>;
  /** By member ID. Members with the same data have the same text. */
  hashes?: Record<string, string>;
  /** Those among the records that an observation reads only on request, or never. */
  damagedRecords?: DamagedRecord[];
  /** Read afresh. */
  switches?: Switches;
  tokenStore?: { isFull: boolean; expiredIds: string[] };
  /** Newest first. */
  events?: EventRecord[];
  nodeReports?: NodeReportRecord[];
  /** Listed afresh. Null if Kubernetes did not answer. */
  nodes?: readonly KubeNode[] | null;
}

/** For a rule that says more when there is evidence, and still works without. */
export type Examined = Cluster & { evidence?: Evidence };

export type EvidenceRequest =
  | { kind: 'peers'; members: Member[] }
  /** Evidence that `isDecisive` is waited for in full. Other evidence only adds detail. */
  | { kind: 'metrics' | 'hashes'; members: Member[]; isDecisive: boolean }
  | { kind: 'watch'; member: Member; isProof: boolean }
  | { kind: 'switches' | 'token-store' | 'damaged-records' | 'events' | 'node-reports' | 'nodes' };

/** How an observation was made. The executor needs this; plans do not. */
export interface Origin {
  /** The client URL of the member that gave the member list and the records. */
  url: string;
  /** By etcd key, the revision of each record that was read. It is 0 for one that was missing. */
  revisions: ReadonlyMap<string, number>;
  /** The URLs that timed out or were slow to fail. This request will not wait long for them again. */
  silentUrls: readonly string[];
  /** The round trip to the nearest member. */
  roundTripMs: number;
}

export interface Observation extends Cluster {
  evidence: Evidence;
  origin: Origin;
}

/** Taking an unread or a damaged record for a missing one would let a revoked token or a removed node in. */
function mustHaveRead<T>(
  { damagedRecords }: Cluster,
  kind: RecordKind,
  records: ReadonlyMap<string, T | null>,
  id: string,
): T | null {
  const damaged = damagedRecords.find((record) => record.kind === kind && record.id === id);
  if (damaged) throw new Refusal(recordDamaged(damaged));
  const record = records.get(id);
  if (record === undefined) throw new TypeError(`The operation did not ask for the record ${id}.`);
  return record;
}

export const tokenRecord = (cluster: Cluster, id: string): TokenRecord | null =>
  mustHaveRead(cluster, 'token', cluster.records.tokens, id);

export const removedKeyRecord = (cluster: Cluster, keyId: string): RemovedKey | null =>
  mustHaveRead(cluster, 'removedKey', cluster.records.removedKeys, keyId);

export const clientRecord = (cluster: Cluster, name: string): ClientRecord | null =>
  mustHaveRead(cluster, 'client', cluster.records.clients, name);

export const rolloutRecord = (cluster: Cluster): RolloutRecord | null =>
  mustHaveRead(cluster, 'rollout', cluster.records.rollouts, '');
