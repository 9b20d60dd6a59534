/** A seeded source of choices (mulberry32). One seed always gives the same sequence. */
export class Random {
  #state;

  constructor(seed) {
    this.#state = Math.imul(seed + 1, 0x9e3779b1);
  }

  /** From 0 up to, but not including, 1. */
  fraction() {
    let mixed = (this.#state = (this.#state + 0x6d2b79f5) | 0);
    mixed = Math.imul(mixed ^ (mixed >>> 15), mixed | 1);
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61);
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
  }

  chance(probability) {
    return this.fraction() < probability;
  }

  /** A whole number, both ends included. */
  between(min, max) {
    return min + Math.floor(this.fraction() * (max - min + 1));
  }

  /** Undefined if there is nothing to pick. */
  pick(choices) {
    return choices[this.between(0, choices.length - 1)];
  }

  hex(digits) {
    let text = '';
    while (text.length < digits) text += this.between(0x1000000, 0xfffffff).toString(16);
    return text.slice(0, digits);
  }
}
