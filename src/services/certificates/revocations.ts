/** The revocation list, as the nodes are given it. */

import { Refusal } from '../../core/findings.ts';
import { MINUTE_MS, SECOND_MS } from '../../core/limits.ts';
import type { Observation } from '../../core/observation.ts';
import type { IssuedCertificate, RevocationRecords } from '../../core/revocation/records.ts';
import { revocationsOf, type Revocations } from '../../core/rules/revocation.ts';
import type { Observer } from '../../observe/observer.ts';
import type { EtcdAccess } from '../../store/endpoints.ts';
import { EtcdFault } from '../../store/etcd.ts';
import { LEDGER, RECOVERY_KEY } from '../../store/keys.ts';
import type { Reader } from '../../store/reader.ts';
import { readRevocationRecords, type SerialStore } from '../../store/serials.ts';
import { Session } from '../../store/session.ts';
import { SharedRead } from '../../store/shared-read.ts';

/** How soon a list is judged again although neither the records nor the members have changed. */
const UNSETTLED_MS = SECOND_MS;
const SETTLED_MS = MINUTE_MS;

export interface CurrentList {
  certificates: IssuedCertificate[];
  holders: RevocationRecords['holders'];
}

/** No caller fails for want of the list. A node keeps the one that it has. */
async function unlessUnreadable<T>(reading: Promise<T>): Promise<T | null> {
  try {
    return await reading;
  } catch (error) {
    if (error instanceof Refusal || error instanceof EtcdFault) return null;
    throw error;
  }
}

export class RevocationList {
  /** For reports, which write nothing. */
  readonly records: SharedRead<RevocationRecords | null>;
  /** For the nodes that wait for a change. Null while the member list is in doubt. */
  readonly current: SharedRead<CurrentList | null>;
  readonly #access: EtcdAccess;
  readonly #reader: Reader;
  readonly #observer: Observer;
  readonly #store: SerialStore;
  #judged: { stamp: string; until: number; list: CurrentList | null } | null = null;

  constructor(access: EtcdAccess, reader: Reader, observer: Observer, store: SerialStore) {
    this.#access = access;
    this.#reader = reader;
    this.#observer = observer;
    this.#store = store;
    const maxReadMs = 2 * access.timeoutMs;
    this.records = new SharedRead(access.clock, maxReadMs, () =>
      unlessUnreadable(readRevocationRecords((query) => reader.read(query))),
    );
    this.current = new SharedRead(access.clock, maxReadMs, () => unlessUnreadable(this.#follow()));
  }

  forget(): void {
    this.records.forget();
    this.current.forget();
  }

  /** For a node that joins or renews, from the observation that its request has made already. */
  async asOf(observation: Observation): Promise<IssuedCertificate[] | undefined> {
    const session = new Session(this.#access.etcd, observation.origin.url);
    const records = await unlessUnreadable(readRevocationRecords((query) => session.read(query)));
    if (!records) return undefined;
    // A list that is newer than the observation may name a member that was added in between.
    const isNewer = records.listRevision > observation.revision;
    const cluster = isNewer
      ? await unlessUnreadable(this.#observer.again(observation))
      : observation;
    return cluster ? (await this.#settle(cluster, records))?.certificates : undefined;
  }

  /** The list is right whether or not this write succeeds. It only keeps the holders' records few. */
  async #settle(observation: Observation, records: RevocationRecords): Promise<Revocations | null> {
    const revocations = revocationsOf(observation, records);
    if (revocations?.former.length && records.list && observation.alarms.length === 0) {
      await unlessUnreadable(this.#store.moveToList(observation.origin.url, revocations.former));
    }
    return revocations;
  }

  /** Probes the members only when something has changed, since nodes ask all the time. */
  async #follow(): Promise<CurrentList | null> {
    const { etcd, clock, timeoutMs } = this.#access;
    const keysOnly = { key: LEDGER, prefix: true, only: 'keys' } as const;
    const ledger = await this.#reader.read(keysOnly, timeoutMs);
    if (!ledger.linearizable) return null;
    const session = new Session(etcd, ledger.url);
    const [records, recovery, members] = await Promise.all([
      readRevocationRecords((query) => session.read(query)),
      session.read({ key: RECOVERY_KEY, only: 'keys' }),
      etcd.listMembers(ledger.url, timeoutMs),
    ]);
    const stamp = JSON.stringify([
      ledger.clusterId,
      records.stamp,
      [...ledger.entries, ...recovery.entries].map(({ revision }) => revision),
      members.map(({ id }) => id).sort(),
    ]);
    if (this.#judged?.stamp === stamp && clock.now() < this.#judged.until) return this.#judged.list;

    const revocations = await this.#settle(await this.#observer.fresh(), records);
    const list = revocations && {
      certificates: revocations.certificates,
      holders: records.holders,
    };
    const until = clock.now() + (revocations?.isSettled ? SETTLED_MS : UNSETTLED_MS);
    this.#judged = { stamp, until, list };
    return list;
  }
}
