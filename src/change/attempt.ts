/**
 * One attempt at an operation:
 *
 *     observe → plan → take the lock → observe again → plan again → carry out
 *
 * An outcome that changes no member ends before the lock, so a refusal blocks no other request.
 */

import { CHANGE_TIMEOUT_MS } from '../core/limits.ts';
import type { Evidence, Observation } from '../core/observation.ts';
import {
  changesMembers,
  refuse,
  type Answer,
  type Change,
  type NeedEvidence,
  type Outcome,
  type Plan,
  type RecordFirst,
  type Refuse,
} from '../core/plans/outcome.ts';
import type { RecordRef } from '../core/records.ts';
import { changeUnderWay } from '../core/rules/health.ts';
import { gatherEvidence, type EvidenceDependencies } from '../observe/evidence.ts';
import type { Observer } from '../observe/observer.ts';
import { EtcdFault, isUnclear, orFault, type ListedMember } from '../store/etcd.ts';
import { interrupted, tooSlow } from '../store/faults.ts';
import { carryOut, mayAct, type CarryOutDependencies } from './carry-out.ts';
import { handOver, successorOf } from './handover.ts';
import type { HeldLock, Lock } from './lock.ts';
import type { Trail } from './trail.ts';

/** Enough for every due action and replacement that one request can meet. */
const MAX_STEPS = 24;
/** Beyond the probe timeout, how long a request waits for a lock that another holds. */
const LOCK_WAIT_MS = 150;
/** No step begins later than this, so that calls that hang cannot add up. */
const MAX_RUN_MS = 3 * CHANGE_TIMEOUT_MS;

export interface AttemptDependencies extends CarryOutDependencies, EvidenceDependencies {
  observer: Observer;
  lock: Lock;
}

export interface Success<T> {
  kind: 'success';
  result: T;
  /** The one that `result` was planned from. */
  observation: Observation;
  /** The member list from etcd's answer, if this attempt has just made its change. */
  listed?: ListedMember[];
}

type Decided<T> = Exclude<Outcome<T>, NeedEvidence>;
const OBSERVE_AGAIN = { kind: 'observe-again' } as const;
type StepResult<T> = Success<T> | Refuse | typeof OBSERVE_AGAIN;

/** Runs a plan, and gets the evidence that it asks for, until it decides. */
export async function decide<T>(
  dependencies: EvidenceDependencies,
  observed: Observation,
  plan: Plan<T>,
): Promise<{ observation: Observation; outcome: Decided<T> }> {
  for (let observation = observed; ;) {
    const outcome = plan(observation);
    if (outcome.kind !== 'need-evidence') return { observation, outcome };
    const evidence = await gatherEvidence(dependencies, observation, outcome.requests);
    observation = { ...observation, evidence };
  }
}

export class Attempt<T> {
  readonly #dependencies: AttemptDependencies;
  readonly #plan: Plan<T>;
  readonly #records: readonly RecordRef[];
  readonly #trail: Trail;
  readonly #startedAt: number;
  #evidence: Evidence = {};
  #giveUpOnLockAt: number | undefined;
  /** The attempt's latest observation. */
  observation!: Observation;
  /** The change that the plan last wanted, with the observation that it was planned from. */
  planned: { change: Change<T>; observation: Observation } | undefined;

  constructor(
    dependencies: AttemptDependencies,
    plan: Plan<T>,
    records: readonly RecordRef[],
    trail: Trail,
  ) {
    this.#dependencies = dependencies;
    this.#plan = plan;
    this.#records = records;
    this.#trail = trail;
    this.#startedAt = dependencies.clock.now();
  }

