import { Refusal, refuseIfAny } from '../../core/findings.ts';
import type { Grant } from '../../core/grants.ts';
import { CHANGE_TIMEOUT_MS } from '../../core/limits.ts';
import type { Intent, TokenRecord } from '../../core/records.ts';
import { changeBlockers, changeUnderWay } from '../../core/rules/health.ts';
import { notRevoked } from '../../core/rules/tokens.ts';
import { interrupted } from '../../state/faults.ts';
import { INTENT_KEY } from '../../state/keys.ts';
import { EtcdFault, keyOf, type Clock, type Transaction } from '../../state/ports.ts';
import type { Stored } from '../../state/session.ts';
import { readToken } from '../../state/token-records.ts';
import type { Observation } from '../observe/look.ts';
import type { Observer } from '../observe/observer.ts';
import type { Bookkeeper } from './bookkeeper.ts';
import { housekeeping, nextSurprise } from './corrections.ts';
import type { Executor, Landed, Listener } from './executor.ts';
import type { Turn, Turns } from './turn.ts';

/** Enough for every chore and replacement that one request can meet. */
const MAX_STEPS = 24;
/** Beyond the probe timeout, how long a request waits for somebody else's turn. */
const TURN_PATIENCE_MS = 150;
/** No step begins later than this, so that calls that hang cannot add up. */
const MAX_RUN_MS = 3 * CHANGE_TIMEOUT_MS;

/** A use case either has its answer, or wants a change. It refuses by throwing. */
export type Decision<T> =
  | { answer: T }
  /** Without `answer`, the use case is asked again once the change is made. */
  | { intent: Intent; answerWith?: (landed: Landed) => T };

export interface ChangeRequest<T> extends Listener {
  /** The caller's token, whose revocation is checked at every look. Null for the gate itself. */
  grant: Grant | null;
  /** An earlier look whose only objection has just gone. It spares the first look, never the second. */
  cleared?: Observation | null;
  decide(cluster: Observation, token: TokenRecord | null): Decision<T> | Promise<Decision<T>>;
}

export interface ChangeDependencies {
  clock: Clock;
  observer: Observer;
  turns: Turns;
  executor: Executor;
  bookkeeper: Bookkeeper;
  probeTimeoutMs: number;
}

/** What one request carries from step to step. */
interface Run {
  /** The latest look, which knows whom not to wait for again. */
  cluster: Observation;
  /** Set while `cluster` is a cleared look, and the turn has just been seen vacant. */
  isCleared: boolean;
  giveUpAt(): number;
}

/**
 * The one sequence that every change goes through: observe, decide, take the turn, observe again,
 * decide again, record the intent, act, record the result. A refusal at the first decision costs
 * no write, and holds nothing that another request needs.
 */
export class Changes {
  readonly #dependencies: ChangeDependencies;

  constructor(dependencies: ChangeDependencies) {
    this.#dependencies = dependencies;
  }

