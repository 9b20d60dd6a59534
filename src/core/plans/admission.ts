/** Plans for an admission that exists, or did: its status, its promotion and its withdrawal. */

import { refOf, type Cluster, type Member } from '../cluster.ts';
import { isoTime } from '../durations.ts';
import type { Cause } from '../findings.ts';
import { actorOf, type Grant, type PromotionGrant } from '../grants.ts';
import { removedKeyRecord, type Observation } from '../observation.ts';
import {
  admissionOfKey,
  admittedById,
  mayBeLeaving,
  recordedMember,
  type AdmittedMember,
} from '../ownership.ts';
import { putAdmission, type EventRecord, type Intent, type RecordWrite } from '../records.ts';
import { removeCommand } from '../remedies.ts';
import { admissionsAreSound } from '../rules/damage.ts';
import { extended, hasOutlived } from '../rules/due-actions.ts';
import { clusterRecovered, formerVoterOfKey, lastRecovery } from '../rules/former-voters.ts';
import { knowledgeBlockers } from '../rules/health.ts';
import { nodeRemoved } from '../rules/join.ts';
import { promotionCauses } from '../rules/promotion.ts';
import { quorumWarnings, type Warning } from '../rules/warnings.ts';
import { afterChange } from './effects.ts';
import {
  mayHaveJoinedSince,
  outlivedRemoval,
  planReadmission,
  removedFormerVoter,
} from './former-voter.ts';
import {
  answer,
  change,
  needEvidence,
  refuse,
  refuseAny,
  withNotes,
  type NeedEvidence,
  type Outcome,
  type RecordFirst,
  type Refuse,
} from './outcome.ts';
import { planDueAction } from './reconcile.ts';
import { afterRestore, planRestore } from './restore.ts';

/** For a key that has no member. A removed voter must not come back by itself at its next boot. */
export function refuseRemovedKey(
  cluster: Cluster,
  keyId: string,
  admissionId?: string,
): Refuse | null {
  const unrecorded = admissionOfKey(cluster, keyId);
  if (unrecorded?.state === 'promoted') {
    return refuse(nodeRemoved(recordedMember(unrecorded), 'by another tool'));
  }
  const record = removedKeyRecord(cluster, keyId);
  if (record && !outlivedRemoval(cluster, record)) {
    return refuse(nodeRemoved(record.member, `at ${isoTime(record.removedAt)}`));
  }
  const former = formerVoterOfKey(cluster, keyId, admissionId);
  return refuseAny(former ? removedFormerVoter(former) : []);
}

const NO_SUCH_ADMISSION: Cause = {
  code: 'NOT_FOUND',
  field: 'id',
  message: 'No admission has this ID.',
  remedy: 'Use the id from the answer to POST /v1/join.',
};

function joinGone(last: EventRecord | undefined): Cause {
  const hasEnded = last && ['expired', 'withdrawn', 'removed'].includes(last.type);
  const how = hasEnded ? ` (${last.type} at ${isoTime(last.time)}). ${last.reason}` : '.';
  return {
    code: 'JOIN_GONE',
    ...(last?.member && { member: last.member }),
    message: `This admission has ended, and its member is gone${how}`,
    remedy: "Stop this node's etcd, and join again.",
  };
}

export interface AdmissionRef {
  admissionId: string;
  /** The owner's key. Null for a viewer or an operator, who may name an admission that never existed. */
  keyId: string | null;
}

/** Says why an admission has no member. */
export function refuseGone(
  observation: Observation,
  { admissionId, keyId }: AdmissionRef,
): Refuse | NeedEvidence | RecordFirst {
  const refusal =
    refuseAny([...knowledgeBlockers(observation), ...admissionsAreSound(observation)]) ??
    (keyId === null
      ? null
      : (planReadmission(observation, { admissionId, keyId }) ??
        refuseRemovedKey(observation, keyId, admissionId)));
  if (refusal) return refusal;
  const recovery = keyId !== null && lastRecovery(observation);
  if (recovery && formerVoterOfKey(observation, keyId, admissionId))
    return refuse(clusterRecovered(recovery));
  const { events } = observation.evidence;
  if (!events) return needEvidence({ kind: 'events' });
  const history = events.filter((event) => event.admissionId === admissionId);
  if (recovery && mayHaveJoinedSince(observation, history))
    return refuse(clusterRecovered(recovery));
  const [last] = history;
  return refuse(!last && keyId === null ? NO_SUCH_ADMISSION : joinGone(last));
}

