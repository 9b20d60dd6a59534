import { httpsUrl } from '../addresses.ts';
import { refOf, without } from '../cluster.ts';
import { actorOf, type PromotionGrant } from '../grants.ts';
import { extraSans } from '../joiner.ts';
import type { Observation } from '../observation.ts';
import { admittedById, hasPeerUrl, recordedMember, type AdmittedMember } from '../ownership.ts';
import type { Policy } from '../policy.ts';
import {
  putAdmission,
  type AdmissionRecord,
  type MoveIntent,
  type RecordUpdate,
} from '../records.ts';
import { sansAreFree, withinAllowedRanges, withinTokenLimits } from '../rules/claims.ts';
import { changeBlockers, knowledgeBlockers } from '../rules/health.ts';
import { moveCauses } from '../rules/move.ts';
import { newKeyCauses, withKeys } from '../rules/new-key.ts';
import { refuseGone } from './admission.ts';
import { requireDead } from './dead-members.ts';
import { answer, change, refuseAny, type Outcome } from './outcome.ts';

export interface RenewalRequest {
  /** Null, like `sans`, keeps what is on record. */
  address: string | null;
  sans: string[] | null;
  /** The key to certify in place of the token's. */
  newKeyId?: string;
  grant: PromotionGrant;
  policy: Policy;
}

function plainReason(old: AdmissionRecord, { keyId, nextKeyId }: AdmissionRecord): string {
  if (keyId !== old.keyId) return 'It has replaced its key.';
  return `It asked for ${nextKeyId === old.nextKeyId ? 'new certificates' : 'certificates for a new key'}.`;
}

/** Records that `admission`, which was `old`, gets new certificates. */
export function recordOfRenewal(
  old: AdmissionRecord,
  admission: AdmissionRecord,
  actor: string,
): RecordUpdate {
  const { id: admissionId, sans } = admission;
  const listed = (names: string[]): string => names.join(', ') || 'none';
  const details =
    sans.join() === old.sans.join()
      ? { reason: plainReason(old, admission) }
      : {
          reason: `It asked for certificates with other SANs: ${listed(sans)}. Before: ${listed(old.sans)}.`,
          sans,
        };
  const ofOldKey = { kind: 'admission', id: old.keyId } as const;
  const writes = [putAdmission(admission)];
  if (admission.keyId !== old.keyId) {
    // This outlasts the admission, which a recovery or a removal ends.
    const { keyId } = old;
    const removedAt = admission.keyReplacedAt ?? 0;
    const record = { keyId, member: recordedMember(old), actor, removedAt };
    writes.push({ ...ofOldKey, record: null }, { kind: 'removedKey', id: keyId, record });
  }
  return {
    writes,
    guards: [ofOldKey],
    event: { type: 'renewed', actor, member: recordedMember(admission), admissionId, ...details },
  };
}

/** Decides what an admitted key's new certificates say. A new address first moves its member there. */
export function planRenewal(
  observation: Observation,
  request: RenewalRequest,
): Outcome<AdmittedMember> {
  const { grant, policy, newKeyId } = request;
  const found = admittedById(observation, grant.admissionId);
  if (!found) return refuseGone(observation, grant);
  const { member, admission: old } = found;
  const address = request.address ?? old.address;
  const claim = { name: old.nodeName, address, sans: request.sans ?? old.sans };
  const refusal =
    refuseAny(knowledgeBlockers(observation)) ??
    refuseAny([
      ...withinTokenLimits(claim, grant),
      ...(address === old.address ? [] : withinAllowedRanges(claim, policy)),
    ]) ??
    refuseAny(newKeyId === undefined ? [] : newKeyCauses(observation, found, newKeyId));
  if (refusal) return refusal;

  const actor = actorOf(grant);
  const admission = { ...old, address, sans: extraSans(claim) };
  const peerUrl = httpsUrl(address, old.peerPort);
  if (request.address === null || hasPeerUrl(member, peerUrl)) {
    // An alarm stops all writes, and must not also make certificates expire.
    const canWrite = observation.alarms.length === 0;
    const renewed = canWrite
      ? withKeys(admission, grant.keyId, newKeyId, observation.observedAt)
      : admission;
    const update = canWrite ? recordOfRenewal(old, renewed, actor) : undefined;
    return (
      refuseAny(sansAreFree(without(observation, [member]), claim)) ??
      answer({ admission: renewed, member }, update)
    );
  }
  const reason = `It came back at ${address}, from ${old.address}.`;
  const { sans } = admission;
  const move: MoveIntent = {
    kind: 'move',
    member: refOf(member),
    address,
    peerUrl,
    sans,
    actor,
    reason,
  };
  return (
    refuseAny([...changeBlockers(observation), ...moveCauses(observation, member, claim)]) ??
    requireDead(
      observation,
      [member],
      { isProof: true },
      () => 'Stop etcd at its old address first.',
    ) ??
    change(move, { admission, member: { ...member, peerUrls: [peerUrl] } })
  );
}
