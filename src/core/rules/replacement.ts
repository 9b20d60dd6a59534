import {
  label,
  memberById,
  refOf,
  votersOf,
  without,
  type Cluster,
  type Member,
} from '../cluster.ts';
import { formatDuration } from '../durations.ts';
import type { Cause } from '../findings.ts';
import type { JoinLimits } from '../grants.ts';
import type { Joiner } from '../joiner.ts';
import { DEATH_PROOF_MS } from '../limits.ts';
import { isOwnLearner } from '../ownership.ts';
import type { Policy } from '../policy.ts';
import { hostOf, removalSteps } from '../remedies.ts';
import { established, forbidden, holdersOf } from './claims.ts';
import { joinCauses } from './join.ts';
import { sparedByMaintenance } from './maintenance.ts';
import { memberAlive, quorumSurvives } from './removal.ts';

export const replacementIsForbidden = (): Cause =>
  forbidden(
    'This token does not allow replacing a member.',
    'For one that does, run: joingate token create --allow-replace',
    'replace',
  );

export const stopFirst = (holder: Member): string =>
  `Only a dead member is replaced. Stop etcd on ${hostOf(holder)} first.`;

/** A pending join does not block a replacement, because it may be stuck on the dead member itself. */
function isOnlyAWait(cluster: Cluster, { code, member }: Cause): boolean {
  const blocker = member && memberById(cluster, member.id);
  return (
    code === 'JOIN_IN_PROGRESS' ||
    (code === 'MEMBER_UNSTARTED' && blocker !== undefined && isOwnLearner(cluster, blocker))
  );
}

/** With `replace`, the members that have the joiner's name or address. With `replaceDead`, every silent voter. */
export function toBeReplaced(cluster: Cluster, joiner: Joiner): Member[] {
  const holders = joiner.replace ? holdersOf(established(cluster), joiner) : [];
  const silent = joiner.replaceDead ? votersOf(cluster).filter(({ alive }) => !alive) : [];
  return [...new Set([...holders, ...silent])];
}

/** Why those members may not be replaced, however long they are silent. */
export function replacementCauses(
  cluster: Cluster,
  joiner: Joiner,
  limits: JoinLimits,
  policy: Policy,
): Cause[] {
  const holders = toBeReplaced(cluster, joiner);
  const dead = holders.filter(({ alive }) => !alive);
  const after = without(cluster, dead);
  return [
    ...holders
      .filter(({ nodeName }) => limits.name !== null && nodeName !== limits.name)
      .map((holder) => ({
        ...forbidden(
          `This token may replace only ${limits.name ?? ''}, and ${label(holder)} is in the way.`,
          `If ${hostOf(holder)} is gone for good, ${removalSteps(holder, cluster.kind)}`,
        ),
        member: refOf(holder),
      })),
    ...holders.filter(({ alive }) => alive).map((holder) => memberAlive(holder, stopFirst(holder))),
    ...sparedByMaintenance(cluster, dead),
    ...dead.flatMap((holder) => quorumSurvives(cluster, holder)),
    ...joinCauses(after, joiner, policy).filter((cause) => !isOnlyAWait(after, cause)),
  ];
}

/** A member at another address may only be rebooting. One whose address the joiner claims cannot come back. */
export const deadForMs = (holder: Member, joiner: Joiner, policy: Policy): number =>
  joiner.replace && holder.hosts.includes(joiner.address)
    ? DEATH_PROOF_MS
    : Math.max(DEATH_PROOF_MS, policy.replaceAfterMs);

export const replacePending = ({ kind }: Cluster, holder: Member, remainingMs: number): Cause => ({
  code: 'REPLACE_PENDING',
  member: refOf(holder),
  message: `${label(holder)} is silent, but may only be rebooting. It counts as dead in ${formatDuration(remainingMs)}.`,
  remedy: `Keep asking. If you know that it is gone for good, ${removalSteps(holder, kind)}`,
});
