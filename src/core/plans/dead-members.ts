/** The steps that a plan takes before it treats a member as dead (safety rule 11). */

import type { Member } from '../cluster.ts';
import type { Cause } from '../findings.ts';
import { DEATH_PROOF_MS } from '../limits.ts';
import type { Observation, Watch } from '../observation.ts';
import type { Policy } from '../policy.ts';
import type { RecordWrite } from '../records.ts';
import { leaderNotAsked, memberAnswers, memberHeard } from '../rules/removal.ts';
import { unreachableNotes, unreachableRecord, unreachableSince } from '../rules/unreachable.ts';
import { needEvidence, refuseAny, type NeedEvidence, type Refuse } from './outcome.ts';

/** A watch stays good for a moment, so that the plan under the lock need not wait for another. */
function currentWatch({ evidence, observedAt }: Observation, { id }: Member): Watch | undefined {
  const watch = evidence.watches?.[id];
  return watch && observedAt - watch.endedAt <= DEATH_PROOF_MS ? watch : undefined;
}

/** Null once each of the members has been watched. */
export function needWatches(
  observation: Observation,
  members: readonly Member[],
  { isProof }: Pick<Watch, 'isProof'>,
): NeedEvidence | null {
  const unwatched = members.filter((member) => {
    const watch = currentWatch(observation, member);
    return !watch || (isProof && !watch.isProof);
  });
  return unwatched.length > 0
    ? needEvidence(...unwatched.map((member) => ({ kind: 'watch', member, isProof }) as const))
    : null;
}

/** The sign of life that a watch has found, as a refusal's cause. Empty if it found none. */
export function signOfLife(observation: Observation, member: Member, remedy: string): Cause[] {
  const watch = currentWatch(observation, member);
  if (watch?.hasAnswered) return [memberAnswers(member, remedy)];
  return watch?.isHeard ? [memberHeard(member, remedy)] : [];
}

/** Null if the members, which did not answer their probes, gave no sign of life to a watch either. */
export const requireDead = (
  observation: Observation,
  members: readonly Member[],
  length: Pick<Watch, 'isProof'>,
  remedyFor: (member: Member) => string,
): NeedEvidence | Refuse | null =>
  needWatches(observation, members, length) ??
  refuseAny(
    members.flatMap((member) => {
      const [sign] = signOfLife(observation, member, remedyFor(member));
      if (sign) return sign;
      return currentWatch(observation, member)?.isInconclusive ? leaderNotAsked(member) : [];
    }),
  );

export interface Countdown {
  /** Whether its watch was the proof of death, which then counts as part of the period. */
  hasProof: boolean;
  /** How much longer it must give no sign of life. */
  leftMs: number;
  notes: RecordWrite[];
}

/** For a period that is longer than one request can witness. The member must have been watched. */
export function countdown(
  observation: Observation,
  member: Member,
  neededMs: number,
  policy: Policy,
): Countdown {
  const watch = currentWatch(observation, member);
  const hasProof = watch?.isProof ?? false;
  if (watch?.isHeard || watch?.hasAnswered) {
    const forget = { kind: 'unreachable', id: member.id, record: null } as const;
    const notes = unreachableRecord(observation, member.id) ? [forget] : [];
    return { hasProof, leftMs: neededMs, notes };
  }
  if (neededMs <= DEATH_PROOF_MS) return { hasProof, leftMs: 0, notes: [] };
  const record = unreachableSince(observation, member, neededMs, policy, watch?.received);
  const silentUntil = Math.max(observation.observedAt, watch?.isProof ? watch.endedAt : 0);
  return {
    hasProof,
    leftMs: Math.max(0, record.since + neededMs - silentUntil),
    notes: unreachableNotes(observation, record, neededMs, policy),
  };
}
