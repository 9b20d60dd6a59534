import Type, { type Static } from 'typebox';

/** An application that has its own certificate for etcd. Times are milliseconds since the epoch. */
export const ClientRecord = Type.Object({
  /** The common name of its certificates, which etcd's auth takes as a user's name. */
  name: Type.String(),
  /** Differs for each key that the name is given to, so that an earlier holder's token opens nothing. */
  id: Type.String(),
  keyId: Type.String(),
  createdAt: Type.Number(),
  createdBy: Type.String(),
  /** The lifetime that it asked for, which each renewal gets again. */
  ttlMs: Type.Number(),
  /** Of its newest certificate, like `issuedAt` and `expiresAt`. */
  serial: Type.String(),
  issuedAt: Type.Number(),
  expiresAt: Type.Number(),
  /** The CAs of the bundle that came with that certificate. The one that signed it is first. */
  caIds: Type.Array(Type.String()),
  /** When the last of its certificates expires. An older one may outlast the newest. */
  keepUntil: Type.Number(),
  revokedAt: Type.Union([Type.Number(), Type.Null()]),
});
export type ClientRecord = Static<typeof ClientRecord>;

/** Whether etcd would accept any of its certificates. */
export const isActiveClient = ({ revokedAt, keepUntil }: ClientRecord, now: number): boolean =>
  revokedAt === null && keepUntil > now;
