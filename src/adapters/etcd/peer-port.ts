import { setMaxListeners } from 'node:events';
import { connect, type ConnectionOptions } from 'node:tls';
import { Pool } from 'undici';
import type { HostAndPort } from '../../core/addresses.ts';
import { EtcdFault, timedOut, type PeerAnswer } from '../../state/ports.ts';
import { systemClock } from '../system.ts';
import { socketFault, tlsFault } from './faults.ts';
import type { Link } from './links.ts';

/** An open connection says nothing of a port that has been closed since, or a new certificate. */
const MAX_AGE_MS = 1000;

/** A member's peer port, which names its cluster to anyone with a certificate from the peer CA. */
export class PeerPort implements Link {
  readonly #pool: Pool;
  readonly #closing = new AbortController();
  readonly #openedAt = Date.now();
  #certificateExpiresAt: number | null = null;
  #tlsFault: EtcdFault | null = null;

  constructor(url: string, at: HostAndPort, tls: ConnectionOptions) {
    const { signal } = this.#closing;
    // Every attempt to connect listens.
    setMaxListeners(0, signal);
    this.#pool = new Pool(url, {
      connect: (_target, done) => {
        const options = { ...tls, ...at, ALPNProtocols: ['http/1.1'], signal };
        const failed = (error: Error): void => done(error, null);
        const socket = connect(options, () => {
          this.#certificateExpiresAt = Date.parse(socket.getPeerCertificate().valid_to);
          done(null, socket.off('error', failed));
        });
        socket.setNoDelay().once('error', failed);
        // A certificate is turned down after the handshake, and undici reports only the hang-up.
        this.#tlsFault = null;
        socket.on('error', (error: Error) => (this.#tlsFault ??= tlsFault(error)));
      },
    });
  }

  async probe(timeoutMs: number): Promise<PeerAnswer> {
    const answer = await systemClock.within(timeoutMs, this.#ask());
    if (!answer) throw timedOut();
    return answer;
  }

  isSpent(now: number): boolean {
    return Math.abs(now - this.#openedAt) > MAX_AGE_MS;
  }

  close(): void {
    void this.#pool.destroy();
    this.#closing.abort();
  }

  async #ask(): Promise<PeerAnswer> {
    let clusterId;
    try {
      const { headers, body } = await this.#pool.request({ method: 'GET', path: '/members' });
      await body.dump();
      clusterId = headers['x-etcd-cluster-id'];
    } catch (error) {
      throw this.#tlsFault ?? socketFault(error as Error);
    }
    if (typeof clusterId !== 'string' || !/^[0-9a-f]{1,16}$/.test(clusterId)) {
      throw new EtcdFault('unavailable', "what answers is not etcd's peer port");
    }
    return { clusterId, certificateExpiresAt: this.#certificateExpiresAt };
  }
}
