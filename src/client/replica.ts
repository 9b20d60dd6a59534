import { pinnedCa } from '../core/certificates.ts';
import { Connections, type Exchange } from './connections.ts';
import { GateUntrusted } from './errors.ts';
import type { GateResponse } from './transport.ts';

/** Who vouches for a server: `ca` if there is one, else the pin, else the system's trust store. */
export interface Trust {
  ca: string | null;
  pin: string | null;
}

const VERIFICATION_CODE = /CERT|^UNABLE_TO_|^INVALID_(CA|PURPOSE)$|^PATH_LENGTH_EXCEEDED$/;
/** The server's objection to us, not ours to it. */
const ALERT_CODE = /_ALERT_/;

/** One server. Nothing but the request for its CA is sent before it has been verified. */
export class Replica {
  readonly url: string;
  readonly #trust: Trust;
  readonly #unverified = new Set<Connections>();
  #verified: Connections | undefined;
  #isClosed = false;

  constructor(url: string, trust: Trust) {
    this.url = url;
    this.#trust = trust;
  }

  async send(request: Exchange): Promise<GateResponse> {
    try {
      return await (await this.#verifiedConnections(request.signal)).exchange(request);
    } catch (error) {
      throw this.#asUntrusted(error as NodeJS.ErrnoException) ?? error;
    }
  }

  close(): void {
    this.#isClosed = true;
    for (const connections of [...this.#unverified, this.#verified]) connections?.close();
  }

  async #verifiedConnections(signal: AbortSignal): Promise<Connections> {
    if (this.#verified) return this.#verified;
    const { ca, pin } = this.#trust;
    const needsPin = ca === null && pin !== null && this.url.startsWith('https:');
    const trusted = needsPin ? await this.#fetchPinnedCa(pin, signal) : ca;
    const options = { ca: trusted === null ? null : [trusted], verifies: true };
    this.#verified ??= new Connections(this.url, options);
    if (this.#isClosed) this.#verified.close();
    return this.#verified;
  }

  async #fetchPinnedCa(pin: string, signal: AbortSignal): Promise<string> {
    const unverified = new Connections(this.url, { ca: [], verifies: false });
    this.#unverified.add(unverified);
    try {
      const request = { method: 'GET', path: '/cacerts', headers: {}, signal } as const;
      const { status, body } = await unverified.exchange(request);
      if (status !== 200) throw new Error(`answered HTTP ${status} for /cacerts`);
      const ca = pinnedCa(body, pin);
      if (ca !== null) return ca;
      throw new GateUntrusted(
        `The CA of ${this.url} is not the one that the token is pinned to. The token was not sent.`,
        'Check that the server and the token belong to the same gate.',
      );
    } finally {
      this.#unverified.delete(unverified);
      unverified.close();
    }
  }

  #asUntrusted({ code = '', message }: NodeJS.ErrnoException): GateUntrusted | null {
    if (!VERIFICATION_CODE.test(code) || ALERT_CODE.test(code)) return null;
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
