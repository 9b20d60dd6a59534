import { invalidField, refuseIfAny, type Cause } from './findings.ts';
import { InvalidValue } from './input.ts';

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
