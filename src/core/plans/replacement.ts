/** The part of a join that removes the dead members which are in the joiner's way. */

import { refOf, type Member } from '../cluster.ts';
import { actorOf } from '../grants.ts';
import { DEATH_PROOF_MS } from '../limits.ts';
import type { Observation } from '../observation.ts';
import {
  deadForMs,
  replacementCauses,
  replacePending,
  stopFirst,
  toBeReplaced,
} from '../rules/replacement.ts';
import { noteIntervalMs } from '../rules/unreachable.ts';
import { countdown, needWatches, requireDead, signOfLife } from './dead-members.ts';
import type { AdmissionRequest } from './join.ts';
import { refuse, withNotes, type ChangeFirst, type Outcome } from './outcome.ts';

type ReplacementRequest = Pick<AdmissionRequest, 'joiner' | 'grant' | 'policy'>;

const removal = (holder: Member, { joiner, grant }: ReplacementRequest): ChangeFirst => ({
  kind: 'change-first',
  intent: {
    kind: 'remove',
    member: refOf(holder),
    cause: 'replaced',
    wasVoter: holder.role === 'voter',
    force: false,
    actor: actorOf(grant),
    reason: `It was dead, and was replaced by ${joiner.name} at ${joiner.address}.`,
  },
});

/** Removes nobody unless all of those are dead and the join would then pass. Null if there are none. */
export function planReplacement(
  observation: Observation,
  request: ReplacementRequest,
): Outcome<never> | null {
  const { joiner, grant, policy } = request;
  const holders = toBeReplaced(observation, joiner);
  const [first] = holders;
  if (!first) return null;

  const mayBeRebooting = holders.filter(
    (holder) => !holder.alive && deadForMs(holder, joiner, policy) > DEATH_PROOF_MS,
  );
  const need = needWatches(observation, mayBeRebooting, { isProof: false });
  if (need) return need;
  const counts = mayBeRebooting.map((holder) => ({
    holder,
    ...countdown(observation, holder, policy.replaceAfterMs, policy),
  }));
  // For a spare the proof of death is the end of the period, and does not come on top of it.
  const leadMs = joiner.replaceDead ? DEATH_PROOF_MS : 0;
  const pending = counts.filter(({ leftMs, hasProof }) => leftMs > (hasProof ? 0 : leadMs));
  const causes = [
    ...replacementCauses(observation, joiner, grant, policy),
    ...pending.map(
      ({ holder, leftMs }) =>
        signOfLife(observation, holder, stopFirst(holder))[0] ??
        replacePending(observation, holder, leftMs),
    ),
  ];
  // The count goes on only while somebody probes, so the caller must not stay away for all of it.
  const retryAfterMs = Math.min(
    Math.max(0, ...pending.map(({ leftMs }) => leftMs - leadMs)),
    noteIntervalMs(policy.replaceAfterMs, policy),
  );
  const outcome =
    causes.length > 0
      ? { ...refuse(...causes), ...(pending.length > 0 && { retryAfterMs }) }
      : (requireDead(observation, holders, { isProof: true }, stopFirst) ??
        removal(first, request));
  return withNotes(
    outcome,
    observation.alarms.length > 0 ? [] : counts.flatMap(({ notes }) => notes),
  );
}
