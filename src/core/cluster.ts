/** The cluster as it was observed at one moment. Every decision is a function of this and a request. */

import type { DamagedRecord } from './damaged-record.ts';
import type { MemberRef } from './findings.ts';
import { printable } from './input.ts';
import type { MaintenanceRecord } from './maintenance-record.ts';
import type { ClusterKind } from './names.ts';
import type { PeerFailure, PeerTls } from './peers.ts';
import type { Records } from './records.ts';

export type MemberState =
  'healthy' | 'unstarted' | 'catching-up' | 'unhealthy' | 'unreachable' | 'foreign';

export interface ProbeFailure {
  kind:
    | 'refused'
    | 'timeout'
    | 'tls'
    | 'denied'
    | 'foreign'
    | 'misadvertised'
    | 'no-leader'
    | 'stalled'
    | 'behind'
    | 'failed';
  port: 'client' | 'peer';
  url: string;
  detail: string;
}

export interface Member {
  id: string;
  name: string;
  nodeName: string | null;
  role: 'voter' | 'learner';
  isLeader: boolean;
  /** A learner is healthy only once it is fit to vote: it answers on both ports and has no lag. */
  state: MemberState;
  failure: ProbeFailure | null;
  /** Whether it answered on either port, or leads the members that did. */
  alive: boolean;
  peerUrls: string[];
  /** Those of its peer URLs that failed their probe. */
  peerFailures?: PeerFailure[];
  /** In its peer certificate, if the peer port answered. */
  peerCommonName?: string;
  peerTls?: PeerTls;
  peerSerial?: string;
  clientUrls: string[];
  /** The client URL that answered as this member. */
  answeredAt: string | null;
  /** The IPs and DNS names in its URLs, and the IPs of those names. */
  hosts: string[];
  version: string | null;
  dbSizeBytes: number | null;
  /** As this replica last read it in the member's metrics. Absent until it has tried. */
  quotaBytes?: number | null;
  appliedIndex: number | null;
  lagEntries: number | null;
  latencyMs: number | null;
  certificateExpiresAt: number | null;
  /** Present while it holds the maintenance lock. */
  maintenance?: MaintenanceRecord;
}

/** One of the clusters that the endpoints show, when they show more than one. */
export interface Partition {
  url: string;
  clusterId: string;
  memberNames: string[];
  /** It fell silent before its records were read, which would show whether it is a recovery. */
  isUnread?: boolean;
}

/** A member of a cluster that a recovery has replaced, whose etcd still runs. */
export interface RevivedMember {
  url: string;
  clusterId: string;
  memberName: string | null;
}

export interface Switches {
  /** The gate's user, if etcd has auth on and that user lacks the root role. */
  userWithoutRoot: string | null;
  isDowngrading: boolean;
}

export interface Cluster {
  id: string;
  kind: ClusterKind;
  /** When the observation began. Decisions use it as the current time. */
  observedAt: number;
  /** Whether a linearizable read succeeded, so that `members` and `records` are current. */
  hasQuorum: boolean;
  leaderId: string | null;
  revision: number;
  members: Member[];
  alarms: { memberId: string; type: string }[];
  /** Empty unless the cluster is split. */
  partitions: Partition[];
  revived: RevivedMember[];
  /** Configured endpoints that lead to no member. */
  staleEndpoints: string[];
  /** As this replica last read them. Absent where they cannot be read. */
  switches?: Switches | 'unread';
  records: Records;
  /** Those that were read and cannot be used. `records` leaves them out. */
  damagedRecords: DamagedRecord[];
}

export const votersOf = (cluster: Pick<Cluster, 'members'>): Member[] =>
  cluster.members.filter(({ role }) => role === 'voter');

export const learnersOf = (cluster: Cluster): Member[] =>
  cluster.members.filter(({ role }) => role === 'learner');

export const memberById = (cluster: Cluster, id: string): Member | undefined =>
  cluster.members.find((member) => member.id === id);

export const isHealthy = (member: Member): boolean => member.state === 'healthy';

/** Safety rule 12: a member in maintenance may go down at any moment. */
export const isDependable = (member: Member): boolean => isHealthy(member) && !member.maintenance;

export const hasAlarm = ({ alarms }: Cluster, type: 'NOSPACE' | 'CORRUPT'): boolean =>
  alarms.some((alarm) => alarm.type === type);

/** An all but empty database is far from any quota, so its quota is not worth reading. */
export const holdsData = ({ dbSizeBytes }: Member): boolean => (dbSizeBytes ?? 0) >= 128 * 1024;

export const refOf = ({ id, name }: MemberRef): MemberRef => ({ id, name });

/** Names a member in a message. The name is escaped, because another tool may have chosen it. */
export const label = ({ id, name }: MemberRef): string =>
  name === '' ? `the unnamed member ${id}` : `${printable(name)} (${id})`;

export const sentence = (text: string): string =>
  text.startsWith('the ') ? `T${text.slice(1)}` : text;

/** Completes a sentence that starts with the member's name. */
export function describeFailure({ kind, port, url, detail }: ProbeFailure): string {
  const where = `its ${port} URL ${printable(url)}`;
  switch (kind) {
    case 'refused':
      return `does not answer: ${where} refused the connection`;
    case 'timeout':
      return `does not answer: ${where} timed out`;
    case 'tls':
      return `fails TLS at ${where} (${printable(detail)})`;
    case 'denied':
      return `turns the gate away at ${where} (${printable(detail)})`;
    case 'foreign':
      return `is not at ${where}: something foreign answers there (${detail})`;
    case 'misadvertised':
      return `is running, but not at ${where} (${printable(detail)})`;
    case 'no-leader':
      return 'answers, but has no leader';
    case 'stalled':
      return 'is behind the leader: a read through it did not finish';
    case 'behind':
      return `is ${detail} ${detail === '1' ? 'entry' : 'entries'} behind the leader`;
    case 'failed':
      return `does not answer at ${where} (${printable(detail)})`;
  }
}

export interface Quorum {
  available: boolean;
  voters: number;
  healthy: number;
  needed: number;
  /** How many more voters may fail. */
  faultTolerance: number;
}

export const majorityOf = (voters: number): number => Math.floor(voters / 2) + 1;

/** What the quorum would be if these were the members. */
export function quorumAmong(members: Member[]): Quorum {
  const voters = votersOf({ members });
  const healthy = voters.filter(isDependable).length;
  const needed = majorityOf(voters.length);
  return {
    available: healthy >= needed,
    voters: voters.length,
    healthy,
    needed,
    faultTolerance: Math.max(0, healthy - needed),
  };
}

/** A cluster can have its quorum even though the gate reaches less than a majority of it. */
export const quorumOf = (cluster: Cluster): Quorum => ({
  ...quorumAmong(cluster.members),
  available: cluster.hasQuorum,
});

export const without = <C extends Cluster>(cluster: C, gone: readonly { id: string }[]): C => ({
  ...cluster,
  members: cluster.members.filter((member) => !gone.some(({ id }) => id === member.id)),
});
