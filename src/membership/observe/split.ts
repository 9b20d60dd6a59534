import type { Side } from '../../core/cluster.ts';
import { TURN_KEY } from '../../state/keys.ts';
import { EtcdFault, orFault, type Etcd, type ListedMember } from '../../state/ports.ts';
import type { Report } from './survey.ts';

const RECHECK_TIMEOUT_MS = 300;

const includes = (members: readonly ListedMember[] | null, { status }: Report): boolean =>
  members?.some(({ id }) => id === status.memberId) ?? true;

export const sideOf = ({ url, status, members }: Report): Side => ({
  url,
  clusterId: status.clusterId,
  memberNames: (members ?? []).map(({ id, name }) => name || id),
});

async function currentList(etcd: Etcd, url: string): Promise<ListedMember[]> {
  await etcd.range(url, { key: TURN_KEY, only: 'count' }, RECHECK_TIMEOUT_MS);
  return etcd.listMembers(url, RECHECK_TIMEOUT_MS);
}

/**
 * A twin shares its IDs with the real cluster, so only what cannot both be true gives it away.
 * A member that was removed a moment ago also disagrees with the list, but it can neither serve a
 * linearizable read nor be ahead of the cluster.
 */
async function contradicts(etcd: Etcd, home: Report, other: Report): Promise<boolean> {
  const theirs = other.outOfTouch ? null : await currentList(etcd, other.url);
  const ours = await currentList(etcd, home.url);
  if (theirs) return !includes(ours, other) || !includes(theirs, home);
  const { commitIndex } = await etcd.status(home.url, RECHECK_TIMEOUT_MS);
  return !includes(ours, other) && other.status.commitIndex > commitIndex;
}

/** The reports, among those with the same cluster ID as `home`, that come from another cluster. */
export async function twinsOf(etcd: Etcd, home: Report, reports: Report[]): Promise<Report[]> {
  const suspects = reports.filter(
    (other) => other !== home && (!includes(home.members, other) || !includes(other.members, home)),
  );
  const verdicts = await Promise.all(
    suspects.map((other) => orFault(contradicts(etcd, home, other))),
  );
  return suspects.filter((_, index) => {
    const verdict = verdicts[index];
    return !(verdict instanceof EtcdFault) && verdict;
  });
}
