import { Refusal, type MemberRef } from '../core/findings.ts';
import type { Observation } from '../core/observation.ts';
import { planAfterOpenWork, planIfAllowed } from '../core/plans/common.ts';
import { afterChange } from '../core/plans/effects.ts';
import type { Plan, Refuse } from '../core/plans/outcome.ts';
import { afterRestore } from '../core/plans/restore.ts';
import type { AdmissionRecord, RecordRef } from '../core/records.ts';
import { isReplacement } from '../core/rules/intents.ts';
import { awaitAnswer } from '../observe/await-learner.ts';
import { EtcdFault, orFault } from '../store/etcd.ts';
import { interrupted } from '../store/faults.ts';
import { Attempt, decide, type AttemptDependencies, type Success } from './attempt.ts';
import { handBack } from './handover.ts';
import { NO_WAIT, type LongPoll, type WaitTimeout } from './long-poll.ts';
import { Trail, type Requester } from './trail.ts';

/** A plan, and who wants it executed. */
export interface Operation<T> extends Requester {
  plan: Plan<T>;
  /** The records outside the ledger that the plan reads. The token's is read anyway. */
  records?: RecordRef[];
  waitTimeout?: WaitTimeout;
}

export interface Executed<T> extends Success<T> {
  /** The dead members that were removed to make room for a joiner. */
  replaced: MemberRef[];
}

const recordsOf = ({ grant, records = [] }: Operation<unknown>): RecordRef[] =>
  grant ? [{ kind: 'token', id: grant.id }, ...records] : records;

const ifAllowed =
  <T>({ grant, plan }: Operation<T>): Plan<T> =>
  (observation) =>
    planIfAllowed(observation, grant, plan);

const refusalOf = ({ causes, retryAfterMs }: Refuse): Refusal =>
  Object.assign(new Refusal(...causes), { retryAfterMs });

/** Does the I/O for every plan. Each method succeeds, or throws a Refusal. */
export class Executor {
  readonly #dependencies: AttemptDependencies;
  readonly #longPoll: LongPoll;

  constructor(dependencies: AttemptDependencies, longPoll: LongPoll) {
    this.#dependencies = dependencies;
    this.#longPoll = longPoll;
  }

  /** For a plan that may change the members. It first finishes what others have left open. */
  change<T>(operation: Operation<T>): Promise<Executed<T>> {
    const { policy } = this.#dependencies;
    const plan: Plan<T> = (observation) =>
      planAfterOpenWork(observation, policy, ifAllowed(operation));
    return this.#execute(operation, plan, recordsOf(operation));
  }

  /** For a plan that writes only records. It never waits for the lock. */
  record<T>(operation: Operation<T>): Promise<Executed<T>> {
    return this.#execute(operation, ifAllowed(operation), recordsOf(operation));
  }

  /** Runs the plan and writes nothing. A change that must come first is assumed to have been made. */
  dryRun<T>(operation: Operation<T>): Promise<Executed<T>> {
    return this.#longPoll.retry(operation.waitTimeout ?? NO_WAIT, async () => {
      const observation = await this.#dependencies.observer.fresh(recordsOf(operation));
      const executed = await orFault(
        this.#predict(afterRestore(observation), ifAllowed(operation), []),
      );
      if (executed instanceof EtcdFault) throw interrupted(executed);
      return executed;
    });
  }

  async #predict<T>(
    observed: Observation,
    plan: Plan<T>,
    replaced: MemberRef[],
  ): Promise<Executed<T>> {
    const { observation, outcome } = await decide(this.#dependencies, observed, plan);
    if (outcome.kind === 'refuse') throw refusalOf(outcome);
    if (outcome.kind === 'record-first')
      throw new TypeError('A dry run cannot write records first.');
    if (outcome.kind !== 'change-first') {
      return { kind: 'success', result: outcome.result, observation, replaced };
    }
    const { intent } = outcome;
    const removed = isReplacement(intent) ? [intent.member] : [];
    return this.#predict(afterChange(observation, intent), plan, [...replaced, ...removed]);
  }

  async #execute<T>(
    operation: Operation<T>,
    plan: Plan<T>,
    records: RecordRef[],
  ): Promise<Executed<T>> {
    const { waitTimeout = NO_WAIT } = operation;
    const trail = new Trail(operation);
    let planned: Attempt<T>['planned'];
    let awaiting: AdmissionRecord | undefined;

    const tryOnce = async (): Promise<Success<T>> => {
      const attempt = new Attempt(this.#dependencies, plan, records, trail);
      awaiting = undefined;
      try {
        const outcome = await attempt.run();
        if (outcome.kind === 'success') return outcome;
        ({ awaiting } = outcome);
        throw await this.#handBackIfNeeded(refusalOf(outcome), trail, attempt.observation);
      } catch (error) {
        planned = attempt.planned ?? planned;
        // Whatever went wrong afterwards, the change that was asked for has been made.
        if (!(error instanceof Refusal) || !planned || !trail.hasMade(planned.change.intent))
          throw error;
        return { kind: 'success', result: planned.change.result, observation: planned.observation };
      }
    };
    const untilLearnerAnswers = (maxMs: number): Promise<unknown> | undefined =>
      awaiting && awaitAnswer(this.#dependencies, awaiting, maxMs);

    try {
      const success = await this.#longPoll.retry(waitTimeout, tryOnce, untilLearnerAnswers);
      return { ...success, replaced: trail.replaced };
    } catch (error) {
      throw error instanceof Refusal ? trail.disclose(error) : error;
    }
  }

  /** If the request's own handover put the quorum at risk, moves the leadership back and says that. */
  async #handBackIfNeeded(
    refusal: Refusal,
    { handover }: Trail,
    observation: Observation,
  ): Promise<Refusal> {
    // Where a removal is refused over a voter that does not follow, a maintenance would wait for it.
    const isWaiting = handover?.purpose === 'maintenance' && refusal.code === 'MEMBER_UNHEALTHY';
    if (!handover || (refusal.code !== 'QUORUM_AT_RISK' && !isWaiting)) return refusal;
    const cause = await handBack(this.#dependencies.etcd, handover, observation);
    return cause ? new Refusal(cause) : refusal;
  }
}
