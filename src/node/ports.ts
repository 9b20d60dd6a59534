import { createPublicKey } from 'node:crypto';
import { get } from 'node:https';
import { connect as connectTcp } from 'node:net';
import { text } from 'node:stream/consumers';
import { connect as connectTls } from 'node:tls';
import type { HostAndPort } from '../core/addresses.ts';
import { UsageError } from '../core/input.ts';
import { Failure } from './failure.ts';
import { hostHasAddress, listenError } from './host.ts';
import type { NodeFolder } from './node-folder.ts';
import { isWildcard, type Listener } from './node-record.ts';

const HANDSHAKE_TIMEOUT_MS = 1000;

export const peerSocket = ({ listenAddress, peerPort }: Listener): HostAndPort => ({
  host: isWildcard(listenAddress) ? '127.0.0.1' : listenAddress,
  port: peerPort,
});

export function acceptsConnections(at: HostAndPort, timeoutMs: number): Promise<boolean> {
  return new Promise((resolve) => {
    const socket = connectTcp({ ...at, timeout: timeoutMs });
    for (const event of ['connect', 'error', 'timeout']) {
      socket.once(event, () => {
        socket.destroy();
        resolve(event === 'connect');
      });
    }
  });
}

/** It connects, because a trial listen could take the port from an etcd that is just starting. */
export const isListening = (listener: Listener): Promise<boolean> =>
  acceptsConnections(peerSocket(listener), HANDSHAKE_TIMEOUT_MS);

/** Whether the peer port is held by an etcd that has this folder's key. */
export function ownEtcdRuns(folder: NodeFolder, listener: Listener): Promise<boolean> {
  const [key, cert] = [folder.readKey(), folder.readCredential('peerCert')];
  if (key === null || cert === null) return Promise.resolve(false);
  return new Promise((resolve) => {
    // Only the server's key is compared, so its certificate is not verified.
    const socket = connectTls({
      ...peerSocket(listener),
      key,
      cert,
      ca: [],
      rejectUnauthorized: false,
      timeout: HANDSHAKE_TIMEOUT_MS,
    });
    const settle = (isOwn: boolean): void => {
      socket.destroy();
      resolve(isOwn);
    };
    socket.once('secureConnect', () => {
      settle(socket.getPeerX509Certificate()?.publicKey.equals(createPublicKey(key)) ?? false);
    });
    socket.on('error', () => settle(false));
    // etcd listens long before it answers when it has much data to load.
    socket.once('timeout', () => settle(!socket.connecting && folder.holdsData()));
  });
}

/** What an etcd answers to one of this node's certificates. Null if it does not. */
export async function askEtcd(
  folder: NodeFolder,
  { certificate, ...at }: HostAndPort & { certificate: 'peerCert' | 'clientCert' },
  path: string,
  signal: AbortSignal,
): Promise<string | null> {
  try {
    const [key, cert] = [folder.readKey() ?? '', folder.readCredential(certificate) ?? ''];
    // Nothing secret is sent, and nothing is granted on the answer.
    const tls = { key, cert, ca: [], rejectUnauthorized: false };
    return await new Promise((resolve, reject) => {
      get({ ...at, ...tls, path, signal, agent: false }, (answer) => {
        text(answer).then(resolve, reject);
      }).on('error', reject);
    });
  } catch {
    return null;
  }
}

/** What this node's own peer port answers, which it does without quorum. Null if it does not. */
export const askPeerPort = (
  folder: NodeFolder,
  listener: Listener,
  path: string,
  signal: AbortSignal,
): Promise<string | null> =>
  askEtcd(folder, { ...peerSocket(listener), certificate: 'peerCert' }, path, signal);

export async function requireOwnAddress({ listenAddress }: Listener): Promise<void> {
  if (!(await hostHasAddress(listenAddress))) {
    throw new UsageError(
      `${listenAddress} is not an address of this host. Check --address; ` +
        'if the node is reached through NAT, give its own address as --listen-address.',
    );
  }
}

export async function requireFreePorts(listener: Listener): Promise<void> {
  const { listenAddress, peerPort, clientPort } = listener;
  await requireOwnAddress(listener);
  for (const port of [peerPort, clientPort]) {
    const code = await listenError(listenAddress, port);
    if (code === 'EADDRINUSE') {
      throw new Failure('local', `Port ${port} on ${listenAddress} is in use.`, {
        remedy: `Stop what listens there, which may be an old etcd. To see it, run: ss -ltnp sport = :${port}`,
      });
    }
  }
}
