import { FINDING_CODES, isRetryable, type FindingCode, type RefusalCode } from './codes.ts';
import { InvalidValue } from './input.ts';
import { inWorkingOrder } from './rules/under-alarm.ts';

export interface MemberRef {
  id: string;
  name: string;
}

/** One thing that is wrong: what, with whom, and what to do about it. */
export interface Finding<Code extends FindingCode = FindingCode> {
  code: Code;
  member?: MemberRef;
  /** The request's field, when that is what is wrong. */
  field?: string;
  /** It holds joins back, but is no fault: a join that is on time, or a full cluster. */
  isNormal?: boolean;
  /** It is a fault, but holds no join back. */
  allowsJoins?: boolean;
  /** This caller should wait for it to clear, though its code is final for others. */
  retryable?: boolean;
  message: string;
  /** When a remedy ends in a command, the command follows "run: " and is the last thing in it. */
  remedy: string;
}

export type Cause = Finding<RefusalCode>;

const mayClear = ({ code, retryable }: Cause): boolean => retryable ?? isRetryable(code);

export const worstFirst = <F extends Finding>(findings: readonly F[]): F[] =>
  findings.toSorted((a, b) => FINDING_CODES.indexOf(a.code) - FINDING_CODES.indexOf(b.code));

/** A refused request. It carries every cause, so that the caller can fix them all at once. */
export class Refusal extends Error {
  override readonly name = 'Refusal';
  readonly findings: readonly Cause[];
  readonly code: RefusalCode;
  readonly retryable: boolean;
  /** Members that a replacement removed before the join was refused. */
  replaced: readonly MemberRef[] = [];
  /** How long the cause will last, if that is known. */
  retryAfterMs: number | undefined;

  constructor(...findings: Cause[]) {
    // Someone who asked to replace a member most needs to hear that it is alive.
    const alive = findings.filter(({ code }) => code === 'MEMBER_ALIVE');
    const ordered = [...alive, ...worstFirst(findings.filter((cause) => !alive.includes(cause)))];
    const [first] = ordered;
    if (!first) throw new TypeError('A refusal needs a cause.');
    super(first.message);
    this.findings = inWorkingOrder(ordered);
    this.code = first.code;
    this.retryable = ordered.every(mayClear);
  }

  /** For a change that may have taken effect. Final causes are left out, as they would say it had not. */
  besideUnconfirmed(unconfirmed: Cause): Refusal {
    const passing = this.findings.filter(
      (cause) => mayClear(cause) && cause.code !== unconfirmed.code,
    );
    return new Refusal(unconfirmed, ...passing);
  }

  /** Returns a copy, because requests that share an observation can share its refusal. */
  afterReplacing(replaced: readonly MemberRef[]): Refusal {
    const { retryAfterMs } = this;
    return Object.assign(new Refusal(...this.findings), { replaced, retryAfterMs });
  }
}

export function refuseIfAny(causes: readonly Cause[]): void {
  if (causes.length > 0) throw new Refusal(...causes);
}

export const invalidField = (field: string, problem: string, remedy: string): Cause => ({
  code: 'INVALID_REQUEST',
  field,
  message: `${field} ${problem}.`,
  remedy,
});

/** Reads a request's fields, and keeps going past a wrong one so that all of them get named. */
export class FieldReader {
  readonly #causes: Cause[] = [];

  /** A wrong value comes back as it was; `finish` throws before anything can use it. */
  read(field: string, text: string, parse: (text: string) => string): string {
    return this.readOptional(field, text, parse) ?? text;
  }

  readOptional<T>(field: string, text: string | undefined, parse: (text: string) => T): T | null {
    try {
      return text === undefined ? null : parse(text);
    } catch (error) {
      return this.caught(field, error);
    }
  }

  /** Notes a parser's complaint. Any other error is a bug, and is thrown on. */
  caught(field: string, error: unknown): null {
    if (!(error instanceof InvalidValue)) throw error;
    this.reject(field, error.problem, error.remedy);
    return null;
  }

  reject(field: string, problem: string, remedy: string): void {
    this.#causes.push(invalidField(field, problem, remedy));
  }

  finish(): void {
    refuseIfAny(this.#causes);
  }
}

/** For a `catch`, where the caller can do without the result. Any other error is a bug, and is thrown on. */
export function nullIfRefused(error: unknown): null {
  if (error instanceof Refusal) return null;
  throw error;
}
