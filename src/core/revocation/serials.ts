/**
 * Certificates' serials, as lower-case hex with no leading zero.
 *
 * A member's serials start with its ID and a few digits of its key's. So the member list and the probes
 * tell that one is in use, also while that member is down, and whatever has been done to the records.
 */

const MEMBER_MARK = '4a';
const MARKED = /^4a([0-9a-f]{16})[0-9a-f]{20}$/;
export const RANDOM_SERIAL_DIGITS = 20;
/** These replace the first of the random ones. */
export const KEY_SERIAL_DIGITS = 6;

/** No member has this ID. It marks the certificates with which the gate itself calls etcd. */
export const GATE_ID = '0';

const withoutLeadingZeros = (hex: string): string => hex.replace(/^0+(?=.)/, '');

export const canonicalSerial = (hex: string): string => withoutLeadingZeros(hex.toLowerCase());

/** 19 bytes, of the 20 that X.509 allows. */
export const serialFor = (memberId: string, randomHex: string): string =>
  MEMBER_MARK + memberId.padStart(16, '0') + randomHex;

/**
 * A founder gets certificates before there is a cluster to record them in. However often it asks, they
 * have these serials, so that one later record covers them all.
 */
export function founderSerials(memberId: string): readonly [string, string, string] {
  const nth = (digit: string): string =>
    serialFor(memberId, digit.padStart(RANDOM_SERIAL_DIGITS, '0'));
  return [nth('1'), nth('2'), nth('3')];
}

/** Null for a serial that names no member, such as a client's, or one from version 0.1. */
export function memberIdIn(serial: string): string | null {
  const id = MARKED.exec(serial)?.[1];
  return id === undefined ? null : withoutLeadingZeros(id);
}

/** Whether both name the same member and the same key. */
export const haveSameOwner = (one: string, other: string): boolean =>
  MARKED.test(one) && other.startsWith(one.slice(0, KEY_SERIAL_DIGITS - RANDOM_SERIAL_DIGITS));
