/** Who holds which certificates, and which are revoked. Times are milliseconds since the epoch. */

import Type, { type Static } from 'typebox';

/** Unexpired, for one holder. A member gets three at each renewal. */
export const MAX_SERIALS_PER_HOLDER = 60;
/** etcd reads and parses the whole list at every new connection. */
export const MAX_REVOKED_SERIALS = 3000;

export const IssuedCertificate = Type.Object({
  serial: Type.String({ pattern: '^[1-9a-f][0-9a-f]{0,39}$', description: 'In hex.' }),
  expiresAt: Type.Number(),
});
export type IssuedCertificate = Static<typeof IssuedCertificate>;

const Holder = Type.Object({
  kind: Type.Enum(['member', 'client']),
  /** A member's admission ID, or a client's ID. */
  id: Type.String(),
  name: Type.String(),
  /** Its latest key. */
  keyId: Type.String(),
  /** Only for a member: its latest ID. */
  memberId: Type.Optional(Type.String()),
  /** Until then it may also hold a certificate whose serial was never recorded. */
  unrecordedUntil: Type.Optional(Type.Number()),
});
export type Holder = Static<typeof Holder>;

/** The unexpired certificates of one holder, oldest first. */
export const SerialsRecord = Type.Object({
  ...Holder.properties,
  certificates: Type.Array(IssuedCertificate),
});
export type SerialsRecord = Static<typeof SerialsRecord>;

export const RevokedHolder = Type.Object({ ...SerialsRecord.properties, revokedAt: Type.Number() });
export type RevokedHolder = Static<typeof RevokedHolder>;

/** A revocation moves a holder's record here, where it stays until its certificates have expired. */
export const RevocationsRecord = Type.Object({
  holders: Type.Array(RevokedHolder),
  /** The holders for whom the list had no room: how many, the last, and when all have expired. */
  overflow: Type.Optional(
    Type.Object({ count: Type.Number(), lastName: Type.String(), until: Type.Number() }),
  ),
});
export type RevocationsRecord = Static<typeof RevocationsRecord>;

export const NO_REVOCATIONS: RevocationsRecord = { holders: [] };
