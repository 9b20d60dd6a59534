import { InvalidArgumentError } from 'commander';

/** A parser for commander. */
export const atLeast = (min) => (text) => {
  if (/^\d{1,9}$/.test(text) && Number(text) >= min) return Number(text);
  throw new InvalidArgumentError(`Give a whole number from ${min} to 999999999.`);
};
