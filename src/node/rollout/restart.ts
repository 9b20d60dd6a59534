/** Restarts a node's etcd onto new settings, and back onto the old ones if it does not come back. */

import { setTimeout as sleep } from 'node:timers/promises';
import { GateRefusal, isRefusal, nullIf } from '../../client/errors.ts';
import { formatDuration } from '../../core/durations.ts';
import { MINUTE_MS } from '../../core/limits.ts';
import type { TurnSettings } from '../../core/rollout.ts';
import { confirmStart } from '../confirm-start.ts';
import { EtcdProcess, processesRunning } from '../etcd-process.ts';
import { describeChange } from '../etcd-yaml.ts';
import { Failure } from '../failure.ts';
import { statEntry } from '../files.ts';
import type { MemberRecord } from '../node-record.ts';
import { isListening } from '../ports.ts';
import { retry } from '../retry.ts';
import { stopEtcd } from '../stop-etcd.ts';
import { changedSinceStart } from '../sync/running-etcd.ts';
import type { StepResult, SyncOptions } from '../sync/step.ts';
import { endingWith, SILENT, withTimeout, type Task } from '../task.ts';
import { checkTurn } from './checks.ts';
import { etcdLogTail, toLine } from './etcd-log.ts';
import { restoreConfig, saveTurn, type OpenTurn } from './turn-file.ts';

/** Longer than systemd waits before it kills a service. */
const STOP_MS = 2 * MINUTE_MS;
/** For an etcd that runs, to load a large database and catch up. */
const COME_BACK_MS = 5 * MINUTE_MS;
const RETRY_MS = 50;

const NOT_BACK = ['MEMBER_UNHEALTHY', 'NO_QUORUM', 'ETCD_UNREACHABLE'] as const;
const GONE = ['NODE_REMOVED', 'CLUSTER_RECOVERED', 'JOIN_GONE'] as const;

/** One turn on this host. It is used under the folder's lock, and saves each phase before it acts. */
export class Restart {
  readonly #options: SyncOptions;
  readonly #record: MemberRecord;
  readonly #task: Task;
  readonly #comeBackMs: number;
  #etcd: EtcdProcess;

  constructor(options: SyncOptions, record: MemberRecord, task: Task, comeBackMs = COME_BACK_MS) {
    this.#options = options;
    this.#record = record;
    this.#task = task;
    this.#comeBackMs = comeBackMs;
    this.#etcd = new EtcdProcess(options.folder, record.node);
  }

