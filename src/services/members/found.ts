/** Prepares the first member of a new cluster for the `found` command, and then records it. */

import { FieldReader, refuseIfAny } from '../../core/findings.ts';
import { actorOf, type AccessGrant } from '../../core/grants.ts';
import { certificateSans, readJoiner, type Joiner, type JoinFields } from '../../core/joiner.ts';
import { listenersOf } from '../../core/listeners.ts';
import { memberConfig } from '../../core/member-config.ts';
import { planFounder } from '../../core/plans/founder.ts';
import { draftAdmission } from '../../core/plans/join.ts';
import type { AdmissionDraft } from '../../core/records.ts';
import { withinAllowedRanges } from '../../core/rules/claims.ts';
import { requireKey, type NodeKey } from '../certificates/issuer.ts';
import { issueJoinResult, type JoinResult } from '../certificates/join-result.ts';
import type { Components } from '../components.ts';

export async function readFounder(
  { policy, clock, issuer, randomHex }: Components,
  fields: JoinFields,
): Promise<{ draft: AdmissionDraft; key: NodeKey; joiner: Joiner }> {
  const reader = new FieldReader();
  const joiner = readJoiner(reader, fields, policy, clock.now());
  const key = await requireKey(issuer, reader, fields.csr);
  refuseIfAny(withinAllowedRanges(joiner, policy));
  const request = { joiner, keyId: key.id, admissionId: randomHex(16), policy };
  return { draft: draftAdmission(request, clock.now()), key, joiner };
}

/** What the founder's etcd needs to start. */
export async function prepareFounder(
  components: Components,
  fields: JoinFields,
): Promise<Pick<JoinResult, 'etcdConfig' | 'listeners' | 'credentials'>> {
  const { draft, key, joiner } = await readFounder(components, fields);
  const sans = certificateSans({ ...draft, name: draft.nodeName });
  const { credentials } = await components.issuer.issue(key, sans);
  // Without a token of its own, every cluster founded at this address would have the same ID.
  const token = { 'initial-cluster-token': `joingate-${key.id}` };
  return {
    credentials,
    etcdConfig: {
      ...memberConfig(draft, [], 'new', components.policy.tuning, joiner.version),
      ...token,
    },
    listeners: listenersOf(components.policy),
  };
}

/** Records the founder's admission, once its etcd runs. */
export async function recordFounder(
  components: Components,
  fields: JoinFields,
  grant: AccessGrant,
): Promise<JoinResult> {
  const { draft, key } = await readFounder(components, fields);
  const { result, observation } = await components.executor.change({
    plan: (observed) => planFounder(observed, { draft, actor: actorOf(grant) }),
    grant,
    records: [{ kind: 'removedKey', id: key.id }],
  });
  return issueJoinResult(components, observation, result, key, grant);
}
