// One cluster and its two replicas, made and run only with the built command.
// Each process has a session of its own, as a service would, and so its own share of a busy CPU.
import { cpSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { stringify } from 'yaml';
import { BIN } from '../../scripts/lib/paths.js';
import { cli, etcdOf, START_ETCD, TOOLS } from '../support/cli.js';
import { connect, tlsOfNode } from '../support/outsider.js';
import { launch, startDaemon, succeeded } from '../support/processes.js';
import { tempDir } from '../support/sandbox.js';
import { until } from '../support/until.js';
import { Violation } from './checks.js';

/** Short, so that expiry happens within a fault. */
const ADMISSION_TTL_MS = 5000;
const SETTINGS = { admissionTtl: `${ADMISSION_TTL_MS}ms`, replaceAfter: '3s' };
/** The second replica has no timer, as a function has none. */
const RECONCILE_INTERVALS = ['2s', '0'];
const MAX_RUNS = 8;

export class Node {
  #client;
  /** The `joingate` command that it ran last. */
  command;
  /** Its commands run one at a time, and only once this has resolved. */
  idle = Promise.resolve();
  /** While this is pending, its host is down and runs no new command. */
  downtime;

  constructor(name, host, dir) {
    Object.assign(this, { name, host, dir });
  }

  get etcd() {
    return etcdOf(this.dir);
  }

  get id() {
    return JSON.parse(readFileSync(join(this.dir, 'admission.json'), 'utf8')).memberId;
  }

  get clientUrl() {
    return `https://${this.host.address}:2379`;
  }

  get client() {
    return (this.#client ??= connect(this.clientUrl, tlsOfNode(this.dir)));
  }

  get flags() {
    return ['--node-dir', this.dir, '--name', this.name, '--address', this.host.address];
  }

  async powerOff() {
    this.command?.kill('SIGKILL');
    await this.etcd?.kill();
  }

  moveTo(host) {
    this.host = host;
    this.disconnect();
  }

  disconnect() {
    this.#client?.close();
    this.#client = undefined;
  }
}

export class Site {
  #root = tempDir('chaos');
  #gateDir = join(this.#root, 'gate');
  #nodes = [];
  #env = { PATH: [TOOLS, process.env.PATH].join(delimiter), JOINGATE_START: START_ETCD };
  /** The nodes that should be voters. */
  voters = [];
  replicas = [];

  /** `diary` has `note` for the story of the run, and `count` for its figures. */
  constructor(network, diary) {
    this.network = network;
    this.diary = diary;
  }

  /** Founds a cluster of one, with the `found` command. */
  async found() {
    const founder = await this.newNode();
    await this.startGate([founder]);
    await succeeded(
      this.#launch(founder.host, ['found', '--dir', this.#gateDir, ...founder.flags]).done,
    );
  }

  async mint(...flags) {
    return (await succeeded(cli(['token', 'create', '--dir', this.#gateDir, ...flags]))).trim();
  }

  /** Makes the gate's folder and starts its replicas, for a cluster that `founders` will start. */
  async startGate(founders) {
    const endpoints = founders.map((node) => node.clientUrl).join();
    await succeeded(cli(['init', '--endpoints', endpoints, '--dir', this.#gateDir]));
    writeFileSync(join(this.#gateDir, 'joingate.yaml'), stringify(SETTINGS), { flag: 'a' });
    this.voters.push(...founders);

    for (const [index, interval] of RECONCILE_INTERVALS.entries()) {
      const host = await this.network.addHost();
      this.replicas.push({ name: `replica ${index + 1}`, host, interval, index });
      this.startReplica(this.replicas.at(-1));
    }
    this.#env.JOINGATE_TOKEN = await this.mint('--role', 'operator');
    this.operatorHost = await this.network.addHost();
    await until(() => this.replicas.every(({ daemon }) => daemon.log().includes('"listening"')));
  }

  /** Its endpoints are the voters of the moment, as a DNS name for them would give. */
  startReplica(replica) {
    const { host, interval, index } = replica;
    const endpoints = this.voters.map((node) => node.clientUrl).join();
    const args = ['serve', '--dir', this.#gateDir, '--listen', `${host.address}:9345`];
    const settings = ['--endpoints', endpoints, '--reconcile-interval', interval];
    replica.daemon = startDaemon(...host.wrap(process.execPath, [BIN, ...args, ...settings]), {
      logFile: join(this.#root, `replica-${index + 1}.log`),
      detached: true,
    });
  }

  async newNode({ name, host } = {}) {
    const label = `node-${this.#nodes.length + 1}`;
    const node = new Node(name ?? label, host, join(this.#root, label));
    this.#nodes.push(node);
    node.host ??= await this.network.addHost();
    return node;
  }

  /** For a node that is gone for good. Its data goes too, as etcd's files are large. */
  async discard(node) {
    this.voters = this.voters.filter((voter) => voter !== node);
    await node.powerOff();
    node.disconnect();
    rmSync(join(node.dir, 'data'), { recursive: true, force: true });
  }

  #launch(host, args, options) {
    const server = this.replicas.map(({ host }) => `https://${host.address}:9345`).join();
    const env = { ...this.#env, ...(server && { JOINGATE_SERVER: server }) };
    return launch(...host.wrap(process.execPath, [BIN, ...args]), {
      env,
      detached: true,
      ...options,
    });
  }

  launchJoin(node, flags = []) {
    node.command = this.#launch(node.host, ['join', ...node.flags, '--timeout', '90s', ...flags]);
    return node.command;
  }

  launchRecover(node) {
    const stop = node.etcd.running ? ['--stop', `kill ${node.etcd.pid}`] : [];
    const flags = ['--dir', this.#gateDir, ...node.flags, ...stop, '--yes', '--timeout', '90s'];
    node.command = this.#launch(node.host, ['recover', ...flags]);
    return node.command;
  }

  launchSync(node, flags) {
    return this.#launch(node.host, ['sync', '--watch', '--node-dir', node.dir, ...flags], {
      timeoutMs: 0,
    });
  }

  /** From a copy of the gate's folder with these settings added, so that no replica gets them. */
  rollOut(settings) {
    const copy = join(this.#root, 'rollout', 'gate');
    cpSync(this.#gateDir, copy, { recursive: true });
    const endpoints = this.voters.map((node) => node.clientUrl);
    const text = stringify({ ...SETTINGS, endpoints }) + settings;
    writeFileSync(join(copy, 'joingate.yaml'), text);
    return this.operate('rollout', '--dir', copy, '--wait', '--timeout', '100s');
  }

  operate(...args) {
    return this.#launch(this.operatorHost, args).done;
  }

  /** Runs a command again until it succeeds, as a service manager or a patient operator would. */
  async insist(what, attempt, isDone = ({ code }) => code === 0) {
    for (let runs = 1; ; runs++) {
      const outcome = await attempt();
      if (await isDone(outcome)) return;
      const { code, signal, stderr } = outcome;
      this.diary.note(`${what} ended with ${signal ?? code}:\n${stderr.trimEnd()}`);
      if (runs === MAX_RUNS || stderr.includes('[INTERNAL]')) {
        throw new Violation('stuck', `${what} failed at run ${runs}.`);
      }
      this.diary.count(signal ? 'reruns of a killed command' : `reruns after exit ${code}`);
    }
  }

  /** Runs `joingate join`, which is also how a member boots and moves. */
  join(node, flags) {
    const attempt = async () => {
      await node.downtime;
      return this.launchJoin(node, flags).done;
    };
    node.idle = node.idle.then(() => this.insist(`The join of ${node.name}`, attempt));
    return node.idle;
  }

  /** Copies the logs and configurations, and no data or key. */
  saveLogs(target) {
    const filter = (path) => !/\/(data|tls|gate|admission\.json)$/.test(path);
    cpSync(this.#root, target, { recursive: true, filter });
  }

  async close() {
    for (const node of this.#nodes) node.downtime = new Promise(() => {});
    await Promise.all(this.#nodes.map((node) => this.discard(node)));
    await Promise.all(this.replicas.map(({ daemon }) => daemon.kill()));
    await this.network.close();
    rmSync(this.#root, { recursive: true, force: true, maxRetries: 5 });
  }
}
