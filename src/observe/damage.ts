/** Finds the damaged records among those read, and their last good versions in etcd's history. */

import type { DamagedRecord } from '../core/damaged-record.ts';
import { CHANGE_TIMEOUT_MS, MINUTE_MS, SECOND_MS } from '../core/limits.ts';
import { RESTORABLE } from '../core/rules/damage.ts';
import { damageOf, decodeSound } from '../store/codec.ts';
import {
  EtcdFault,
  orFault,
  type Entry,
  type Etcd,
  type Query,
  type RangeAnswer,
} from '../store/etcd.ts';
import {
  CLIENTS,
  EVENTS,
  LOCK_KEY,
  REMOVED_KEYS,
  REVOCATIONS_KEY,
  ROLLOUT_KEY,
  SERIALS,
  SNAPSHOT_KEY,
} from '../store/keys.ts';
import { tokenPages } from '../store/token-records.ts';

/** A record may have been overwritten more than once, such as by an attempt to fix it. */
const MAX_VERSIONS_BACK = 8;

const USUAL_LOCK_MS = 10 * SECOND_MS;
/** Above the lease of a replica with the longest probe timeout. */
const MAX_LOCK_LEASE_MS = MINUTE_MS;

interface Access {
  etcd: Etcd;
  timeoutMs: number;
}

async function lastGoodRevision(
  { etcd, timeoutMs }: Access,
  url: string,
  { key, revision: damagedAt }: Entry,
): Promise<DamagedRecord['earlier']> {
  for (let back = 0, revision = damagedAt; back < MAX_VERSIONS_BACK; back++) {
    const query = { key, revision: revision - 1, serializable: true };
    const answer = await orFault(etcd.range(url, query, timeoutMs));
    if (answer instanceof EtcdFault) return answer.kind === 'compacted' ? 'compacted' : 'unread';
    const [earlier] = answer.entries;
    if (!earlier) return 'none';
    if (!damageOf(earlier)) return revision - 1;
    ({ revision } = earlier);
  }
  return 'compacted';
}

/** Makes no call while every record is sound. */
export const findDamage = (
  access: Access,
  url: string,
  entries: readonly Entry[],
): Promise<DamagedRecord[]> =>
  Promise.all(
    entries.flatMap((entry): Promise<DamagedRecord>[] => {
      const damage = damageOf(entry);
      if (!damage) return [];
      if (!RESTORABLE.includes(damage.kind)) return [Promise.resolve(damage)];
      return [lastGoodRevision(access, url, entry).then((earlier) => ({ ...damage, earlier }))];
    }),
  );

/** Makes no call unless the lock has been held for unusually long. */
export async function findStuckLock(
  { etcd, timeoutMs }: Access,
  url: string,
  entries: readonly Entry[],
  now: number,
): Promise<DamagedRecord[]> {
  const [lock] = decodeSound('lock', entries);
  const leaseId = entries.find(({ key }) => key === LOCK_KEY)?.leaseId;
  if (!lock || !leaseId || !etcd.leaseTtlMs) return [];
  if (Math.abs(now - lock.takenAt) < USUAL_LOCK_MS) return [];
  const ttlMs = await orFault(etcd.leaseTtlMs(url, leaseId, timeoutMs));
  if (ttlMs instanceof EtcdFault || ttlMs <= MAX_LOCK_LEASE_MS) return [];
  return [{ key: LOCK_KEY, kind: 'lock', id: '', fault: 'long-lease' }];
}

/** Reads every record that an observation does not. If etcd fails, it gives what it has found so far. */
export async function findOtherDamage(
  { etcd }: Pick<Access, 'etcd'>,
  url: string,
): Promise<DamagedRecord[]> {
  const access = { etcd, timeoutMs: CHANGE_TIMEOUT_MS };
  const read = (query: Query): Promise<RangeAnswer> =>
    etcd.range(url, { ...query, serializable: true }, access.timeoutMs);
  const found: DamagedRecord[] = [];
  const check = async (entries: readonly Entry[]): Promise<void> => {
    found.push(...(await findDamage(access, url, entries)));
  };
  const checkAll = async (): Promise<void> => {
    for await (const entries of tokenPages(read)) await check(entries);
    for (const key of [REMOVED_KEYS, CLIENTS, SERIALS, EVENTS])
      await check((await read({ key, prefix: true })).entries);
    for (const key of [SNAPSHOT_KEY, ROLLOUT_KEY, REVOCATIONS_KEY])
      await check((await read({ key })).entries);
  };
  await orFault(checkAll());
  return found;
}
