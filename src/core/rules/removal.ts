import { isHealthy, label, refOf, votersOf, type Cluster, type Member } from '../cluster.ts';
import type { Cause } from '../findings.ts';
import { mayBeLeaving } from '../ownership.ts';
import { quorumAmong, without } from '../quorum.ts';
import { hostOf, removeCommand } from '../remedies.ts';

export const memberAlive = (member: Member, remedy: string): Cause => ({
  code: 'MEMBER_ALIVE',
  member: refOf(member),
  message: `${label(member)} is a ${member.role} that still answers.`,
  remedy,
});

/** Safety rule 4. It rests on the gate's probes, since etcd 3.5 counts a frozen voter as present. */
export function quorumSurvives(cluster: Cluster, member: Member): Cause[] {
  if (member.role === 'learner') return [];
  const after = without(cluster, [member]);
  // A removal that got no answer may still land, on top of this one.
  const leaving = votersOf(after).filter(
    (other) => isHealthy(other) && mayBeLeaving(cluster, other),
  );
  const worst = leaving.length < votersOf(after).length ? without(after, leaving) : after;
  const { available, voters, healthy, needed } = quorumAmong(worst.members);
  if (available) return [];

  const [sick] = votersOf(after).filter((voter) => !isHealthy(voter));
  const doubt =
    leaving.length > 0
      ? ` An earlier removal of ${leaving.map(label).join(', ')} may still land.`
      : '';
  return [
    {
      code: 'QUORUM_AT_RISK',
      member: refOf(member),
      message: sick
        ? `Without ${label(member)}, ${healthy} of ${voters} voters would be healthy, and the cluster needs ${needed}.${doubt}`
        : `${label(member)} is the only voter.`,
      remedy: sick
        ? `Bring ${hostOf(sick)} back first. If it is gone for good, run: ${removeCommand(sick)}`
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
