/** How certificates get into a holder's record, and from there onto the revocation list. */

import { DAY_MS } from '../limits.ts';
import {
  MAX_REVOKED_SERIALS,
  MAX_SERIALS_PER_HOLDER,
  type Holder,
  type IssuedCertificate,
  type RevocationsRecord,
  type RevokedHolder,
  type SerialsRecord,
} from './records.ts';

/** A member whose clock is slow accepts an expired certificate for a while. */
const SLOW_CLOCK_MS = DAY_MS;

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
  if (certificates.length > MAX_SERIALS_PER_HOLDER) return null;
  // Only a holder's first record can tell whether it was given certificates before.
  const { unrecordedUntil: guessed, ...identity } = holder;
  const unrecordedUntil = old ? old.unrecordedUntil : guessed;
  return { ...identity, ...(unrecordedUntil !== undefined && { unrecordedUntil }), certificates };
}

export const certificatesOf = (holders: readonly SerialsRecord[]): IssuedCertificate[] =>
  holders.flatMap(({ certificates }) => certificates);

/** Drops what has expired. Nothing else ever leaves the list. */
export function withoutExpired(list: RevocationsRecord, now: number): RevocationsRecord {
  const holders = list.holders
    .map((holder) => ({ ...holder, certificates: mergeCertificates(holder.certificates, now) }))
    .filter(({ certificates }) => certificates.length > 0);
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
    if (certificates.length === 0) continue;
    if (certificatesOf(next.holders).length + certificates.length <= MAX_REVOKED_SERIALS) {
      next.holders.push({ ...record, certificates, revokedAt: now } satisfies RevokedHolder);
    } else {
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
