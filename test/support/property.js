import fc from 'fast-check';
import { InvalidValue } from '../../src/core/input.ts';

const seed = Number(process.env.SEED ?? 9345);

/** A tap test of `holds` over seeded input. It fails if `holds` throws or returns false. */
export function property(t, name, arbitraries, holds, numRuns = 500) {
  t.doesNotThrow(() => fc.assert(fc.property(...arbitraries, holds), { seed, numRuns }), name);
}

/** What a parser makes of `text`, or undefined if it turns it down in the proper way. */
export function accepted(parse, text) {
  try {
    return parse(text);
  } catch (error) {
    if (error instanceof InvalidValue && error.remedy) return undefined;
    throw error;
  }
}

/** Text from these pieces comes far closer to a parser's edges than any text at all does. */
export const textOf = (...pieces) =>
  fc.oneof(
    { weight: 5, arbitrary: fc.string({ unit: fc.constantFrom(...pieces), maxLength: 14 }) },
    fc.string({ unit: 'binary' }),
  );
