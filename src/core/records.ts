/**
 * What the gate keeps in etcd, in format version 1. Times are milliseconds since the epoch.
 * An unknown field is allowed, so that a release can add one.
 */

import Type, { type Static, type TNull, type TSchema, type TUnion } from 'typebox';
import { ClientRecord } from './client-record.ts';
import { ROLES, type AccessGrant } from './grants.ts';
import { MaintenanceRecord } from './maintenance-record.ts';
import { NodeReportRecord } from './node-report.ts';
import { RevocationsRecord, SerialsRecord } from './revocation/records.ts';
import { RolloutRecord } from './rollout.ts';

const text = Type.String();
const number = Type.Number();
const texts = Type.Array(text);
const nullable = <T extends TSchema>(schema: T): TUnion<[T, TNull]> =>
  Type.Union([schema, Type.Null()]);

const member = Type.Object({ id: text, name: text });

const grant = Type.Object({
  id: text,
  role: Type.Enum(ROLES),
  expiresAt: number,
  uses: nullable(number),
  name: nullable(text),
  cidr: nullable(text),
  allowReplace: Type.Boolean(),
  holder: nullable(text),
} satisfies Record<keyof AccessGrant, TSchema>);

const AdmissionDraft = Type.Object({
  id: text,
  /** The fingerprint of the node's key, which is its identity. */
  keyId: text,
  nodeName: text,
  memberName: text,
  address: text,
  peerPort: number,
  clientPort: number,
  sans: texts,
  state: Type.Enum(['admitted', 'promoted']),
  admittedAt: number,
  ttlMs: number,
  /** When the learner's admission expires. A call from its node, or a smaller lag, extends it. */
  expiresAt: number,
  /** The learner's lag when its time was last extended. */
  lagEntries: nullable(number),
  /** The quota that it took over from the voters, as the gate's settings named none. */
  quotaBytes: Type.Optional(number),
  /** The gate's CA, by which a snapshot is known as this cluster's. Version 0.1 wrote none. */
  caId: Type.Optional(text),
  /** Set once its key has been replaced. The tokens of other keys are then refused. */
  keyReplacedAt: Type.Optional(number),
});
export type AdmissionDraft = Static<typeof AdmissionDraft>;

/** One node's join. It stays for as long as its member does. */
export const AdmissionRecord = Type.Object({
  ...AdmissionDraft.properties,
  memberId: text,
  /** The cluster in which it has that ID, so that a restore shows. Version 0.1 wrote none. */
  clusterId: Type.Optional(text),
  /** A key that has certificates already, and replaces `keyId` once the node renews with it. */
  nextKeyId: Type.Optional(text),
});
export type AdmissionRecord = Static<typeof AdmissionRecord>;

const intentFields = {
  actor: text,
  reason: text,
  /** Set as it is recorded. After this it is never carried out. Version 0.1 wrote none. */
  deadline: Type.Optional(number),
};

const AddIntent = Type.Object({
  ...intentFields,
  kind: Type.Literal('add'),
  draft: AdmissionDraft,
  /** The token whose use is spent once the learner exists. */
  grant,
  /** A former voter comes back on its own token, which has no uses to count. */
  isRejoin: Type.Optional(Type.Boolean()),
});
export type AddIntent = Static<typeof AddIntent>;

const PromoteIntent = Type.Object({ ...intentFields, kind: Type.Literal('promote'), member });

const RemoveIntent = Type.Object({
  ...intentFields,
  kind: Type.Literal('remove'),
  member,
  /** A `stray` learner is one whose add took effect after the gate had stopped waiting for it. */
  cause: Type.Enum(['expired', 'withdrawn', 'stray', 'removed', 'replaced', 'orphaned']),
  wasVoter: Type.Boolean(),
  /** Whether it may go on if the member is a voter that answers. */
  force: Type.Boolean(),
});
export type RemoveIntent = Static<typeof RemoveIntent>;
export type RemovalCause = RemoveIntent['cause'];

const MoveIntent = Type.Object({
  ...intentFields,
  kind: Type.Literal('move'),
  member,
  address: text,
  peerUrl: text,
  sans: texts,
});
export type MoveIntent = Static<typeof MoveIntent>;

/** A membership call that is about to be made, recorded so that any replica can finish or close it. */
export const Intent = Type.Union([AddIntent, PromoteIntent, RemoveIntent, MoveIntent]);
export type Intent = Static<typeof Intent>;

/** A membership call that got no clear answer, and so may still take effect. */
export const UnconfirmedChange = Type.Object({ id: text, intent: Intent, givenUpAt: number });
export type UnconfirmedChange = Static<typeof UnconfirmedChange>;

/** A member that has not answered any probe between two times. */
export const UnreachableSince = Type.Object({
  memberId: text,
  since: number,
  lastProbedAt: number,
  /** The longest time between two of those probes. */
  longestGapMs: Type.Optional(number),
  /** By voter, the bytes that it had received from this member, where its metrics could be read. */
  received: Type.Optional(Type.Record(text, number)),
});
export type UnreachableSince = Static<typeof UnreachableSince>;

/** A stock k3s or rke2 server was authorized, and has until `until` to add itself. */
export const Reservation = Type.Object({
  address: text,
  until: number,
  /** The members at the time: one that is not among them ends the reservation. */
  memberIds: texts,
});
export type Reservation = Static<typeof Reservation>;

