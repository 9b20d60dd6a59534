/** Plans for the records of clients. The use case signs the certificates and records their serials. */

import { isActiveClient, type ClientRecord } from '../client-record.ts';
import { isoTime } from '../durations.ts';
import { actorOf, type Grant } from '../grants.ts';
import { DEFAULT_CLIENT_TTL_MS, MAX_CLIENTS } from '../limits.ts';
import { clientRecord, type Observation } from '../observation.ts';
import type { Policy } from '../policy.ts';
import type { EventType, RecordUpdate } from '../records.ts';
import {
  clientUnconfirmed,
  isClientsKey,
  isOwnClient,
  nameIsFree,
  nameIsNotReserved,
  noSuchClient,
  notRevokedClient,
  tooManyClients,
} from '../rules/clients.ts';
import { knowledgeBlockers, writeBlockers } from '../rules/health.ts';
import { answer, refuse, refuseAny, type Outcome } from './outcome.ts';

export interface ClientCall {
  name: string;
  grant: Grant;
}

export interface CertificateRequest extends ClientCall {
  keyId: string;
  /** A renewal needs the client to exist with this key. */
  isRenewal: boolean;
  /** Null keeps the client's own. */
  ttlMs: number | null;
  /** From `roomAmong`. */
  room: Room;
  policy: Policy;
}

export type SignedCertificate = Pick<ClientRecord, 'serial' | 'expiresAt' | 'caIds'>;

/** What to sign, and whose record that replaces. */
export interface CertificateOrder {
  id: string;
  ttlMs: number;
  /** The client's record so far. Null for a new client, and for a name that gets a new key. */
  own: ClientRecord | null;
  /** The record that makes way: that of the name's earlier key, or an inactive client's in a full store. */
  dropped: ClientRecord | null;
}

/** In a full store, `spare` is the name of a client whose record may go. */
export interface Room {
  isFull: boolean;
  spare?: string;
}

export function roomAmong(clients: readonly ClientRecord[], now: number): Room {
  if (clients.length < MAX_CLIENTS) return { isFull: false };
  const inactive = clients.filter((client) => !isActiveClient(client, now));
  return { isFull: true, spare: inactive.sort((a, b) => a.keepUntil - b.keepUntil)[0]?.name };
}

const updateOf = (
  record: ClientRecord,
  type: EventType,
  grant: Grant,
  reason: string,
): RecordUpdate => ({
  writes: [{ kind: 'client', id: record.name, record }],
  event: { type, actor: actorOf(grant), member: null, admissionId: null, reason },
});

export function planClientStatus(
  observation: Observation,
  { name, grant }: ClientCall,
): Outcome<ClientRecord> {
  const blocked = refuseAny(knowledgeBlockers(observation));
  if (blocked) return blocked;
  const record = clientRecord(observation, name);
  if (!record) return refuse(noSuchClient(name));
  return refuseAny(isOwnClient(record, grant)) ?? answer(record);
}

/** Decides whether a certificate may be signed. It writes nothing. */
export function planCertificate(
  observation: Observation,
  { name, grant, keyId, isRenewal, ttlMs, room, policy }: CertificateRequest,
): Outcome<CertificateOrder> {
  const blocked = refuseAny(writeBlockers(observation));
  if (blocked) return blocked;
  const now = observation.observedAt;
  const record = clientRecord(observation, name);
  const refusal = !isRenewal
    ? (refuseAny(nameIsNotReserved(observation, policy, name)) ??
      refuseAny(nameIsFree(record, keyId, now)))
    : record
      ? (refuseAny(isOwnClient(record, grant)) ??
        refuseAny(notRevokedClient(record)) ??
        refuseAny(isClientsKey(record, keyId)))
      : refuse(noSuchClient(name));
  if (refusal) return refusal;

  const own = record?.keyId === keyId ? record : null;
  let dropped = own ? null : record;
  if (!record && room.isFull) {
    dropped = room.spare === undefined ? null : clientRecord(observation, room.spare);
    if (!dropped || isActiveClient(dropped, now)) return refuse(tooManyClients());
  }
  const id = own?.id ?? `${name}-${keyId}`;
  return answer({ id, ttlMs: ttlMs ?? own?.ttlMs ?? DEFAULT_CLIENT_TTL_MS, own, dropped });
}

/** Decides again, and records the certificate. Nobody gets one that this has not recorded. */
export function planRecordCertificate(
  observation: Observation,
  request: CertificateRequest,
  signed: SignedCertificate,
): Outcome<ClientRecord> {
  const outcome = planCertificate(observation, request);
  if (outcome.kind !== 'answer') return outcome as Outcome<never>;
  const { id, ttlMs, own, dropped } = outcome.result;
  // An earlier write of this request got through. Serial and expiry alone do not show that: a full
  // record repeats its last serial, and a CA near its end gives every certificate the same expiry.
  const isRecorded =
    own?.serial === signed.serial &&
    own.expiresAt === signed.expiresAt &&
    own.ttlMs === ttlMs &&
    own.caIds.join() === signed.caIds.join();
  if (isRecorded) return answer(own);

  const { name, keyId, grant } = request;
  const record: ClientRecord = {
    ...(own ?? { name, id, keyId, createdAt: observation.observedAt, createdBy: actorOf(grant) }),
    ...signed,
    ttlMs,
    issuedAt: observation.observedAt,
    keepUntil: Math.max(signed.expiresAt, own?.keepUntil ?? 0),
    revokedAt: null,
  };
  const reason = `The client ${name} got a certificate that lasts until ${isoTime(signed.expiresAt)}.`;
  const update = updateOf(record, own ? 'client-renewed' : 'client-issued', grant, reason);
  if (dropped && dropped.name !== name) {
    update.writes.push({ kind: 'client', id: dropped.name, record: null });
    update.guards = [{ kind: 'client', id: dropped.name }];
  }
  return { ...answer(record, update), ifUnconfirmed: clientUnconfirmed(name) };
}

export function planRevokeClient(
  observation: Observation,
  { name, grant }: ClientCall,
): Outcome<{ record: ClientRecord; changed: boolean }> {
  const blocked = refuseAny(writeBlockers(observation));
  if (blocked) return blocked;
  const old = clientRecord(observation, name);
  if (!old) return refuse(noSuchClient(name));
  if (old.revokedAt !== null) return answer({ record: old, changed: false });
  const record = { ...old, revokedAt: observation.observedAt };
  const update = updateOf(record, 'client-revoked', grant, `The client ${name} was revoked.`);
  return { ...answer({ record, changed: true }, update), ifUnconfirmed: clientUnconfirmed(name) };
}
