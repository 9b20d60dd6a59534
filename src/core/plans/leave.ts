/** A member takes itself out of the cluster. */

import type { PromotionGrant } from '../grants.ts';
import type { Observation } from '../observation.ts';
import { admittedById } from '../ownership.ts';
import { awaitedVoters, formerVoterOfKey } from '../rules/former-voters.ts';
import { refuseGone } from './admission.ts';
import type { Outcome } from './outcome.ts';
import { planRemoval, type Removal } from './removal.ts';

/** The node's member, or what it was before a recovery if it may still come back. */
function memberIdOf(observation: Observation, grant: PromotionGrant): string | undefined {
  const former = formerVoterOfKey(observation, grant.keyId, grant.admissionId);
  const awaited = awaitedVoters(observation).find((voter) => voter === former);
  return (admittedById(observation, grant.admissionId) ?? awaited)?.member.id;
}

/** The same as an operator's forced removal of it, so it never costs the quorum. */
export function planLeave(observation: Observation, grant: PromotionGrant): Outcome<Removal> {
  const memberId = memberIdOf(observation, grant);
  if (memberId === undefined) return refuseGone(observation, grant);
  const outcome = planRemoval(observation, { memberId, force: true, grant });
  // An operator may call for the node, and is then the grant's holder.
  return outcome.kind === 'change' && grant.holder === undefined
    ? { ...outcome, intent: { ...outcome.intent, reason: 'Its node asked to leave.' } }
    : outcome;
}
