import { setMaxListeners } from 'node:events';
import { createSecureContext } from 'node:tls';
import { Pool } from 'undici';
import { pinnedCa } from '../core/certificates.ts';
import { GateUntrusted } from './errors.ts';
import type { GateRequest, GateResponse } from './transport.ts';

/** Who vouches for a server: `ca` if there is one, else the pin, else the system's trust store. */
export interface Trust {
  ca: string | null;
  pin: string | null;
}

export type Exchange = Omit<GateRequest, 'timeoutMs'> & { signal: AbortSignal };

const MAX_ANSWER_BYTES = 16 * 1024 ** 2;
const VERIFICATION_CODE = /CERT|^UNABLE_TO_|^INVALID_(CA|PURPOSE)$|^PATH_LENGTH_EXCEEDED$/;

/** One server. Nothing but the request for its CA is sent before it has been verified. */
export class Replica {
  readonly url: string;
  readonly #origin: string;
  readonly #prefix: string;
  readonly #trust: Trust;
  /** Ends sockets that are still connecting, which a pool cannot reach. */
  readonly #closing = new AbortController();
  #verified: Pool | undefined;

  constructor(url: string, trust: Trust) {
    this.url = url;
    this.#origin = new URL(url).origin;
    this.#prefix = url.slice(this.#origin.length);
    this.#trust = trust;
    // Every socket listens, and many can be waiting for a frozen server.
    setMaxListeners(0, this.#closing.signal);
  }

  async send(request: Exchange): Promise<GateResponse> {
    try {
      return await this.#exchange(await this.#verifiedPool(request.signal), request);
    } catch (error) {
      throw this.#asUntrusted(error as NodeJS.ErrnoException) ?? error;
    }
  }

  async close(): Promise<void> {
    await this.#verified?.destroy();
    this.#closing.abort();
  }

  async #verifiedPool(signal: AbortSignal): Promise<Pool> {
    if (this.#verified) return this.#verified;
    const { ca, pin } = this.#trust;
    const needsPin = ca === null && pin !== null && this.url.startsWith('https:');
    const trusted = needsPin ? await this.#fetchPinnedCa(pin, signal) : ca;
    return (this.#verified ??= this.#openPool(trusted === null ? null : [trusted], true));
  }

  async #fetchPinnedCa(pin: string, signal: AbortSignal): Promise<string> {
    const unverified = this.#openPool([], false);
    try {
      const request = { method: 'GET', path: '/cacerts', headers: {}, signal } as const;
      const { status, body } = await this.#exchange(unverified, request);
      if (status !== 200) throw new Error(`answered HTTP ${status} for /cacerts`);
      const ca = pinnedCa(body, pin);
      if (ca !== null) return ca;
      throw new GateUntrusted(
        `The CA of ${this.url} is not the one that the token is pinned to. The token was not sent.`,
        'Check that the server and the token belong to the same gate.',
      );
    } finally {
      void unverified.destroy();
    }
  }

  /** With null for `ca`, Node's default CAs decide: in the command, those are the system's. */
  #openPool(ca: string[] | null, rejectUnauthorized: boolean): Pool {
    const secureContext = ca === null ? undefined : createSecureContext({ ca });
    return new Pool(this.#origin, {
      maxResponseSize: MAX_ANSWER_BYTES,
      connect: { secureContext, rejectUnauthorized, signal: this.#closing.signal },
    });
  }

  async #exchange(pool: Pool, request: Exchange): Promise<GateResponse> {
    const { signal } = request;
    signal.throwIfAborted();
    const read = async (): Promise<GateResponse> => {
      const answer = await pool.request({ ...request, path: this.#prefix + request.path });
      return { status: answer.statusCode, headers: answer.headers, body: await answer.body.text() };
    };
    // undici heeds a signal only once it is connected, and a frozen server never lets it get there.
    return new Promise((resolve, reject) => {
      signal.addEventListener('abort', () => reject(signal.reason as Error), { once: true });
      read().then(resolve, reject);
    });
  }

  #asUntrusted({ code = '', message }: NodeJS.ErrnoException): GateUntrusted | null {
    if (!VERIFICATION_CODE.test(code)) return null;
    return new GateUntrusted(
      `${this.url} could not be verified: ${message}. The token was not sent.`,
      this.#remedyFor(code),
    );
  }

  #remedyFor(code: string): string {
    if (code === 'ERR_TLS_CERT_ALTNAME_INVALID') {
      return 'Use a name that its certificate has, or serve the gate with this one as a --tls-san.';
    }
    if (code === 'CERT_NOT_YET_VALID' || code === 'CERT_HAS_EXPIRED') {
      return `Check both hosts' clocks. Here it is ${new Date().toISOString()}.`;
    }
    if (this.#trust.ca !== null) return "Check that the CA file is this gate's api-ca.crt.";
    return this.#trust.pin === null
      ? "The token has no pin. Give the gate's api-ca.crt as --ca-file, or use a token with a pin."
      : 'If a proxy ends TLS in front of the gate, give its CA as --ca-file or use a --no-pin token.';
  }
}