  /** Throws a Refusal if etcd cannot be reached, or is too slow. */
  async run(): Promise<Success<T> | Refuse> {
    const { clock, observer, policy } = this.#dependencies;
    this.observation = await observer.fresh(this.#records);
    for (let step = 1; ; step++) {
      const result = await orFault(this.#step());
      if (result instanceof EtcdFault) {
        if (result.kind === 'denied' || step === MAX_STEPS) throw interrupted(result);
      } else if (result.kind !== 'observe-again') {
        return result;
      }
      const spentMs = clock.now() - this.#startedAt;
      if (step === MAX_STEPS || spentMs > MAX_RUN_MS + policy.probeTimeoutMs)
        throw tooSlow(spentMs);
      this.observation = await (this.observation.origin.silentUrls.length > 0
        ? observer.again(this.observation, this.#records)
        : observer.fresh(this.#records));
    }
  }

  async #step(): Promise<StepResult<T>> {
    const { clock, journal, lock, observer, policy } = this.#dependencies;
    const outcome = await this.#decide();
    if (outcome.kind === 'refuse' || (!changesMembers(outcome) && !outcome.needsLock))
      return this.#withoutChange(outcome);

    // Set once, so that the waits of a request with several steps cannot add up.
    this.#giveUpOnLockAt ??=
      Math.max(this.#startedAt + policy.probeTimeoutMs, clock.now()) + LOCK_WAIT_MS;
    const noting = journal.writeNotes(this.observation, outcome.notes);
    const locked = await lock.holding(this.observation, this.#giveUpOnLockAt, async (held) => {
      await noting;
      return this.#underLock(held).finally(() => observer.forget());
    });
    if (locked.kind === 'held') return locked.value;
    if (locked.kind === 'taken-here') return OBSERVE_AGAIN;
    const { intent } = this.observation.records;
    return refuse(changeUnderWay(intent?.kind === 'add' ? undefined : intent?.member));
  }

  /** Observes again, because another replica may have changed the members while this one waited. */
  async #underLock(lock: HeldLock): Promise<StepResult<T>> {
    const { observer } = this.#dependencies;
    this.observation = await observer.again(this.observation, this.#records);
    const outcome = await this.#decide();
    if (outcome.kind === 'answer' && outcome.needsLock) return this.#answerUnderLock(outcome, lock);
    if (!changesMembers(outcome)) return this.#withoutChange(outcome);

    // The plan's notes are not written here: the change would then conflict with its own request.
    const { observation } = this;
    const guards = [
      ...this.#records,
      ...(outcome.kind === 'change-first' ? (outcome.guards ?? []) : []),
    ];
    const change = { lock, observation, intent: outcome.intent, guards, trail: this.#trail };
    if (outcome.intent.kind === 'add') observer.expectJoiner(outcome.intent.draft);
    const result = await carryOut(this.#dependencies, change);
    if (result.kind === 'refuse') {
      // An open intent is in the way only until its deadline, and may be another request's.
      const isOpen = outcome.intent === observation.records.intent;
      return isOpen ? refuse(...result.causes.map((c) => ({ ...c, retryable: true }))) : result;
    }
    return result.kind === 'made' && outcome.kind === 'change'
      ? { kind: 'success', result: outcome.result, observation, listed: result.members }
      : OBSERVE_AGAIN;
  }

  async #answerUnderLock(outcome: Answer<T>, lock: HeldLock): Promise<StepResult<T>> {
    const { observation } = this;
    if (!mayAct(this.#dependencies, { lock, observation })) return OBSERVE_AGAIN;
    const { handOverFrom: leader } = outcome;
    const successor = leader && successorOf(observation, leader, this.#trail);
    if (!leader || !successor) return this.#withoutChange(outcome, lock);
    const request = { observation, trail: this.#trail };
    const refusal = await handOver(this.#dependencies, request, leader, successor, 'maintenance');
    return refusal ?? OBSERVE_AGAIN;
  }

  async #withoutChange(
    outcome: Refuse | Answer<T> | RecordFirst,
    lock?: HeldLock,
  ): Promise<StepResult<T>> {
    const { journal } = this.#dependencies;
    const { observation } = this;
    await journal.writeNotes(observation, outcome.notes);
    if (outcome.kind === 'refuse') return outcome;
    if (outcome.update) {
      const written = await orFault(journal.write(observation.origin, outcome.update, lock?.guard));
      if (written instanceof EtcdFault) {
        if (outcome.kind === 'answer' && isUnclear(written))
          this.#trail.unconfirmedWrite ??= outcome.ifUnconfirmed;
        throw written;
      }
      if (written.kind === 'conflict') return OBSERVE_AGAIN;
      this.#trail.recorded(written.event);
    }
    return outcome.kind === 'answer'
      ? { kind: 'success', result: outcome.result, observation }
      : OBSERVE_AGAIN;
  }

  async #decide(): Promise<Decided<T>> {
    this.#trail.observed(this.observation);
    const observed = { ...this.observation, evidence: this.#evidence };
    const { observation, outcome } = await decide(this.#dependencies, observed, this.#plan);
    this.observation = observation;
    this.#evidence = observation.evidence;
    if (outcome.kind === 'change') this.planned = { change: outcome, observation };
    if ('intent' in outcome && outcome.intent !== observation.records.intent)
      this.#trail.planned(outcome.intent);
    return outcome;
  }
}
