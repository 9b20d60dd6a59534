type FailureKind = 'local' | 'refused' | 'timeout';

interface FailureDetails {
  remedy?: string;
  /** More lines for the reader, such as the end of a log. */
  notes?: readonly string[];
  /** What the command was still waiting for. */
  cause?: unknown;
}

/** A command cannot go on, for a reason that it found by itself. */
export class Failure extends Error {
  override readonly name = 'Failure';
  readonly kind: FailureKind;
  readonly remedy: string;
  readonly notes: string[];

  constructor(kind: FailureKind, message: string, details: FailureDetails = {}) {
    super(message, { cause: details.cause });
    this.kind = kind;
    this.remedy = details.remedy ?? '';
    this.notes = [...(details.notes ?? [])];
  }
}

/** `forWhat` completes "The gate is too old". */
export const gateIsTooOld = (forWhat: string): Failure =>
  new Failure('refused', `The gate is too old ${forWhat}.`, {
    remedy: 'Upgrade joingate on every replica of the gate.',
  });
