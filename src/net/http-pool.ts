import { setMaxListeners } from 'node:events';
import type { Readable } from 'node:stream';
import { TLSSocket, type ConnectionOptions } from 'node:tls';
import { buildConnector, errors, Pool } from 'undici';

export interface HttpRequest {
  method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  path: string;
  headers?: Record<string, string | undefined>;
  body?: string;
  /** The only time limit once a connection is open. The request fails with the signal's reason. */
  signal: AbortSignal;
  /** A 200 then comes with `stream` in place of `body`. Only closing the pool, or the stream, ends it. */
  streams?: boolean;
}

export interface HttpResponse {
  status: number;
  headers: Record<string, string | string[] | undefined>;
  body: Buffer;
  stream?: Readable;
}

/** A pool that streams has no limit of its own on an answer's size. */
const MAX_ERROR_BYTES = 1024 ** 2;

interface Options extends Pick<
  Pool.Options,
  'connections' | 'connectTimeout' | 'keepAliveMaxTimeout' | 'maxResponseSize'
> {
  tls: ConnectionOptions;
  /** Called for each new connection, once the server has shown its certificate. */
  onCertificate?: (socket: TLSSocket) => void;
}

/** `AbortSignal.timeout` throws for a fraction, and for a time that has already run out. */
export const timeoutSignal = (durationMs: number): AbortSignal =>
  AbortSignal.timeout(Math.max(0, Math.ceil(durationMs)));

/** An undici pool whose requests can be aborted, and which can be closed, while it connects. */
export class HttpPool {
  readonly #pool: Pool;
  readonly #closing = new AbortController();
  /** TLS 1.3 rejects a client's certificate after the handshake; undici reports only the hang-up. */
  #tlsAlert: Error | undefined;

  constructor(origin: string, { tls, onCertificate, connectTimeout, ...limits }: Options) {
    const { signal } = this.#closing;
    // Each socket listens to the signal.
    setMaxListeners(0, signal);
    // A resumed TLS session would skip the check of the server's certificate.
    const open = buildConnector({ ...tls, signal, timeout: connectTimeout, maxCachedSessions: 0 });
    const connect: buildConnector.connector = (target, done) => {
      this.#tlsAlert = undefined;
      // It returns the socket, which undici's types leave out.
      const opening = (open as (...args: Parameters<typeof open>) => unknown)(
        target,
        (...result) => {
          const [, socket] = result;
          socket?.on('error', (error: NodeJS.ErrnoException) => {
            if (error.code?.startsWith('ERR_SSL_')) this.#tlsAlert ??= error;
          });
          if (socket instanceof TLSSocket) onCertificate?.(socket);
          done(...result);
        },
      );
      // TLS 1.2 rejects a client within the handshake, and this is the last event before that.
      if (onCertificate && opening instanceof TLSSocket) {
        opening.once('keylog', () => {
          if (opening.getProtocol() === 'TLSv1.2') onCertificate(opening);
        });
      }
    };
    this.#pool = new Pool(origin, { ...limits, connect, headersTimeout: 0, bodyTimeout: 0 });
  }

  /** The requests that undici holds. One that was aborted stays until it has had a connection. */
  get size(): number {
    return this.#pool.stats.size;
  }

  async request(request: HttpRequest): Promise<HttpResponse> {
    const { signal } = request;
    signal.throwIfAborted();
    // undici acts on a signal only once it is connected, which a frozen server never allows.
    return new Promise((resolve, reject) => {
      const abort = (): void => reject(signal.reason as Error);
      signal.addEventListener('abort', abort);
      (request.streams ? this.#stream(request) : this.#exchange(request))
        .then(resolve, (error: unknown) => reject(this.#tlsAlert ?? (error as Error)))
        .finally(() => signal.removeEventListener('abort', abort));
    });
  }

  /** Also fails the requests that are under way. */
  async close(): Promise<void> {
    await this.#pool.destroy();
    this.#closing.abort();
  }

  async #exchange(request: HttpRequest): Promise<HttpResponse> {
    const { statusCode: status, headers, body } = await this.#pool.request(request);
    return { status, headers, body: Buffer.from(await body.arrayBuffer()) };
  }

  async #stream({ method, path, headers: sent }: HttpRequest): Promise<HttpResponse> {
    const answer = await this.#pool.request({ method, path, headers: sent });
    const { statusCode: status, headers, body: stream } = answer;
    if (status === 200) return { status, headers, body: Buffer.alloc(0), stream };
    let body = Buffer.alloc(0);
    for await (const piece of stream as AsyncIterable<Buffer>) {
      body = Buffer.concat([body, piece]);
      if (body.length > MAX_ERROR_BYTES) throw new errors.ResponseExceededMaxSizeError();
    }
    return { status, headers, body };
  }
}
