import { decide } from '../../change/attempt.ts';
import { certificatesIn } from '../../core/certificates.ts';
import type { Cluster } from '../../core/cluster.ts';
import { nullIfRefused, Refusal } from '../../core/findings.ts';
import { BACKDATE_MS } from '../../core/limits.ts';
import { canonicalId } from '../../core/names.ts';
import type { Examined, Observation } from '../../core/observation.ts';
import { needExamination, type Depth } from '../../core/plans/examination.ts';
import { answer } from '../../core/plans/outcome.ts';
import { noSuchMember } from '../../core/plans/removal.ts';
import { reportOn, type ClusterReport, type MemberReport } from '../../core/report.ts';
import type { Components } from '../components.ts';
import { ownTarget } from '../rollout/target.ts';

/** Readers that share an observation share its report, and whatever is rendered from that. */
const reports = new WeakMap<Cluster, { inputs: unknown[]; report: ClusterReport }>();

const examinations = new WeakMap<Observation, Partial<Record<Depth, Promise<Observation>>>>();

/** The recent observation, with the evidence that a join would get, or with more. */
export async function examine(components: Components, depth: Depth): Promise<Observation> {
  const observed = await components.observer.recent();
  const shared = examinations.get(observed) ?? {};
  examinations.set(observed, shared);
  return (shared[depth] ??= decide(
    components,
    observed,
    (seen) => needExamination(seen, components.policy, depth) ?? answer(null),
  ).then(({ observation }) => observation));
}

/** Only the CAs that joingate makes are known to be dated back by BACKDATE_MS. */
function trustedSince({ issuer, policy }: Components): number {
  if (policy.kind !== 'joingate') return 0;
  const { server, peer } = issuer.trust();
  const starts = certificatesIn(server.bundle + peer.bundle).map((ca) => Date.parse(ca.validFrom));
  return Math.min(...starts) + BACKDATE_MS;
}

/** Also works without quorum, and while Kubernetes is down. */
export async function reportCluster(
  components: Components,
  observing: Promise<Examined> = examine(components, 'symptoms'),
  { hasFolder = true } = {},
): Promise<ClusterReport> {
  const { issuer, policy } = components;
  const inputs = await Promise.all([
    observing,
    // A report can do without them. Its findings name the damaged record or the outage.
    components.clients.get().catch(nullIfRefused),
    components.rollout.get(),
    components.nodes?.recentWithin(policy.probeTimeoutMs),
    components.snapshotSavedAt.get(),
    components.nodeReports.get(),
    components.revocations.records.get(),
  ]);
  const [cluster, clients, rollout, nodes, snapshotSavedAt, nodeReports, records] = inputs;
  const known = reports.get(cluster);
  if (known?.inputs.every((input, at) => input === inputs[at])) return known.report;
  // Only a thorough report looks for damaged records, and only it can afford to read every event.
  const isThorough = cluster.evidence?.damagedRecords !== undefined;
  const events = isThorough ? await components.history.get().catch(() => []) : [];
  const hasFormerHolders =
    events.length > 0 || records?.list?.holders.some((h) => h.unrecordedUntil);
  const report = reportOn(cluster, {
    nodes,
    authorities: issuer.authorities,
    clients,
    policy,
    rollout: rollout && { record: rollout, own: hasFolder ? ownTarget(components) : null },
    snapshotSavedAt,
    nodeReports,
    revocation: records && {
      records,
      events,
      trustedSince: hasFolder && hasFormerHolders ? trustedSince(components) : 0,
    },
  });
  reports.set(cluster, { inputs, report });
  return report;
}

export async function reportMember(components: Components, id: string): Promise<MemberReport> {
  const findIn = ({ members }: ClusterReport): MemberReport | undefined =>
    members.find((member) => member.id === canonicalId(id));
  const shared = findIn(await reportCluster(components));
  if (shared) return shared;
  // It may have been added a moment ago, through another replica.
  const report = await reportCluster(components, components.observer.fresh());
  const member = findIn(report);
  if (!member) throw new Refusal(noSuchMember(report.cluster, id));
  return member;
}
