/** Who would still accept a certificate that should be refused, and why. */

import type { ClientRecord } from '../client-record.ts';
import { label, refOf, sentence, type Cluster, type Member } from '../cluster.ts';
import { isoTime } from '../durations.ts';
import { printable } from '../input.ts';
import type { NodeReport, NodeReportRecord } from '../node-report.ts';
import { admissionOf } from '../ownership.ts';
import type { EventRecord } from '../records.ts';
import { hostOf } from '../remedies.ts';
import { listTag, REMEMBERED_MS } from '../revocation/list.ts';
import {
  MAX_REVOKED_SERIALS,
  type RevocationRecords,
  type RevocationsRecord,
} from '../revocation/records.ts';
import { counted } from '../wording.ts';
import { nodeReportOf } from './node-reports.ts';
import { revocationsOf, type Revocations } from './revocation.ts';
import type { Warning } from './warnings.ts';

const code = 'REVOCATION_NOT_ENFORCED';
const MAX_NAMES = 5;
const LIST_IS_FULL = `The revocation list is at its limit of ${MAX_REVOKED_SERIALS} certificates.`;
const ROLLOUT = 'To restart each member in turn with the list, run: joingate rollout';

const replaceCas = ({ kind }: Cluster): string =>
  kind === 'joingate'
    ? 'If the key may be in the wrong hands, replace the CAs with "joingate ca rotate".'
    : "If the key may be in the wrong hands, replace etcd's CAs with the tool that made them.";

function gapOf(
  member: Member,
  report: NodeReport | undefined,
  tag: string,
): [why: string, remedy: string] | null {
  const watch = `Keep "joingate sync --watch" running on ${hostOf(member)}. With the shipped units, run: systemctl enable --now joingate-sync`;
  switch (report?.revocation?.enforcement) {
    case undefined:
      return ['it runs no sync', watch];
    case 'not-configured':
      return ['its etcd.yaml names no revocation list', ROLLOUT];
    case 'restart-pending':
      return ['its etcd reads the revocation list only after a restart', ROLLOUT];
    case 'peers-only':
      return [
        'its client port asks for no certificate',
        'Take allowClientsWithoutCerts out of joingate.yaml, and restart the gate. Then run: joingate rollout',
      ];
    case 'on':
      return report.revocation.tag === tag
        ? null
        : ['its sync has not installed the latest list', watch];
  }
}

function memberGaps(
  cluster: Cluster,
  { certificates }: Revocations,
  reports: readonly NodeReportRecord[],
): Warning[] {
  if (certificates.length === 0) return [];
  const tag = listTag(certificates);
  // A learner that joins has just been given the list, and has had no time to report.
  const judged = cluster.members.filter((m) => m.role === 'voter' || !admissionOf(cluster, m.id));
  return judged.flatMap((member) => {
    const gap = admissionOf(cluster, member.id)
      ? gapOf(member, nodeReportOf(cluster, reports, member), tag)
      : ['it is a stock server, which joingate does not configure', replaceCas(cluster)];
    if (!gap) return [];
    const [why = '', remedy = ''] = gap;
    const message = sentence(`${label(member)} may still accept a revoked certificate: ${why}.`);
    return { code, member: refOf(member), message, remedy };
  });
}

/** The members that went before any serial of theirs was recorded. Only an event is left of them. */
function neverRecorded(
  { observedAt }: Cluster,
  known: readonly { admissionId?: string }[],
  events: readonly EventRecord[],
): string[] {
  const ids = new Set(known.map(({ admissionId }) => admissionId));
  return events
    .filter(({ type }) => ['removed', 'withdrawn', 'expired'].includes(type))
    .filter(({ time }) => observedAt - time < REMEMBERED_MS)
    .filter(({ admissionId }) => admissionId !== null && !ids.has(admissionId))
    .map(({ member }) => member?.name ?? '');
}

function unrecorded(cluster: Cluster, holders: readonly string[]): Warning[] {
  const names = [...new Set(holders)].map(printable);
  if (names.length === 0) return [];
  const more = names.length > MAX_NAMES ? ` and ${names.length - MAX_NAMES} more` : '';
  const message = `${names.slice(0, MAX_NAMES).join(', ')}${more} may hold a certificate from before serials were kept. Every member accepts that until it expires.`;
  return [{ code, message, remedy: replaceCas(cluster) }];
}

function overflow(cluster: Cluster, { list }: Revocations): Warning[] {
  if (!list.overflow) return [];
  const { count, lastName, until } = list.overflow;
  const message = `${LIST_IS_FULL} It had no room for ${counted(count, 'holder')}, most recently ${printable(lastName)}. Every member accepts their certificates until ${isoTime(until)}.`;
  return [{ code, message, remedy: replaceCas(cluster) }];
}

/** For a client that has been revoked. A full list takes its name, and none of its serials. */
export function clientLeftOffList(
  cluster: Cluster,
  { holders, overflow }: RevocationsRecord,
  { id, name, keepUntil }: ClientRecord,
): Warning[] {
  const isListed = holders.some((holder) => holder.id === id && holder.certificates.length > 0);
  if (!overflow || isListed || keepUntil <= cluster.observedAt) return [];
  const message = `${LIST_IS_FULL} It had no room for the client ${name}, so every member accepts its certificates until ${isoTime(keepUntil)}.`;
  return [{ code, message, remedy: replaceCas(cluster) }];
}

export interface RevocationInputs {
  records: RevocationRecords;
  /** Only a thorough report reads them. */
  events?: readonly EventRecord[];
  /** When the oldest trusted CA was made. A holder that went before then has no certificate that works. */
  trustedSince?: number;
}

export function revocationGaps(
  cluster: Cluster,
  { records, events = [], trustedSince = 0 }: RevocationInputs,
  reports: readonly NodeReportRecord[],
): Warning[] {
  const revocations = revocationsOf(cluster, records);
  if (!revocations) return [];
  const { holders } = revocations.list;
  const partly = holders.filter(
    ({ unrecordedUntil = 0, revokedAt }) =>
      unrecordedUntil > cluster.observedAt && revokedAt >= trustedSince,
  );
  const since = events.filter(({ time }) => time >= trustedSince);
  return [
    ...memberGaps(cluster, revocations, reports),
    ...unrecorded(cluster, [
      ...partly.map(({ name }) => name),
      ...(records.list ? neverRecorded(cluster, [...holders, ...records.holders], since) : []),
    ]),
    ...overflow(cluster, revocations),
  ];
}
