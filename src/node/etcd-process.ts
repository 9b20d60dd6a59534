import { spawn } from 'node:child_process';
import { closeSync, fstatSync, readdirSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { shellWord } from '../core/input.ts';
import { Failure } from './failure.ts';
import type { NodeFolder } from './node-folder.ts';
import type { Listener } from './node-record.ts';
import { isListening, ownEtcdRuns, requireFreePorts } from './ports.ts';
import { usesRevocationList } from './revocation/config.ts';
import { LIST_REPAIRED, repairRevocationList } from './revocation/files.ts';
import { journalCommand, openStartLog, startLogTail } from './start-log.ts';
import type { Reporter } from './task.ts';

const STOP_TIMEOUT_MS = 3000;
const POLL_MS = 20;
const TOKEN = /^K10[0-9a-f]*::/;

/** A token may sit in any variable: people write `--token "$TOKEN"`. */
export function environmentWithout(secret: string | null): NodeJS.ProcessEnv {
  const isToken = (name: string, value: string): boolean =>
    name.startsWith('JOINGATE_TOKEN') ||
    TOKEN.test(value.trim()) ||
    (secret !== null && value.includes(secret));
  return Object.fromEntries(
    Object.entries(process.env).filter(([name, value = '']) => !isToken(name, value)),
  );
}

/** The processes that were given this file as their `--config-file`. None where there is no /proc. */
export function processesRunning(configPath: string): number[] {
  const runsIt = (pid: string): boolean => {
    try {
      const words = readFileSync(`/proc/${pid}/cmdline`, 'utf8').replace('-file=', '-file\0');
      return words.includes(`\0--config-file\0${configPath}\0`);
    } catch {
      return false;
    }
  };
  const entries = process.platform === 'linux' ? readdirSync('/proc') : [];
  return entries.filter((entry) => /^\d+$/.test(entry) && runsIt(entry)).map(Number);
}

/** A node's etcd, as far as a command can see it: through its start command and its ports. */
export class EtcdProcess {
  readonly folder: NodeFolder;
  readonly listener: Listener;
  readonly #failure = new AbortController();
  /** The start command's process group, for as long as it is known to be ours. */
  #group: number | undefined;
  #logOffset: number | null = null;
  #isStopping = false;
  /** Aborts, with a Failure as its reason, if the start command fails. */
  readonly failed = this.#failure.signal;
  /** Whether the start command has ended, as `systemctl start` does at once. */
  hasReturned = false;
  /** The command that shows etcd's log, if it was started through systemd. */
  journal: string | null = null;
  status: 'started' | 'already-running' | 'not-started' = 'not-started';

  constructor(folder: NodeFolder, listener: Listener) {
    this.folder = folder;
    this.listener = listener;
  }

  /** Whether the start command has left something running that `stop` can end. */
  get isStoppable(): boolean {
    return this.#signalGroup(0);
  }

  /** Call before `start`: throws unless the ports are free, or held by this node's own etcd. */
  async claimPorts(): Promise<void> {
    if (await ownEtcdRuns(this.folder, this.listener)) this.status = 'already-running';
    else await requireFreePorts(this.listener);
  }

  /** Without a command, the user is told what to run. The command does not inherit `secret`. */
  start(command: string | null, secret: string | null, reporter: Reporter): void {
    const { configPath, logPath } = this.folder;
    this.#repairList(reporter);
    if (this.status === 'already-running') {
      reporter.note('etcd is already running.');
      return;
    }
    if (command === null) {
      reporter.note('Start etcd now:', `    etcd --config-file ${shellWord(configPath)}`);
      return;
    }
    const log = openStartLog(this.folder);
    this.#logOffset = fstatSync(log).size;
    // In a session of its own, it outlives this command and never sees the terminal's Ctrl-C.
    const child = spawn(command, {
      shell: true,
      detached: true,
      stdio: ['ignore', log, log],
      env: { ...environmentWithout(secret), JOINGATE_ETCD_CONFIG: configPath },
    });
    closeSync(log);
    child.unref();
    child.once('error', (error) => this.#fail(`could not be run: ${error.message}`));
    child.once('exit', (code, signal) => {
      this.hasReturned = true;
      if (!this.#signalGroup(0)) this.#group = undefined;
      if (code !== 0) this.#fail(signal ? `was ended by ${signal}` : `exited with ${String(code)}`);
    });
    this.#group = child.pid;
    this.status = 'started';
    this.journal = journalCommand(command);
    reporter.note(
      this.journal === null
        ? `Started etcd; its output goes to ${logPath}.`
        : `Started etcd; to read its log, run: ${this.journal}`,
    );
  }

  /** Resolves once etcd listens, the start fails or the signal aborts. */
  async untilListening(signal: AbortSignal): Promise<void> {
    while (!(await isListening(this.listener))) {
      if (signal.aborted || this.failed.aborted) return;
      await sleep(POLL_MS);
    }
  }

  /** Ends what the start command left running. False if etcd runs on, as under a service manager. */
  async stop(): Promise<boolean> {
    this.#isStopping = true;
    // A removed member exits by itself, so wait even if we have no process to signal.
    this.#signalGroup('SIGTERM');
    await this.#portCloses();
    this.#signalGroup('SIGKILL');
    const wasOurs = this.#group !== undefined;
    this.#group = undefined;
    return wasOurs ? this.#portCloses() : !(await isListening(this.listener));
  }

  /** Like `stop`, but also ends an etcd that a service manager runs from this node's folder. */
  stopEverywhere(): Promise<boolean> {
    for (const pid of processesRunning(this.folder.configPath)) {
      try {
        process.kill(pid, 'SIGTERM');
      } catch {
        // It has ended, or is another user's. Whether the port closes tells which.
      }
    }
    return this.stop();
  }

  /** The end of what the start command has written in this run, and where the rest of the log is. */
  logTail(): string[] {
    if (this.#logOffset === null) return [];
    const tail = startLogTail(this.folder, this.#logOffset);
    return this.journal ? [...tail, "etcd's log is in the journal:", `    ${this.journal}`] : tail;
  }

  /** A folder that cannot be written is no reason to keep a member down, but its operator must hear of it. */
  #repairList(reporter: Reporter): void {
    const folder = this.folder;
    try {
      if (usesRevocationList(folder) && repairRevocationList(folder)) reporter.note(LIST_REPAIRED);
    } catch (error) {
      reporter.note(
        `Warning: etcd refuses every connection unless ${folder.revocationListPath} is sound, and that could not be ensured. ${(error as Error).message}`,
      );
    }
  }

  async #portCloses(): Promise<boolean> {
    const giveUpAt = performance.now() + STOP_TIMEOUT_MS;
    while (await isListening(this.listener)) {
      if (performance.now() > giveUpAt) return false;
      await sleep(POLL_MS);
    }
    return true;
  }

  #fail(how: string): void {
    if (this.#isStopping) return;
    this.#failure.abort(new Failure('local', `The start command ${how}.`));
  }

  #signalGroup(signal: NodeJS.Signals | 0): boolean {
    try {
      return this.#group !== undefined && process.kill(-this.#group, signal);
    } catch {
      return false;
    }
  }
}
