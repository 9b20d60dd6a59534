/** The serials of every holder, and the revocation list. Each write is a compare-and-swap. */

import { withCertificates, withRevoked } from '../core/revocation/list.ts';
import {
  NO_REVOCATIONS,
  type Holder,
  type IssuedCertificate,
  type RevocationsRecord,
  type RevocationRecords,
  type StoredSerials,
} from '../core/revocation/records.ts';
import { decode, decodeSound, writeOf } from './codec.ts';
import {
  EtcdFault,
  orFault,
  type Entry,
  type Etcd,
  type Guard,
  type Query,
  type RangeAnswer,
} from './etcd.ts';
import { interrupted } from './faults.ts';
import { REVOCATIONS_KEY, SERIALS } from './keys.ts';
import { MAX_BATCH, Session } from './session.ts';
import type { Clock } from './system.ts';

const MAX_ATTEMPTS = 8;

export type HolderRef = Pick<Holder, 'kind' | 'id'>;

export type Recording =
  | { kind: 'recorded' }
  /** The holder is at its limit, and has these already. */
  | { kind: 'full'; certificates: IssuedCertificate[] }
  /** Only for a client. A member's key may be admitted again. */
  | { kind: 'revoked' };

const idOf = ({ kind, id }: HolderRef): string => `${kind}s/${id}`;

const MEMBER_SERIALS = SERIALS + idOf({ kind: 'member', id: '' });

/** Leaves out the damaged ones, which `doctor` reports. */
const serialsIn = (entries: readonly Entry[]): StoredSerials[] =>
  entries.flatMap((entry) =>
    decodeSound('serials', [entry])
      .filter((record) => entry.key === SERIALS + idOf(record))
      .map((record) => ({ ...record, revision: entry.revision })),
  );

/** A damaged list is refused: to write over it would take every revocation back. */
const revocationsIn = ([entry]: readonly Entry[]): RevocationsRecord =>
  entry ? decode('revocations', entry) : NO_REVOCATIONS;

/** `stamp` changes whenever the records do. `listRevision` is that of the list's last write. */
export async function readRevocationRecords(
  read: (query: Query) => Promise<RangeAnswer>,
): Promise<RevocationRecords & { stamp: string; listRevision: number }> {
  const readList = (): Promise<RangeAnswer> => read({ key: REVOCATIONS_KEY });
  const [{ entries: holders, revision: readAt }, first] = await Promise.all([
    read({ key: MEMBER_SERIALS, prefix: true }),
    readList(),
  ]);
  // A holder may have moved to the list between the two reads, and would be in neither.
  const { entries } = first.revision < readAt ? await readList() : first;
  const [list = null] = entries.length > 0 ? decodeSound('revocations', entries) : [NO_REVOCATIONS];
  const stamp = [...holders, ...entries].map(({ revision }) => revision).join();
  return { holders: serialsIn(holders), list, stamp, listRevision: entries[0]?.revision ?? 0 };
}

const guardOf = (key: string, [entry]: readonly Entry[]): Guard => ({
  key,
  revision: entry?.revision ?? 0,
});

const keptChanging = (): EtcdFault => new EtcdFault('unavailable', 'the records kept changing');

/** Every `url` is that of a voter that has just been seen healthy, such as an observation's origin. */
export class SerialStore {
  readonly #etcd: Etcd;
  readonly #clock: Clock;

  constructor(etcd: Etcd, clock: Clock) {
    this.#etcd = etcd;
    this.#clock = clock;
  }

  /** Adds certificates to a holder's record. It fails with an EtcdFault. */
  async record(
    url: string,
    holder: Holder,
    certificates: readonly IssuedCertificate[],
    { isFirst = false } = {},
  ): Promise<Recording> {
    const session = new Session(this.#etcd, url);
    const id = idOf(holder);
    const key = SERIALS + id;
    for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
      // A new holder has no record to read, so a join pays for one call only.
      const entries = isFirst && attempt === 0 ? [] : (await session.read({ key })).entries;
      const expect = [guardOf(key, entries)];
      if (holder.kind === 'client' && entries.length === 0) {
        const list = (await session.read({ key: REVOCATIONS_KEY })).entries;
        if (revocationsIn(list).holders.some((other) => idOf(other) === id))
          return { kind: 'revoked' };
        expect.push(guardOf(REVOCATIONS_KEY, list));
      }
      const [old = null] = decodeSound('serials', entries);
      const record = withCertificates(old, holder, certificates, this.#clock.now());
      if (!record) return { kind: 'full', certificates: old?.certificates ?? [] };
      if (JSON.stringify(record) === JSON.stringify(old)) return { kind: 'recorded' };
      const writes = [writeOf({ kind: 'serials', id, record })];
      if ((await session.commit({ expect, writes })) !== null) return { kind: 'recorded' };
    }
    throw keptChanging();
  }

  /** Puts all of a holder's certificates on the list. It may be repeated, and fails with a Refusal. */
  async revoke(url: string, holder: HolderRef): Promise<void> {
    const revoking = async (): Promise<void> => {
      const session = new Session(this.#etcd, url);
      for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        const stored = serialsIn((await session.read({ key: SERIALS + idOf(holder) })).entries);
        if (stored.length === 0 || (await this.moveToList(url, stored))) return;
      }
      throw keptChanging();
    };
    const fault = await orFault(revoking());
    if (fault) throw interrupted(fault);
  }

  /** It fails with a Refusal. */
  async readList(url: string): Promise<RevocationsRecord> {
    const read = await orFault(new Session(this.#etcd, url).read({ key: REVOCATIONS_KEY }));
    if (read instanceof EtcdFault) throw interrupted(read);
    return revocationsIn(read.entries);
  }

  /** False, with nothing written, if the list or one of these records has changed meanwhile. */
  async moveToList(url: string, holders: readonly StoredSerials[]): Promise<boolean> {
    const session = new Session(this.#etcd, url);
    const { entries } = await session.read({ key: REVOCATIONS_KEY });
    const moving = holders.slice(0, MAX_BATCH).map(({ revision, ...record }) => ({
      guard: { key: SERIALS + idOf(record), revision },
      record,
    }));
    const records = moving.map(({ record }) => record);
    const list = withRevoked(revocationsIn(entries), records, this.#clock.now());
    const revision = await session.commit({
      expect: [guardOf(REVOCATIONS_KEY, entries), ...moving.map(({ guard }) => guard)],
      writes: [
        writeOf({ kind: 'revocations', record: list }),
        ...moving.map(({ guard }) => ({ delete: guard.key })),
      ],
    });
    return revision !== null;
  }
}
