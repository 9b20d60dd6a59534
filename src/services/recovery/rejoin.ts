/** A former voter asks to come back after a recovery, or asks whether it could. */

import type { Operation } from '../../change/executor.ts';
import type { WaitTimeout } from '../../change/long-poll.ts';
import { FieldReader, refuseIfAny } from '../../core/findings.ts';
import { actorOf, type AccessGrant, type PromotionGrant } from '../../core/grants.ts';
import { readJoiner, type JoinFields } from '../../core/joiner.ts';
import { planRejoin, type FormerIdentity } from '../../core/plans/rejoin.ts';
import type { AdmissionDraft } from '../../core/records.ts';
import { isTokensKey, withinLimits } from '../../core/rules/claims.ts';
import { plainMemberIsAllowed } from '../../core/rules/join.ts';
import { warningsForNode, type Warning } from '../../core/rules/warnings.ts';
import { requireKey, type NodeKey } from '../certificates/issuer.ts';
import { issueJoinResult, type JoinResult } from '../certificates/join-result.ts';
import type { Components } from '../components.ts';
import { admittedBy } from '../members/join.ts';

export interface RejoinCall {
  fields: Omit<JoinFields, 'replace' | 'replaceDead'> & { former: FormerIdentity };
  grant: PromotionGrant;
  waitTimeout: WaitTimeout;
}

/** For this one join, the node's own token is a join token with the limits of the one that admitted it. */
const asJoinGrant = (grant: PromotionGrant): AccessGrant => ({
  id: grant.id,
  role: 'join',
  expiresAt: grant.expiresAt,
  name: grant.name,
  cidr: grant.cidr,
  uses: null,
  allowReplace: false,
  holder: actorOf(grant),
});

async function readRejoin(
  { issuer, policy, clock }: Components,
  { fields, grant, waitTimeout }: RejoinCall,
): Promise<{ operation: Operation<AdmissionDraft>; key: NodeKey }> {
  refuseIfAny(plainMemberIsAllowed(policy));
  const reader = new FieldReader();
  const joiner = readJoiner(reader, fields, policy, clock.now());
  const key = await requireKey(issuer, reader, fields.csr);
  const { admissionId, keyId } = grant;
  refuseIfAny([...isTokensKey(key.id, grant), ...withinLimits(joiner, grant, policy)]);
  // It keeps its admission's ID, so its old token still works if the answer is lost.
  const request = { joiner, keyId, admissionId, policy, former: fields.former };
  const operation: Operation<AdmissionDraft> = {
    plan: (observation) => planRejoin(observation, { ...request, grant: asJoinGrant(grant) }),
    grant,
    isOwnIntent: (intent) => intent.kind === 'add' && intent.draft.keyId === keyId,
    records: [{ kind: 'removedKey', id: keyId }, { kind: 'recovery' }],
    waitTimeout,
  };
  return { operation, key };
}

export async function rejoin(components: Components, call: RejoinCall): Promise<JoinResult> {
  const { operation, key } = await readRejoin(components, call);
  const { cluster, ...admitted } = admittedBy(await components.executor.change(operation));
  return issueJoinResult(components, cluster, admitted, key, call.grant);
}

/** Runs the same plan, and changes nothing. */
export async function checkRejoin(components: Components, call: RejoinCall): Promise<Warning[]> {
  const { operation } = await readRejoin(components, call);
  const { observation } = await components.executor.dryRun(operation);
  return warningsForNode(observation, components.issuer.authorities, null);
}
