/** Who answers where a cluster is about to be founded. It needs no quorum, and no member at all. */

import { canonicalUrl, hostAndPort, httpsUrl } from '../core/addresses.ts';
import { DEFAULT_CLIENT_PORT } from '../core/etcd-config.ts';
import { founderPeerUrl, type Founder } from '../core/founding.ts';
import type { Sighting } from '../core/rules/founding.ts';
import type { EtcdAccess } from '../store/endpoints.ts';
import { EtcdFault, orFault } from '../store/etcd.ts';

const RECHECK_MS = 100;

type Answer = Omit<Sighting, 'url'>;

async function sight(
  { clock }: EtcdAccess,
  url: string,
  ask: () => Promise<Answer>,
): Promise<Sighting | null> {
  const failsTls = (answer: unknown): boolean =>
    answer instanceof EtcdFault && answer.kind === 'tls';
  let answer = await orFault(ask());
  // A port that is just closing fails TLS too, so that failure counts only if it lasts.
  if (failsTls(answer)) answer = await clock.sleep(RECHECK_MS).then(() => orFault(ask()));
  if (!(answer instanceof EtcdFault)) return { url, ...answer };
  return failsTls(answer) || answer.kind === 'denied'
    ? { url, clusterId: null, members: null }
    : null;
}

const atPeerPort = (access: EtcdAccess, url: string): Promise<Sighting | null> =>
  sight(access, url, async () => {
    const { clusterId, members = null } = await access.etcd.probePeer(url, access.timeoutMs);
    return { clusterId, members };
  });

const atClientPort = (access: EtcdAccess, url: string): Promise<Sighting | null> =>
  sight(access, url, async () => {
    const { etcd, timeoutMs } = access;
    const { clusterId } = await etcd.status(url, timeoutMs);
    const listed = await orFault(etcd.listMembers(url, timeoutMs));
    return { clusterId, members: listed instanceof EtcdFault ? null : listed };
  });

/**
 * An etcd that has started without a quorum answers only on its peer port, and lets a call to its
 * client port time out. So on the usual ports, an answer from the peer port ends the wait.
 */
async function atHost(access: EtcdAccess, clientUrl: string): Promise<Sighting | null> {
  const { clock } = access;
  const { host = '', port } = hostAndPort(clientUrl) ?? {};
  if (port !== DEFAULT_CLIENT_PORT) return atClientPort(access, clientUrl);
  const askPeer = (): Promise<Sighting | null> =>
    atPeerPort(access, founderPeerUrl({ address: host }));
  const peer = askPeer();
  const early = await clock.within(RECHECK_MS, peer);
  if (early) return early;

  const client = atClientPort(access, clientUrl);
  // It is not always awaited, and Node would then call its failure unhandled.
  client.catch(() => undefined);
  let seen = await peer;
  // etcd may have opened its ports between the two calls.
  while (!seen && (await clock.within(RECHECK_MS, client)) === undefined) {
    seen = await Promise.race([askPeer(), client]);
  }
  return seen ?? client;
}

/** Probes the founders, the gate's endpoints, and the members that this replica has seen. */
export async function lookForClusters(
  access: EtcdAccess,
  founders: readonly Founder[],
): Promise<Sighting[]> {
  const { endpoints } = access;
  const seeds = await Promise.all(endpoints.seeds());
  const urls = new Set([
    ...founders.map(({ address }) => httpsUrl(address, DEFAULT_CLIENT_PORT)),
    ...seeds.flatMap((seed) => seed.urls.map(canonicalUrl)),
    ...endpoints.learned,
  ]);
  const seen = await Promise.all([...urls].map((url) => atHost(access, url)));
  return seen.filter((sighting) => sighting !== null);
}
