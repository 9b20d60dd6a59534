/** The call to etcd that each intent stands for, the member that takes it, and what a "no" means. */

import {
  isHealthy,
  label,
  memberById,
  votersOf,
  type Cluster,
  type Member,
} from '../core/cluster.ts';
import { ETCD_SETTLING_MS } from '../core/limits.ts';
import { admissionOf, peerUrlOf } from '../core/ownership.ts';
import { refuse, type Refuse } from '../core/plans/outcome.ts';
import type { Intent } from '../core/records.ts';
import { changeUnderWay } from '../core/rules/health.ts';
import { learnerNotReady } from '../core/rules/promotion.ts';
import type { Etcd, EtcdFault, ListedMember } from '../store/etcd.ts';

/** A learner connects a little after it is admitted, and etcd's 5 s count from then. */
const CONNECT_ALLOWANCE_MS = 2000;
const SETTLING_RETRY_MS = { min: 30, max: 500 };

/**
 * A promotion through a follower can hang, so the leader takes it. An add goes to the oldest voter,
 * because the member that takes it wants to have been connected to the others for 5 s.
 * A member in maintenance comes last, as it may go down during the call.
 */
export function memberToCall(cluster: Cluster, intent: Intent): Member | undefined {
  const since = (voter: Member): number => admissionOf(cluster, voter.id)?.admittedAt ?? 0;
  const leaderFirst = (a: Member, b: Member): number => Number(b.isLeader) - Number(a.isLeader);
  const oldestFirst = (a: Member, b: Member): number => since(a) - since(b);
  const order = (a: Member, b: Member): number =>
    intent.kind === 'add'
      ? oldestFirst(a, b) || leaderFirst(a, b)
      : leaderFirst(a, b) || oldestFirst(a, b);
  return votersOf(cluster)
    .filter((voter) => isHealthy(voter) && (intent.kind === 'add' || voter.id !== intent.member.id))
    .sort((a, b) => Number(!!a.maintenance) - Number(!!b.maintenance) || order(a, b))[0];
}

export function call(
  etcd: Etcd,
  url: string,
  intent: Intent,
  timeoutMs: number,
): Promise<ListedMember[]> {
  switch (intent.kind) {
    case 'add':
      return etcd.addLearner(url, peerUrlOf(intent.draft), timeoutMs);
    case 'promote':
      return etcd.promote(url, intent.member.id, timeoutMs);
    case 'remove':
      return etcd.remove(url, intent.member.id, timeoutMs);
    case 'move':
      return etcd.movePeer(url, intent.member.id, intent.peerUrl, timeoutMs);
  }
}

/** etcd refuses changes for 5 s after a voter connects. The admissions' times show when that can end. */
function settling({ records, observedAt }: Cluster, message: string): Refuse {
  const waits = records.admissions
    .map(({ admittedAt }) => admittedAt + ETCD_SETTLING_MS - observedAt)
    .filter((waitMs) => waitMs > -CONNECT_ALLOWANCE_MS);
  const remedy =
    'This clears in a few seconds. If it lasts, check that the members reach each other on their peer ports.';
  return {
    ...refuse({ code: 'CLUSTER_SETTLING', message, remedy }),
    retryAfterMs: Math.max(SETTLING_RETRY_MS.min, Math.min(SETTLING_RETRY_MS.max, ...waits)),
  };
}

/** What to tell the caller when etcd turns a call down. Undefined if only a new observation can tell. */
export function refusalFor(
  cluster: Cluster,
  intent: Intent,
  { kind }: EtcdFault,
): Refuse | undefined {
  if (kind === 'unhealthy-cluster') {
    return settling(cluster, 'etcd allows no change until its voters have been connected for 5 s.');
  }
  if (intent.kind === 'add') {
    if (kind === 'too-many-learners') return refuse(changeUnderWay());
    return kind === 'member-not-found' || kind === 'member-exists'
      ? settling(cluster, 'etcd cannot give out this peer URL twice within one second.')
      : undefined;
  }
  const learner = memberById(cluster, intent.member.id);
  if (kind !== 'learner-behind' || !learner) return undefined;
  const message = `etcd does not yet count ${label(learner)} as caught up.`;
  return { ...refuse(learnerNotReady(learner, message)), retryAfterMs: SETTLING_RETRY_MS.min };
}
