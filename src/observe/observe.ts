/** One observation: probe every member, read the member list and the records, and judge each member. */

import { canonicalUrl, hostAndPort } from '../core/addresses.ts';
import type { ClusterKind } from '../core/names.ts';
import type { Observation, Origin } from '../core/observation.ts';
import type { RecordRef } from '../core/records.ts';
import { formerVoterUrls } from '../core/rules/former-voters.ts';
import { lineageOf, type Lineage } from '../core/rules/lineage.ts';
import { withMaintenance } from '../core/rules/maintenance.ts';
import { decodeSound } from '../store/codec.ts';
import type { EtcdAccess } from '../store/endpoints.ts';
import { EtcdFault, orFault, type ListedMember } from '../store/etcd.ts';
import { recordKey } from '../store/keys.ts';
import { findDamage, findStuckLock } from './damage.ts';
import { diagnose, ownResult } from './diagnosis.ts';
import { Clusters } from './other-clusters.ts';
import { atDistance, Prober, type ProbeResult } from './prober.ts';
import { recordsOf, refsToRead, answersFrom, findSource } from './source.ts';
import { partitionOf, splitFrom } from './split-brain.ts';

/** Under steady writes a healthy learner is always a moment behind. These pauses let it catch up. */
const CATCH_UP_PAUSES_MS = [0, 10, 20, 40, 80, 160];
const SECOND_PROBE_TIMEOUT_MS = 200;

interface Timing {
  observedAt: number;
  roundTripMs: number;
}

/** Probes again where a member is a moment behind: a learner with its log, a new voter with its role. */
async function letCatchUp(
  prober: Prober,
  listed: ListedMember,
  leader: ProbeResult,
  { clock }: EtcdAccess,
  { observedAt, roundTripMs }: Timing,
): Promise<void> {
  const urlIfBehind = (): string | undefined => {
    const result = ownResult(listed, prober, leader.status.clusterId);
    const isBehind = listed.isLearner
      ? result && result.status.appliedIndex < leader.status.commitIndex
      : result?.status.isLearner;
    return isBehind ? result?.url : undefined;
  };
  let url = urlIfBehind();
  for (const pauseMs of CATCH_UP_PAUSES_MS) {
    if (url === undefined) return;
    if (pauseMs > 0 && clock.now() + pauseMs > observedAt + prober.timeoutFor(url)) break;
    if (pauseMs > 0) await clock.sleep(pauseMs);
    await prober.probeAgain(url, SECOND_PROBE_TIMEOUT_MS + roundTripMs);
    url = urlIfBehind();
  }
  if (url !== undefined) prober.giveUpOn(url);
}

/** Asks again, because a status from before the linearizable read may name a leader that has died. */
async function leaderNamedBy(
  { url }: ProbeResult,
  { etcd }: EtcdAccess,
  roundTripMs: number,
): Promise<string | null> {
  const status = await orFault(etcd.status(url, atDistance(SECOND_PROBE_TIMEOUT_MS, roundTripMs)));
  return status instanceof EtcdFault ? null : status.leaderId;
}

/**
 * Where the old cluster may still run. A dead host there is usual and may stay for long, so it gets
 * the whole timeout only while a restore has yet to be recorded.
 */
async function probeFormerVoters(
  prober: Prober,
  urls: readonly string[],
  { isUnrecordedRestore }: Lineage,
  roundTripMs: number,
): Promise<void> {
  const briefMs = atDistance(SECOND_PROBE_TIMEOUT_MS, roundTripMs);
  const timeoutMs = (url: string): number =>
    isUnrecordedRestore ? prober.timeoutFor(url) : briefMs;
  const unprobed = urls.filter((url) => !prober.results.has(url));
  await Promise.all(unprobed.map((url) => prober.probeAgain(url, timeoutMs(url))));
}

