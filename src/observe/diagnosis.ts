/** Works out each member's state from the probe results. */

import { canonicalUrl, hostAndPort } from '../core/addresses.ts';
import {
  memberById,
  type Cluster,
  type Member,
  type MemberState,
  type ProbeFailure,
} from '../core/cluster.ts';
import { LOCAL_SANS, nodeNameOf, type ClusterKind } from '../core/names.ts';
import type { AdmissionRecord } from '../core/records.ts';
import { EtcdFault, type ListedMember, type PeerAnswer } from '../store/etcd.ts';
import { peerFailureOf } from './peer-check.ts';
import type { ProbeResult, Prober } from './prober.ts';

export type Probes = Pick<Prober, 'results' | 'peers' | 'addresses'>;

/** What is known of the whole cluster before its members are judged one by one. */
export interface ClusterFacts {
  probes: Probes;
  listed: readonly ListedMember[];
  clusterId: string;
  kind: ClusterKind;
  leaderId: string | null;
  /** What the leader had committed when the observation began. */
  commitIndex: number | null;
  admissions: readonly Pick<AdmissionRecord, 'memberId' | 'memberName' | 'nodeName'>[];
}

const resultAmong = (
  results: (ProbeResult | EtcdFault | undefined)[],
  { id }: ListedMember,
  clusterId: string,
): ProbeResult | undefined =>
  results.find(
    (result): result is ProbeResult =>
      result !== undefined &&
      !(result instanceof EtcdFault) &&
      result.status.clusterId === clusterId &&
      result.status.memberId === id,
  );

/** What the member said at a client URL that it advertises. */
export const ownResult = (
  listed: ListedMember,
  { results }: Probes,
  clusterId: string,
): ProbeResult | undefined =>
  resultAmong(
    listed.clientUrls.map((url) => results.get(canonicalUrl(url))),
    listed,
    clusterId,
  );

function failureOf(
  port: ProbeFailure['port'],
  url: string,
  fault: EtcdFault | undefined,
): ProbeFailure {
  const kind = fault?.kind ?? 'timeout';
  const isNamed = kind === 'refused' || kind === 'timeout' || kind === 'tls' || kind === 'denied';
  return { kind: isNamed ? kind : 'failed', port, url, detail: fault?.message ?? '' };
}

function clientFailure(listed: ListedMember, { probes }: ClusterFacts): ProbeFailure {
  const url = canonicalUrl(listed.clientUrls[0] ?? '');
  const result = probes.results.get(url);
  if (result === undefined || result instanceof EtcdFault) return failureOf('client', url, result);
  const { memberId, clusterId } = result.status;
  return {
    kind: 'foreign',
    port: 'client',
    url,
    detail: `member ${memberId} of cluster ${clusterId}`,
  };
}

function peerOutcome(
  listed: ListedMember,
  { probes, clusterId }: ClusterFacts,
): PeerAnswer | ProbeFailure {
  const outcomes = listed.peerUrls.map(canonicalUrl).map((url): PeerAnswer | ProbeFailure => {
    const answer = probes.peers.get(url);
    if (answer === undefined || answer instanceof EtcdFault) return failureOf('peer', url, answer);
    if (answer.clusterId === clusterId) return answer;
    return { kind: 'foreign', port: 'peer', url, detail: `cluster ${answer.clusterId}` };
  });
  return outcomes.find((o) => 'clusterId' in o) ?? outcomes[0] ?? failureOf('peer', '', undefined);
}

type Verdict = Pick<Member, 'state' | 'failure' | 'alive'>;

/** Such a URL cannot reach the member from another host. */
const isLocalUrl = (url: string): boolean =>
  [...LOCAL_SANS, '0.0.0.0', '::'].includes(hostAndPort(url)?.host ?? '');

/** Something answers there. A URL that is not https fails with no call, so it shows nothing. */
const failsOnlyTls = ({ kind, url }: ProbeFailure): boolean =>
  kind === 'tls' && url.startsWith('https:');

function whenSilent(
  listed: ListedMember,
  peer: PeerAnswer | ProbeFailure,
  facts: ClusterFacts,
): Verdict {
  const peerAnswers = 'clusterId' in peer;
  // A founder has a name before it has started, so only the client URLs tell.
  if (listed.clientUrls.length === 0)
    return { state: 'unstarted', failure: null, alive: peerAnswers };
  const failure = clientFailure(listed, facts);
  const isWrongUrl =
    failure.kind === 'foreign' || (isLocalUrl(failure.url) && !listed.peerUrls.some(isLocalUrl));
  if (peerAnswers && isWrongUrl) {
    const detail = failure.kind === 'foreign' ? `${failure.detail} answers there` : failure.detail;
    return {
      state: 'unhealthy',
      failure: { ...failure, kind: 'misadvertised', detail },
      alive: true,
    };
  }
  if (failure.kind === 'denied') return { state: 'unhealthy', failure, alive: true };
  if (failure.kind === 'foreign') return { state: 'foreign', failure, alive: false };
  if (!peerAnswers && peer.kind === 'foreign')
    return { state: 'foreign', failure: peer, alive: false };
  // Its certificate may have expired, or its CA been rotated. It goes on voting all the same.
  const refusedTls = [failure, ...(peerAnswers ? [] : [peer])].find(failsOnlyTls);
  if (refusedTls) return { state: 'unhealthy', failure: refusedTls, alive: true };
  if (failure.kind === 'tls') return { state: 'unhealthy', failure, alive: peerAnswers };
  if (!peerAnswers) return { state: 'unreachable', failure, alive: false };
  // After a snapshot, a learner leaves its client port waiting for some seconds.
  const isLoading = listed.isLearner && failure.kind === 'timeout';
  return { state: isLoading ? 'catching-up' : 'unhealthy', failure, alive: true };
}

