/** Records the certificates that a node has, and that the gate did not record as they were signed. */

import type { X509Certificate } from 'node:crypto';
import { certificatesIn } from '../../core/certificates.ts';
import { invalidField, Refusal, refuseIfAny } from '../../core/findings.ts';
import type { PromotionGrant } from '../../core/grants.ts';
import { BACKDATE_MS, SECOND_MS } from '../../core/limits.ts';
import { admittedById } from '../../core/ownership.ts';
import { refuseGone } from '../../core/plans/admission.ts';
import { answer } from '../../core/plans/outcome.ts';
import type { AdmissionRecord } from '../../core/records.ts';
import { asIssued, wasIssuedTo } from '../../core/revocation/certificates.ts';
import { writeBlockers } from '../../core/rules/health.ts';
import { EtcdFault, orFault } from '../../store/etcd.ts';
import { interrupted } from '../../store/faults.ts';
import type { Components } from '../components.ts';
import { holderOf } from './serials.ts';

/** From an admission to the signing of its first certificates. */
const SIGNING_MS = 10 * SECOND_MS;

/** Only the node's own count. Otherwise it could report another's certificate, and get that revoked by leaving. */
function readOwn(
  { issuer }: Components,
  pems: readonly string[],
  keyId: string,
): X509Certificate[] {
  const { server, peer } = issuer.trust();
  const authorities = certificatesIn(server.bundle + peer.bundle);
  return pems.map((pem) => {
    try {
      const [leaf] = certificatesIn(pem);
      if (leaf && wasIssuedTo(keyId, leaf, authorities)) return leaf;
    } catch {
      // A damaged one is refused like any other.
    }
    const problem = "has one that this cluster's CAs did not sign for this node's key";
    throw new Refusal(invalidField('certificates', problem, "Send the node's own, as PEM."));
  });
}

/** 0 for a node that still has the certificates of its join. Any other may have had earlier ones, which are on no record. */
function unrecordedUntil({ admittedAt }: AdmissionRecord, leaves: X509Certificate[]): number {
  const signedAt = Math.min(...leaves.map(({ validFrom }) => Date.parse(validFrom) + BACKDATE_MS));
  if (signedAt < admittedAt + SIGNING_MS) return 0;
  return Math.min(...leaves.map(({ validTo }) => Date.parse(validTo)));
}

export async function recordReported(
  components: Components,
  grant: PromotionGrant,
  pems: readonly string[],
): Promise<void> {
  const { executor, serials, revocations } = components;
  const leaves = readOwn(components, pems, grant.keyId);
  const { result, observation } = await executor.record({
    plan: (observed) => {
      const found = admittedById(observed, grant.admissionId);
      return found ? answer(found.admission) : refuseGone(observed, grant);
    },
    grant,
    records: [{ kind: 'removedKey', id: grant.keyId }],
  });
  refuseIfAny(writeBlockers(observation));
  const holder = {
    ...holderOf(result, grant.keyId, observation.id),
    unrecordedUntil: unrecordedUntil(result, leaves),
  };
  const recording = await orFault(
    serials.record(observation.origin.url, holder, leaves.map(asIssued)),
  );
  if (recording instanceof EtcdFault) throw interrupted(recording);
  revocations.forget();
  if (recording.kind !== 'full') return;
  const remedy = 'To start a new record, run: joingate renew --new-key';
  throw new Refusal(
    invalidField('certificates', "do not fit into this node's record of serials", remedy),
  );
}
