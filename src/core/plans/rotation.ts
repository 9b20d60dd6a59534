import { phaseAfter, type Phase, type RotationEvidence } from '../rotation.ts';
import { holdoutsOf, type Holdout } from '../rules/rotation.ts';

export interface PhaseRequest {
  phase: Phase;
  /** The last phase that was run, if any was. */
  last: Phase | null;
  /** Leaves clients behind. Nothing leaves a member behind. */
  force: boolean;
}

export type PhaseDecision =
  | { kind: 'done' }
  | { kind: 'out-of-turn'; due: Phase }
  | { kind: 'need-evidence' }
  | { kind: 'refuse'; holdouts: Holdout[] }
  | { kind: 'run'; leftBehind: Holdout[] };

/** Whether a phase of a rotation may run. It changes the gate's folder, and so needs no executor. */
export function planPhase(
  { phase, last, force }: PhaseRequest,
  evidence?: RotationEvidence,
): PhaseDecision {
  if (phase === last) return { kind: 'done' };
  const due = phaseAfter(last);
  if (phase !== due) return { kind: 'out-of-turn', due };
  // Trusting one more CA locks nobody out.
  if (phase === 'trust') return { kind: 'run', leftBehind: [] };
  if (evidence?.phase !== last) return { kind: 'need-evidence' };
  const all = holdoutsOf(evidence);
  const holdouts = force ? all.filter(({ member }) => member) : all;
  return holdouts.length > 0 ? { kind: 'refuse', holdouts } : { kind: 'run', leftBehind: all };
}