/** A call from a learner's owner shows that it is still there, and so gives it more time. */
export function keptAlive(
  cluster: Cluster,
  { admission, member }: AdmittedMember,
): { admitted: AdmittedMember; notes: RecordWrite[] } {
  const canWrite = cluster.hasQuorum && cluster.alarms.length === 0;
  const longer =
    canWrite && member.role === 'learner' && extended(admission, member, cluster.observedAt);
  return longer
    ? { admitted: { admission: longer, member }, notes: [putAdmission(longer)] }
    : { admitted: { admission, member }, notes: [] };
}

/** A restored node asks this as it boots, which may be the first request that the new cluster gets. */
export function planStatus(observed: Observation, request: AdmissionRef): Outcome<AdmittedMember> {
  const restore = planRestore(observed);
  if (restore) return restore;
  const observation = afterRestore(observed);
  const found = admittedById(observation, request.admissionId);
  if (!found) return refuseGone(observation, request);
  if (request.keyId === null) return answer(found);
  const { admitted, notes } = keptAlive(observation, found);
  return withNotes(answer(admitted), notes);
}

export interface Promotion {
  member: Member;
  warnings: Warning[];
}

function promoteLearner(
  observation: Observation,
  { admission, member }: AdmittedMember,
  grant: PromotionGrant,
): Outcome<Promotion> {
  const causes = promotionCauses(observation, member);
  if (causes.length === 0) {
    const reason = 'It had caught up, and its owner asked.';
    const intent: Intent = {
      kind: 'promote',
      member: refOf(member),
      actor: actorOf(grant),
      reason,
    };
    const warnings = quorumWarnings(afterChange(observation, intent));
    return change(intent, { member: { ...member, role: 'voter' }, warnings });
  }
  // Asking cannot keep an admission past its greatest age, nor take back a removal that was sent.
  const isOver = hasOutlived(admission, observation) || mayBeLeaving(observation, member);
  const isStarting = member.answeredAt === null && member.state !== 'foreign';
  return (
    (isOver ? planDueAction(observation) : null) ?? {
      ...refuse(...causes),
      ...(isStarting && { awaiting: admission }),
    }
  );
}

/** Makes a voter of a learner that is fit to be one, and of no other. */
export function planPromotion(observation: Observation, grant: PromotionGrant): Outcome<Promotion> {
  const found = admittedById(observation, grant.admissionId);
  if (!found) return refuseGone(observation, grant);
  const { member } = found;
  if (member.role === 'learner') {
    return withNotes(
      promoteLearner(observation, found, grant),
      keptAlive(observation, found).notes,
    );
  }
  return (
    refuseAny(knowledgeBlockers(observation)) ??
    answer({ member, warnings: quorumWarnings(observation) })
  );
}

const isVoterNow = (member: Member): Cause => ({
  code: 'MEMBER_ALIVE',
  member: refOf(member),
  message: `${member.name} is a voter now, and a withdrawal never removes a voter.`,
  remedy: `Leave its etcd running. To take it out of the cluster, run: ${removeCommand(member)} --force`,
});

/** Removes an admission's learner. After a success, the node's etcd is safe to stop. */
export function planWithdrawal(
  observation: Observation,
  { admissionId, grant }: { admissionId: string; grant: Grant },
): Outcome<undefined> {
  const refusal = refuseAny(knowledgeBlockers(observation));
  if (refusal) return refusal;
  const member = admittedById(observation, admissionId)?.member;
  if (!member) return refuseAny(admissionsAreSound(observation)) ?? answer(undefined);
  if (member.role === 'voter') return refuse(isVoterNow(member));
  return change(
    {
      kind: 'remove',
      member: refOf(member),
      cause: 'withdrawn',
      wasVoter: false,
      force: false,
      actor: actorOf(grant),
      reason: 'Its join was called off.',
    },
    undefined,
  );
}
