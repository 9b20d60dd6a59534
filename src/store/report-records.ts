/** Reads of the records that reports and lists show, and that no observation includes. */
import { ClientRecord } from '../core/client-record.ts';
import { nullIfRefused } from '../core/findings.ts';
import { NodeReportRecord } from '../core/node-report.ts';
import type { RecordKind, RecordTypes } from '../core/records.ts';
import { RolloutRecord } from '../core/rollout.ts';
import { decodeAll, decodeSound } from './codec.ts';
import { CLIENTS, NODE_REPORTS, recordKey } from './keys.ts';
import type { Reader } from './reader.ts';

/** Null if there is none, or if it cannot be read: a report must not fail over it. */
async function readIfSound<Kind extends RecordKind>(
  reader: Reader,
  kind: Kind,
): Promise<RecordTypes[Kind] | null> {
  const read = await reader.read({ key: recordKey({ kind }) }).catch(nullIfRefused);
  return decodeSound(kind, read?.entries ?? [])[0] ?? null;
}

export const readRollout = (reader: Reader): Promise<RolloutRecord | null> =>
  readIfSound(reader, 'rollout');

export const readSnapshotSavedAt = async (reader: Reader): Promise<number | null> =>
  (await readIfSound(reader, 'snapshot'))?.savedAt ?? null;

/** Leaves out those that cannot be read. Their nodes then report again. */
export async function readNodeReports(reader: Reader): Promise<NodeReportRecord[]> {
  const read = await reader.read({ key: NODE_REPORTS, prefix: true }).catch(nullIfRefused);
  return decodeSound('nodeReport', read?.entries ?? []);
}

/** Every client, by name. Refuses if a record is damaged, as a list with a gap would mislead. */
export async function readClients(reader: Reader): Promise<ClientRecord[]> {
  return decodeAll('client', (await reader.read({ key: CLIENTS, prefix: true })).entries);
}
