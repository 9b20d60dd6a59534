/** On Node's own HTTP, as loading undici and compiling its parser would add 10 ms to a command. */

import { Agent as PlainAgent, request as send, type IncomingMessage } from 'node:http';
import { Agent } from 'node:https';
import type { Socket } from 'node:net';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { createSecureContext, TLSSocket } from 'node:tls';
import type { GateRequest, GateResponse } from './transport.ts';

export type Exchange = Omit<GateRequest, 'timeoutMs'> & { signal: AbortSignal };

const MAX_ANSWER_BYTES = 16 * 1024 ** 2;
const CONNECT_TIMEOUT_MS = 10_000;
/** `timeout` closes an idle connection before a proxy would, which could be under a request. */
const KEPT_ALIVE = { keepAlive: true, timeout: 4000, noDelay: true };

function read(answer: IncomingMessage): Promise<GateResponse> {
  return new Promise((resolve, reject) => {
    const { statusCode: status = 0, headers } = answer;
    const chunks: Buffer[] = [];
    let bytes = 0;
    answer.on('data', (chunk: Buffer) => {
      bytes += chunk.length;
      if (bytes > MAX_ANSWER_BYTES) answer.destroy(new Error('sent far more than a gate would'));
      else chunks.push(chunk);
    });
    answer.on('end', () => resolve({ status, headers, body: Buffer.concat(chunks).toString() }));
    answer.on('error', reject);
  });
}

/** A request's own deadline allows for a held answer, which is too long to wait for a handshake. */
function limitHandshake(socket: Socket): void {
  const giveUp = (): void =>
    void socket.destroy(Object.assign(new Error('did not connect'), { code: 'ETIMEDOUT' }));
  const timer = setTimeout(giveUp, CONNECT_TIMEOUT_MS);
  const connected = socket instanceof TLSSocket ? 'secureConnect' : 'connect';
  for (const event of [connected, 'close']) socket.once(event, () => clearTimeout(timer));
}

/** Lets Node see which idle connections were closed meanwhile. Only a second turn is sure to. */
async function pollSockets(): Promise<void> {
  await nextTurn();
  await nextTurn();
}

/** Connections to one server, which stay open between requests. */
export class Connections {
  readonly #url: URL;
  readonly #agent: PlainAgent;
  #isClosed = false;

  /** With null for `ca`, Node's default CAs decide: in the command, those are the system's. */
  constructor(url: string, { ca, verifies }: { ca: string[] | null; verifies: boolean }) {
    this.#url = new URL(url);
    this.#agent =
      this.#url.protocol === 'http:'
        ? new PlainAgent(KEPT_ALIVE)
        : new Agent({
            ...KEPT_ALIVE,
            secureContext: ca === null ? undefined : createSecureContext({ ca }),
            rejectUnauthorized: verifies,
            // A resumed session would skip the check of the server's certificate.
            maxCachedSessions: 0,
          });
  }

  async exchange({ method, path, headers, body, signal }: Exchange): Promise<GateResponse> {
    await pollSockets();
    signal.throwIfAborted();
    if (this.#isClosed) throw new Error('was not asked, as the client has been closed');
    const prefix = this.#url.pathname.replace(/\/$/, '');
    const request = send(this.#url, { agent: this.#agent, method, path: prefix + path, headers });
    let abandon = (): void => undefined;
    return new Promise<GateResponse>((resolve, reject) => {
      // It rejects by itself, so that the deadline holds whichever events Node leaves out.
      abandon = () => {
        reject(signal.reason as Error);
        request.destroy();
      };
      signal.addEventListener('abort', abandon);
      if (!request.reusedSocket) request.on('socket', limitHandshake);
      request.on('response', (answer) => void read(answer).then(resolve, reject));
      request.on('upgrade', (_answer, socket) => {
        reject(new Error('answered HTTP 101, not as a gate'));
        socket.destroy();
      });
      request.on('error', reject).end(body);
    }).finally(() => signal.removeEventListener('abort', abandon));
  }

  /** Also ends those that are busy, or still connecting. */
  close(): void {
    this.#isClosed = true;
    this.#agent.destroy();
  }
}
