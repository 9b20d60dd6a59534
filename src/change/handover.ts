/** Moves the leadership away from a member that is to be removed or go down, and back if that shows a fault. */

import { isHealthy, memberById, votersOf, type Cluster, type Member } from '../core/cluster.ts';
import type { Cause } from '../core/findings.ts';
import { CHANGE_TIMEOUT_MS } from '../core/limits.ts';
import { refuse, type Refuse } from '../core/plans/outcome.ts';
import { didNotTakeOver, notFollowed, type HandoverPurpose } from '../core/rules/removal.ts';
import type { BaseDependencies } from '../observe/failure-detector.ts';
import { LOCK_KEY } from '../store/keys.ts';
import { EtcdFault, orFault, type Etcd } from '../store/etcd.ts';
import type { Trail } from './trail.ts';

const POLL_INTERVAL_MS = 20;

async function awaitFollowing(
  { etcd, clock, policy }: BaseDependencies,
  url: string,
  leaderId: string,
): Promise<void> {
  const until = clock.now() + policy.probeTimeoutMs;
  while (clock.now() < until) {
    const status = await orFault(etcd.status(url, until - clock.now()));
    if (status instanceof EtcdFault || status.leaderId === leaderId) return;
    await clock.sleep(POLL_INTERVAL_MS);
  }
}

/** Returns once the voters have had the time to follow `successor`. The next observation shows who does. */
async function moveLeadership(
  dependencies: BaseDependencies,
  cluster: Cluster,
  leaderUrl: string,
  successor: { id: string; url: string },
): Promise<undefined> {
  const { etcd } = dependencies;
  await etcd.moveLeader(leaderUrl, successor.id, CHANGE_TIMEOUT_MS);
  const urls = votersOf(cluster).flatMap((voter) => (isHealthy(voter) && voter.answeredAt) || []);
  await Promise.all([
    // A new leader silently drops membership changes until it has committed in its own term.
    etcd.range(successor.url, { key: LOCK_KEY, only: 'count' }, CHANGE_TIMEOUT_MS),
    ...urls.map((url) => awaitFollowing(dependencies, url, successor.id)),
  ]);
}

/** A healthy voter to take over from `leader`, and if possible one that has not failed to. */
export function successorOf(cluster: Cluster, leader: Member, trail: Trail): Member | undefined {
  const candidates = votersOf(cluster).filter((voter) => voter !== leader && isHealthy(voter));
  return candidates.find(({ id }) => !trail.failedSuccessorIds.has(id)) ?? candidates[0];
}

/** Null once it has been tried. One that fails stalls writes for a moment, so a request tries each successor once. */
export async function handOver(
  dependencies: BaseDependencies,
  { observation: before, trail }: { observation: Cluster; trail: Trail },
  leader: Member,
  successor: Member,
  purpose: HandoverPurpose,
): Promise<Refuse | null> {
  const { id, answeredAt: url } = successor;
  if (leader.answeredAt === null || url === null || trail.failedSuccessorIds.has(id)) {
    return refuse(didNotTakeOver(leader, successor, purpose));
  }
  trail.handover = { before, purpose };
  const fault = await orFault(moveLeadership(dependencies, before, leader.answeredAt, { id, url }));
  if (fault?.kind === 'denied') throw fault;
  if (fault?.kind === 'timeout') trail.failedSuccessorIds.add(id);
  return null;
}

/**
 * If voters did not follow the new leader, moves the leadership back and says so. Otherwise null.
 * It needs no lock: it changes no member, and any replica would refuse to remove the former leader now.
 */
export async function handBack(
  etcd: Etcd,
  { before, purpose }: NonNullable<Trail['handover']>,
  after: Cluster,
): Promise<Cause | null> {
  const [former, successor] = [before, after].map(({ leaderId }) =>
    memberById(after, leaderId ?? ''),
  );
  const wasHealthy = ({ id }: Member): boolean => memberById(before, id)?.state === 'healthy';
  const lost = votersOf(after).filter(
    (voter) => voter.alive && !isHealthy(voter) && wasHealthy(voter),
  );
  if (!former || !successor?.answeredAt || former === successor || lost.length === 0) return null;
  const cause = notFollowed(former, successor, lost, purpose);
  const fault = await orFault(etcd.moveLeader(successor.answeredAt, former.id, CHANGE_TIMEOUT_MS));
  if (!(fault instanceof EtcdFault)) return cause;
  const warning =
    'The gate could not move the leadership back, so those cut off may serve no clients until this is fixed.';
  return { ...cause, message: `${cause.message} ${warning}` };
}
