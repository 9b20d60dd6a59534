/** The membership call that each intent stands for, and the member that is asked to make it. */

import { isHealthy, memberById, votersOf, type Member } from '../../core/cluster.ts';
import { admissionOf, peerUrlOf } from '../../core/ownership.ts';
import type { Intent } from '../../core/records.ts';
import { TURN_KEY } from '../../state/keys.ts';
import { orFault, type Etcd, type ListedMember } from '../../state/ports.ts';
import type { Observation } from '../observe/look.ts';

const SILENT_LEADER_TIMEOUT_MS = 100;

/**
 * Promotion through a follower can hang, so the leader takes it. For the rest, etcd's 5 s window
 * is judged by whoever takes the call, and is shortest for the voter that has been up longest.
 */
export function callerFor(cluster: Observation, intent: Intent): Member | undefined {
  const since = (voter: Member): number => admissionOf(cluster, voter.id)?.admittedAt ?? 0;
  const leaderFirst = (a: Member, b: Member): number => Number(b.isLeader) - Number(a.isLeader);
  const oldestFirst = (a: Member, b: Member): number => since(a) - since(b);
  const order = (a: Member, b: Member): number =>
    intent.kind === 'add'
      ? oldestFirst(a, b) || leaderFirst(a, b)
      : leaderFirst(a, b) || oldestFirst(a, b);
  return votersOf(cluster)
    .filter((voter) => isHealthy(voter) && (intent.kind === 'add' || voter.id !== intent.member.id))
    .sort(order)[0];
}

/** Removing the leader would stall writes for an election; handing over takes a moment. */
export async function handOverIfLeading(
  etcd: Etcd,
  cluster: Observation,
  intent: Intent,
  heir: { id: string; url: string },
  timeoutMs: number,
): Promise<void> {
  const leaving = intent.kind === 'remove' ? memberById(cluster, intent.member.id) : undefined;
  if (!leaving?.isLeader) return;
  if (leaving.answeredAt !== null) {
    await etcd.moveLeader(leaving.answeredAt, heir.id, timeoutMs);
  } else if (leaving.trouble && leaving.state !== 'foreign') {
    // It may only have missed one probe. One that the gate cannot reach must still be removable.
    await orFault(etcd.moveLeader(leaving.trouble.url, heir.id, SILENT_LEADER_TIMEOUT_MS));
  }
  // A new leader silently drops membership changes until it has committed in its own term.
  await etcd.range(heir.url, { key: TURN_KEY, only: 'count' }, timeoutMs);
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