  async run<T>(request: ChangeRequest<T>): Promise<T> {
    const { clock, observer, turns, probeTimeoutMs } = this.#dependencies;
    const startedAt = clock.now();
    // Fixed at the first bid, so that the waits of a request with several steps cannot add up.
    let patienceEndsAt: number | undefined;
    const giveUpAt = (): number =>
      (patienceEndsAt ??= Math.max(startedAt + probeTimeoutMs, clock.now()) + TURN_PATIENCE_MS);
    const { cleared } = request;
    const run: Run =
      cleared && (await turns.isVacant(cleared.session))
        ? { cluster: cleared, isCleared: true, giveUpAt }
        : { cluster: await observer.fresh(), isCleared: false, giveUpAt };
    for (let step = 1; ; step++) {
      try {
        const result = await (run.isCleared
          ? this.#withTurn(request, run)
          : this.#step(request, run));
        if (result) return result.answer;
      } catch (error) {
        if (!(error instanceof EtcdFault)) throw error;
        if (error.kind === 'denied' || step === MAX_STEPS) throw interrupted(error);
      }
      const { cluster } = run;
      if (step === MAX_STEPS || clock.now() > startedAt + MAX_RUN_MS + probeTimeoutMs) {
        throw busy(cluster);
      }
      run.isCleared = false;
      run.cluster = await (cluster.silentUrls.length > 0
        ? observer.again(cluster)
        : observer.fresh());
    }
  }

  /** Null means: something has changed, so look again. */
  async #step<T>(request: ChangeRequest<T>, run: Run): Promise<{ answer: T } | null> {
    const { cluster } = run;
    const blockers = changeBlockers(cluster);
    const isSettled = cluster.ledger.intent === null;
    if (blockers.length === 0 && isSettled && (await this.#correct(request, cluster))) return null;
    if (blockers.length > 0 || isSettled) {
      const { decision } = await decide(request, cluster);
      if ('answer' in decision) return decision;
      refuseIfAny(blockers);
    }
    return this.#withTurn(request, run);
  }

  async #withTurn<T>(request: ChangeRequest<T>, run: Run): Promise<{ answer: T } | null> {
    const { observer, turns } = this.#dependencies;
    const turn = await turns.take(run.cluster.session, run.giveUpAt(), run.isCleared);
    if (turn === 'busy') throw busy(run.cluster);
    if (turn === 'look-again') return null;
    try {
      run.cluster = await observer.again(run.cluster);
      return await this.#holding(turn, request, run.cluster);
    } finally {
      observer.forget();
      await turn.release();
    }
  }

  async #holding<T>(
    turn: Turn,
    request: ChangeRequest<T>,
    cluster: Observation,
  ): Promise<{ answer: T } | null> {
    const { executor } = this.#dependencies;
    if (changeBlockers(cluster).length > 0) return null;
    if (cluster.ledger.intent) {
      await executor.settle(turn, cluster, cluster.ledger.intent, request);
      return null;
    }
    // What another tool has just done goes on record first, or a new admission could overwrite it.
    if (nextSurprise(cluster)) return null;
    const { decision, guards } = await decide(request, cluster);
    if ('answer' in decision) return decision;
    const landed = await executor.carryOut(turn, cluster, decision.intent, guards, request);
    return landed && decision.answerWith ? { answer: decision.answerWith(landed) } : null;
  }

  /** These need no turn: they change no membership, and each expects the record that it replaces. */
  async #correct<T>(request: ChangeRequest<T>, cluster: Observation): Promise<boolean> {
    const { session } = cluster;
    const surprise = nextSurprise(cluster);
    if (surprise) {
      const { intent, key } = surprise;
      const { bookkeeper } = this.#dependencies;
      const event = await bookkeeper.conclude(
        session,
        cluster,
        intent,
        intent.member.id,
        cluster.guard(key),
      );
      if (event) request.onEvent?.(event);
      return true;
    }
    const writes = housekeeping(cluster);
    if (writes.length > 0) {
      const expect = [INTENT_KEY, ...writes.map(keyOf)].map((key) => cluster.guard(key));
      await session.commit({ expect, writes });
    }
    return false;
  }
}

async function decide<T>(
  request: ChangeRequest<T>,
  cluster: Observation,
): Promise<{ decision: Decision<T>; guards: Transaction['expect'] }> {
  const token = await checkToken(cluster, request.grant);
  const decision = await request.decide(cluster, token?.record ?? null);
  return { decision, guards: token ? [token.guard] : [] };
}

/** Without quorum there is no current record, and nothing that it could allow will happen. */
export async function checkToken(
  cluster: Observation,
  grant: Grant | null,
): Promise<Stored<TokenRecord> | null> {
  if (!grant || !cluster.hasQuorum) return null;
  const token = await readToken(cluster.session, grant.id);
  refuseIfAny(notRevoked(token.record));
  return token;
}

function busy({ ledger: { intent } }: Observation): Refusal {
  return new Refusal(changeUnderWay(intent?.kind === 'add' ? undefined : intent?.member));
}
