import type { Cluster } from '../core/cluster.ts';
import type { Cause, MemberRef, Refusal } from '../core/findings.ts';
import { actorOf, type Grant } from '../core/grants.ts';
import type { EventRecord, Intent } from '../core/records.ts';
import { knowledgeBlockers } from '../core/rules/health.ts';
import { changeUnconfirmed, isReplacement, isSameChange, landedOn } from '../core/rules/intents.ts';
import type { HandoverPurpose } from '../core/rules/removal.ts';

export interface Requester {
  /** The caller's token, whose revocation is checked at every observation. Null checks nothing. */
  grant: Grant | null;
  /** Whether an open intent is the very change that this request asks for. */
  isOwnIntent?: (intent: Intent) => boolean;
  /** Hears of the events that are recorded on the way, whoever began their changes. */
  onEvent?: (event: EventRecord) => void;
}

/** What one request has done to the cluster so far, so that its reply can be true (safety rule 15). */
export class Trail {
  readonly #actor: string | null;
  readonly #isOwnIntent: (intent: Intent) => boolean;
  readonly #onEvent: Requester['onEvent'];
  /** The same change, which an earlier request began and left open. */
  #leftOpen: Intent | undefined;
  /** The changes that the request has planned, and that are not known to have taken effect. */
  #planned: Intent[] = [];
  readonly #made: Intent[] = [];
  /** The caller's own changes that may have taken effect, or did so without being recorded. */
  #unconfirmed: Intent[] = [];
  /** Set if a record write that the caller asked for got no clear answer. */
  unconfirmedWrite: Cause | undefined;
  /** The cluster just before the request moved its leadership, if it did. */
  handover: { before: Cluster; purpose: HandoverPurpose } | undefined;
  /** The voters that were offered the leadership, and did not take it in time. */
  readonly failedSuccessorIds = new Set<string>();

  constructor({ grant, isOwnIntent, onEvent }: Requester) {
    this.#actor = grant && actorOf(grant);
    // A promotion token acts on one member only, so every intent in its name is about that member.
    this.#isOwnIntent =
      isOwnIntent ?? (({ actor }) => grant?.role === 'promotion' && actor === this.#actor);
    this.#onEvent = onEvent;
  }

  /** The dead members that were removed to make room for the request's joiner. */
  get replaced(): MemberRef[] {
    return this.#made.filter(isReplacement).map(({ member }) => member);
  }

  hasMade(intent: Intent): boolean {
    return this.#made.some((made) => isSameChange(made, intent));
  }

  /** An add is left out: its node can use the new learner only once the admission is recorded too. */
  planned(intent: Intent): void {
    const isKnown = this.hasMade(intent) || this.#planned.some((own) => isSameChange(own, intent));
    if (intent.kind !== 'add' && intent.actor === this.#actor && !isKnown)
      this.#planned.push(intent);
  }

  /** The intent is about to be recorded. From then on, any replica may carry it out. */
  begun(intent: Intent): void {
    if (intent.actor === this.#actor) this.#unconfirmed.push(intent);
  }

  /** It is certain that this attempt had no effect, and will have none. */
  dropped(intent: Intent): void {
    this.#unconfirmed = this.#unconfirmed.filter((other) => other !== intent);
  }

  /** The change has taken effect, whether or not it is on record yet. */
  confirmed(intent: Intent): void {
    this.#unconfirmed = this.#unconfirmed.filter((other) => !isSameChange(other, intent));
    this.#made.push(...this.#planned.filter((planned) => isSameChange(planned, intent)));
    this.#planned = this.#planned.filter((planned) => !isSameChange(planned, intent));
  }

  /** A call that got no answer may show in the member list, and so may another replica's work. */
  observed(cluster: Cluster): void {
    const { intent: open } = cluster.records;
    this.#leftOpen = open && this.#isOwnIntent(open) ? open : undefined;
    if (knowledgeBlockers(cluster).length > 0) return;
    for (const intent of this.#planned)
      if (landedOn(cluster, intent) !== null) this.confirmed(intent);
  }

  recorded(event: EventRecord | null): void {
    if (event) this.#onEvent?.(event);
  }

  /** Adds to a refusal what the request has done, or may have done, on the way. */
  disclose(refusal: Refusal): Refusal {
    const intent = this.#unconfirmed.at(-1) ?? this.#leftOpen;
    const unconfirmed = intent ? changeUnconfirmed(intent) : this.unconfirmedWrite;
    const honest = unconfirmed ? refusal.besideUnconfirmed(unconfirmed) : refusal;
    return this.replaced.length > 0 ? honest.afterReplacing(this.replaced) : honest;
  }
}
