/** Everything that an operator needs to see of a cluster: `members`, `doctor`, the page and the metrics. */

import type { ClientRecord } from './client-record.ts';
import { quorumOf, type Cluster, type Member, type Quorum } from './cluster.ts';
import { worstFirst, type Finding } from './findings.ts';
import type { NodeReportRecord } from './node-report.ts';
import { matchNodes, type KubeNode } from './nodes.ts';
import { afterChange } from './plans/effects.ts';
import { planDueAction } from './plans/reconcile.ts';
import { afterRestore } from './plans/restore.ts';
import type { Policy } from './policy.ts';
import { recoveryOf, type Recovery } from './recovery.ts';
import { expiringClients } from './rules/clients.ts';
import type { RolloutRecord, RolloutTarget } from './rollout.ts';
import { lesserDamage } from './rules/damage.ts';
import { asMember, awaitedVoters, oldClusterRuns } from './rules/former-voters.ts';
import { dueChange, pendingChange } from './rules/intents.ts';
import { activeReservation, clusterCauses, serverIsExpected } from './rules/join.ts';
import { pendingRestarts } from './rules/node-reports.ts';
import { votersWithoutNode } from './rules/orphans.ts';
import { revocationGaps, type RevocationInputs } from './rules/revocation-gaps.ts';
import {
  rolloutProgress,
  rolloutWarnings,
  type RolloutProgress,
} from './rules/rollout-progress.ts';
import { unfinishedRotation } from './rules/rotation.ts';
import { oldSnapshot } from './rules/snapshots.ts';
import { inWorkingOrder } from './rules/under-alarm.ts';
import { clusterWarnings, type CaExpiry, type Warning } from './rules/warnings.ts';
import { SEVERITIES, verdictOf, withSeverity } from './verdict.ts';

/** `node` is absent while the Nodes are unknown. */
export type MemberReport = Member & { node?: KubeNode | null };

export interface ClusterReport {
  cluster: Cluster;
  members: MemberReport[];
  /** Those from before a recovery that may still come back. */
  formerVoters: Member[];
  quorum: Quorum;
  admitting: boolean;
  findings: Finding[];
  /** One that is running or halted. */
  rollout: RolloutProgress | null;
  recovery: Recovery | null;
  /** Null if they could not be read. */
  clients: readonly ClientRecord[] | null;
  snapshotSavedAt: number | null;
}

export interface ReportRequest {
  /** The Nodes, or why they are unknown. Undefined without --kubeconfig. */
  nodes: readonly KubeNode[] | { finding: Warning } | undefined;
  authorities: readonly CaExpiry[];
  clients?: readonly ClientRecord[] | null;
  policy: Policy;
  rollout?: { record: RolloutRecord; own: RolloutTarget | null } | null;
  snapshotSavedAt?: number | null;
  nodeReports?: readonly NodeReportRecord[];
  revocation?: RevocationInputs | null;
}

/** A join first does what is due, such as removing an expired learner, so that blocks nothing. */
function joinOutlook(cluster: Cluster, policy: Policy): Finding[] {
  const due = planDueAction(cluster)?.intent;
  if (due) return [dueChange(due), ...joinOutlook(afterChange(cluster, due), policy)];
  const reservation = activeReservation(cluster);
  return [
    ...clusterCauses(cluster, policy),
    ...(reservation ? [serverIsExpected(reservation)] : []),
  ];
}

export function reportOn(
  observed: Cluster,
  {
    nodes,
    authorities,
    clients = null,
    policy,
    rollout,
    snapshotSavedAt = null,
    nodeReports = [],
    revocation,
  }: ReportRequest,
): ClusterReport {
  const cluster = afterRestore(observed);
  const matches = nodes && !('finding' in nodes) ? matchNodes(cluster.members, nodes) : null;
  const progress =
    rollout && rolloutProgress(cluster, rollout.record, { reports: nodeReports, own: rollout.own });
  const findings = worstFirst<Finding>([
    ...joinOutlook(cluster, policy),
    ...oldClusterRuns(cluster),
    ...lesserDamage(cluster),
    ...pendingChange(cluster),
    ...(progress ? rolloutWarnings(cluster, rollout.record, progress) : []),
    ...clusterWarnings(cluster, authorities),
    ...expiringClients(clients ?? [], cluster.observedAt),
    ...unfinishedRotation(policy.rotationPhase),
    ...oldSnapshot(cluster, snapshotSavedAt),
    ...pendingRestarts(cluster, nodeReports),
    ...(revocation ? revocationGaps(cluster, revocation, nodeReports) : []),
    ...votersWithoutNode(matches ?? [], policy),
    ...(nodes && 'finding' in nodes ? [nodes.finding] : []),
  ]);
  return {
    cluster,
    members: matches?.map(({ member, node }) => ({ ...member, node })) ?? cluster.members,
    formerVoters: awaitedVoters(cluster).map(asMember),
    quorum: quorumOf(cluster),
    clients,
    admitting: verdictOf(findings.filter(({ allowsJoins }) => !allowsJoins)) === 'open',
    findings: inWorkingOrder(SEVERITIES.flatMap((severity) => withSeverity(findings, severity))),
    snapshotSavedAt,
    rollout: progress && ['running', 'halted'].includes(progress.state) ? progress : null,
    recovery: recoveryOf(cluster),
  };
}
