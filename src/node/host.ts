import { execFile } from 'node:child_process';
import { createSocket } from 'node:dgram';
import { lookup } from 'node:dns/promises';
import { once } from 'node:events';
import { createServer, isIP } from 'node:net';
import { networkInterfaces } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { canonicalIp, hostAndPort, isLoopback } from '../core/addresses.ts';
import { quoted, UsageError } from '../core/input.ts';
import type { Owner } from './directory.ts';

const LOCAL_TIMEOUT_MS = 5000;
const GIVE_ADDRESS = 'Give --address, the IP at which the other members reach this node.';

const run = async (program: string, ...args: string[]): Promise<string> =>
  (await promisify(execFile)(program, args, { timeout: LOCAL_TIMEOUT_MS })).stdout.trim();

/** The version of the `etcd` on the path, if there is one. */
export async function installedEtcdVersion(): Promise<string | undefined> {
  const output = await run('etcd', '--version').catch(() => '');
  return /^etcd Version: (\S+)/m.exec(output)?.[1];
}

/** A user's name, or `UID:GID` for one that only a container knows. */
export async function resolveOwner(user: string): Promise<Owner> {
  const numbers = /^(\d+):(\d+)$/.exec(user)?.slice(1);
  const lookUp = (): Promise<string[]> =>
    Promise.all(['-u', '-g'].map((which) => run('id', which, '--', user))).catch(() => []);
  const [uid, gid] = (numbers ?? (await lookUp())).map(Number);
  if (uid === undefined || gid === undefined) {
    throw new UsageError(`--owner ${quoted(user)} is no user here. Create it, or give UID:GID.`);
  }
  if (![0, uid].includes(process.getuid?.() ?? 0)) {
    throw new UsageError(`--owner ${quoted(user)} needs root. Run as root, or as that user.`);
  }
  return { uid, gid };
}

/** The code with which listening there fails; null if it works. */
export function listenError(host: string, port: number): Promise<string | null> {
  return new Promise((resolve) => {
    const server = createServer((socket) => socket.destroy());
    server.once('error', ({ code }: NodeJS.ErrnoException) => resolve(code ?? 'UNKNOWN'));
    server.listen(port, host, () => server.close(() => resolve(null)));
  });
}

export const hostHasAddress = async (address: string): Promise<boolean> =>
  (await listenError(address, 0)) === null;

/** The addresses of a URL's host. None if DNS does not know it, or takes too long. */
export async function addressesOf(url: string): Promise<string[]> {
  const host = hostAndPort(url)?.host ?? '';
  if (isIP(host) !== 0) return [host];
  const found = await Promise.race([
    lookup(host, { all: true }).catch(() => []),
    sleep(LOCAL_TIMEOUT_MS, [], { ref: false }),
  ]);
  return found.flatMap(({ address }) => canonicalIp(address) ?? []);
}

/** The first address of these URLs that this host has. */
export async function ownAddressAmong(urls: readonly string[]): Promise<string | null> {
  for (const address of (await Promise.all(urls.map(addressesOf))).flat()) {
    if (await hostHasAddress(address)) return address;
  }
  return null;
}

/** Connecting a UDP socket asks the kernel for a route, and sends nothing. */
async function sourceAddressFor(target: string): Promise<string | null> {
  const socket = createSocket(isIP(target) === 6 ? 'udp6' : 'udp4');
  try {
    socket.connect(9, target);
    await once(socket, 'connect');
    return canonicalIp(socket.address().address);
  } catch {
    return null;
  } finally {
    socket.close();
  }
}

/** A floating address is held beside the host's own, so a host's only address cannot be one. */
const isOnlyAddress = (address: string): boolean =>
  Object.values(networkInterfaces())
    .flatMap((entries) => entries ?? [])
    .filter((entry) => !entry.internal && !entry.scopeid && isIP(entry.address) === isIP(address))
    .every((entry) => canonicalIp(entry.address) === address);

/** The address from which this host reaches the gate, unless that could not be a member's. */
export async function defaultAddress(servers: readonly string[]): Promise<string> {
  const targets = (await Promise.all(servers.map(addressesOf))).flat();
  const sources = await Promise.all(targets.map(sourceAddressFor));
  const usable = sources.filter((source) => source !== null).filter((ip) => !isLoopback(ip));
  // The route to another host leaves from this host's own address, even if it holds a floating one.
  const outward = usable.find((ip) => targets.some((to, i) => sources[i] === ip && to !== ip));
  const address = outward ?? usable.find(isOnlyAddress);
  if (address !== undefined) return address;

  const [held] = usable;
  if (held !== undefined) {
    throw new UsageError(
      `This host holds the gate's own address, ${held}, which may be a floating one. ${GIVE_ADDRESS}`,
    );
  }
  if (sources.some((source) => source !== null)) {
    throw new UsageError(`This host reaches the gate over loopback. ${GIVE_ADDRESS}`);
  }
  throw new UsageError(`This host has no route to ${servers.join(', ')} yet. ${GIVE_ADDRESS}`);
}
