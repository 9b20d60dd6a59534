/** Who may found a cluster with a founding token, and when (safety rule 19). */

import { hostAndPort, canonicalIp } from '../addresses.ts';
import { majorityOf } from '../cluster.ts';
import { DEFAULT_PEER_PORT } from '../etcd-config.ts';
import { invalidField, type Cause } from '../findings.ts';
import {
  clusterIdOf,
  describeFounders,
  founderIdOf,
  founderPeerUrl,
  type Founder,
  type Founding,
} from '../founding.ts';
import { printable } from '../input.ts';
import { extraSans, type Joiner } from '../joiner.ts';
import type { Policy } from '../policy.ts';
import { forbidden, withinAllowedRanges } from './claims.ts';

/** What answered at one port of an endpoint or of a listed host. */
export interface Sighting {
  url: string;
  /** Null if it failed TLS, as the etcd of a cluster with other CAs does. */
  clusterId: string | null;
  /** As that member lists them. A founder has no client URLs until it has started and met a leader. */
  members: readonly { id: string; clientUrls: readonly string[] }[] | null;
}

const JOIN = 'run joingate join with a join token. For one, run: joingate token create';
const REPLACE =
  'run joingate join --reset --replace with a join token. For one, run: joingate token create --allow-replace';

export const needsFoundingToken = (): Cause =>
  forbidden(
    'Only a founding token can found a cluster.',
    'Make one with joingate token create --dir GATE --founders NAME=IP,NAME=IP,NAME=IP.',
  );

export const isNewCluster = ({ kind }: Policy): Cause[] =>
  kind === 'joingate'
    ? []
    : [
        {
          code: 'ALREADY_FOUNDED',
          message: `This gate has adopted a ${kind} cluster, which exists.`,
          remedy: 'Join that cluster, or make a folder for a new one with joingate init.',
        },
      ];

/** An endpoint that is a DNS name passes, because it may resolve to a founder only later. */
export function endpointsLeadThere(founders: readonly Founder[], { endpoints }: Policy): Cause[] {
  const hosts = endpoints.map((endpoint) => canonicalIp(hostAndPort(endpoint)?.host ?? ''));
  if (hosts.some((ip) => ip === null || founders.some(({ address }) => address === ip))) return [];
  return [
    invalidField(
      'founders',
      `has none of the gate's endpoints (${endpoints.join(', ')}), so the gate would never find their cluster`,
      'Check the addresses, or put the founders in the endpoints of joingate.yaml.',
    ),
  ];
}

/** What is wrong with this list for this gate. It needs no etcd. */
export const foundersFit = (founders: readonly Founder[], policy: Policy): Cause[] => [
  ...isNewCluster(policy),
  ...founders.flatMap((founder) => withinAllowedRanges({ ...founder, sans: [] }, policy)),
  ...(founders.length > policy.maxVoters
    ? [
        invalidField(
          'founders',
          `lists ${founders.length} hosts, and the gate allows ${policy.maxVoters} voters`,
          'List fewer, or raise maxVoters in joingate.yaml.',
        ),
      ]
    : []),
];

/** A founder gets certificates for its listed name and address, and for nothing else. */
export function isListed(joiner: Joiner, { founders }: Founding): Cause[] {
  const causes: Cause[] = [];
  if (!founders.some(({ name, address }) => name === joiner.name && address === joiner.address)) {
    causes.push(
      forbidden(
        `This founding token is for ${describeFounders(founders)}. It does not list ${describeFounders([joiner])}.`,
        `If this host is one of them, give its --name and --address. Otherwise wait for the cluster, and ${JOIN}`,
        founders.some(({ name }) => name === joiner.name) ? 'address' : 'name',
      ),
    );
  }
  const sans = extraSans(joiner);
  if (sans.length > 0) {
    causes.push(
      forbidden(
        `A founder's first certificates have only its name and address, and not ${sans.join(', ')}.`,
        'Leave out --san, and add the names with joingate renew --san once the node votes. Behind NAT, give --listen-address 0.0.0.0.',
        'sans',
      ),
    );
  }
  if (joiner.peerPort !== DEFAULT_PEER_PORT) {
    const problem = `is ${joiner.peerPort}, and the founders look for each other on ${DEFAULT_PEER_PORT}`;
    causes.push(invalidField('peerPort', problem, 'Leave out --peer-port.'));
  }
  return causes;
}

export const otherClusterAt = (where: string, clusterId: string | null): Cause => ({
  code: 'ALREADY_FOUNDED',
  message:
    clusterId === null
      ? `Something answers at ${where} without a certificate from this gate's CAs. It may be another cluster's etcd.`
      : `The cluster ${clusterId} answers at ${where}, and this token would found a second one beside it.`,
  remedy: `If that etcd is not wanted, stop it. If it is from an earlier attempt at founding, then run join --reset on its host. To join its cluster instead, ${JOIN}`,
});

export const hasLostItsData = (name: string, id: string): Cause => ({
  code: 'ALREADY_FOUNDED',
  member: { id, name },
  message: `The founder ${name} (${id}) has started before, and this folder does not have its data. Starting it empty could lose writes that the cluster has confirmed.`,
  remedy: `If the data is on a disk, mount it. Otherwise ${REPLACE}`,
});

/** Safety rule 19. One member that lists the founder as started is enough to refuse, since the others' lists may be old. */
export function mayFound(founding: Founding, founder: Founder, seen: readonly Sighting[]): Cause[] {
  const [clusterId, id] = [clusterIdOf(founding), founderIdOf(founding, founder)];
  const other = seen.find((sighting) => sighting.clusterId !== clusterId);
  if (other) return [otherClusterAt(printable(other.url), other.clusterId)];

  const member = { id, name: founder.name };
  if (seen.some(({ url }) => url === founderPeerUrl(founder))) {
    const message = `The founder ${founder.name} (${id}) runs already, at ${founder.address}.`;
    const remedy = 'If that is this host, run this with the --node-dir that it was started from.';
    return [{ code: 'ALREADY_FOUNDED', member, message, remedy }];
  }
  const entries = seen.flatMap(({ members }) =>
    members ? [members.find((m) => m.id === id)] : [],
  );
  if (entries.includes(undefined)) {
    const message = `The cluster ${clusterId} is founded, and has since removed ${founder.name} (${id}).`;
    const remedy = `To join it, ${JOIN}`;
    return [{ code: 'ALREADY_FOUNDED', member, message, remedy }];
  }
  if (entries.some((entry) => entry?.clientUrls.length)) return [hasLostItsData(founder.name, id)];
  if (seen.length === 0 || entries.length > 0) return [];
  return [
    {
      code: 'ETCD_UNREACHABLE',
      message: `The cluster ${clusterId} answers, but no member has said whether ${founder.name} has started before.`,
      remedy: "Try again. If it lasts, check that the gate reaches the members' peer ports.",
    },
  ];
}

/** Why a new cluster answers nobody yet. */
export function foundersAwaited(started: readonly Founder[], awaited: readonly Founder[]): Cause {
  const count = started.length + awaited.length;
  const names = awaited.map(({ name }) => name).join(', ');
  return {
    code: 'ETCD_UNREACHABLE',
    message: `The cluster is being founded, and needs ${majorityOf(count)} of its ${count} founders. Started: ${started.map(({ name }) => name).join(', ') || 'none'}. Awaited: ${describeFounders(awaited)}.`,
    remedy: `Run joingate join with the founding token on ${names}. If you have done that, check that the founders reach each other on port ${DEFAULT_PEER_PORT}.`,
  };
}
