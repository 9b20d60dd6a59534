/** What the nodes' own reports add to the findings. */

import { refOf, type Cluster, type Member } from '../cluster.ts';
import type { NodeReport, NodeReportRecord } from '../node-report.ts';
import { admissionOf } from '../ownership.ts';
import type { Warning } from './warnings.ts';

/** Undefined for a member that has never run `sync`. */
export function nodeReportOf(
  cluster: Cluster,
  reports: readonly NodeReportRecord[],
  member: Pick<Member, 'id'>,
): NodeReport | undefined {
  const id = admissionOf(cluster, member.id)?.id;
  return reports.find(({ admissionId }) => admissionId === id)?.report;
}

function restartRemedy({ watches, controlsEtcd }: NodeReport): string {
  if (watches && controlsEtcd) return 'To restart each member in turn, run: joingate rollout';
  return 'Restart its etcd under "joingate maintenance run", and then run "joingate sync" on its host.';
}

export function restartPending(member: Pick<Member, 'id' | 'name'>, report: NodeReport): Warning[] {
  if (report.awaitingRestart.length === 0) return [];
  return [
    {
      code: 'RESTART_PENDING',
      member: refOf(member),
      message: `etcd on ${member.name} started before the last change to ${report.awaitingRestart.join(' and ')}, and does not use it yet.`,
      remedy: restartRemedy(report),
    },
  ];
}

export const pendingRestarts = (
  cluster: Cluster,
  reports: readonly NodeReportRecord[],
): Warning[] =>
  cluster.members.flatMap((member) => {
    const report = nodeReportOf(cluster, reports, member);
    return report ? restartPending(member, report) : [];
  });
