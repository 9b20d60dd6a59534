import type { Cluster, Member } from '../core/cluster.ts';
import { worstFirst, type Finding } from '../core/findings.ts';
import { quorumOf, type Quorum } from '../core/quorum.ts';
import { recoveryOf, type Recovery } from '../core/recovery.ts';
import { joinBlockers } from '../core/rules/health.ts';
import { clusterWarnings } from '../core/rules/warnings.ts';
import type { Context } from './context.ts';
import { findMember, noSuchMember } from './selection.ts';

export interface ClusterReport {
  cluster: Cluster;
  quorum: Quorum;
  admitting: boolean;
  findings: Finding[];
  recovery: Recovery | null;
}

/** Readers that share a look share its report, and whatever is rendered from it. */
const reports = new WeakMap<Cluster, ClusterReport>();

function reportOn(cluster: Cluster, { issuer }: Context): ClusterReport {
  const blockers = joinBlockers(cluster);
  return {
    cluster,
    quorum: quorumOf(cluster),
    admitting: blockers.length === 0,
    findings: worstFirst<Finding>([...blockers, ...clusterWarnings(cluster, issuer.authorities)]),
    recovery: recoveryOf(cluster),
  };
}

/** Everything that an operator needs to see. It answers without quorum too. */
export async function reportCluster(context: Context): Promise<ClusterReport> {
  const cluster = await context.observer.recent();
  const report = reports.get(cluster) ?? reportOn(cluster, context);
  reports.set(cluster, report);
  return report;
}

export async function reportMember({ observer }: Context, id: string): Promise<Member> {
  const shared = findMember(await observer.recent(), id);
  if (shared) return shared;
  // It may have been added a moment ago, through another replica.
  const cluster = await observer.fresh();
  const member = findMember(cluster, id);
  if (!member) throw noSuchMember(cluster, id);
  return member;
}
