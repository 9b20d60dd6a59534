import { setTimeout as sleep } from 'node:timers/promises';
import { formatDuration } from '../core/durations.ts';
import { isProblem, isUnconfirmed } from './answers.ts';
import { Deadline } from './deadline.ts';
import { GateUnreachable, GateUntrusted } from './errors.ts';
import { Replica, type Trust } from './replica.ts';
import { portHint } from './server-url.ts';
import type { GateRequest, GateResponse, Transport } from './transport.ts';

const PING_INTERVAL_MS = 300;
const PING_TIMEOUT_MS = 1000;

const PLAIN_WORDS: Record<string, string> = {
  ECONNREFUSED: 'refused the connection',
  ECONNRESET: 'closed the connection',
  UND_ERR_SOCKET: 'closed the connection',
  UND_ERR_RES_CONTENT_LENGTH_MISMATCH: 'closed the connection',
  EPIPE: 'closed the connection',
  ETIMEDOUT: 'did not accept a connection',
  UND_ERR_CONNECT_TIMEOUT: 'did not accept a connection',
  EHOSTUNREACH: 'has no route to it',
  ENETUNREACH: 'has no route to it',
  ENOTFOUND: 'is not known to DNS',
  EAI_AGAIN: 'could not be looked up in DNS',
  UND_ERR_RES_EXCEEDED_MAX_SIZE: 'sent far more than a gate would',
  UND_ERR_DESTROYED: 'had not answered when the client was closed',
};
/** These match OpenSSL's messages, because the error codes differ between its versions. */
const NOT_TLS = /wrong version number|packet length too long/;
const WANTS_CERTIFICATE = /alert (certificate required|bad certificate)/;

function reasonFor(replica: Replica, error: NodeJS.ErrnoException): string {
  if (error instanceof GateUntrusted) return error.message.replace(/\.$/, '');
  if (NOT_TLS.test(error.message)) return `${replica.url} does not speak TLS`;
  if (WANTS_CERTIFICATE.test(error.message)) {
    return `${replica.url} asks for a client certificate, as etcd would`;
  }
  if (error.message === 'bad upgrade') return `${replica.url} answered HTTP 101, not as a gate`;
  const words = PLAIN_WORDS[error.code ?? ''] ?? error.message;
  const mayWantTls = replica.url.startsWith('http:') && words === PLAIN_WORDS.ECONNRESET;
  return `${replica.url} ${words}${mayWantTls ? ', as a gate that serves https would' : ''}`;
}

/** A long poll is silent too, so pings tell a server that is waiting from one that is frozen. */
async function abortWhenFrozen(replica: Replica, attempt: Deadline): Promise<void> {
  while (!attempt.signal.aborted) {
    await sleep(PING_INTERVAL_MS, null, { signal: attempt.signal });
    const ping = new Deadline(PING_TIMEOUT_MS, () => new Error('is silent'), attempt.signal);
    try {
      await replica.send({ method: 'GET', path: '/ping', signal: ping.signal });
    } catch (error) {
      // A server that refuses new connections may be draining, and still finish this request.
      if (ping.signal.aborted) attempt.abort(error);
    } finally {
      ping.end();
    }
  }
}

/** Sends each request to the replica that answered last, and on to the others if it does not. */
export class NetworkTransport implements Transport {
  #replicas: Replica[];
  #isClosed = false;

  constructor(servers: readonly string[], trust: Trust) {
    this.#replicas = servers.map((url) => new Replica(url, trust));
  }

  async send(request: GateRequest): Promise<GateResponse> {
    const errors: Error[] = [];
    const reasons: string[] = [];
    let refusal: GateResponse | undefined;
    // A change that one replica may have made outranks another replica's refusal.
    let unconfirmed: GateResponse | undefined;
    for (const replica of this.#replicas) {
      if (this.#isClosed) throw new GateUnreachable(['the client has been closed']);
      try {
        const response = await this.#attempt(replica, request);
        if (response.status < 300 || (isProblem(response) && response.status < 500)) {
          this.#replicas = [replica, ...this.#replicas.filter((other) => other !== replica)];
          return response.status < 300 ? response : (unconfirmed ?? response);
        }
        if (!isProblem(response))
          throw new Error(`answered HTTP ${response.status}, not as a gate`);
        // This replica may be the only one that is cut off from etcd.
        refusal ??= response;
        if (isUnconfirmed(response)) unconfirmed = response;
      } catch (error) {
        request.signal?.throwIfAborted();
        errors.push(error as Error);
        reasons.push(reasonFor(replica, error as Error) + portHint(replica.url));
      }
    }
    if (refusal) return unconfirmed ?? refusal;
    const [first] = errors;
    if (first && errors.every((error) => error instanceof GateUntrusted)) throw first;
    throw new GateUnreachable(reasons);
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await Promise.all(this.#replicas.map((replica) => replica.close()));
  }

  async #attempt(replica: Replica, { timeoutMs, ...request }: GateRequest): Promise<GateResponse> {
    const tooLate = (): Error => new Error(`did not answer within ${formatDuration(timeoutMs)}`);
    const attempt = new Deadline(timeoutMs, tooLate, request.signal);
    // The last replica is not pinged: there is none to fail over to, and it may only be slow.
    if (replica !== this.#replicas.at(-1)) abortWhenFrozen(replica, attempt).catch(() => null);
    try {
      return await replica.send({ ...request, signal: attempt.signal });
    } finally {
      attempt.end();
    }
  }
}
