/** A node asks to join, or asks whether it could. */

import type { Executed, Operation } from '../../change/executor.ts';
import type { WaitTimeout } from '../../change/long-poll.ts';
import { memberById, type Member } from '../../core/cluster.ts';
import { FieldReader, refuseIfAny, type MemberRef } from '../../core/findings.ts';
import type { AccessGrant } from '../../core/grants.ts';
import { certificateSans, readJoiner, type Joiner, type JoinFields } from '../../core/joiner.ts';
import { isRancher } from '../../core/names.ts';
import type { Observation } from '../../core/observation.ts';
import {
  admissionOfKey,
  hasPeerUrl,
  peerUrlOf,
  type AdmittedMember,
} from '../../core/ownership.ts';
import { needExamination } from '../../core/plans/examination.ts';
import { planJoin } from '../../core/plans/join.ts';
import { asStockServerSees, planStockServer } from '../../core/plans/stock-server.ts';
import type { AdmissionDraft } from '../../core/records.ts';
import { withinLimits } from '../../core/rules/claims.ts';
import { plainMemberIsAllowed } from '../../core/rules/join.ts';
import { joinerWithKnownFaults } from '../../core/rules/known-faults.ts';
import { replacementIsForbidden } from '../../core/rules/replacement.ts';
import { spareIsAllowed } from '../../core/rules/spares.ts';
import { sourceAddressWarnings, warningsForNode, type Warning } from '../../core/rules/warnings.ts';
import { membersAfterAdd } from '../../observe/diagnosis.ts';
import { issueJoinResult, type JoinResult } from '../certificates/join-result.ts';
import { requireKey } from '../certificates/issuer.ts';
import type { Components } from '../components.ts';
import { compareClientAuth } from './client-auth.ts';

export interface JoinCall {
  fields: JoinFields;
  grant: AccessGrant;
  /** The IP that the request came from, if known. */
  source: string | null;
  waitTimeout: WaitTimeout;
}

/** A dry run without a CSR stands for a key that the gate has never seen. */
const UNSEEN_KEY_ID = '0'.repeat(32);

/** Only a joiner that asked to replace members is told which ones it did. */
const replacedFor = (
  { replace, replaceDead }: Joiner,
  { replaced }: Executed<unknown>,
): Pick<JoinResult, 'replaced'> => (replace || replaceDead ? { replaced } : {});

function joinOperation(
  { policy }: Components,
  { grant, waitTimeout }: JoinCall,
  request: { joiner: Joiner; keyId: string; admissionId: string },
): Operation<AdmissionDraft> {
  const { joiner, keyId } = request;
  refuseIfAny([
    ...withinLimits(joiner, grant, policy),
    ...(joiner.replace && !grant.allowReplace ? [replacementIsForbidden()] : []),
    ...(joiner.replaceDead ? spareIsAllowed(grant) : []),
  ]);
  return {
    plan: (observation) => planJoin(observation, { ...request, grant, policy }),
    grant,
    isOwnIntent: (intent) => intent.kind === 'add' && intent.draft.keyId === keyId,
    records: [{ kind: 'removedKey', id: keyId }],
    waitTimeout,
  };
}

/** The node's member: the one that etcd has just added, or the one that its key already had. */
export function admittedBy({
  result,
  observation,
  listed,
}: Executed<AdmissionDraft>): AdmittedMember & { cluster: Observation } {
  const memberId = listed
    ? listed.find((member) => hasPeerUrl(member, peerUrlOf(result)))?.id
    : admissionOfKey(observation, result.keyId)?.memberId;
  const admission = { ...result, memberId: memberId ?? '' };
  const members = listed ? membersAfterAdd(observation, listed, admission) : observation.members;
  const cluster = { ...observation, members };
  const member = memberById(cluster, admission.memberId);
  if (!member) throw new TypeError('A join that succeeded must have a member.');
  return { cluster, admission, member };
}

/** Adds the node as a learner if that is safe, and gives it what it needs to start. */
export async function join(
  components: Components,
  call: JoinCall,
): Promise<JoinResult & { isNew: boolean }> {
  const { executor, issuer, policy, clock, randomHex } = components;
  refuseIfAny(plainMemberIsAllowed(policy));
  const reader = new FieldReader();
  const joiner = readJoiner(reader, call.fields, policy, clock.now());
  const key = await requireKey(issuer, reader, call.fields.csr);
  const request = { joiner, keyId: key.id, admissionId: randomHex(16) };

  const executed = await executor.change(joinOperation(components, call, request));
  const { cluster, ...admitted } = admittedBy(executed);
  const result = await issueJoinResult(
    components,
    cluster,
    admitted,
    key,
    call.grant,
    joiner.version,
  );
  return {
    ...result,
    isNew: admitted.admission.id === request.admissionId,
    warnings: [
      ...result.warnings,
      ...joinerWithKnownFaults(cluster, call.fields.etcdVersion),
      ...sourceAddressWarnings(certificateSans(joiner), call.source),
      ...(await compareClientAuth(components, cluster)),
    ],
    ...replacedFor(joiner, executed),
  };
}

/** Runs the join's own plan, and changes nothing. */
export async function checkJoin(
  components: Components,
  call: JoinCall,
): Promise<{ warnings: Warning[]; replaced?: readonly MemberRef[] }> {
  const { executor, issuer, policy, clock } = components;
  const { csr } = call.fields;
  const reader = new FieldReader();
  const joiner = readJoiner(reader, call.fields, policy, clock.now());
  const keyId = csr === undefined ? UNSEEN_KEY_ID : (await requireKey(issuer, reader, csr)).id;
  reader.finish();

  const operation = joinOperation(components, call, { joiner, keyId, admissionId: '' });
  // On k3s and rke2, a dry run with no key comes from the boot guard of a stock server.
  const isStock = isRancher(policy.kind) && csr === undefined;
  const plan = (seen: Observation): ReturnType<typeof operation.plan> =>
    needExamination(seen, policy, 'quotas') ??
    operation.plan(isStock ? asStockServerSees(seen, joiner.address) : seen);
  const executed = await executor.dryRun({ ...operation, plan });
  const { observation } = executed;
  const warnings = [
    ...warningsForNode(observation, issuer.authorities, null),
    ...joinerWithKnownFaults(observation, call.fields.etcdVersion),
    ...sourceAddressWarnings(certificateSans(joiner), call.source),
    ...(await compareClientAuth(components, observation)),
  ];
  return { warnings, ...replacedFor(joiner, executed) };
}

/** Gives a stock k3s or rke2 server the members, with which it adds itself, if that is safe now. */
export async function authorizeServer(
  { executor, policy }: Components,
  address: string,
  grant: AccessGrant,
): Promise<Member[]> {
  refuseIfAny(withinLimits({ name: null, address, sans: [] }, grant, policy));
  const { result } = await executor.change({
    plan: (observation) => planStockServer(observation, { address, grant, policy }),
    grant,
  });
  return result;
}
