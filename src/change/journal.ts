import { MAX_REMOVED_KEYS } from '../core/limits.ts';
import type { Observation, Origin } from '../core/observation.ts';
import type { EventRecord, Intent, RecordRef, RecordUpdate, RecordWrite } from '../core/records.ts';
import { writeOf } from '../store/codec.ts';
import { orFault, type Etcd, type Guard, type Transaction } from '../store/etcd.ts';
import type { EventLog } from '../store/events.ts';
import { INTENT_KEY, LEDGER, recordKey, REMOVED_KEYS } from '../store/keys.ts';
import { Session } from '../store/session.ts';
import type { Clock } from '../store/system.ts';

/** `conflict`: a record had changed since it was observed, so nothing was written. */
export type WriteResult = { kind: 'written'; event: EventRecord | null } | { kind: 'conflict' };

/** A record that was never read has no revision to compare. The ledger is always read whole. */
function guardsOf({ revisions }: Origin, refs: readonly RecordRef[]): Guard[] {
  return [...new Set(refs.map(recordKey))].flatMap((key) => {
    const revision = revisions.get(key) ?? (key.startsWith(LEDGER) ? 0 : undefined);
    return revision === undefined ? [] : { key, revision };
  });
}

const transactionOf = (origin: Origin, { writes, guards = [] }: RecordUpdate): Transaction => ({
  expect: guardsOf(origin, [...guards, ...writes.filter(({ record }) => record !== null)]),
  writes: writes.map(writeOf),
});

/** Writes intents and their results, each by compare-and-swap against the observation that it rests on. */
export class Journal {
  readonly #etcd: Etcd;
  readonly #events: EventLog;
  readonly #clock: Clock;

  constructor(etcd: Etcd, events: EventLog, clock: Clock) {
    this.#etcd = etcd;
    this.#events = events;
    this.#clock = clock;
  }

  /** Gives the origin to close the intent against, or `conflict` if the lock or a guard no longer holds. */
  async open(
    origin: Origin,
    intent: Intent,
    guards: readonly RecordRef[],
    lock: Guard,
  ): Promise<Origin | 'conflict'> {
    const { expect, writes } = transactionOf(origin, {
      writes: [{ kind: 'intent', record: intent }],
      guards: [...guards, { kind: 'reservation' }],
    });
    const revision = await this.#session(origin).commit({ expect: [lock, ...expect], writes });
    if (revision === null) return 'conflict';
    return { ...origin, revisions: new Map([...origin.revisions, [INTENT_KEY, revision]]) };
  }

  async write(origin: Origin, update: RecordUpdate, lock?: Guard): Promise<WriteResult> {
    const session = this.#session(origin);
    const { expect, writes } = transactionOf(origin, update);
    const transaction = { expect: lock ? [lock, ...expect] : expect, writes };
    const event = update.event ? { time: this.#clock.now(), ...update.event } : null;
    const isWritten = event
      ? await this.#events.commit(session, transaction, event)
      : (await session.commit(transaction)) !== null;
    if (!isWritten) return { kind: 'conflict' };
    if (update.writes.some(({ kind }) => kind === 'removedKey')) {
      await orFault(session.trim(REMOVED_KEYS, MAX_REMOVED_KEYS));
    }
    return { kind: 'written', event };
  }

  /** Each is written on its own, so that a conflict over one does not lose the others. */
  async writeNotes({ origin }: Observation, notes: readonly RecordWrite[] = []): Promise<void> {
    await Promise.all(notes.map((note) => orFault(this.write(origin, { writes: [note] }))));
  }

  #session({ url }: Origin): Session {
    return new Session(this.#etcd, url);
  }
}
