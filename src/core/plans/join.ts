/** The join. `check` runs the same plan, and does not execute it. */

import { without, type Cluster } from '../cluster.ts';
import { actorOf, type AccessGrant } from '../grants.ts';
import { extraSans, type Joiner } from '../joiner.ts';
import { SECOND_MS } from '../limits.ts';
import { memberNameFor } from '../names.ts';
import { tokenRecord, type Observation } from '../observation.ts';
import { admittedByKey, type AdmittedMember } from '../ownership.ts';
import type { Policy } from '../policy.ts';
import type { AdmissionDraft } from '../records.ts';
import { holdersOf, sansAreFree } from '../rules/claims.ts';
import { admissionsAreSound } from '../rules/damage.ts';
import { joinBlockers, knowledgeBlockers } from '../rules/health.ts';
import { asksForSameMember, joinCauses, versionFits } from '../rules/join.ts';
import { inheritedQuota } from '../rules/quota.ts';
import { causeForSpare, isIdleSpare } from '../rules/spares.ts';
import { hasUseLeft } from '../rules/tokens.ts';
import { keptAlive, refuseRemovedKey } from './admission.ts';
import { needExamination } from './examination.ts';
import {
  answer,
  change,
  changesMembers,
  refuse,
  refuseAny,
  withNotes,
  type Outcome,
} from './outcome.ts';
import { planDueAction } from './reconcile.ts';
import { recordOfRenewal } from './renewal.ts';
import { planReplacement } from './replacement.ts';
import { requireTokenRoom } from './tokens.ts';

export interface AdmissionRequest {
  joiner: Joiner;
  keyId: string;
  /** The ID that a new admission gets. */
  admissionId: string;
  grant: AccessGrant;
  policy: Policy;
}

export function draftAdmission(
  { joiner, keyId, admissionId, policy }: Omit<AdmissionRequest, 'grant'>,
  now: number,
): AdmissionDraft {
  return {
    id: admissionId,
    keyId,
    nodeName: joiner.name,
    // From the key, so that a node that asks again gets the name that it has already saved.
    memberName: memberNameFor(joiner.name, policy.kind, keyId.slice(0, 8)),
    address: joiner.address,
    peerPort: joiner.peerPort,
    clientPort: joiner.clientPort,
    sans: extraSans(joiner),
    state: 'admitted',
    admittedAt: now,
    ttlMs: joiner.ttlMs,
    expiresAt: now + joiner.ttlMs,
    lagEntries: null,
    ...(policy.caId ? { caId: policy.caId } : {}),
  };
}

/** The same key always gets the same member (safety rule 7). */
function planRepeat(
  cluster: Cluster,
  found: AdmittedMember,
  { joiner, grant, policy }: AdmissionRequest,
): Outcome<AdmissionDraft> {
  const refusal = refuseAny([
    ...knowledgeBlockers(cluster),
    ...asksForSameMember(found.admission, joiner),
    // The node may have installed another etcd since it was admitted.
    ...(found.member.state === 'unstarted' ? versionFits(cluster, joiner, policy) : []),
    ...sansAreFree(without(cluster, [found.member]), joiner),
  ]);
  if (refusal) return refusal;
  const { admitted, notes } = keptAlive(cluster, found);
  const admission = { ...admitted.admission, sans: extraSans(joiner) };
  // An alarm stops all writes, and must not also keep a node from its certificates.
  if (admission.sans.join() === found.admission.sans.join() || cluster.alarms.length > 0) {
    return withNotes(answer(admission), notes);
  }
  // A renewal repeats the SANs that are on record, so this write must not be lost.
  return answer(admission, recordOfRenewal(found.admission, admission, actorOf(grant)));
}

function planAdd(observation: Observation, request: AdmissionRequest): Outcome<AdmissionDraft> {
  const { joiner, grant, policy } = request;
  const quotaBytes = inheritedQuota(observation, policy);
  const draft = {
    ...draftAdmission(request, observation.observedAt),
    ...(quotaBytes !== null && { quotaBytes }),
  };
  const reason = `${joiner.name} asked to join from ${joiner.address}.`;
  const outcome =
    planReplacement(observation, request) ??
    refuseAny(joinCauses(observation, joiner, policy)) ??
    change({ kind: 'add', draft, grant, actor: actorOf(grant), reason }, draft);
  if (!changesMembers(outcome)) return outcome;
  // Nobody is removed or added for a token whose use could not be counted.
  return requireTokenRoom(observation, grant.id, { isOptional: grant.uses === null }) ?? outcome;
}

function planAdmission(
  observation: Observation,
  request: AdmissionRequest,
): Outcome<AdmissionDraft> {
  const { keyId, grant } = request;
  const refusal =
    refuseAny(hasUseLeft(grant, tokenRecord(observation, grant.id), keyId)) ??
    // Without quorum the member list may be old, and a conflict that is read from it would be final.
    refuseAny(observation.hasQuorum ? [] : joinBlockers(observation));
  if (refusal) return refusal;
  const found = admittedByKey(observation, keyId);
  if (found) return planRepeat(observation, found, request);
  // The damaged admission may be this node's own, which would then seem to conflict with itself.
  if (admissionsAreSound(observation).length > 0) return refuse(...joinBlockers(observation));
  return (
    refuseRemovedKey(observation, keyId) ??
    planDueAction(observation) ??
    needExamination(observation, request.policy) ??
    planAdd(observation, request)
  );
}

/** Its result is the node's admission: a new one, or the one that its key already has. */
export function planJoin(
  observation: Observation,
  request: AdmissionRequest,
): Outcome<AdmissionDraft> {
  const outcome = planAdmission(observation, request);
  if (outcome.kind !== 'refuse' || !request.joiner.replaceDead) return outcome;
  const holders = holdersOf(observation, request.joiner);
  const causes = outcome.causes.map((cause) => causeForSpare(cause, holders));
  return { ...outcome, causes, ...(isIdleSpare(causes) && { retryAfterMs: SECOND_MS }) };
}