function whenAnswering(
  listed: ListedMember,
  result: ProbeResult,
  peer: PeerAnswer | ProbeFailure,
  lagEntries: number | null,
): Verdict {
  const sick = (state: MemberState, kind: ProbeFailure['kind']): Verdict => ({
    state,
    failure: { kind, port: 'client', url: result.url, detail: String(lagEntries) },
    alive: true,
  });
  const healthy: Verdict = { state: 'healthy', failure: null, alive: true };
  if (!listed.isLearner && !result.quorumFault) return healthy;
  if (result.quorumFault?.kind === 'denied') {
    const failure = failureOf('client', result.url, result.quorumFault);
    return { state: 'unhealthy', failure, alive: true };
  }
  if (listed.isLearner && !('clusterId' in peer))
    return { state: 'unhealthy', failure: peer, alive: true };
  if (result.status.leaderId === null || lagEntries === null) return sick('unhealthy', 'no-leader');
  if (lagEntries > 0) return sick('catching-up', 'behind');
  return listed.isLearner ? healthy : sick('unhealthy', 'stalled');
}

function hostsOf(
  { peerUrls, clientUrls }: ListedMember,
  { probes, listed }: ClusterFacts,
): string[] {
  const hostsIn = (urls: string[]): string[] =>
    urls
      .flatMap((url) => hostAndPort(url)?.host ?? [])
      .flatMap((h) => [h, ...(probes.addresses.get(h) ?? [])]);
  // Many members advertise a loopback client URL beside their real one, and some another's by mistake.
  const notItsOwn = [...LOCAL_SANS, ...hostsIn(listed.flatMap((member) => member.peerUrls))];
  const reachable = hostsIn(clientUrls).filter((host) => !notItsOwn.includes(host));
  return [...new Set([...hostsIn(peerUrls), ...reachable])];
}

export function diagnose(listed: ListedMember, facts: ClusterFacts): Member {
  const { probes, clusterId, kind, leaderId, commitIndex } = facts;
  const admission = facts.admissions.find(({ memberId }) => memberId === listed.id);
  const result = ownResult(listed, probes, clusterId);
  const peer = peerOutcome(listed, facts);
  const lagEntries =
    result && commitIndex !== null ? Math.max(0, commitIndex - result.status.appliedIndex) : null;
  const verdict = result
    ? whenAnswering(listed, result, peer, lagEntries)
    : whenSilent(listed, peer, facts);
  // A configured endpoint can reach a member that its own URLs do not.
  const answeredAt = (result ?? resultAmong([...probes.results.values()], listed, clusterId))?.url;
  return {
    id: listed.id,
    name: listed.name || (admission?.memberName ?? ''),
    nodeName: admission?.nodeName ?? nodeNameOf(listed.name, kind),
    role: listed.isLearner ? 'learner' : 'voter',
    isLeader: listed.id === leaderId,
    ...verdict,
    alive: verdict.alive || answeredAt !== undefined || listed.id === leaderId,
    peerUrls: listed.peerUrls,
    peerFailures: listed.peerUrls.map(canonicalUrl).flatMap((url) => {
      const answer = probes.peers.get(url);
      return (answer && peerFailureOf(url, answer, clusterId)) ?? [];
    }),
    clientUrls: listed.clientUrls,
    answeredAt: answeredAt ?? null,
    hosts: hostsOf(listed, facts),
    version: result?.status.version ?? null,
    dbSizeBytes: result?.status.dbSizeBytes ?? null,
    appliedIndex: result?.status.appliedIndex ?? null,
    lagEntries,
    latencyMs: result?.latencyMs ?? null,
    certificateExpiresAt: 'clusterId' in peer ? peer.certificateExpiresAt : null,
    peerCommonName: 'clusterId' in peer ? peer.commonName : undefined,
    peerTls: 'clusterId' in peer ? peer.tls : undefined,
    peerSerial: 'clusterId' in peer ? peer.serial : undefined,
  };
}

/** The members just after an add, from etcd's own answer. Probing would only wait for the new node. */
export function membersAfterAdd(
  cluster: Cluster,
  listed: ListedMember[],
  admission: AdmissionRecord,
): Member[] {
  const probes = { results: new Map(), peers: new Map(), addresses: new Map() };
  const { id: clusterId, kind, leaderId } = cluster;
  const facts = {
    probes,
    listed,
    clusterId,
    kind,
    leaderId,
    commitIndex: null,
    admissions: [admission],
  };
  return listed.map((member) => memberById(cluster, member.id) ?? diagnose(member, facts));
}
