/** Founding together: each listed host gets what it needs to start, and is recorded once it votes. */

import type { WaitTimeout } from '../../change/long-poll.ts';
import { refuseIfAny } from '../../core/findings.ts';
import {
  clusterIdOf,
  founderIdOf,
  founderPeerUrl,
  nameUntilStarted,
  type FoundingTokenRequest,
} from '../../core/founding.ts';
import { actorOf, type FoundingGrant, type PromotionGrant } from '../../core/grants.ts';
import type { JoinFields } from '../../core/joiner.ts';
import { SECOND_MS } from '../../core/limits.ts';
import { listenersOf } from '../../core/listeners.ts';
import { memberConfig } from '../../core/member-config.ts';
import { planFounded } from '../../core/plans/founded.ts';
import { founderSerials } from '../../core/revocation/serials.ts';
import { isTokensKey } from '../../core/rules/claims.ts';
import {
  endpointsLeadThere,
  foundersFit,
  isListed,
  isNewCluster,
  mayFound,
} from '../../core/rules/founding.ts';
import { clockIsClose } from '../../core/rules/join.ts';
import { TOKEN_ID_DIGITS } from '../../core/rules/tokens.ts';
import { lookForClusters } from '../../observe/sightings.ts';
import { issueCredentials, issueJoinResult, type JoinResult } from '../certificates/join-result.ts';
import type { Components } from '../components.ts';
import { readFounder } from './found.ts';

export function newFoundingGrant(
  { policy, clock, randomHex }: Components,
  { founders, ttlSeconds }: FoundingTokenRequest,
): FoundingGrant {
  refuseIfAny(foundersFit(founders, policy));
  return {
    id: randomHex(TOKEN_ID_DIGITS),
    role: 'founding',
    // A JWT counts in whole seconds.
    expiresAt: Math.ceil(clock.now() / SECOND_MS + ttlSeconds) * SECOND_MS,
    name: null,
    cidr: null,
    founders,
    clusterToken: `joingate-${randomHex(32)}`,
  };
}

export interface FoundCall {
  fields: JoinFields;
  grant: FoundingGrant;
  /** Throws if the token was revoked. It is called only if a cluster exists that could know. */
  checkRevocation: () => Promise<void>;
}

export type FoundResult = Pick<
  JoinResult,
  'clusterId' | 'etcdConfig' | 'listeners' | 'credentials' | 'promotionToken'
> & { id: string; memberId: string };

/** Stores nothing, so any replica gives any founder the same cluster. */
export async function grantFounding(
  components: Components,
  { fields, grant, checkRevocation }: FoundCall,
): Promise<FoundResult> {
  const { policy } = components;
  refuseIfAny(foundersFit(grant.founders, policy));
  const { draft, key, joiner } = await readFounder(components, fields);
  refuseIfAny([...isListed(joiner, grant), ...clockIsClose(joiner)]);

  const access = { ...components, timeoutMs: policy.probeTimeoutMs };
  const seen = await lookForClusters(access, grant.founders);
  refuseIfAny(mayFound(grant, joiner, seen));
  refuseIfAny(endpointsLeadThere(grant.founders, policy));
  if (seen.some(({ members }) => members?.some(({ clientUrls }) => clientUrls.length > 0))) {
    await checkRevocation();
  }

  const others = grant.founders
    .filter(({ name }) => name !== joiner.name)
    .map((other) => ({
      id: founderIdOf(grant, other),
      name: nameUntilStarted(other),
      peerUrls: [founderPeerUrl(other)],
    }));
  const memberId = founderIdOf(grant, joiner);
  return {
    id: draft.id,
    clusterId: clusterIdOf(grant),
    memberId,
    etcdConfig: {
      ...memberConfig(draft, others, 'new', policy.tuning, joiner.version),
      'initial-cluster-token': grant.clusterToken,
    },
    listeners: listenersOf(policy),
    ...(await issueCredentials(components, draft, key, grant, (sans) =>
      components.issuer.issue(key, sans, founderSerials(memberId)),
    )),
  };
}

export interface FoundedCall {
  fields: JoinFields & { clusterId: string; memberId: string };
  grant: PromotionGrant;
  waitTimeout: WaitTimeout;
}

/** Gives a running founder an admission like any joiner's. */
export async function recordFounded(
  components: Components,
  { fields, grant, waitTimeout }: FoundedCall,
): Promise<JoinResult> {
  // On an adopted cluster a member's name does not show whose it is.
  refuseIfAny(isNewCluster(components.policy));
  const { draft, key } = await readFounder(components, fields);
  refuseIfAny(isTokensKey(key.id, grant));
  const { clusterId, memberId } = fields;
  const request = {
    draft: { ...draft, id: grant.admissionId, sans: [] },
    actor: actorOf(grant),
    clusterId,
    memberId,
  };
  const { result, observation } = await components.executor.change({
    plan: (observed) => planFounded(observed, request),
    grant,
    records: [{ kind: 'removedKey', id: key.id }],
    waitTimeout,
  });
  // The first certificates get their record now, because these have the same serials.
  const serials = founderSerials(result.member.id);
  return issueJoinResult(components, observation, result, key, grant, null, serials);
}