/** Keeps a removed voter from joining again by itself at its next boot, and a replaced key from ever joining. */
export const RemovedKey = Type.Object({ keyId: text, member, removedAt: number, actor: text });
export type RemovedKey = Static<typeof RemovedKey>;

const FormerVoter = Type.Object({
  /** As it was in the old cluster. */
  member,
  nodeName: nullable(text),
  /** Null for one that is known only from the old member list. */
  keyId: nullable(text),
  clientUrl: nullable(text),
  /** The ID of the first cluster that was made without it. */
  absentFrom: text,
  /** Set once it may no longer come back. */
  removedAt: nullable(number),
  /** From its admission, so that it is known by a key that it has taken since. */
  admissionId: Type.Optional(text),
  nextKeyId: Type.Optional(text),
  keyReplacedAt: Type.Optional(number),
});
export type FormerVoter = Static<typeof FormerVoter>;

/** The latest recovery or restore: the cluster that it made, and what that has replaced. */
export const RecoveryRecord = Type.Object({
  clusterId: text,
  recoveredAt: number,
  /** Newest first. Records from version 0.1 do not say which cluster they were written in. */
  formerClusterIds: texts,
  /** Each stays here until it votes again. */
  formerVoters: Type.Array(FormerVoter),
  /** Whether the last member list was known. If not, a voter may have joined after the snapshot. */
  listsAllVoters: Type.Boolean(),
  /** True unless the `recover` command has added what it knows. */
  isByHand: Type.Boolean(),
});
export type RecoveryRecord = Static<typeof RecoveryRecord>;

export const TokenRecord = Type.Object({
  id: text,
  /** Null for a token that was made offline and revoked before it was ever used. */
  grant: nullable(grant),
  createdAt: nullable(number),
  createdBy: nullable(text),
  /** The keys that it has admitted. For a token with no limit, only the latest. */
  keyIds: texts,
  used: number,
  revokedAt: nullable(number),
  /** When the token cannot be valid any more, so that the record may go. */
  keepUntil: number,
});
export type TokenRecord = Static<typeof TokenRecord>;

export const EVENT_TYPES = [
  'admitted',
  'promoted',
  'withdrawn',
  'expired',
  'removed',
  'moved',
  'renewed',
  'recovered',
  'maintenance-began',
  'maintenance-ended',
  'token-created',
  'token-revoked',
  'client-issued',
  'client-renewed',
  'client-revoked',
  'rollout-started',
  'restarted',
  'rollout-done',
  'rollout-halted',
  'rollout-aborted',
] as const;
export type EventType = (typeof EVENT_TYPES)[number];

export const EventRecord = Type.Object({
  time: number,
  type: Type.Enum(EVENT_TYPES),
  actor: text,
  member: nullable(member),
  reason: text,
  admissionId: nullable(text),
  /** Only for a renewal that changed them: the SANs that the node has now. */
  sans: Type.Optional(texts),
});
export type EventRecord = Static<typeof EventRecord>;

/** The schema that each kind of record is checked against when it is read. */
export const SCHEMAS = {
  lock: Type.Object({ takenAt: number }),
  intent: Intent,
  reservation: Reservation,
  admission: AdmissionRecord,
  unconfirmed: UnconfirmedChange,
  unreachable: UnreachableSince,
  removedKey: RemovedKey,
  recovery: RecoveryRecord,
  maintenance: MaintenanceRecord,
  token: TokenRecord,
  client: ClientRecord,
  serials: SerialsRecord,
  revocations: RevocationsRecord,
  rollout: RolloutRecord,
  nodeReport: NodeReportRecord,
  event: EventRecord,
  snapshot: Type.Object({ savedAt: number, actor: text }),
};
export type RecordKind = keyof typeof SCHEMAS;
export type RecordTypes = { [Kind in RecordKind]: Static<(typeof SCHEMAS)[Kind]> };

/** The records that explain the member list. They are read together with it. */
export interface Records {
  intent: Intent | null;
  admissions: AdmissionRecord[];
  unconfirmed: UnconfirmedChange[];
  unreachable: UnreachableSince[];
  reservation: Reservation | null;
  /** Null without quorum, too. */
  recovery: RecoveryRecord | null;
  /** By ID, only those that the request asked for. Null where there is no record. */
  tokens: ReadonlyMap<string, TokenRecord | null>;
  removedKeys: ReadonlyMap<string, RemovedKey | null>;
  clients: ReadonlyMap<string, ClientRecord | null>;
  /** There is only one, and its ID is empty. */
  rollouts: ReadonlyMap<string, RolloutRecord | null>;
}

/** Names one record. A kind that has only one record needs no `id`. */
export interface RecordRef {
  kind: RecordKind;
  id?: string;
}

/** A null `record` deletes. A put takes effect only if the record is still as it was observed. */
export type RecordWrite = {
  [Kind in RecordKind]: { kind: Kind; id?: string; record: RecordTypes[Kind] | null };
}[RecordKind];

/** One transaction. */
export interface RecordUpdate {
  writes: RecordWrite[];
  /** More records that must still be as they were observed. */
  guards?: RecordRef[];
  /** The event gets its time when it is written. */
  event?: Omit<EventRecord, 'time'>;
}

export const putAdmission = (record: AdmissionRecord): RecordWrite => ({
  kind: 'admission',
  id: record.keyId,
  record,
});
