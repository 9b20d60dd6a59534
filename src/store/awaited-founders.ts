/** A cluster that is being founded answers no client until it has a majority. Its peer ports say why. */

import { hostAndPort } from '../core/addresses.ts';
import { majorityOf } from '../core/cluster.ts';
import { Refusal } from '../core/findings.ts';
import { founderPeerUrl, isNameUntilStarted, type Founder } from '../core/founding.ts';
import { printable } from '../core/input.ts';
import { nodeNameOf } from '../core/names.ts';
import { foundersAwaited } from '../core/rules/founding.ts';
import type { EtcdAccess } from './endpoints.ts';
import { EtcdFault, orFault, type ListedMember } from './etcd.ts';

/** Short, as the request has spent a probe timeout already (safety rule 9). */
const TIMEOUT_SHARE = 0.4;

const asFounder = ({ name, peerUrls }: ListedMember): Founder => ({
  name: printable(nodeNameOf(name, 'joingate') ?? name),
  address: hostAndPort(peerUrls[0] ?? '')?.host ?? '',
});

/** For when no client URL has answered. Null unless the reason is that founders are missing. */
export async function awaitedFounders(
  { etcd, endpoints, timeoutMs }: EtcdAccess,
  outcomes: ReadonlyMap<string, unknown>,
): Promise<Refusal | null> {
  if (endpoints.clusterId !== null) return null;
  const probe = async (address: string): Promise<ListedMember[] | null> => {
    const url = founderPeerUrl({ address });
    const answer = await orFault(etcd.probePeer(url, TIMEOUT_SHARE * timeoutMs));
    return answer instanceof EtcdFault ? null : (answer.members ?? null);
  };
  const probes = new Map<string, Promise<ListedMember[] | null>>();
  for (const [url, outcome] of outcomes) {
    const address = hostAndPort(url)?.host ?? '';
    const isSilent = outcome instanceof EtcdFault && outcome.kind === 'timeout';
    if (isSilent) probes.set(address, probe(address));
  }
  const lists = await Promise.all(probes.values());
  const members = lists.find((list) => list !== null);
  const hasHadLeader = lists.some((list) => list?.some(({ clientUrls }) => clientUrls.length > 0));
  if (!members || hasHadLeader) return null;
  // A waiting founder lists only itself with a key suffix. A member restored by hand lists all with one.
  if (members.filter(({ name }) => !isNameUntilStarted(name)).length !== 1) return null;

  const founders = members.map(asFounder).sort((a, b) => a.name.localeCompare(b.name));
  const answers = await Promise.all(
    founders.map(({ address }) => probes.get(address) ?? probe(address)),
  );
  const started = founders.filter((_, index) => answers[index]);
  if (started.length === 0 || started.length >= majorityOf(founders.length)) return null;
  const awaited = founders.filter((founder) => !started.includes(founder));
  return new Refusal(foundersAwaited(started, awaited));
}
