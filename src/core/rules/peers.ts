/** A joiner dials every voter's peer URL, and etcd may pick any of a member's URLs. So all must work. */

import { canonicalIp, canonicalUrl, hostAndPort, httpsUrl, isLoopback } from '../addresses.ts';
import { isHealthy, label, refOf, votersOf, type Cluster, type Member } from '../cluster.ts';
import { DEFAULT_PEER_PORT } from '../etcd-config.ts';
import type { Cause } from '../findings.ts';
import { printable, quoted, shellWord } from '../input.ts';
import { LOCAL_SANS } from '../names.ts';
import type { Examined } from '../observation.ts';
import { DEFAULT_PEER_COMMON_NAME, mayBeTransient, type PeerFailure } from '../peers.ts';
import type { Policy } from '../policy.ts';
import { hostOf } from '../remedies.ts';
import { votersHavePeerName } from './peer-name.ts';
import { giveBothUsages, handshakesFit } from './peer-tls.ts';
import { renewalSteps } from './warnings.ts';

const UNSPECIFIED = ['0.0.0.0', '::'];

const isLocalHost = (host: string): boolean =>
  host === 'localhost' || isLoopback(host) || UNSPECIFIED.includes(host);

/** A cluster that is all on one host may use loopback addresses. */
const spansHosts = ({ members }: Cluster): boolean =>
  members.some(({ hosts }) => hosts.some((host) => canonicalIp(host) && !isLocalHost(host)));

function leadsNowhere(cluster: Cluster, url: string, joinerAddress: string | null): boolean {
  const host = hostAndPort(url)?.host;
  if (host === undefined || UNSPECIFIED.includes(host)) return true;
  if (spansHosts(cluster)) return isLocalHost(host);
  return LOCAL_SANS.includes(host) && joinerAddress !== null && !isLoopback(joinerAddress);
}

function failuresOf(cluster: Examined, voter: Member, joinerAddress: string | null): PeerFailure[] {
  return voter.peerUrls.map(canonicalUrl).flatMap((url): PeerFailure | [] => {
    if (leadsNowhere(cluster, url, joinerAddress)) {
      return { url, problem: 'local', detail: '', commonName: null };
    }
    const atUrl = (failure: PeerFailure): boolean => failure.url === url;
    const seen = voter.peerFailures?.find(atUrl);
    if (!seen || !mayBeTransient(seen)) return seen ?? [];
    return cluster.evidence?.peers?.[voter.id]?.find(atUrl) ?? [];
  });
}

const update = ({ id }: Member, urls: readonly string[]): string =>
  `run: etcdctl member update ${id} --peer-urls=${shellWord(urls.join())}`;

/** Follows a clause that ends in "and". */
function correctUrl(voter: Member, url: string): string {
  const { host = '', port = DEFAULT_PEER_PORT } = hostAndPort(url) ?? {};
  const own = voter.hosts.find((other) => !isLocalHost(other) && other !== host);
  return own === undefined
    ? `give etcdctl member update ${voter.id} that URL as --peer-urls.`
    : update(voter, [httpsUrl(own, port)]);
}

interface Situation {
  cluster: Cluster;
  voter: Member;
  failure: PeerFailure;
  joinerName: string;
  /** Whether any voter's peer URL works. If one does, the gate's own settings are right. */
  isGateRight: boolean;
}

