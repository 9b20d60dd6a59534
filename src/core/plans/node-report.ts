import type { PromotionGrant } from '../grants.ts';
import type { NodeReport, NodeReportRecord } from '../node-report.ts';
import type { Observation } from '../observation.ts';
import { admittedById } from '../ownership.ts';
import type { RecordWrite } from '../records.ts';
import { changeBlockers } from '../rules/health.ts';
import { refuseGone } from './admission.ts';
import { answer, refuseAny, withNotes, type Outcome } from './outcome.ts';

export interface NodeReportRequest {
  grant: PromotionGrant;
  report: NodeReport;
  /** Every member's, read before the observation. */
  stored: readonly NodeReportRecord[];
}

/** A removal deletes its member's report, but not one by a replica of version 0.1, and no restore does. */
const dropOrphans = (observation: Observation, { stored }: NodeReportRequest): RecordWrite[] =>
  stored
    .filter(({ admissionId }) => !admittedById(observation, admissionId))
    .map(({ admissionId }) => ({ kind: 'nodeReport', id: admissionId, record: null }));

/** Stores a member's report, unless it is the one on record. */
export function planNodeReport(
  observation: Observation,
  request: NodeReportRequest,
): Outcome<undefined> {
  const { grant, report, stored } = request;
  const { admissionId } = grant;
  const found = admittedById(observation, admissionId);
  if (!found) return refuseGone(observation, grant);
  const last = stored.find((record) => record.admissionId === admissionId);
  if (JSON.stringify(last?.report) === JSON.stringify(report)) return answer(undefined);
  const record = { admissionId, reportedAt: observation.observedAt, report };
  const saved = answer(undefined, {
    writes: [{ kind: 'nodeReport', id: admissionId, record }],
    // A report must not outlive a removal that lands meanwhile.
    guards: [{ kind: 'admission', id: found.admission.keyId }],
  });
  return (
    refuseAny(changeBlockers(observation)) ?? withNotes(saved, dropOrphans(observation, request))
  );
}
