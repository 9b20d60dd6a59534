/** A former voter comes back after a recovery, on the token of its old admission. */

import type { Cluster } from '../cluster.ts';
import type { Cause } from '../findings.ts';
import type { Observation } from '../observation.ts';
import { admittedByKey } from '../ownership.ts';
import type { AdmissionDraft, FormerVoter, RecoveryRecord } from '../records.ts';
import { forbidden } from '../rules/claims.ts';
import { formerVoterOfKey, lastRecovery, replacedKeys } from '../rules/former-voters.ts';
import { nodeRemoved } from '../rules/join.ts';
import { refuseGone } from './admission.ts';
import { removedFormerVoter } from './former-voter.ts';
import { planJoin, type AdmissionRequest } from './join.ts';
import { refuse, refuseAny, type Outcome } from './outcome.ts';

/** Whose data the node holds. */
export interface FormerIdentity {
  clusterId: string;
  memberId: string;
}

export interface RejoinRequest extends AdmissionRequest {
  former: FormerIdentity;
}

const notReplaced = ({ clusterId }: RecoveryRecord, former: FormerIdentity): Cause => ({
  code: 'CLUSTER_RECOVERED',
  message: `The gate follows the recovered cluster ${clusterId}, and cannot tell that it has replaced this node's, ${former.clusterId}.`,
  remedy: `If ${clusterId} is the cluster to keep, stop this node's etcd and join with --reset. That sets its data aside.`,
});

const notAFormerVoter = (): Cause => ({
  code: 'JOIN_GONE',
  message: 'This admission has ended, and its node was no voter when the cluster was recovered.',
  remedy: "Stop this node's etcd, and join with --reset.",
});

/** For a node that the recovered cluster does not await. Its data shows whether it has been left behind. */
const leftBehind = (
  { formerClusterIds }: RecoveryRecord,
  { former, joiner }: RejoinRequest,
): Cause[] =>
  formerClusterIds.includes(former.clusterId)
    ? [nodeRemoved({ id: former.memberId, name: joiner.name }, 'before the cluster was recovered')]
    : [];

const keepsItsName = ({ nodeName }: FormerVoter, { joiner }: RejoinRequest): Cause[] =>
  nodeName === null || nodeName === joiner.name
    ? []
    : [forbidden(`This token is only for the node ${nodeName}.`, 'Use that name.', 'name')];

/** The node gives up its data once it is past these, so a gate that is unsure must refuse. */
function mayComeBack(cluster: Cluster, recovery: RecoveryRecord, request: RejoinRequest): Cause[] {
  const { former, keyId, admissionId } = request;
  const voter =
    formerVoterOfKey(cluster, keyId, admissionId) ??
    recovery.formerVoters.find((v) => v.keyId === null && v.member.id === former.memberId);
  if (former.clusterId === cluster.id || (!voter && recovery.listsAllVoters))
    return [leftBehind(recovery, request)[0] ?? notAFormerVoter()];
  const causes = voter ? [...removedFormerVoter(voter), ...keepsItsName(voter, request)] : [];
  const isReplaced =
    recovery.formerClusterIds.includes(former.clusterId) || voter?.member.id === former.memberId;
  return isReplaced ? causes : [...causes, notReplaced(recovery, former)];
}

/** An ordinary join, for a key that would otherwise hear CLUSTER_RECOVERED. */
export function planRejoin(
  observation: Observation,
  request: RejoinRequest,
): Outcome<AdmissionDraft> {
  if (!admittedByKey(observation, request.keyId)) {
    const recovery = lastRecovery(observation);
    const gone = refuseGone(observation, request);
    if (gone.kind === 'record-first') return refuse(notAFormerVoter());
    if (gone.kind !== 'refuse' || !recovery) return gone;
    const code = gone.causes[0]?.code;
    if (code === 'JOIN_GONE') return refuseAny(leftBehind(recovery, request)) ?? gone;
    if (code !== 'CLUSTER_RECOVERED') return gone;
    const refusal = refuseAny(mayComeBack(observation, recovery, request));
    if (refusal) return refusal;
  }
  const outcome = planJoin(observation, request);
  if (outcome.kind !== 'change' || outcome.intent.kind !== 'add') return outcome;
  const { name, address } = request.joiner;
  const reason = `${name} came back from ${address}, after the recovery.`;
  const { keyId, admissionId } = request;
  const voter = formerVoterOfKey(observation, keyId, admissionId);
  const draft = { ...outcome.intent.draft, ...replacedKeys(voter, keyId, observation.observedAt) };
  return { ...outcome, intent: { ...outcome.intent, draft, reason, isRejoin: true } };
}
