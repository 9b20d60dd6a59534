import type { GateClient } from '../client/gate-client.ts';
import { UsageError } from '../core/input.ts';
import type { TokenText } from '../core/token-text.ts';
import type { GateContact, MemberRecord } from './node-record.ts';

/** Files are read only when they are needed: a member must boot even if its token file is gone. */
export interface GateSettings {
  servers: readonly string[];
  readCa(): string | null;
  /** Throws a UsageError if there is none. */
  readToken(): TokenText;
}

export interface Connection {
  client: GateClient;
  contact: GateContact;
}

/** A command's connections to the gate. The HTTP client is loaded with the first of them. */
export class GateLink {
  readonly #settings: GateSettings;
  /** By contact, so that a command that runs for months does not pile up connections. */
  readonly #clients = new Map<string, GateClient>();

  constructor(settings: GateSettings) {
    this.#settings = settings;
  }

  /** Under the token that the user gave. */
  async asCaller(): Promise<Connection> {
    const servers = this.servers();
    const { pin, credential } = this.#settings.readToken();
    return this.#open({ servers, ca: this.#settings.readCa(), pin }, credential);
  }

  /** Under the node's promotion token. */
  asMember({ gate, promotion }: Pick<MemberRecord, 'gate' | 'promotion'>): Promise<Connection> {
    return this.asHolder(gate, promotion.token);
  }

  /** Under a saved token. What the user gave beats the contact that was saved with it. */
  async asHolder(gate: GateContact, token: string): Promise<Connection> {
    const contact = {
      servers: this.servers(gate.servers),
      ca: this.#settings.readCa() ?? gate.ca,
      pin: gate.pin,
    };
    return this.#open(contact, token);
  }

  servers(saved: readonly string[] = []): string[] {
    const servers = this.#settings.servers.length > 0 ? this.#settings.servers : saved;
    if (servers.length > 0) return [...servers];
    throw new UsageError("--server is missing. Give the gate's URL, or set JOINGATE_SERVER.");
  }

  /** The token's credential, if one can be read, so that it can be kept from a start command. */
  secret(): string | null {
    try {
      return this.#settings.readToken().credential;
    } catch {
      return null;
    }
  }

  async close(): Promise<void> {
    await Promise.all([...this.#clients.values()].map((client) => client.close()));
  }

  async #open(contact: GateContact, credential: string): Promise<Connection> {
    const { connect } = await import('../client/connect.ts');
    const key = JSON.stringify([contact.servers, contact.ca, contact.pin]);
    const client = this.#clients.get(key) ?? connect(contact.servers, contact, credential);
    this.#clients.set(key, client);
    return { client: client.withToken(credential), contact };
  }
}
