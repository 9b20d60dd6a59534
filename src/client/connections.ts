/** On Node's own HTTP, as loading undici and compiling its parser would add 10 ms to a command. */

import { Agent as PlainAgent, request as send, type IncomingMessage } from 'node:http';
import { Agent } from 'node:https';
import { createSecureContext } from 'node:tls';
import type { GateRequest, GateResponse } from './transport.ts';

export type Exchange = Omit<GateRequest, 'timeoutMs'> & { signal: AbortSignal };

const MAX_ANSWER_BYTES = 16 * 1024 ** 2;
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

/** Connections to one server, which stay open between requests. */
export class Connections {
  readonly #url: URL;
  readonly #agent: PlainAgent;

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
    signal.throwIfAborted();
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
    this.#agent.destroy();
  }
}
