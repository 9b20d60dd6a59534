import type { Finding } from '../contract/common.ts';
import type { Problem } from '../contract/problem.ts';

/** The gate answered, and said no. */
export class GateRefusal extends Error {
  override readonly name = 'GateRefusal';
  readonly problem: Problem;
  readonly code: Problem['code'];
  readonly retryable: boolean;
  readonly findings: readonly Finding[];
  readonly retryAfterMs: number | undefined;

  constructor(problem: Problem, retryAfterMs?: number) {
    super(problem.detail);
    this.problem = problem;
    this.code = problem.code;
    this.retryable = problem.retryable;
    this.findings = problem.findings;
    this.retryAfterMs = retryAfterMs;
  }
}

/** No replica answered as a gate. A change that was asked for may have happened all the same. */
export class GateUnreachable extends Error {
  override readonly name = 'GateUnreachable';
  /** What went wrong with each server. */
  readonly reasons: readonly string[];

  constructor(reasons: readonly string[]) {
    super(`No gate answered: ${reasons.join('; ')}.`);
    this.reasons = reasons;
  }
}

/** The server could not be verified, so the token was not sent to it. */
export class GateUntrusted extends Error {
  override readonly name = 'GateUntrusted';
  readonly remedy: string;

  constructor(message: string, remedy: string) {
    super(message);
    this.remedy = remedy;
  }
}

export const isRefusal = (error: unknown, ...codes: Problem['code'][]): error is GateRefusal =>
  error instanceof GateRefusal && codes.includes(error.code);

/** For a `catch` that expects these refusals. Any other error is thrown on. */
export const nullIf =
  (...codes: Problem['code'][]) =>
  (error: unknown): null => {
    if (isRefusal(error, ...codes)) return null;
    throw error;
  };
