/** What a node must have installed, and the wait for that to change. */

import { createHash } from 'node:crypto';
import type { WaitTimeout } from '../../change/long-poll.ts';
import { refuseIfAny } from '../../core/findings.ts';
import type { PromotionGrant } from '../../core/grants.ts';
import type { NodeReport } from '../../core/node-report.ts';
import type { AdmissionRecord } from '../../core/records.ts';
import type { IssuedCertificate } from '../../core/revocation/records.ts';
import { keyIsCurrent } from '../../core/rules/new-key.ts';
import type { CaBundle } from '../certificates/issuer.ts';
import type { Components } from '../components.ts';
import { joinStatus } from '../members/admission.ts';
import { rolloutDue } from '../rollout/due.ts';
import type { SyncRecords } from './records.ts';

const POLL_MS = 250;

interface DesiredState {
  tag: string;
  authorities: { server: CaBundle; peer: CaBundle };
  rollout?: ReturnType<typeof rolloutDue>;
  mustRenew?: boolean;
  revocation?: { revoked: IssuedCertificate[]; recorded: string[] };
  report?: NodeReport;
}

export interface DesiredStateCall {
  grant: PromotionGrant;
  knownTag: string | undefined;
  waitTimeout: WaitTimeout;
}

/** The records alone show a member. Anything else takes an observation, which says why it is gone. */
async function requireAdmission(
  components: Components,
  { clusterId, isCurrent, admissions }: SyncRecords,
  grant: PromotionGrant,
): Promise<AdmissionRecord> {
  // A cluster without quorum may have been recovered, and only an observation finds the new one.
  if (!isCurrent) await components.observer.recent();
  const recorded = admissions.find(({ id }) => id === grant.admissionId);
  if (recorded && (recorded.clusterId ?? clusterId) === clusterId) return recorded;
  return (await joinStatus(components, grant.admissionId, grant)).admission;
}

async function desiredState(components: Components, grant: PromotionGrant): Promise<DesiredState> {
  const records = await components.syncRecords.get();
  const admission = await requireAdmission(components, records, grant);
  refuseIfAny(keyIsCurrent([admission], grant));
  const list = await components.revocations.current.get();
  const own = list?.holders.find((h) => h.admissionId === admission.id && h.keyId === grant.keyId);
  const recorded = own?.certificates.map(({ serial }) => serial) ?? [];
  const state: Omit<DesiredState, 'tag'> = {
    authorities: components.issuer.trust(),
    rollout: rolloutDue(records, admission),
    ...(grant.keyId === admission.nextKeyId && { mustRenew: true }),
    ...(list && { revocation: { revoked: list.certificates, recorded } }),
    report: records.reports.find(({ admissionId }) => admissionId === admission.id)?.report,
  };
  const tag = createHash('sha256').update(JSON.stringify(state)).digest('hex').slice(0, 32);
  return { tag, ...state };
}

/** Answers as soon as the tag is not the known one, or else when the wait is over. */
export async function awaitDesiredState(
  components: Components,
  { grant, knownTag, waitTimeout: { waitMs, signal } }: DesiredStateCall,
): Promise<DesiredState> {
  const { clock } = components;
  const until = clock.now() + waitMs;
  for (;;) {
    const state = await desiredState(components, grant);
    if (state.tag !== knownTag || clock.now() >= until) return state;
    await components.longPoll.pause(POLL_MS, signal);
    if (signal?.aborted) return state;
  }
}
