/** Findings that block nothing. */

import { label, refOf, quorumOf, type Cluster, type Member } from '../cluster.ts';
import type { WarningCode } from '../codes.ts';
import { isoTime } from '../durations.ts';
import type { Finding } from '../findings.ts';
import { CA_EXPIRY_WARNING_MS, EXPIRY_WARNING_MS, SLOW_PROBE_MS } from '../limits.ts';
import { isRancher } from '../names.ts';
import { admissionOf } from '../ownership.ts';
import { hostOf, serviceOf } from '../remedies.ts';
import { rotateCommand } from '../rotation.ts';
import { formatMinor, minorsOf } from '../versions.ts';
import { counted } from '../wording.ts';
import { dataDiffers } from './corruption.ts';
import { memberInMaintenance, overdueMaintenance } from './maintenance.ts';
import { nearQuota } from './quota.ts';
import { slowDisks } from './slow-voters.ts';
import { membersWithKnownFaults } from './known-faults.ts';

export type Warning = Finding<WarningCode>;

export interface CaExpiry {
  name: string;
  expiresAt: number;
  /** The CA of the gate's own API, which no rotation replaces. */
  isForApi?: boolean;
}

export function quorumWarnings(cluster: Cluster): Warning[] {
  const { available, voters, healthy, faultTolerance } = quorumOf(cluster);
  const warnings: Warning[] = [];
  const absent = voters >= 3 ? memberInMaintenance(cluster) : undefined;
  if (available && faultTolerance === 0) {
    warnings.push({
      code: 'NO_FAULT_TOLERANCE',
      message: `With ${healthy} of ${counted(voters, 'voter')} healthy, one more failure stops the cluster.`,
      remedy: absent
        ? `${hostOf(absent)} counts as down until its maintenance ends. Leave the other voters running.`
        : 'Bring the cluster to at least three healthy voters.',
    });
  }
  if (voters % 2 === 0) {
    warnings.push({
      code: 'EVEN_VOTERS',
      message: `${voters} voters survive no more failures than ${voters - 1} would.`,
      remedy: 'Join one more node, or remove one.',
    });
  }
  return warnings;
}

const expiryPhrase = (
  cluster: Cluster,
  expiresAt: number,
  aheadMs = EXPIRY_WARNING_MS,
): string | null =>
  expiresAt - cluster.observedAt > aheadMs
    ? null
    : `${expiresAt > cluster.observedAt ? 'expires' : 'expired'} on ${isoTime(expiresAt)}`;

function renewal(cluster: Cluster, memberId: string): string {
  if (admissionOf(cluster, memberId))
    return 'with JOINGATE_NODE_DIR set to its node folder, run: joingate renew';
  if (isRancher(cluster.kind))
    return `restart ${serviceOf(cluster.kind)}, which renews them as it starts.`;
  if (cluster.kind === 'kubeadm') return 'run: kubeadm certs renew all';
  return 'sign new certificates with the tool that made them.';
}

export const renewalSteps = (cluster: Cluster, member: Member): string =>
  `On ${hostOf(member)}, ${renewal(cluster, member.id)}`;

const memberCertificates = (cluster: Cluster): Warning[] =>
  cluster.members.flatMap((member) => {
    const expiry = expiryPhrase(cluster, member.certificateExpiresAt ?? Infinity);
    if (expiry === null) return [];
    return {
      code: 'CERTIFICATE_EXPIRING',
      member: refOf(member),
      message: `The certificate of ${label(member)} ${expiry}.`,
      remedy: renewalSteps(cluster, member),
    };
  });

const authorityCertificates = (cluster: Cluster, authorities: readonly CaExpiry[]): Warning[] =>
  authorities.flatMap(({ name, expiresAt, isForApi }) => {
    const expiry = expiryPhrase(cluster, expiresAt, CA_EXPIRY_WARNING_MS);
    if (expiry === null) return [];
    return {
      code: 'CERTIFICATE_EXPIRING',
      message: `The CA ${name} ${expiry}, and every certificate that it signed expires with it.`,
      remedy:
        cluster.kind === 'joingate' && !isForApi
          ? `Replace it before then, with the phases trust, sign and retire and a rollout after each. With JOINGATE_DIR set to the gate's folder, run: ${rotateCommand('trust')}`
          : 'Sign the CA again with the same key and a later date, then renew every member.',
    };
  });