/** `asked` names extra records to read. `earlier` is from this request's last observation, if any. */
export async function observe(
  access: EtcdAccess,
  kind: ClusterKind,
  asked: readonly RecordRef[],
  earlier: Origin | null,
): Promise<Observation> {
  const { etcd, clock, endpoints } = access;
  const observedAt = clock.now();
  const prober = new Prober(access, earlier);
  await prober.run();

  const clusters = new Clusters(prober, access, kind);
  const answers = answersFrom(prober, await clusters.toFollow());
  const source = await findSource(prober, answers, asked, access);
  const { members: listed, entries, hasQuorum } = source;
  const {
    url: sourceUrl,
    status: { clusterId },
  } = source.result;
  const roundTripMs = Math.min(...answers.map(({ latencyMs }) => latencyMs));
  const others = hasQuorum ? answers.filter(({ url }) => url !== sourceUrl) : [];
  const refs = refsToRead(asked, entries);
  const records = recordsOf(entries, refs);
  const sketch = { id: clusterId, kind, members: listed, records };
  const lineage = lineageOf(sketch, hasQuorum);
  const formerUrls = formerVoterUrls(sketch);
  const [splitOff, damaged, stuckLock] = await Promise.all([
    splitFrom(etcd, source.result, others, roundTripMs),
    findDamage(access, sourceUrl, entries),
    hasQuorum ? findStuckLock(access, sourceUrl, entries, observedAt) : [],
    prober.cover(listed, clusterId),
    // Under the lock an observation must be quick, and no change depends on a replaced cluster.
    earlier && !lineage.isUnrecordedRestore
      ? null
      : probeFormerVoters(prober, formerUrls, lineage, roundTripMs),
  ]);
  const { revived, rivals } = await clusters.besides(lineage);

  const ours = answers.filter((result) => !splitOff.includes(result));
  const withQuorum = ours.filter(({ quorumFault }) => !quorumFault);
  const leader = withQuorum.find(({ status }) => status.leaderId === status.memberId);
  if (leader) {
    const timing = { observedAt, roundTripMs };
    await Promise.all(listed.map((m) => letCatchUp(prober, m, leader, access, timing)));
  }
  const leaderId = hasQuorum
    ? (leader?.status.memberId ?? (await leaderNamedBy(source.result, access, roundTripMs)))
    : null;

  const commitIndex = leader?.status.commitIndex ?? null;
  const { admissions } = records;
  const [maintenance = null] = decodeSound('maintenance', entries);
  const facts = { probes: prober, listed, clusterId, kind, leaderId, commitIndex, admissions };

  const memberUrls = listed.flatMap(({ clientUrls }) => clientUrls.map(canonicalUrl));
  if (lineage.recoveredAt !== null) endpoints.lineage = lineage;
  // A restore by hand can give a cluster the ID of one that was replaced.
  else if (lineage.isUnrecordedRestore) endpoints.lineage = null;
  // A URL that answers for this cluster is kept even if it is not listed: the list may be from a split brain.
  endpoints.follow(clusterId, listed, [...memberUrls, ...answers.map(({ url }) => url)]);
  if (hasQuorum) endpoints.preferred = sourceUrl;

  const hostOf = (url: string): string | undefined => hostAndPort(url)?.host;
  // A founder that has yet to start has no client URL, and its endpoint will be needed.
  const awaitedHosts = listed.flatMap(({ name, clientUrls, peerUrls }) =>
    name !== '' && clientUrls.length === 0 ? peerUrls.map(hostOf) : [],
  );
  const leadsToMember = (url: string): boolean =>
    awaitedHosts.includes(hostOf(url)) ||
    [...memberUrls, ...formerUrls].includes(url) ||
    ours.some((result) => result.url === url);
  const otherClusters = [...splitOff, ...rivals];
  const alarms = withQuorum.flatMap(({ status }) => status.alarms);
  const revisions = new Map([
    ...refs.map((ref) => [recordKey(ref), 0] as const),
    ...entries.map(({ key, revision }) => [key, revision] as const),
  ]);
  return {
    id: clusterId,
    kind,
    observedAt,
    hasQuorum,
    leaderId,
    revision: source.revision,
    members: listed.map((member) =>
      withMaintenance(diagnose(member, facts), clusterId, maintenance),
    ),
    alarms: [...new Map(alarms.map((a) => [`${a.memberId} ${a.type}`, a])).values()],
    partitions: (otherClusters.length > 0 ? [source.result, ...otherClusters] : []).map((result) =>
      partitionOf(result, clusters.isUnread(result.status.clusterId)),
    ),
    revived,
    staleEndpoints: prober.seeds
      .filter(({ urls }) => !urls.some(leadsToMember))
      .map(({ endpoint }) => endpoint),
    records,
    damagedRecords: [...damaged, ...stuckLock],
    evidence: {},
    origin: { url: sourceUrl, revisions, silentUrls: prober.silentUrls(), roundTripMs },
  };
}
