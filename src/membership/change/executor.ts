import type { Member } from '../../core/cluster.ts';
import { CHANGE_TIMEOUT_MS, SECOND_MS } from '../../core/limits.ts';
import { hasPeerUrl, peerUrlOf } from '../../core/ownership.ts';
import type { EventRecord, Intent } from '../../core/records.ts';
import { isWorthRepeating, landedOn } from '../../core/rules/intents.ts';
import { put } from '../../state/codec.ts';
import { ADMISSIONS, HOLD_KEY, INTENT_KEY } from '../../state/keys.ts';
import {
  EtcdFault,
  orFault,
  type Clock,
  type Etcd,
  type ListedMember,
  type Transaction,
} from '../../state/ports.ts';
import { Session } from '../../state/session.ts';
import type { Observation } from '../observe/look.ts';
import type { Bookkeeper } from './bookkeeper.ts';
import { call, callerFor, handOverIfLeading } from './calls.ts';
import { isUnclear, refusalFor } from './rejections.ts';
import type { Turn } from './turn.ts';

/** The lease must outlast the call by this much, in case etcd's clock runs ahead of ours. */
const LEASE_MARGIN_MS = SECOND_MS;

export interface Landed {
  memberId: string;
  /** As etcd listed them in its answer. */
  members: ListedMember[];
  /** Who leads now, if the change moved the leadership. */
  leaderId: string | null;
}

export interface Outcome {
  landed: Landed | null;
  event: EventRecord | null;
}

const NOTHING: Outcome = { landed: null, event: null };

/** Record the intent, act, record the result. Only the holder of the turn calls this. */
export class Executor {
  readonly #etcd: Etcd;
  readonly #clock: Clock;
  readonly #bookkeeper: Bookkeeper;
  readonly #maxLookAgeMs: number;

  constructor(etcd: Etcd, clock: Clock, bookkeeper: Bookkeeper, probeTimeoutMs: number) {
    this.#etcd = etcd;
    this.#clock = clock;
    this.#bookkeeper = bookkeeper;
    this.#maxLookAgeMs = probeTimeoutMs + SECOND_MS;
  }

  /** Drives the intent that an earlier holder left open to its end (safety rules 3 and 8). */
  async settle(turn: Turn, cluster: Observation, intent: Intent): Promise<EventRecord | null> {
    const basis = cluster.guard(INTENT_KEY);
    const memberId = landedOn(cluster, intent);
    if (memberId !== null) {
      return this.#bookkeeper.conclude(cluster.session, cluster, intent, memberId, basis);
    }
    if (isWorthRepeating(cluster, intent))
      return (await this.carryOut(turn, cluster, intent, [])).event;
    await this.#bookkeeper.giveUp(cluster.session, cluster, intent, basis, true);
    return null;
  }

  /** An outcome with nothing in it means: look again. The intent may then still be open. */
  async carryOut(
    turn: Turn,
    cluster: Observation,
    intent: Intent,
    guards: Transaction['expect'],
  ): Promise<Outcome> {
    const caller = callerFor(cluster, intent);
    if (!caller?.answeredAt) return NOTHING;
    const session = new Session(this.#etcd, caller.answeredAt);
    turn.continueAt(session.url);
    const revision = await this.#record(session, cluster, intent, [turn.guard, ...guards]);
    if (revision === null) return NOTHING;

    const basis = { key: INTENT_KEY, revision };
    const isRepeat = cluster.ledger.intent !== null;
    const answer = await orFault(this.#act(turn, cluster, intent, caller, session.url));
    if (answer instanceof EtcdFault && isUnclear(answer)) return NOTHING;
    if (answer === null || answer instanceof EtcdFault) {
      await this.#bookkeeper.giveUp(session, cluster, intent, basis, isRepeat);
      if (answer?.kind === 'denied') throw answer;
      // Whoever settles another's intent did not ask for it, and is not the one to be refused.
      const refusal = answer && !isRepeat ? refusalFor(cluster, intent, answer) : null;
      if (refusal) throw refusal;
      return NOTHING;
    }

    const memberId =
      intent.kind === 'add'
        ? answer.find((member) => hasPeerUrl(member, peerUrlOf(intent.draft)))?.id
        : intent.member.id;
    if (memberId === undefined) return NOTHING;
    const event = await this.#bookkeeper.conclude(session, cluster, intent, memberId, basis);
    const leaderId = memberId === cluster.leaderId ? caller.id : cluster.leaderId;
    return { landed: event && { memberId, members: answer, leaderId }, event };
  }

  /** Fails if the turn has passed, or if a record that the decision rested on has changed. */
  #record(
    session: Session,
    cluster: Observation,
    intent: Intent,
    guards: Transaction['expect'],
  ): Promise<number | null> {
    // An owner's call extends its admission, and so overrules an expiry that was just decided.
    const isExpiry = intent.kind === 'remove' && intent.cause === 'expired';
    const admissions = isExpiry
      ? cluster.ledger.admissions.map(({ keyId }) => ADMISSIONS + keyId)
      : [];
    return session.commit({
      expect: [
        ...guards,
        ...[INTENT_KEY, HOLD_KEY, ...admissions].map((key) => cluster.guard(key)),
      ],
      writes: [put(INTENT_KEY, intent)],
    });
  }

  /** Null if it held back: this process was paused, so its look or its turn may be out of date. */
  async #act(
    turn: Turn,
    cluster: Observation,
    intent: Intent,
    caller: Member,
    url: string,
  ): Promise<ListedMember[] | null> {
    const mayAct = (): boolean =>
      turn.remainingMs() > CHANGE_TIMEOUT_MS + LEASE_MARGIN_MS &&
      this.#clock.now() - cluster.observedAt <= this.#maxLookAgeMs;
    if (!mayAct()) return null;
    await handOverIfLeading(this.#etcd, cluster, intent, { id: caller.id, url }, CHANGE_TIMEOUT_MS);
    return mayAct() ? call(this.#etcd, url, intent, CHANGE_TIMEOUT_MS) : null;
  }
}
