// Hosts for a chaos run. A host has an `address`, and `wrap` makes a command run on it.
import { spawnSync } from 'node:child_process';
import { readlinkSync } from 'node:fs';
import { networkInterfaces } from 'node:os';
import { claimLoopbackBlock } from '../../scripts/lib/loopback.js';
import { findProgram } from '../../scripts/lib/programs.js';
import { run, startDaemon, succeeded } from '../support/processes.js';
import { until } from '../support/until.js';

const IP = findProgram('ip');
const ipBatch = (program, args, lines) =>
  succeeded(run(program, [...args, '-batch', '-'], { input: `${lines.join('\n')}\n` }));

/** Runs `ip` commands in this process's own namespace, where the bridges are. */
export const ip = (...lines) => ipBatch(IP, [], lines);

/** Whether this user may make network namespaces, with bridges and links in them. */
export function canPartition() {
  if (!IP || !findProgram('nsenter')) return false;
  const input = 'link add name trial type bridge\nlink add name one type veth peer name two\n';
  return spawnSync(...sealed(IP, ['-batch', '-']), { input }).status === 0;
}

/** A command in a new namespace with no way out, which ends when its parent does. */
export const sealed = (program, args) => [
  'setpriv',
  ['--pdeathsig', 'KILL', 'unshare', '--net', program, ...args],
];

/** Runs this script again in such a namespace, with the etcd that it has found, and ends as that does. */
export function continueSealed(etcd) {
  const again = sealed(process.execPath, [...process.execArgv, ...process.argv.slice(1)]);
  const env = { ...process.env, ETCD_BIN: etcd };
  process.exit(spawnSync(...again, { env, stdio: 'inherit' }).status ?? 1);
}

/** A new namespace has not even its loopback up, so nobody else's network can be mistaken for it. */
export const isSealed = () => Object.keys(networkInterfaces()).length === 0;

export async function loopbackNetwork() {
  const block = await claimLoopbackBlock();
  return {
    canPartition: false,
    addHost: async () => ({ address: block.next(), wrap: (...command) => command }),
    close: async () => {},
  };
}

/** A namespace with no name lasts as long as its processes, so a crash leaves none behind. */
export async function startInNewNamespace(program, args) {
  const daemon = startDaemon(...sealed(program, args));
  const namespaceOf = (pid) => readlinkSync(`/proc/${pid}/ns/net`);
  await until(() => namespaceOf(daemon.pid) !== namespaceOf('self'), { everyMs: 5 });
  return daemon;
}

const inNamespaceOf = ({ pid }, program, args) => [
  'nsenter',
  ['--net', '--target', String(pid), program, ...args],
];

/** Runs `ip` commands in the namespace of a process from `startInNewNamespace`. */
export const ipBeside = (daemon, ...lines) => ipBatch(...inNamespaceOf(daemon, IP, []), lines);

class Host {
  #holder;

  /** `port` is where it is plugged in: the `name` of the link, and its `bridge`. */
  constructor(address, holder, port) {
    this.address = address;
    this.#holder = holder;
    this.port = port;
  }

  wrap(program, args) {
    return inNamespaceOf(this.#holder, program, args);
  }

  ip(...lines) {
    return ipBeside(this.#holder, ...lines);
  }

  /** Drops every packet to or from this host. Returns a function that undoes that. */
  async isolate() {
    const { name, bridge } = this.port;
    await ip(`link set ${name} nomaster`);
    return () => ip(`link set ${name} master ${bridge}`);
  }

  /** Drops its packets to one other host only. */
  async lose({ address }) {
    await this.ip(`route add blackhole ${address}`);
    return () => this.ip(`route del blackhole ${address}`);
  }
}

let bridges = 0;

/** A bridge with a namespace for each host. Only for a process that `isSealed` when it started. */
export async function bridgedNetwork({ subnet, firstHost = 1 } = {}) {
  const serial = bridges++;
  const bridge = `bridge${serial}`;
  // From 198.18.0.0/15, which is set aside for test networks.
  const prefix = subnet ?? `198.18.${serial % 256}`;
  const holders = [];
  await ip(
    // Without a MAC address of its own, a bridge may change it whenever a port comes or goes.
    `link add name ${bridge} address 02:00:00:00:00:01 type bridge`,
    `address add ${prefix}.254/24 dev ${bridge}`,
    `link set ${bridge} up`,
  );

  return {
    canPartition: true,

    async addHost() {
      const holder = await startInNewNamespace('sleep', ['infinity']);
      const number = holders.push(holder) + firstHost - 1;
      const name = `port${serial}-${number}`;
      await ip(
        `link add name ${name} type veth peer name eth0 netns ${holder.pid}`,
        `link set ${name} master ${bridge} up`,
      );
      const host = new Host(`${prefix}.${number}`, holder, { name, bridge });
      await host.ip(
        'link set lo up',
        `address add ${host.address}/24 dev eth0`,
        'link set eth0 up',
      );
      return host;
    },

    async close() {
      await Promise.all(holders.map((holder) => holder.kill()));
      await ip(`link delete ${bridge}`);
    },
  };
}
