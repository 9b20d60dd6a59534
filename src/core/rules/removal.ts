import {
  isDependable,
  isHealthy,
  label,
  learnersOf,
  refOf,
  votersOf,
  quorumAmong,
  without,
  type Cluster,
  type Member,
} from '../cluster.ts';
import { RANCHER } from '../distributions.ts';
import type { Cause } from '../findings.ts';
import { isRancher } from '../names.ts';
import { mayBeLeaving, unconfirmedFor } from '../ownership.ts';
import { hostOf, removalSteps, removeCommand, retire } from '../remedies.ts';
import { endCommand } from './maintenance.ts';
import type { Warning } from './warnings.ts';

export const memberHeard = (member: Member, remedy: string): Cause => ({
  code: 'MEMBER_ALIVE',
  member: refOf(member),
  message: `${label(member)} is a ${member.role} that does not answer the gate, but the other members still hear it.`,
  remedy,
});

export const memberAnswers = (member: Member, remedy: string): Cause => ({
  code: 'MEMBER_ALIVE',
  member: refOf(member),
  message: `${label(member)} is a ${member.role} that still answers.`,
  remedy,
});

/** An `alive` member that is unreachable is the leader: it counts because the others follow it. */
export const memberAlive = (member: Member, remedy: string): Cause =>
  (member.state === 'unreachable' ? memberHeard : memberAnswers)(member, remedy);

export const leaderNotAsked = (member: Member): Cause => ({
  code: 'MEMBER_UNHEALTHY',
  member: refOf(member),
  message: `${label(member)} does not answer, and the gate could not read the leader's metrics to see whether the others still hear it.`,
  remedy: `Try again. If it lasts, check that the gate reaches the leader's client port. If you know that ${hostOf(member)} is gone for good, run: ${removeCommand(member)} --force`,
});

export const LEADER_UNKNOWN: Cause = {
  code: 'CLUSTER_SETTLING',
  message: 'The gate could not tell which member is the leader.',
  remedy: 'Try again. If it lasts, run: joingate doctor',
};

/** For a member that is removed while it runs. */
export function mayRejoin({ kind }: Cluster, member: Member): Warning[] {
  if (!isRancher(kind) || !member.alive) return [];
  return [
    {
      code: 'SERVER_MAY_REJOIN',
      member: refOf(member),
      message: `${hostOf(member)} runs ${kind}, which joins etcd again at its next start.`,
      remedy: `To keep it out, on ${hostOf(member)} and right after the removal, run: ${RANCHER[kind].stopCommand}`,
    },
  ];
}

/** Safety rule 12: a leader must hand over before it goes, so the gate must be able to reach it. */
export function canHandOver(member: Member, remedy: string): Cause[] {
  if (!member.isLeader || member.answeredAt !== null) return [];
  const message = `${label(member)} is the leader, and the gate cannot reach it to move the leadership first.`;
  return [{ code: 'MEMBER_UNHEALTHY', member: refOf(member), message, remedy }];
}

function stopThenRemove({ kind }: Cluster, member: Member): string {
  const how = isRancher(kind) ? ` (${RANCHER[kind].stopCommand})` : '';
  return `Stop etcd on ${hostOf(member)}${how}, and check that the others elect a leader. Then run: ${removeCommand(member)}`;
}

/** Why the leadership is moved away from a member. */
export type HandoverPurpose = 'removal' | 'maintenance';

const thenRetry = (leaving: Member, purpose: HandoverPurpose): string =>
  purpose === 'removal' ? `Then run: ${removeCommand(leaving)} --force` : 'Then begin again.';

export const didNotTakeOver = (
  leaving: Member,
  successor: Member,
  purpose: HandoverPurpose,
): Cause => ({
  code: 'QUORUM_AT_RISK',
  member: refOf(leaving),
  message: `${label(leaving)} is the leader, and ${label(successor)} did not take that over when it was asked to.`,
  remedy: `Check that ${hostOf(successor)} reaches the other voters on their peer ports. ${thenRetry(leaving, purpose)}`,
});

/** The handover showed that the voters which would remain do not all reach each other. */
export function notFollowed(
  leaving: Member,
  successor: Member,
  lost: readonly Member[],
  purpose: HandoverPurpose,
): Cause {
  return {
    code: 'QUORUM_AT_RISK',
    member: refOf(leaving),
    message: `When the leadership moved to ${label(successor)}, ${lost.map(label).join(' and ')} did not follow it. Without ${label(leaving)} the cluster would have no quorum.`,
    remedy: `Check that ${[successor, ...lost].map(hostOf).join(' and ')} reach each other on their peer ports. ${thenRetry(leaving, purpose)}`,
  };
}

/** The voters if each unconfirmed change that harms the quorum takes effect, and no other does. `caveat` names those changes. */
export function worstCase(cluster: Cluster): { voters: Member[]; caveat: string } {
  const mayBePromoted = (learner: Member): boolean =>
    unconfirmedFor(cluster, learner).some(({ kind }) => kind === 'promote');
  const arriving = learnersOf(cluster).filter((m) => !isHealthy(m) && mayBePromoted(m));
  const leaving = votersOf(cluster).filter((m) => isHealthy(m) && mayBeLeaving(cluster, m));
  const voters = [
    ...votersOf(without(cluster, leaving)),
    ...arriving.map((learner): Member => ({ ...learner, role: 'voter' })),
  ];
  const names = [...leaving, ...arriving].map(label).join(', ');
  const caveat =
    names && ` That counts an unconfirmed change to ${names}, which may still take effect.`;
  // etcd never removes its last voter.
  return { voters: voters.length > 0 ? voters : leaving, caveat };
}

const bringBack = (sick: Member, { kind }: Cluster): string =>
  sick.maintenance && sick.alive
    ? `Wait for that maintenance to end. If the work on ${hostOf(sick)} is done, run: ${endCommand(sick)}`
    : `Bring ${hostOf(sick)} back first. If it is gone for good, ${removalSteps(sick, kind)}`;

/** Safety rule 4. It uses the gate's probes, because etcd 3.5 counts a frozen voter as present. */
export function quorumSurvives(cluster: Cluster, member: Member): Cause[] {
  if (member.role === 'learner') return [];
  // Safety rule 12: this member could be the leader, and would then not hand over first.
  if (cluster.leaderId === null) return [LEADER_UNKNOWN];
  const worst = worstCase(without(cluster, [member]));
  const { available, voters, healthy, needed } = quorumAmong(worst.voters);
  if (available) return [];

  const sick = worst.voters.find((voter) => !isDependable(voter));
  const absence = sick?.maintenance ? ` ${label(sick)} is in maintenance, and counts as down.` : '';

  return [
    {
      code: 'QUORUM_AT_RISK',
      member: refOf(member),
      message: sick
        ? `Without ${label(member)}, ${healthy} of ${voters} voters would be healthy, and the cluster needs ${needed}.${absence}${worst.caveat}`
        : `${label(member)} is the only voter.`,
      remedy: sick ? bringBack(sick, cluster) : 'Join another node first.',
    },
  ];
}

/** May this member be removed? Pending learners and other dead voters do not hold up a repair. */
export function removalCauses(cluster: Cluster, member: Member, force: boolean): Cause[] {
  const isSpared = member.role === 'voter' && member.alive && !force;
  return [
    ...(isSpared
      ? [memberAlive(member, retire(member, cluster))]
      : canHandOver(member, stopThenRemove(cluster, member))),
    // Without quorum nobody counts as healthy, and NO_QUORUM is the true and retryable cause.
    ...(cluster.hasQuorum ? quorumSurvives(cluster, member) : []),
  ];
}
