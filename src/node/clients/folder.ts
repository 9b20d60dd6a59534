/** The folder in which an application finds its certificate. */

import * as fs from 'node:fs';
import { join, resolve } from 'node:path';
import type { ClientStatus, IssuedClient } from '../../contract/clients.ts';
import { certificatesIn, expiresWithCa } from '../../core/certificates.ts';
import { isoTime } from '../../core/durations.ts';
import { parseJson, printable, shellWord, UsageError } from '../../core/input.ts';
import { canonicalSerial } from '../../core/revocation/serials.ts';
import { csrFromKey, leafFault } from '../credentials.ts';
import { Directory } from '../directory.ts';
import { Failure } from '../failure.ts';
import {
  PUBLIC,
  readIfPresent,
  SECRET,
  statEntry,
  writeAtomically,
  type NewFile,
} from '../files.ts';
import { makeFolder } from '../folder-owner.ts';
import type { GateContact } from '../node-record.ts';

const FORMAT_VERSION = 1;

const STATE = 'client.json';
const [CA, CERTIFICATE, KEY, ENV] = ['ca.crt', 'client.crt', 'client.key', 'etcd.env'];

/** What `client.json` holds. */
export interface ClientState {
  name: string;
  gate: GateContact;
  /** Null until the gate's first answer has been saved. */
  token: string | null;
}

const stateFile = (state: ClientState): NewFile => ({
  name: STATE,
  text: `${JSON.stringify({ version: FORMAT_VERSION, ...state }, null, 2)}\n`,
  mode: SECRET,
});

export class ClientFolder {
  readonly dir: string;

  constructor(dir: string) {
    this.dir = resolve(dir);
    if (printable(this.dir) !== this.dir) {
      throw new UsageError(`${ENV} cannot name a folder with a control character. Give another.`);
    }
  }

  get paths(): Record<'ca' | 'certificate' | 'key' | 'env', string> {
    const at = (name: string): string => join(this.dir, name);
    return { ca: at(CA), certificate: at(CERTIFICATE), key: at(KEY), env: at(ENV) };
  }

  readState(): ClientState | null {
    const text = readIfPresent(this.dir, STATE);
    if (text === null) return null;
    const saved = (parseJson(text) ?? {}) as Partial<ClientState & { version: number }>;
    const { version, name, gate, token = null } = saved;
    if (version === FORMAT_VERSION && typeof name === 'string' && Array.isArray(gate?.servers))
      return { name, gate, token };
    throw new Failure('local', `${join(this.dir, STATE)} is damaged, or is not joingate's.`, {
      remedy: 'Restore it from a backup, or revoke the client and issue it into an empty folder.',
    });
  }

  readKey(): string | null {
    return readIfPresent(this.dir, KEY);
  }

  /** Other tools, and a node's own folder, use the same names for files that must not be lost. */
  refuseForeignFiles(): void {
    const found = [CA, CERTIFICATE, KEY, ENV].filter((name) => statEntry(this.dir, name));
    if (found.length === 0) return;
    throw new Failure(
      'refused',
      `${this.dir} has files that joingate client did not write: ${found.join(', ')}.`,
      { remedy: 'Give the client a folder of its own as --out, or move those files away.' },
    );
  }

  csrFor(key: string): Promise<string> {
    return csrFromKey(key, this.paths.key, LOST_KEY);
  }

  /** Null unless etcd could accept the saved certificate now. */
  usableCertificate(): { serial: string; expiresAt: number; expiresWithCa: boolean } | null {
    const pem = readIfPresent(this.dir, CERTIFICATE) ?? '';
    const [ca, key] = [readIfPresent(this.dir, CA) ?? '', this.readKey() ?? ''];
    try {
      const [leaf] = certificatesIn(pem);
      if (!leaf || leafFault(pem, ca, key, Date.now())) return null;
      return {
        serial: canonicalSerial(leaf.serialNumber),
        expiresAt: Date.parse(leaf.validTo),
        expiresWithCa: expiresWithCa(leaf, certificatesIn(ca)),
      };
    } catch {
      return null;
    }
  }

  /** Whether it holds the newest certificate that the gate has on record, and today's CAs. */
  isCurrent({ serial, expiresAt, ca }: ClientStatus): boolean {
    const saved = this.usableCertificate();
    const isNewest = saved?.serial === serial && saved.expiresAt === Date.parse(expiresAt);
    return isNewest && readIfPresent(this.dir, CA) === ca;
  }

  /** A key is saved before it is sent, so that a lost answer leaves no certificate without one. */
  saveKey(state: ClientState, key: string): void {
    makeFolder(this.dir, 0o700);
    this.#write([stateFile(state), { name: KEY, text: key, mode: SECRET }]);
  }

  /** The certificate comes last: until it is there, the next run sees that one is due. */
  install(gate: GateContact, { name, token, certificate, ca, endpoints }: IssuedClient): void {
    const fault = leafFault(certificate, ca, this.readKey() ?? '', Date.now());
    if (fault) {
      throw new Failure('refused', `The new certificate was not installed: it ${fault.problem}.`, {
        remedy: `Check the gate's CA, and the clocks of the gate and of this host, where it is ${isoTime(Date.now())}. Then run this again.`,
      });
    }
    this.#write([
      stateFile({ name, gate, token }),
      { name: CA, text: ca, mode: PUBLIC },
      this.#envFile(endpoints),
      { name: CERTIFICATE, text: certificate, mode: PUBLIC },
    ]);
  }

  /** Updates what needs no new certificate. Returns whether anything differed. */
  update(state: ClientState, endpoints: readonly string[]): boolean {
    return this.#write([stateFile(state), this.#envFile(endpoints)]);
  }

  /** Plain `NAME=value` lines, which a shell and systemd's `EnvironmentFile` both read. */
  #envFile(endpoints: readonly string[]): NewFile {
    const { ca, certificate, key } = this.paths;
    const values = { ENDPOINTS: endpoints.join(), CACERT: ca, CERT: certificate, KEY: key };
    const lines = Object.entries(values).map(([at, text]) => `ETCDCTL_${at}=${shellWord(text)}\n`);
    return { name: ENV, text: lines.join(''), mode: PUBLIC };
  }

  /** Root gives the files to the folder's owner, which is how an application gets to read its key. */
  #write(files: readonly NewFile[]): boolean {
    const changed = files.filter(({ name, text }) => readIfPresent(this.dir, name) !== text);
    Directory.use(this.dir, '.', (directory) => {
      const owner = process.getuid?.() === 0 ? fs.fstatSync(directory.descriptor) : null;
      writeAtomically(directory, changed, owner);
    });
    return changed.length > 0;
  }
}

export const LOST_KEY =
  'Restore it from a backup, or use joingate client revoke and then joingate client issue, which makes a new key.';
