/** Who holds which certificates, and which are revoked. Times are milliseconds since the epoch. */

import Type, { type Static } from 'typebox';

/** Unexpired, for one holder. A member gets three at each renewal. */
export const MAX_SERIALS_PER_HOLDER = 60;
/** etcd parses the whole list at every new connection, and the time to write one grows with its square. */
export const MAX_REVOKED_SERIALS = 1500;
/** A node keeps what the gate has forgotten, as after a restore. */
export const MAX_SERIALS_ON_NODE = 2 * MAX_REVOKED_SERIALS;
/** In one request, which has a limit on its size. */
export const MAX_REPORTED_CERTIFICATES = 24;

export const IssuedCertificate = Type.Object({
  serial: Type.String({ pattern: '^[1-9a-f][0-9a-f]{0,39}$', description: 'In hex.' }),
  expiresAt: Type.Number(),
});
export type IssuedCertificate = Static<typeof IssuedCertificate>;

const Holder = Type.Object({
  kind: Type.Enum(['member', 'client']),
  /** A client's ID. A member has one holder for each of its keys. */
  id: Type.String(),
  name: Type.String(),
  keyId: Type.String(),
  /** These three are only for a member, as it was when it last got a certificate. */
  admissionId: Type.Optional(Type.String()),
  clusterId: Type.Optional(Type.String()),
  memberId: Type.Optional(Type.String()),
  /** Until then it may also hold a certificate whose serial was never recorded. 0 if it holds none. */
  unrecordedUntil: Type.Optional(Type.Number()),
});
export type Holder = Static<typeof Holder>;

/** The unexpired certificates of one holder, oldest first. */
export const SerialsRecord = Type.Object({
  ...Holder.properties,
  certificates: Type.Array(IssuedCertificate),
});
export type SerialsRecord = Static<typeof SerialsRecord>;

const RevokedHolder = Type.Object({ ...SerialsRecord.properties, revokedAt: Type.Number() });

/** A revocation moves a holder's record here, where it stays for a year, or until its certificates have expired. */
export const RevocationsRecord = Type.Object({
  holders: Type.Array(RevokedHolder),
  /** The holders for whom the list had no room: how many, the last, and when all have expired. */
  overflow: Type.Optional(
    Type.Object({ count: Type.Number(), lastName: Type.String(), until: Type.Number() }),
  ),
});
export type RevocationsRecord = Static<typeof RevocationsRecord>;

export const NO_REVOCATIONS: RevocationsRecord = { holders: [] };

/** A holder's record, with the revision at which it was last written. */
export type StoredSerials = SerialsRecord & { revision: number };

export interface RevocationRecords {
  /** Those of members, present or former, that are not on the list yet. */
  holders: StoredSerials[];
  /** Null while its record is damaged. */
  list: RevocationsRecord | null;
}
