// A cluster made only with the built command, as a user would make it.
import { appendFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { nextAddress } from '../support/addresses.js';
import { cli, etcdOf, launchCli, START_ETCD, startCli, STOP_ETCD } from '../support/cli.js';
import { connect, tlsOfNode } from '../support/outsider.js';
import { succeeded } from '../support/processes.js';
import { tempDir } from '../support/sandbox.js';
import { until } from '../support/until.js';

export const json = async (outcome) => JSON.parse(await succeeded(outcome));

/** Waits until a command from `launchCli` has said something. */
export const says = (running, pattern) =>
  until(() => pattern.test(running.stderr), { what: `${pattern} on stderr` }).catch((error) => {
    throw new Error(`${error.message}, in:\n${running.stderr}`);
  });

/** Lets a command run out of time. On a busy machine it needs longer to have heard a cause. */
export async function outOfTime(command, seconds = 2) {
  const outcome = await command(['--timeout', `${seconds}s`]);
  const isEarly = outcome.code === 4 && !/^Cause: /m.test(outcome.stderr);
  if (isEarly && seconds >= 16) throw new Error(`No cause was shown:\n${outcome.stderr}`);
  return isEarly ? outOfTime(command, seconds * 2) : outcome;
}

const hostOf = (address) => (address.includes(':') ? `[${address}]` : address);

export class Node {
  #client;

  constructor(name, address = nextAddress(), dir = tempDir(name)) {
    Object.assign(this, { name, address, dir, clientUrl: `https://${hostOf(address)}:2379` });
  }

  get flags() {
    return ['--node-dir', this.dir, '--name', this.name, '--address', this.address];
  }

  get etcd() {
    return etcdOf(this.dir);
  }

  get record() {
    return JSON.parse(this.read('admission.json'));
  }

  get id() {
    return this.record.memberId;
  }

  /** etcd's own API, with this node's certificates. */
  get client() {
    return (this.#client ??= connect(this.clientUrl, tlsOfNode(this.dir)));
  }

  /** For after its certificates were revoked. */
  reconnect() {
    this.#client?.close();
    this.#client = undefined;
  }

  read(file) {
    return readFileSync(join(this.dir, file), 'utf8');
  }

  async end() {
    this.#client?.close();
    await this.etcd?.kill();
  }
}

export class Site {
  dir = join(tempDir('site'), 'gate');
  #nodes = [];
  #gates = [];
  #watches = [];

  /** Makes the gate's folder, with the named nodes as its endpoints, and a token of each kind. */
  static async init(t, names = ['ash']) {
    const site = new Site();
    t.teardown(() => site.end());
    site.nodes = names.map((name) => site.node(name));
    const endpoints = site.nodes.map((node) => node.clientUrl).join();
    await succeeded(cli(['init', '--dir', site.dir, '--endpoints', endpoints]));
    // A busy machine must not pass for a dead member.
    appendFileSync(join(site.dir, 'joingate.yaml'), 'probeTimeout: 3s\n');
    [site.token, site.operatorToken] = await Promise.all([
      site.mint('--allow-replace'),
      site.mint('--role', 'operator'),
    ]);
    return site;
  }

  /** Founds with the first name, starts a gate with the flags in `serve`, and joins the others. */
  static async grow(t, names, { serve = [] } = {}) {
    const site = await Site.init(t, names);
    const [founder, ...joiners] = site.nodes;
    await Promise.all([succeeded(site.found(founder)), site.serve(serve)]);
    for (const node of joiners) await succeeded(site.join(node));
    return site;
  }

  node(...args) {
    const node = new Node(...args);
    this.#nodes.push(node);
    return node;
  }

  /** Starts a replica. The first one is `gate`, which the commands below talk to. */
  async serve(flags = [], env = {}) {
    const listen = `${nextAddress()}:9345`;
    const gate = startCli(['serve', '--dir', this.dir, '--listen', listen, ...flags], { env });
    const starts = () => gate.log().split('"msg":"listening"').length - 1;
    const listening = (count) => until(() => starts() > count, { what: 'the gate to listen' });
    gate.url = `https://${listen}`;
    gate.startAgain = async () => {
      const before = starts();
      gate.start();
      await listening(before);
    };
    this.#gates.push(gate);
    this.gate ??= gate;
    await listening(0);
    return gate;
  }

  async mint(...flags) {
    return (await succeeded(cli(['token', 'create', '--dir', this.dir, ...flags]))).trim();
  }

  get joinerEnv() {
    const server = this.gate && { JOINGATE_SERVER: this.gate.url };
    return { ...server, JOINGATE_TOKEN: this.token, JOINGATE_START: START_ETCD };
  }

  get operatorEnv() {
    return { JOINGATE_SERVER: this.gate.url, JOINGATE_TOKEN: this.operatorToken };
  }

  found(node, flags = []) {
    return cli(['found', '--dir', this.dir, ...node.flags, '--start', START_ETCD, ...flags]);
  }

  launchJoin(node, flags = [], env = {}) {
    const args = ['join', ...node.flags, '--timeout', '45s', ...flags];
    return launchCli(args, { env: { ...this.joinerEnv, ...env } });
  }

  join(node, flags, env) {
    return this.launchJoin(node, flags, env).done;
  }

  /** Starts `sync --watch` for a node, as its unit does. It ends with the site. */
  watch(node, flags = ['--start', START_ETCD, '--stop', STOP_ETCD]) {
    const args = ['sync', '--watch', '--node-dir', node.dir, '--server', this.gate.url, ...flags];
    const watch = launchCli(args, { timeoutMs: 0 });
    this.#watches.push(watch);
    return watch;
  }

  check(node, flags = []) {
    const args = ['check', '--name', node.name, '--address', node.address, ...flags];
    return cli(args, { env: this.joinerEnv });
  }

  /** Runs a command as an operator, through the gate. */
  operate(...args) {
    return cli(args, { env: this.operatorEnv });
  }

  async dismiss(node) {
    await succeeded(this.operate('members', 'remove', node.id, '--force'));
    await node.end();
  }

  /** Asks again until the command's output shows something, as reads may be 500 ms old. */
  eventually(args, pattern) {
    return until(
      async () => {
        const outcome = await this.operate(...args);
        if (pattern.test(outcome.stdout + outcome.stderr)) return outcome;
        throw new Error(outcome.stdout + outcome.stderr);
      },
      { everyMs: 300, what: `${args.join(' ')} to show ${pattern}` },
    );
  }

  async end() {
    for (const watch of this.#watches) watch.kill('SIGKILL');
    await Promise.all([...this.#gates.map((g) => g.kill()), ...this.#nodes.map((n) => n.end())]);
  }
}

/** The members as etcd itself lists them: sorted node names, a learner's with a question mark. */
export async function roster(node) {
  const members = await until(() => node.client.members());
  const entry = ({ name, isLearner }) => name.replace(/-[0-9a-f]{8}$/, '') + (isLearner ? '?' : '');
  return members.map(entry).sort();
}
