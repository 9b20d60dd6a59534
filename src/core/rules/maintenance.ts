/** What the maintenance lock means for everybody else (safety rules 12 and 13). */

import { label, refOf, sentence, type Cluster, type Member } from '../cluster.ts';
import { formatDuration, isoTime } from '../durations.ts';
import type { Cause } from '../findings.ts';
import { printable } from '../input.ts';
import type { MaintenanceRecord } from '../maintenance-record.ts';
import { hostOf, removalSteps } from '../remedies.ts';
import type { Warning } from './warnings.ts';

export type MemberInMaintenance = Member & { maintenance: MaintenanceRecord };

/** A record whose member has gone, or that came from another cluster in a snapshot, holds nothing. */
export const withMaintenance = (
  member: Member,
  clusterId: string,
  record: MaintenanceRecord | null,
): Member =>
  record?.clusterId === clusterId && record.member.id === member.id
    ? { ...member, maintenance: record }
    : member;

export const memberInMaintenance = (cluster: Cluster): MemberInMaintenance | undefined =>
  cluster.members.find((member): member is MemberInMaintenance => !!member.maintenance);

export const isOverdue = ({ observedAt }: Cluster, { overdueAt }: MaintenanceRecord): boolean =>
  observedAt >= overdueAt;

/** Such a member is expected to be silent, so nothing may replace it unattended. */
export const isInTimelyMaintenance = (cluster: Cluster, { maintenance }: Member): boolean =>
  maintenance !== undefined && !isOverdue(cluster, maintenance);

export const endCommand = ({ id }: { id: string }): string =>
  `joingate maintenance end --member ${id}`;

export function maintenanceInProgress(cluster: Cluster, member: MemberInMaintenance): Cause {
  const { actor, owner, since, overdueAt } = member.maintenance;
  const job = owner === undefined ? '' : ` (${printable(owner)})`;
  // No other node's token can begin it.
  const who = actor.startsWith('admission:') ? 'its own node' : printable(actor);
  const isLate = isOverdue(cluster, member.maintenance);
  return {
    code: 'MAINTENANCE_IN_PROGRESS',
    member: refOf(member),
    ...(!isLate && { isNormal: true }),
    message: `${sentence(label(member))} is in maintenance, which ${who}${job} began at ${isoTime(since)}. It ${isLate ? 'was' : 'is'} due to end by ${isoTime(overdueAt)}.`,
    remedy: `Wait for it to end. If the work on ${hostOf(member)} is done, run: ${endCommand(member)}`,
  };
}

export function nobodyIsInMaintenance(cluster: Cluster): Cause[] {
  const member = memberInMaintenance(cluster);
  return member ? [maintenanceInProgress(cluster, member)] : [];
}

/** Why these members may not be removed without a person asking for it. */
export const sparedByMaintenance = (cluster: Cluster, members: readonly Member[]): Cause[] =>
  members.some((member) => isInTimelyMaintenance(cluster, member))
    ? nobodyIsInMaintenance(cluster)
    : [];

export function overdueMaintenance(cluster: Cluster): Warning[] {
  const member = memberInMaintenance(cluster);
  if (!member || !isOverdue(cluster, member.maintenance)) return [];
  const late = formatDuration(cluster.observedAt - member.maintenance.overdueAt);
  const host = hostOf(member);
  return [
    {
      code: 'MAINTENANCE_OVERDUE',
      member: refOf(member),
      message: `The maintenance of ${label(member)} is ${late} overdue. Until it ends, no node can join and no other member can begin one.`,
      remedy: member.alive
        ? `If nobody is working on ${host}, run: ${endCommand(member)}`
        : `Bring ${host} back, and then end the maintenance. If it is gone for good, ${removalSteps(member, cluster.kind)}`,
    },
  ];
}
