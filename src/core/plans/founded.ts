/** Records a founder of a founding token, once the cluster that it has helped to start answers. */

import { label, memberById, refOf } from '../cluster.ts';
import type { Observation } from '../observation.ts';
import { admissionOf, admittedByKey, type AdmittedMember } from '../ownership.ts';
import { hasLostItsData, otherClusterAt } from '../rules/founding.ts';
import { knowledgeBlockers } from '../rules/health.ts';
import { nodeRemoved } from '../rules/join.ts';
import { planFounder, type FounderRequest } from './founder.ts';
import { refuse, refuseAny, type Outcome, type Refuse } from './outcome.ts';

export interface FoundedRequest extends FounderRequest {
  /** The IDs that the founder's etcd runs with. */
  clusterId: string;
  memberId: string;
}

/** A started member's name ends in a suffix from its key, so the name shows whether it is the caller's. */
function refuseUnlessOwn(
  observation: Observation,
  { draft, clusterId, memberId }: FoundedRequest,
): Refuse | null {
  if (observation.id !== clusterId) {
    return refuse(otherClusterAt("the gate's endpoints", observation.id));
  }
  const member = memberById(observation, memberId);
  if (!member) {
    return refuse(nodeRemoved({ id: memberId, name: draft.nodeName }, 'during the founding'));
  }
  if (member.state === 'unstarted') {
    return refuse({
      code: 'MEMBER_UNSTARTED',
      member: refOf(member),
      message: `The cluster is founded, but has not heard from ${label(member)} yet.`,
      remedy: `Check that etcd runs on ${draft.nodeName}, and reaches the others on their peer port.`,
    });
  }
  const isOwn = member.name === draft.memberName && !admissionOf(observation, memberId);
  return isOwn ? null : refuse(hasLostItsData(draft.nodeName, memberId));
}

export const planFounded = (
  observation: Observation,
  request: FoundedRequest,
): Outcome<AdmittedMember> =>
  refuseAny(knowledgeBlockers(observation)) ??
  (admittedByKey(observation, request.draft.keyId)
    ? null
    : refuseUnlessOwn(observation, request)) ??
  planFounder(observation, request);