/** The cause completes "A new node could not use this URL: ". */
function explain(situation: Situation): [cause: string, remedy: string] {
  const { cluster, voter, failure, joinerName, isGateRight } = situation;
  const { url, problem, commonName } = failure;
  const [host, detail] = [hostOf(voter), printable(failure.detail)];
  const urlHost = printable(hostAndPort(url)?.host ?? url);
  const issue = `a peer certificate from the gate's peer CA`;
  // With two CAs, a client port fails like a peer port that has the wrong one.
  if (problem !== 'local' && voter.answeredAt === url) {
    return [
      'it is the client port of that member',
      `See listen-peer-urls on ${host} for its peer port. If that is ${DEFAULT_PEER_PORT}, ${update(voter, [httpsUrl(urlHost, DEFAULT_PEER_PORT)])}`,
    ];
  }
  switch (problem) {
    case 'plain':
      return [
        'it is plain HTTP, and joingate admits nodes only to peers that use TLS',
        `First give every member ${issue} (peer-cert-file, peer-key-file and peer-trusted-ca-file). ` +
          `Then, one member at a time: restart etcd on ${host} with https in listen-peer-urls, and ${update(voter, [url.replace(/^http:/, 'https:')])}`,
      ];
    case 'local':
      return [
        'on any other host, that address does not lead to this member',
        `Make listen-peer-urls and the peer certificate on ${host} cover an address that other hosts reach, restart etcd there, and ${correctUrl(voter, url)}`,
      ];
    case 'unresolved':
      return [
        `the name ${urlHost} does not resolve`,
        `Make it resolve, for the gate and for new nodes. Or use an address that the peer certificate on ${host} covers, and ${correctUrl(voter, url)}`,
      ];
    case 'closed':
      return [
        `the member is running, but that port does not answer (${detail})`,
        `Open the port to the gate and to new nodes, and check listen-peer-urls on ${host}. If the URL is wrong, correct it with etcdctl member update ${voter.id} --peer-urls.`,
      ];
    case 'foreign':
      return [
        `something else answers there (${detail})`,
        `Find its real peer URL in listen-peer-urls on ${host}, and give etcdctl member update ${voter.id} that URL as --peer-urls.`,
      ];
    case 'other-ca':
      return [
        `its certificate is not signed by the gate's peer CA (${detail})`,
        isGateRight
          ? `Give ${host} ${issue}, as the other voters have.`
          : `The members have a separate peer CA: see peer-trusted-ca-file on ${host}. Give the gate its files with "joingate ca set --dir FOLDER --peer-ca-cert FILE --peer-ca-key FILE".`,
      ];
    case 'self-signed':
      return [
        'its certificate is self-signed, as with peer-auto-tls',
        `Give every member ${issue} (peer-cert-file, peer-key-file and peer-trusted-ca-file) in place of peer-auto-tls, and restart them.`,
      ];
    case 'wrong-host':
      return [
        `its certificate does not cover ${urlHost} (${detail})`,
        `Give ${host} a peer certificate that has ${urlHost} as a subject alternative name. etcd needs no restart for that.`,
      ];
    case 'client-only':
      return ['its certificate lacks the serverAuth usage', giveBothUsages(voter)];
    case 'bad-certificate':
      return [`its certificate is not valid (${detail})`, renewalSteps(cluster, voter)];
    case 'ca-rejected':
      return [
        "it does not trust the gate's peer CA",
        `Add that CA to peer-trusted-ca-file on ${host}, and restart etcd there.`,
      ];
    case 'name-rejected':
      return [
        `it turns down a peer certificate with the common name ${quoted(joinerName)}`,
        commonName === null || commonName === joinerName || isGateRight
          ? `On ${host}, make peer-cert-allowed-cn allow that name, take out any peer-cert-allowed-hostname, and check that peer-trusted-ca-file has the gate's peer CA. Then restart etcd there.`
          : `Its own certificate has ${quoted(commonName)}, which peer-cert-allowed-cn probably requires. Set peerCommonName: ${quoted(commonName)} in joingate.yaml, and restart the gate.`,
      ];
  }
}

/** An unhealthy voter is left out: its own finding comes first, and waiting may clear that. */
export function peersAreUsable(
  cluster: Examined,
  policy: Policy,
  joinerAddress: string | null,
): Cause[] {
  const voters = votersOf(cluster)
    .filter(isHealthy)
    .map((voter) => {
      const failures = failuresOf(cluster, voter, joinerAddress);
      const usable = voter.peerUrls.filter(
        (own) => !failures.some(({ url }) => url === canonicalUrl(own)),
      );
      return { voter, failures, usable };
    });
  const isGateRight = voters.some(({ usable }) => usable.length > 0);
  const joinerName = policy.peerCommonName ?? DEFAULT_PEER_COMMON_NAME;
  const unusable = voters.flatMap(({ voter, failures, usable }) =>
    failures.map((failure): Cause => {
      const [cause, remedy] = explain({ cluster, voter, failure, joinerName, isGateRight });
      return {
        code: 'PEER_UNUSABLE',
        member: refOf(voter),
        message: `A new node could not use ${printable(failure.url)}, the peer URL of ${label(voter)}: ${cause}.`,
        remedy:
          usable.length > 0
            ? `It has another peer URL that works. To keep only that, ${update(voter, usable)}`
            : remedy,
      };
    }),
  );
  return [...unusable, ...votersHavePeerName(cluster, policy), ...handshakesFit(cluster, policy)];
}
