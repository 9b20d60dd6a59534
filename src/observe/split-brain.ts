import type { Partition } from '../core/cluster.ts';
import { LOCK_KEY } from '../store/keys.ts';
import { orFault, type Etcd, type ListedMember } from '../store/etcd.ts';
import { atDistance, type ProbeResult } from './prober.ts';

const RECHECK_TIMEOUT_MS = 300;

interface Recheck {
  etcd: Etcd;
  timeoutMs: number;
}

const includes = (members: readonly ListedMember[] | null, { status }: ProbeResult): boolean =>
  members?.some(({ id }) => id === status.memberId) ?? true;

const contentOf = (members: readonly ListedMember[]): string =>
  members
    .map(({ id, name, clientUrls }) => [id, name, ...clientUrls].join(' '))
    .sort()
    .join();

export const partitionOf = (
  { url, status, members }: ProbeResult,
  isUnread: boolean,
): Partition => ({
  url,
  clusterId: status.clusterId,
  memberNames: (members ?? []).map(({ id, name }) => name || id),
  ...(isUnread && { isUnread }),
});

async function currentList({ etcd, timeoutMs }: Recheck, url: string): Promise<ListedMember[]> {
  await etcd.range(url, { key: LOCK_KEY, only: 'count' }, timeoutMs);
  return etcd.listMembers(url, timeoutMs);
}

/** In one cluster, two current lists differ only if a change came between the reads. */
async function listsDiffer(
  recheck: Recheck,
  home: ProbeResult,
  other: ProbeResult,
): Promise<boolean> {
  const theirs = contentOf(await currentList(recheck, other.url));
  const ours = contentOf(await currentList(recheck, home.url));
  return theirs !== ours && theirs === contentOf(await currentList(recheck, other.url));
}

/** A member that was removed a moment ago is not listed either, but it cannot be ahead. */
async function isUnlistedAndAhead(
  recheck: Recheck,
  home: ProbeResult,
  other: ProbeResult,
): Promise<boolean> {
  if (includes(await currentList(recheck, home.url), other)) return false;
  return (
    other.status.commitIndex > (await recheck.etcd.status(home.url, recheck.timeoutMs)).commitIndex
  );
}

async function isSplitFrom(
  recheck: Recheck,
  home: ProbeResult,
  other: ProbeResult,
): Promise<boolean> {
  if (other.quorumFault || !other.members) {
    return !includes(home.members, other) && isUnlistedAndAhead(recheck, home, other);
  }
  const looksAlike = contentOf(other.members) === contentOf(home.members ?? []);
  return !looksAlike && listsDiffer(recheck, home, other);
}

/**
 * The results that come from another cluster than `home`'s. A first member that is wiped and started
 * again gets the same cluster and member IDs, so only member lists that contradict show a split brain.
 */
export async function splitFrom(
  etcd: Etcd,
  home: ProbeResult,
  results: ProbeResult[],
  roundTripMs: number,
): Promise<ProbeResult[]> {
  const recheck = { etcd, timeoutMs: atDistance(RECHECK_TIMEOUT_MS, roundTripMs) };
  const verdicts = await Promise.all(
    results.map((other) => orFault(isSplitFrom(recheck, home, other))),
  );
  return results.filter((_, index) => verdicts[index] === true);
}