function versionSkew(cluster: Cluster): Warning[] {
  const minors = minorsOf(cluster.members);
  if (minors.length < 2) return [];
  const versions = cluster.members.flatMap((m) => (m.version ? `${hostOf(m)} ${m.version}` : []));
  return [
    {
      code: 'VERSION_SKEW',
      message: `Members run different minor versions of etcd: ${versions.join(', ')}.`,
      remedy: `Upgrade the rest, one at a time, to ${minors.map(formatMinor).at(-1) ?? ''}.`,
    },
  ];
}

const slowMembers = (cluster: Cluster): Warning[] =>
  cluster.members
    .filter(({ role, latencyMs }) => role === 'voter' && (latencyMs ?? 0) > SLOW_PROBE_MS)
    .map((member) => ({
      code: 'SLOW_MEMBER',
      member: refOf(member),
      message: `${label(member)} took ${Math.round(member.latencyMs ?? 0)} ms to answer.`,
      remedy: `If this lasts, check the disk, load and network of ${hostOf(member)}.`,
    }));

const namesWithoutHost = (cluster: Cluster): Warning[] =>
  cluster.members
    .filter(({ name, nodeName }) => name !== '' && nodeName === null)
    .map((member) => ({
      code: 'NAME_WITHOUT_HOST',
      member: refOf(member),
      message: `${label(member)} was named before its host was. It works, but nothing can match it by name.`,
      remedy: isRancher(cluster.kind)
        ? `On ${hostOf(member)}, put the host's name in front of the text in server/db/etcd/name, and restart ${serviceOf(cluster.kind)}.`
        : `On ${hostOf(member)}, put the host's name in front of etcd's name, and restart etcd.`,
    }));

function staleEndpoints({ staleEndpoints: stale }: Cluster): Warning[] {
  if (stale.length === 0) return [];
  return [
    {
      code: 'ENDPOINTS_STALE',
      message: `These configured endpoints lead to no member: ${stale.join(', ')}. A replica that starts needs one that does.`,
      remedy:
        'Update endpoints in joingate.yaml. For the current ones, run: joingate members --print-endpoints',
    },
  ];
}

export const clusterWarnings = (cluster: Cluster, authorities: readonly CaExpiry[]): Warning[] => [
  ...dataDiffers(cluster),
  ...overdueMaintenance(cluster),
  ...nearQuota(cluster),
  ...quorumWarnings(cluster),
  ...authorityCertificates(cluster, authorities),
  ...memberCertificates(cluster),
  ...membersWithKnownFaults(cluster),
  ...versionSkew(cluster),
  ...slowMembers(cluster),
  ...slowDisks(cluster),
  ...namesWithoutHost(cluster),
  ...staleEndpoints(cluster),
];

/** Peers check a member's certificate against the IP that its connections come from. */
export function sourceAddressWarnings(sans: readonly string[], source: string | null): Warning[] {
  if (source === null || sans.includes(source)) return [];
  return [
    {
      code: 'SOURCE_ADDRESS_DIFFERS',
      message: `The request came from ${source}, which the node's certificates do not cover.`,
      remedy: `Behind a load balancer this is fine. If the members also see this node as ${source}, add --san ${source}.`,
    },
  ];
}

/** A join may clear these: it changes the number of voters, and a stale endpoint may be the joiner's. */
const ABOUT_TO_CHANGE: readonly WarningCode[] = [
  'EVEN_VOTERS',
  'NO_FAULT_TOLERANCE',
  'ENDPOINTS_STALE',
];

/** The warnings worth showing to a node that joins or renews. Those about its own member are left out. */
export const warningsForNode = (
  cluster: Cluster,
  authorities: readonly CaExpiry[],
  ownId: string | null,
): Warning[] =>
  clusterWarnings(cluster, authorities).filter(
    ({ code, member }) => !ABOUT_TO_CHANGE.includes(code) && member?.id !== ownId,
  );
