import {
  isHealthy,
  label,
  learnersOf,
  refOf,
  votersOf,
  type Cluster,
  type Member,
} from '../cluster.ts';
import type { Cause } from '../findings.ts';
import { mayBeLeaving } from '../ownership.ts';
import { quorumAmong, without } from '../quorum.ts';
import { hostOf, removalSteps, removeCommand } from '../remedies.ts';
import { doubtsAbout } from './doubts.ts';

export const memberAlive = (member: Member, remedy: string): Cause => ({
  code: 'MEMBER_ALIVE',
  member: refOf(member),
  message: `${label(member)} is a ${member.role} that still answers.`,
  remedy,
});

/** The voters if every call in doubt that would harm the quorum lands, and none that would help. */
function worstCase(cluster: Cluster): { voters: Member[]; doubted: Member[] } {
  const mayBePromoted = (learner: Member): boolean =>
    doubtsAbout(cluster, learner).some(({ kind }) => kind === 'promote');
  const arriving = learnersOf(cluster).filter((m) => !isHealthy(m) && mayBePromoted(m));
  const leaving = votersOf(cluster).filter((m) => isHealthy(m) && mayBeLeaving(cluster, m));
  const voters = [
    ...votersOf(without(cluster, leaving)),
    ...arriving.map((learner): Member => ({ ...learner, role: 'voter' })),
  ];
  // etcd never removes its last voter.
  return { voters: voters.length > 0 ? voters : leaving, doubted: [...leaving, ...arriving] };
}

/** Safety rule 4. It rests on the gate's probes, since etcd 3.5 counts a frozen voter as present. */
export function quorumSurvives(cluster: Cluster, member: Member): Cause[] {
  if (member.role === 'learner') return [];
  const worst = worstCase(without(cluster, [member]));
  const { available, voters, healthy, needed } = quorumAmong(worst.voters);
  if (available) return [];

  const sick = worst.voters.find((voter) => !isHealthy(voter));
  const doubt =
    worst.doubted.length > 0
      ? ` That counts an unanswered call about ${worst.doubted.map(label).join(', ')}, which may still land.`
      : '';
  return [
    {
      code: 'QUORUM_AT_RISK',
      member: refOf(member),
      message: sick
        ? `Without ${label(member)}, ${healthy} of ${voters} voters would be healthy, and the cluster needs ${needed}.${doubt}`
        : `${label(member)} is the only voter.`,
      remedy: sick
        ? `Bring ${hostOf(sick)} back first. If it is gone for good, ${removalSteps(sick, cluster.kind)}`
        : 'Join another node first.',
    },
  ];
}

/** May this member be removed? Pending learners and other dead voters do not hold up a repair. */
export function removalCauses(cluster: Cluster, member: Member, force: boolean): Cause[] {
  const isSpared = member.role === 'voter' && member.alive && !force;
  const remedy = `Stop its etcd first or, to remove it while it runs, run: ${removeCommand(member)} --force`;
  return [
    ...(isSpared ? [memberAlive(member, remedy)] : []),
    // Without quorum nobody counts as healthy, and NO_QUORUM is the true and retryable cause.
    ...(cluster.hasQuorum ? quorumSurvives(cluster, member) : []),
  ];
}
