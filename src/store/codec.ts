import { Check } from 'typebox/schema';
import type { DamagedRecord } from '../core/damaged-record.ts';
import { Refusal } from '../core/findings.ts';
import { parseJson } from '../core/input.ts';
import { SCHEMAS, type RecordKind, type RecordTypes, type RecordWrite } from '../core/records.ts';
import { recordDamaged } from '../core/rules/damage.ts';
import type { Entry, Write } from './etcd.ts';
import { recordKey } from './keys.ts';

const VERSION = 1;
/** The greatest time that a Date can hold. Every larger number in a record would be a time. */
const MAX_NUMBER = 8.64e15;

/** The field that repeats the end of a record's key. The gate writes and deletes by that field. */
const ID_FIELDS: Partial<Record<RecordKind, string>> = {
  admission: 'keyId',
  unconfirmed: 'id',
  unreachable: 'memberId',
  removedKey: 'keyId',
  nodeReport: 'admissionId',
  token: 'id',
  client: 'name',
};

export const encode = (record: object): string => JSON.stringify({ ...record, version: VERSION });

export const writeOf = (write: RecordWrite): Write =>
  write.record
    ? { put: recordKey(write), value: encode(write.record) }
    : { delete: recordKey(write) };

function isOfKind(kind: RecordKind, key: string): boolean {
  const prefix = recordKey({ kind });
  return prefix.endsWith('/') ? key.startsWith(prefix) : key === prefix;
}

const hasSaneNumbers = (value: unknown): boolean =>
  typeof value === 'number'
    ? Math.abs(value) <= MAX_NUMBER
    : typeof value !== 'object' || Object.values(value ?? {}).every(hasSaneNumbers);

type Reading<Kind extends RecordKind> = { record: RecordTypes[Kind] } | { damage: DamagedRecord };

function read<Kind extends RecordKind>(kind: Kind, { key, value, leaseId }: Entry): Reading<Kind> {
  const id = key.slice(recordKey({ kind }).length);
  const damaged = (fault: DamagedRecord['fault'], version?: number): Reading<Kind> => ({
    damage: { key, kind, id, fault, version },
  });
  if (kind === 'lock' && leaseId === undefined) return damaged('no-lease');
  const parsed = parseJson(value);
  if (parsed === undefined) return damaged('not-json');
  const { version, ...record } = (parsed ?? {}) as Record<string, unknown>;
  if (typeof version === 'number' && version > VERSION) return damaged('newer-format', version);
  const fits: boolean = version === VERSION && Check(SCHEMAS[kind] as object, record);
  if (!fits || !hasSaneNumbers(record)) return damaged('wrong-fields');
  const idField = ID_FIELDS[kind];
  if (idField !== undefined && record[idField] !== id) return damaged('wrong-key');
  return { record: record as RecordTypes[Kind] };
}

/** Null for a record that the gate can use. */
export function damageOf(entry: Entry): DamagedRecord | null {
  const { key } = entry;
  const kind = (Object.keys(SCHEMAS) as RecordKind[]).find((known) => isOfKind(known, key));
  if (kind === undefined) return { key, kind: null, id: '', fault: 'unknown-key' };
  const reading = read(kind, entry);
  return 'damage' in reading ? reading.damage : null;
}

/** Guessing at a record could cost a member, so one that does not fit its schema is refused. */
export function decode<Kind extends RecordKind>(kind: Kind, entry: Entry): RecordTypes[Kind] {
  const reading = read(kind, entry);
  if ('damage' in reading) throw new Refusal(recordDamaged(reading.damage));
  return reading.record;
}

/** The records of one kind among `entries`. A damaged one is refused. */
export const decodeAll = <Kind extends RecordKind>(
  kind: Kind,
  entries: readonly Entry[],
): RecordTypes[Kind][] =>
  entries.filter(({ key }) => isOfKind(kind, key)).map((entry) => decode(kind, entry));

/** Leaves the damaged ones out, for a caller that reports them itself or can do without them. */
export const decodeSound = <Kind extends RecordKind>(
  kind: Kind,
  entries: readonly Entry[],
): RecordTypes[Kind][] =>
  entries
    .filter(({ key }) => isOfKind(kind, key))
    .map((entry) => read(kind, entry))
    .flatMap((reading) => ('record' in reading ? [reading.record] : []));
