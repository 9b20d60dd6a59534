/** What a plan can decide. A plan is a pure function; the executor does what its outcome says. */

import type { Member } from '../cluster.ts';
import type { Cause } from '../findings.ts';
import type { EvidenceRequest, Observation } from '../observation.ts';
import type { AdmissionRecord, Intent, RecordRef, RecordUpdate, RecordWrite } from '../records.ts';

interface WithNotes {
  /** Writes that may be lost without harm, such as more time for a learner. Each is tried once. */
  notes?: RecordWrite[];
}

export interface Refuse extends WithNotes {
  kind: 'refuse';
  causes: Cause[];
  /** When it is worth asking again, if that is known. */
  retryAfterMs?: number;
  /** A long poll asks again as soon as this admission's learner answers. */
  awaiting?: AdmissionRecord;
}

/** The request succeeds with no change to the members, once `update` has been written. */
export interface Answer<T> extends WithNotes {
  kind: 'answer';
  result: T;
  update?: RecordUpdate;
  /** What to reply if `update` was sent and it stays unknown whether it was written. */
  ifUnconfirmed?: Cause;
  /** `update` rests on the member list, so it is planned again and written under the lock. */
  needsLock?: boolean;
  /** With `needsLock`: this leader must hand over first. The executor then plans again. */
  handOverFrom?: Member;
}

/** The plan cannot decide yet. The executor gets the evidence, and runs the plan again. */
export interface NeedEvidence {
  kind: 'need-evidence';
  requests: EvidenceRequest[];
}

/** The request succeeds once this change to the members has been made. */
export interface Change<T> extends WithNotes {
  kind: 'change';
  intent: Intent;
  result: T;
}

/** Another change must come first. The executor makes it, observes again and plans again. */
export interface ChangeFirst extends WithNotes {
  kind: 'change-first';
  intent: Intent;
  /** Records that must still be as they were observed when the intent is recorded. */
  guards?: RecordRef[];
}

/** The records must be corrected first. The executor then observes again and plans again. */
export interface RecordFirst extends WithNotes {
  kind: 'record-first';
  update: RecordUpdate;
  needsLock: boolean;
}

export type Outcome<T> = Refuse | Answer<T> | NeedEvidence | Change<T> | ChangeFirst | RecordFirst;

/** A plan with its request filled in. */
export type Plan<T> = (observation: Observation) => Outcome<T>;

export const changesMembers = <T>(outcome: Outcome<T>): outcome is Change<T> | ChangeFirst =>
  outcome.kind === 'change' || outcome.kind === 'change-first';

export const refuse = (...causes: Cause[]): Refuse => ({ kind: 'refuse', causes });

/** Null when nothing objects, so that a plan reads `refuseAny(a) ?? refuseAny(b) ?? answer(x)`. */
export const refuseAny = (causes: Cause[]): Refuse | null =>
  causes.length > 0 ? refuse(...causes) : null;

export const answer = <T>(result: T, update?: RecordUpdate): Answer<T> => ({
  kind: 'answer',
  result,
  ...(update && { update }),
});

export const needEvidence = (...requests: EvidenceRequest[]): NeedEvidence => ({
  kind: 'need-evidence',
  requests,
});

export const change = <T>(intent: Intent, result: T): Change<T> => ({
  kind: 'change',
  intent,
  result,
});

export const withNotes = <T>(outcome: Outcome<T>, notes: RecordWrite[]): Outcome<T> =>
  outcome.kind === 'need-evidence' || notes.length === 0
    ? outcome
    : { ...outcome, notes: [...(outcome.notes ?? []), ...notes] };
