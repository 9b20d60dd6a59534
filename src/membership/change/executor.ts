import type { Member } from '../../core/cluster.ts';
import { CHANGE_TIMEOUT_MS, SECOND_MS } from '../../core/limits.ts';
import { hasPeerUrl, peerUrlOf } from '../../core/ownership.ts';
import type { EventRecord, Intent } from '../../core/records.ts';
import { isWorthRepeating, landedOn } from '../../core/rules/intents.ts';
import { put } from '../../state/codec.ts';
import { HOLD_KEY, INTENT_KEY } from '../../state/keys.ts';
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
import { admissionGuards, type Bookkeeper } from './bookkeeper.ts';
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

/** Hears of what happens during a request, whoever began it. */
export interface Listener {
  /** etcd has confirmed a call. Recording that may yet fail, and fall to another request. */
  onLanded?(intent: Intent): void;
  onEvent?(event: EventRecord): void;
}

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
  async settle(
    turn: Turn,
    cluster: Observation,
    intent: Intent,
    listener: Listener,
  ): Promise<void> {
    const { session } = cluster;
    const basis = cluster.guard(INTENT_KEY);
    const memberId = landedOn(cluster, intent);
    if (memberId !== null) {
      const event = await this.#bookkeeper.conclude(session, cluster, intent, memberId, basis);
      if (event) listener.onEvent?.(event);
    } else if (isWorthRepeating(cluster, intent)) {
      await this.carryOut(turn, cluster, intent, [], listener);
    } else {
      await this.#bookkeeper.giveUp(session, cluster, intent, basis, true);
    }
  }

  /** Null means: look again. The intent may then still be open. */
  async carryOut(
    turn: Turn,
    cluster: Observation,
    intent: Intent,
    guards: Transaction['expect'],
    listener: Listener,
  ): Promise<Landed | null> {
    const caller = callerFor(cluster, intent);
    if (!caller?.answeredAt || !this.#mayAct(turn, cluster)) return null;
    const session = new Session(this.#etcd, caller.answeredAt);
    turn.continueAt(session.url);
    const revision = await this.#record(session, cluster, intent, [turn.guard, ...guards]);
    if (revision === null) return null;

    const basis = { key: INTENT_KEY, revision };
    const isRepeat = cluster.ledger.intent !== null;
    const answer = await orFault(this.#act(turn, cluster, intent, caller, session.url));
    if (answer instanceof EtcdFault && isUnclear(answer)) return null;
    if (answer === null || answer instanceof EtcdFault) {
      await this.#bookkeeper.giveUp(session, cluster, intent, basis, isRepeat);
      if (answer?.kind === 'denied') throw answer;
      // Whoever settles another's intent did not ask for it, and is not the one to be refused.
      const refusal = answer && !isRepeat ? refusalFor(cluster, intent, answer) : null;
      if (refusal) throw refusal;
      return null;
    }

    listener.onLanded?.(intent);
    const memberId =
      intent.kind === 'add'
        ? answer.find((member) => hasPeerUrl(member, peerUrlOf(intent.draft)))?.id
        : intent.member.id;
    if (memberId === undefined) return null;
    const event = await this.#bookkeeper.conclude(session, cluster, intent, memberId, basis);
    if (!event) return null;
    listener.onEvent?.(event);
    const leaderId = memberId === cluster.leaderId ? caller.id : cluster.leaderId;
    return { memberId, members: answer, leaderId };
  }

  /** Fails if the turn has passed, or if a record that the decision rested on has changed. */
  #record(
    session: Session,
    cluster: Observation,
    intent: Intent,
    guards: Transaction['expect'],
  ): Promise<number | null> {
    // An owner's call extends its admission, and so overrules an expiry that was just decided.
    const own = intent.kind === 'add' ? [] : admissionGuards(cluster, intent.member.id);
    return session.commit({
      expect: [...guards, ...own, cluster.guard(INTENT_KEY), cluster.guard(HOLD_KEY)],
      writes: [put(INTENT_KEY, intent)],
    });
  }

  /** False after a pause or a slow step, when the look or the turn may be out of date. */
  #mayAct(turn: Turn, cluster: Observation): boolean {
    return (
      turn.remainingMs() > CHANGE_TIMEOUT_MS + LEASE_MARGIN_MS &&
      this.#clock.now() - cluster.observedAt <= this.#maxLookAgeMs
    );
  }

  /** Null if it held back, so that no membership call was made. */
  async #act(
    turn: Turn,
    cluster: Observation,
    intent: Intent,
    caller: Member,
    url: string,
  ): Promise<ListedMember[] | null> {
    if (!this.#mayAct(turn, cluster)) return null;
    await handOverIfLeading(this.#etcd, cluster, intent, { id: caller.id, url }, CHANGE_TIMEOUT_MS);
    return this.#mayAct(turn, cluster) ? call(this.#etcd, url, intent, CHANGE_TIMEOUT_MS) : null;
  }
}
