/** From the use cases' results to the API's answers. */

import type { Event } from '../contract/events.ts';
import type * as join from '../contract/join.ts';
import type * as members from '../contract/members.ts';
import type { Rollout } from '../contract/rollout.ts';
import type { MintedToken, TokenInfo } from '../contract/tokens.ts';
import type { Minted } from '../services/tokens/tokens.ts';
import { refOf } from '../core/cluster.ts';
import { isoTime } from '../core/durations.ts';
import type { FoundingGrant } from '../core/grants.ts';
import type { EventRecord, TokenRecord } from '../core/records.ts';
import { progressOf } from '../core/rules/promotion.ts';
import type { RolloutProgress } from '../core/rules/rollout-progress.ts';
import type { AdmittedMember } from '../core/ownership.ts';
import type { JoinResult } from '../services/certificates/join-result.ts';
import type { ClusterReport, MemberReport } from '../core/report.ts';

const timeOrNull = (timeMs: number | null | undefined): string | null =>
  typeof timeMs === 'number' ? isoTime(timeMs) : null;

export const presentMember = (member: MemberReport): members.Member => ({
  id: member.id,
  name: member.name,
  nodeName: member.nodeName,
  role: member.role,
  isLeader: member.isLeader,
  state: member.state,
  peerUrls: member.peerUrls,
  clientUrls: member.clientUrls,
  version: member.version,
  dbSizeBytes: member.dbSizeBytes,
  lagEntries: member.lagEntries,
  latencyMs: member.latencyMs === null ? null : Math.round(member.latencyMs * 10) / 10,
  certificateExpiresAt: timeOrNull(member.certificateExpiresAt),
  ...(member.maintenance && {
    maintenance: {
      actor: member.maintenance.actor,
      owner: member.maintenance.owner,
      since: isoTime(member.maintenance.since),
      overdueAt: isoTime(member.maintenance.overdueAt),
    },
  }),
  ...(member.node !== undefined && { node: member.node && { name: member.node.name } }),
});

export const presentRollout = (progress: RolloutProgress): Rollout => ({
  ...progress,
  startedAt: isoTime(progress.startedAt),
});

export const presentCluster = (report: ClusterReport): members.MemberList => ({
  clusterId: report.cluster.id,
  kind: report.cluster.kind,
  leaderId: report.cluster.leaderId,
  observedAt: isoTime(report.cluster.observedAt),
  admitting: report.admitting,
  quorum: report.quorum,
  members: report.members
    .toSorted((a, b) => (a.name < b.name ? -1 : Number(a.name > b.name)))
    .map(presentMember),
  ...(report.formerVoters.length > 0 && { formerVoters: report.formerVoters.map(presentMember) }),
  findings: report.findings,
  ...(report.rollout && { rollout: presentRollout(report.rollout) }),
  ...(report.recovery && { recovery: report.recovery }),
});

/** The member list is the truth: another tool may have promoted it before the record knows. */
const presentAdmitted = ({
  admission,
  member,
}: AdmittedMember): Omit<join.JoinStatus, 'progress'> => ({
  id: admission.id,
  state: member.role === 'voter' ? 'promoted' : 'admitted',
  member: presentMember(member),
  expiresAt: member.role === 'voter' ? null : isoTime(admission.expiresAt),
});

export const presentStatus = (admitted: AdmittedMember): join.JoinStatus => ({
  ...presentAdmitted(admitted),
  progress: progressOf(admitted.member),
});

export const presentPromotion = (admissionId: string, token: string): join.Promotion => ({
  url: `/v1/join/${admissionId}/promote`,
  token,
});

export const presentJoinResult = (result: JoinResult): join.Admission => ({
  ...presentAdmitted(result),
  clusterId: result.clusterId,
  kind: result.kind,
  etcdConfig: result.etcdConfig,
  listeners: result.listeners,
  credentials: result.credentials,
  revoked: result.revoked,
  promotion: presentPromotion(result.admission.id, result.promotionToken),
  warnings: result.warnings,
  ...(result.replaced && { replaced: result.replaced.map(refOf) }),
});

export const presentEvent = (event: EventRecord): Omit<Event, 'id'> => ({
  time: isoTime(event.time),
  type: event.type,
  actor: event.actor,
  member: event.member,
  reason: event.reason,
});

export const presentToken = ({ grant, ...record }: TokenRecord): TokenInfo => ({
  id: record.id,
  role: grant?.role ?? null,
  expiresAt: timeOrNull(grant?.expiresAt),
  uses: grant?.uses ?? null,
  used: record.used,
  name: grant?.name ?? null,
  cidr: grant?.cidr ?? null,
  allowReplace: grant?.allowReplace ?? false,
  createdAt: timeOrNull(record.createdAt),
  createdBy: record.createdBy,
  revokedAt: timeOrNull(record.revokedAt),
});

export const presentMinted = ({ record, token }: Minted): MintedToken => ({
  ...presentToken(record),
  token,
});

export const presentFoundingToken = (
  { id, role, expiresAt }: FoundingGrant,
  token: string,
  createdAt: number,
): MintedToken => ({
  id,
  role,
  expiresAt: timeOrNull(expiresAt),
  uses: null,
  used: 0,
  name: null,
  cidr: null,
  allowReplace: false,
  createdAt: timeOrNull(createdAt),
  createdBy: null,
  revokedAt: null,
  token,
});
