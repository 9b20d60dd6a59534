/** How certificates get into a holder's record, and from there onto the revocation list. */

import { createHash } from 'node:crypto';
import { DAY_MS } from '../limits.ts';
import {
  MAX_REVOKED_SERIALS,
  MAX_SERIALS_PER_HOLDER,
  type Holder,
  type IssuedCertificate,
  type RevocationsRecord,
  type SerialsRecord,
} from './records.ts';

/** A member whose clock is slow accepts an expired certificate for a while. */
const SLOW_CLOCK_MS = DAY_MS;
/** How long a holder stays on the list with no certificate left, so that it is not reported as never recorded. */
export const REMEMBERED_MS = 365 * DAY_MS;
const MAX_REMEMBERED = 1000;

/** The unexpired ones, each serial once, with the latest expiry that was given for it. */
export function mergeCertificates(
  certificates: readonly IssuedCertificate[],
  now: number,
): IssuedCertificate[] {
  const expiries = new Map<string, number>();
  for (const { serial, expiresAt } of certificates) {
    expiries.set(serial, Math.max(expiresAt, expiries.get(serial) ?? 0));
  }
  return [...expiries]
    .filter(([, expiresAt]) => expiresAt + SLOW_CLOCK_MS > now)
    .map(([serial, expiresAt]) => ({ serial, expiresAt }));
}

/** The holder's record with these certificates too. Null if it has no room for them. */
export function withCertificates(
  old: SerialsRecord | null,
  holder: Holder,
  added: readonly IssuedCertificate[],
  now: number,
): SerialsRecord | null {
  const certificates = mergeCertificates([...(old?.certificates ?? []), ...added], now);
  // A serial that the record has must always fit again, even if an edit has made the record too long.
  const limit = Math.max(MAX_SERIALS_PER_HOLDER, old?.certificates.length ?? 0);
  if (certificates.length > limit) return null;
  // Only a holder's first record can tell that it was given certificates before.
  const { unrecordedUntil: guessed, ...identity } = holder;
  const unrecordedUntil = old && guessed !== 0 ? old.unrecordedUntil : guessed;
  return { ...identity, ...(unrecordedUntil ? { unrecordedUntil } : {}), certificates };
}

export const certificatesOf = (holders: readonly SerialsRecord[]): IssuedCertificate[] =>
  holders.flatMap(({ certificates }) => certificates);

/** Drops what has expired. Nothing else ever leaves the list. */
function withoutExpired(list: RevocationsRecord, now: number): RevocationsRecord {
  const holders = list.holders
    .map((holder) => ({ ...holder, certificates: mergeCertificates(holder.certificates, now) }))
    .filter(
      ({ certificates, revokedAt }, index, all) =>
        certificates.length > 0 ||
        (now - revokedAt < REMEMBERED_MS && all.length - index <= MAX_REMEMBERED),
    );
  const { overflow } = list;
  return { holders, ...(overflow && overflow.until > now && { overflow }) };
}

/** The list with these holders on it. One that does not fit is counted, so that it is reported. */
export function withRevoked(
  list: RevocationsRecord,
  revoked: readonly SerialsRecord[],
  now: number,
): RevocationsRecord {
  const next = withoutExpired(list, now);
  for (const record of revoked) {
    const certificates = mergeCertificates(record.certificates, now);
    const fits = certificatesOf(next.holders).length + certificates.length <= MAX_REVOKED_SERIALS;
    next.holders.push({ ...record, certificates: fits ? certificates : [], revokedAt: now });
    if (!fits) {
      const { count = 0, until = 0 } = next.overflow ?? {};
      const expiries = certificates.map(({ expiresAt }) => expiresAt);
      next.overflow = {
        count: count + 1,
        lastName: record.name,
        until: Math.max(until, ...expiries),
      };
    }
  }
  return next;
}

/** Names a list by its serials, so that a node can say which one it has installed. */
export function listTag(certificates: readonly IssuedCertificate[]): string {
  const serials = certificates.map(({ serial }) => serial).sort();
  return createHash('sha256').update(serials.join()).digest('hex').slice(0, 16);
}
