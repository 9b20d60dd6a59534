import { describeFailure, isHealthy, label, refOf, type Cluster, type Member } from '../cluster.ts';
import type { Cause } from '../findings.ts';
import { mayBeLeaving } from '../ownership.ts';
import { hostOf } from '../remedies.ts';
import { changeBlockers, changeUnderWay, votersAreHealthy } from './health.ts';
import { nobodyIsInMaintenance } from './maintenance.ts';

export interface LearnerProgress {
  stage: 'unstarted' | 'unreachable' | 'catching-up' | 'ready' | 'voting';
  lagEntries: number | null;
  message: string;
}

export function progressOf(member: Member): LearnerProgress {
  const at = (stage: LearnerProgress['stage'], text: string): LearnerProgress => ({
    stage,
    lagEntries: member.lagEntries,
    message: `${label(member)} ${text}.`,
  });
  if (member.role === 'voter') return at('voting', 'is a voter');
  if (member.state === 'unstarted') return at('unstarted', 'has not started yet');
  if (!member.failure) return at('ready', 'has caught up');
  const stage = member.state === 'catching-up' ? 'catching-up' : 'unreachable';
  return at(stage, describeFailure(member.failure));
}

function nextStep(learner: Member): string {
  if (learner.state === 'unstarted') return `Start etcd on ${hostOf(learner)}, then call again.`;
  if (learner.failure?.port === 'peer') {
    return `Check that etcd runs on ${hostOf(learner)}, and that its peer port is open to the members and the gate.`;
  }
  if (learner.state !== 'catching-up') {
    return `Check that etcd runs on ${hostOf(learner)}, and that both its ports are open to the members and the gate.`;
  }
  return 'Keep waiting. A learner that has just received the database can be silent for 15 s.';
}

export const learnerNotReady = (learner: Member, message: string): Cause => ({
  code: 'LEARNER_NOT_READY',
  member: refOf(learner),
  message,
  remedy: nextStep(learner),
});

/** Safety rule 2. etcd's own check would pass a learner that caught up and then died. */
export const promotionCauses = (cluster: Cluster, learner: Member): Cause[] => [
  ...changeBlockers(cluster),
  ...nobodyIsInMaintenance(cluster),
  ...votersAreHealthy(cluster),
  ...(mayBeLeaving(cluster, learner) ? [changeUnderWay(refOf(learner))] : []),
  ...(isHealthy(learner) ? [] : [learnerNotReady(learner, progressOf(learner).message)]),
];