  /** Call only with the maintenance lock: this is the one place that stops a working etcd. */
  async begin(rolloutId: string, settings: TurnSettings): Promise<StepResult> {
    const { folder } = this.#options;
    const { etcdConfig, listeners } = this.#record;
    const turn: OpenTurn = {
      rolloutId,
      phase: 'stopping',
      startedAt: 0,
      logOffset: 0,
      before: { etcdConfig, listeners, yaml: folder.readConfig() },
    };
    let phase: 'failed' | 'undoing' = 'failed';
    try {
      const wanted = await checkTurn(folder, this.#record, settings);
      this.#task.reporter.note('Restarting etcd for a rollout.');
      this.#save(turn);
      phase = 'undoing';
      await this.#stop();
      // An etcd logs errors as it stops, which would pass for the reason that the next one fails.
      turn.startedAt = Date.now();
      turn.logOffset = statEntry(folder.dir, 'start.log')?.size ?? 0;
      this.#task.reporter.note(...folder.save(wanted).settings.map(describeChange));
      this.#save({ ...turn, phase: 'starting' });
    } catch (error) {
      // With a full disk nothing below may work, so etcd is started first.
      if (phase === 'undoing') await this.#restoreAndStart(turn);
      const isBack = phase === 'failed' ? await isListening(this.#record.node) : await this.#runs();
      const failure = { reason: toLine((error as Error).message), log: [], isBack };
      return this.resume(this.#save({ ...turn, phase: 'failed', failure }));
    }
    return this.resume({ ...turn, phase: 'starting' });
  }

  /** It needs the gate only to end the turn, so that etcd comes back in any case. */
  async resume(turn: OpenTurn): Promise<StepResult> {
    if (turn.phase === 'stopping') {
      // The lock may have been taken away since, so the turn has to be asked for again.
      await this.#restoreAndStart(turn);
      await this.#runs();
      return {};
    }
    if (turn.phase === 'starting') {
      const reason = await this.#whyNotBack(turn);
      if (reason === null) return { done: ['Restarted etcd for the rollout.'] };
      const log = await etcdLogTail(this.#options, turn);
      const failure = { reason: toLine(reason), log, isBack: false };
      return this.resume(this.#save({ ...turn, phase: 'undoing', failure }));
    }
    const { failure = { reason: '', log: [], isBack: false } } = turn;
    if (turn.phase === 'undoing') {
      this.#task.reporter.note(`${failure.reason} It gets its old configuration again.`);
      restoreConfig(this.#options.folder, turn);
      // One that runs with the old file already may be working, and the lock may be gone by now.
      if (changedSinceStart(this.#options.folder)?.includes('etcd.yaml') ?? true)
        await this.#stop().catch((error: unknown) => this.#note(error));
      await this.#restoreAndStart(turn);
      const undone = { ...failure, isBack: await this.#runs() };
      return this.resume(this.#save({ ...turn, phase: 'failed', failure: undone }));
    }
    // Without --watch there is no next pass, and a lone voter needs a moment to lead again.
    const only = (error: Error): boolean =>
      !this.#options.watches && !isRefusal(error, 'MEMBER_UNHEALTHY');
    await retry(this.#task, () => this.#end(turn, this.#task), { only }).catch((error: unknown) => {
      // After an abort, a member that is down still has to keep the lock. A later pass releases it.
      if (!isRefusal(error, 'MEMBER_UNHEALTHY')) throw error;
      this.#save({ ...turn, phase: 'over' });
    });
    throw new Failure('local', `This node has halted the rollout. ${failure.reason}`, {
      remedy: 'Fix the cause, and start the rollout again.',
      notes: failure.log,
    });
  }

  /** Null once the gate has ended the turn. Throws if the gate cannot tell, and etcd runs. */
  async #whyNotBack(turn: OpenTurn): Promise<string | null> {
    const settled = new AbortController();
    const task = endingWith({ ...this.#task, reporter: SILENT }, settled.signal);
    try {
      await this.#start();
    } catch (error) {
      return (error as Error).message;
    }
    // The gate is asked meanwhile, since it often sees a healthy member before this check ends.
    const starting = confirmStart(this.#etcd, task).then(
      () => null,
      (error: unknown) => (error as Error).message.replace(' This node is still a member.', ''),
    );
    const start: { failure?: string | null } = {};
    void starting.then((failure) => (start.failure = failure));
    try {
      for (const giveUpAt = performance.now() + this.#comeBackMs; ;) {
        const trouble = await this.#end(turn, task).then(
          () => null,
          (error: unknown) => error as Error,
        );
        if (trouble === null) return null;
        const isNotBack = trouble instanceof GateRefusal && isRefusal(trouble, ...NOT_BACK);
        if (!isNotBack) await starting;
        const hasExited = start.failure === null && !(await isListening(this.#record.node));
        this.#task.signal.throwIfAborted();
        if (start.failure) return start.failure;
        if (hasExited) return 'etcd starts, and then exits.';
        if (!isNotBack) throw trouble;
        if (performance.now() > giveUpAt)
          return `etcd runs, but was not healthy within ${formatDuration(this.#comeBackMs)}. ${trouble.message}`;
        await sleep(RETRY_MS);
      }
    } finally {
      settled.abort();
    }
  }

  async #end(turn: OpenTurn, { signal }: Task): Promise<void> {
    const { rolloutId, failure } = turn;
    const { client } = await this.#options.gate.asMember(this.#record);
    await client
      .endTurn(this.#record.id, { rolloutId, failure }, { signal, waitSeconds: 1 })
      .catch(nullIf(...GONE));
    this.#save({ ...turn, phase: 'over' });
  }

  /** A signal to `sync` does not interrupt it, as nothing would then start etcd again. */
  #stop(): Promise<void> {
    const { stopCommand } = this.#options;
    const task = { ...this.#task, signal: new AbortController().signal };
    return withTimeout(task, STOP_MS, (limited) =>
      stopEtcd(this.#etcd, stopCommand, null, limited),
    );
  }

  async #start(): Promise<void> {
    const { folder, startCommand } = this.#options;
    this.#etcd = new EtcdProcess(folder, this.#record.node);
    if (processesRunning(folder.configPath).length > 0) this.#etcd.status = 'already-running';
    else await this.#etcd.claimPorts();
    if (this.#etcd.status !== 'already-running')
      this.#etcd.start(startCommand, null, this.#task.reporter);
  }

  async #restoreAndStart(turn: OpenTurn): Promise<void> {
    try {
      restoreConfig(this.#options.folder, turn);
    } finally {
      await this.#start().catch((error: unknown) => this.#note(error));
    }
  }

  async #runs(): Promise<boolean> {
    const runs = await confirmStart(this.#etcd, this.#task).then(
      () => this.#etcd.status !== 'not-started',
      () => false,
    );
    this.#task.signal.throwIfAborted();
    return runs;
  }

  #note(error: unknown): void {
    this.#task.reporter.note((error as Error).message);
  }

  #save<Turn extends Parameters<typeof saveTurn>[2]>(turn: Turn): Turn {
    return saveTurn(this.#options.folder, this.#record, turn);
  }
}
