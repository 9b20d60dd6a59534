import { createHash } from 'node:crypto';
import * as fs from 'node:fs';
import { createServer } from 'node:net';
import { join, resolve } from 'node:path';
import { certificatesIn } from '../core/certificates.ts';
import type { Credentials } from '../contract/join.ts';
import { InvalidValue, UsageError } from '../core/input.ts';
import { checkGateConfig, renderEtcdYaml, updateEtcdYaml } from './etcd-yaml.ts';
import { Failure } from './failure.ts';
import { makeFolder, readIfPresent, syncFolder, writeAtomically, type Owner } from './files.ts';
import type { NodeKeys } from './node-keys.ts';
import { formatRecord, memberNameOf, parseRecord, type NodeRecord } from './node-record.ts';

const SECRET = 0o600;
const PUBLIC = 0o644;

const CREDENTIAL_FILES: Record<keyof Credentials, string> = {
  serverCert: 'server.crt',
  peerCert: 'peer.crt',
  clientCert: 'client.crt',
  serverCa: 'server-ca.crt',
  peerCa: 'peer-ca.crt',
};

/** Root renews for etcd's user, who must be able to read the new files as it did the old. */
function ownerToKeep(path: string): Owner | null {
  if (process.getuid?.() !== 0) return null;
  const stats = fs.statSync(path, { throwIfNoEntry: false });
  return stats ? { uid: stats.uid, gid: stats.gid } : null;
}

/** A node's folder. Every write is atomic, and nothing in it is ever deleted. */
export class NodeFolder {
  readonly dir: string;
  readonly configPath: string;
  readonly dataDir: string;
  readonly logPath: string;
  readonly keyPath: string;
  readonly recordPath: string;
  readonly #tlsDir: string;
  readonly #owner: Owner | null;

  constructor(dir: string, owner: Owner | null = null) {
    this.dir = resolve(dir);
    this.configPath = join(this.dir, 'etcd.yaml');
    this.dataDir = join(this.dir, 'data');
    this.logPath = join(this.dir, 'start.log');
    this.recordPath = join(this.dir, 'admission.json');
    this.#tlsDir = join(this.dir, 'tls');
    this.keyPath = join(this.#tlsDir, 'node.key');
    this.#owner = owner ?? ownerToKeep(this.keyPath);
  }

  /**
   * Runs `work` while no other command may use the folder. The lock is an abstract socket, which
   * Linux frees however the process ends, so none is left behind by a power cut.
   */
  async exclusively<T>(work: () => Promise<T>): Promise<T> {
    if (process.platform !== 'linux') return work();
    const name = `\0joingate-${createHash('sha256').update(this.dir).digest('hex')}`;
    const lock = createServer((socket) => socket.destroy());
    const isFree = await new Promise((settle) => {
      lock.once('error', ({ code }: NodeJS.ErrnoException) => settle(code !== 'EADDRINUSE'));
      lock.listen(name, () => settle(true));
    });
    if (!isFree) {
      throw new Failure('local', `Another joingate command is working in ${this.dir}.`, {
        remedy: 'Wait for it to end, or stop it.',
      });
    }
    return work().finally(() => lock.close());
  }

  readRecord(): NodeRecord | null {
    const text = readIfPresent(this.recordPath);
    return text === null ? null : parseRecord(text, this.recordPath);
  }

  readKey(): string | null {
    return readIfPresent(this.keyPath);
  }

  readCredential(which: keyof Credentials): string | null {
    return readIfPresent(join(this.#tlsDir, CREDENTIAL_FILES[which]));
  }

  /** When the first of the node's own certificates ends. A missing or damaged one has ended. */
  certificatesEndAt(): number {
    const endOf = (which: keyof Credentials): number => {
      try {
        return Date.parse(certificatesIn(this.readCredential(which) ?? '')[0]?.validTo ?? '') || 0;
      } catch {
        return 0;
      }
    };
    return Math.min(endOf('serverCert'), endOf('peerCert'), endOf('clientCert'));
  }

  /** The node's key. A new one is on disk before anyone hears of it. */
  async ensureKey(keys: NodeKeys): Promise<string> {
    this.#makeFolders();
    const saved = this.readKey();
    if (saved !== null) {
      if (this.#owner) fs.lchownSync(this.keyPath, this.#owner.uid, this.#owner.gid);
      return saved;
    }
    const key = keys.generateNodeKey();
    await writeAtomically(this.keyPath, key, SECRET, this.#owner);
    await Promise.all([this.#tlsDir, this.dir].map(syncFolder));
    return key;
  }

  /** A certificate request for a key of this folder's. */
  async requestFor(key: string, keys: NodeKeys): Promise<string> {
    return keys.createCsr(key).catch((error: unknown) => {
      if (!(error instanceof InvalidValue)) throw error;
      throw new Failure('local', `${this.keyPath} ${error.problem}.`, { remedy: error.remedy });
    });
  }

  async saveRecord(record: NodeRecord): Promise<void> {
    await writeAtomically(this.recordPath, formatRecord(record), SECRET, this.#owner);
    await syncFolder(this.dir);
  }

  /** Writes what etcd reads, and then the record, so that a record never runs ahead of its files. */
  async save(record: NodeRecord, credentials?: Credentials): Promise<void> {
    checkGateConfig(record.etcdConfig);
    const files: [string, string][] = [
      [this.configPath, this.#configFor(record)],
      [join(this.dir, 'name'), memberNameOf(record)],
    ];
    for (const [which, file] of Object.entries(CREDENTIAL_FILES)) {
      const pem = credentials?.[which as keyof Credentials];
      if (pem !== undefined) files.push([join(this.#tlsDir, file), pem]);
    }
    await Promise.all(
      files.map(([path, text]) => writeAtomically(path, text, PUBLIC, this.#owner)),
    );
    await Promise.all([this.#tlsDir, this.dir].map(syncFolder));
    await this.saveRecord(record);
  }

  /** Whether etcd has written anything here, even if it never got as far as a log. */
  holdsData(): boolean {
    return fs.existsSync(join(this.dataDir, 'member'));
  }

  /** Returns where the data went. It stays inside `data/`, which may be a disk of its own. */
  setDataAside(): string {
    return this.#setAside(this.dataDir, ['member']);
  }

  /** Makes room for a new node, and returns where the old one went, or null if there was none. */
  reset(): string | null {
    const present = ['data', 'tls', 'etcd.yaml', 'name', 'start.log', 'admission.json'].filter(
      (entry) => fs.existsSync(join(this.dir, entry)),
    );
    if (present.length === 0) return null;
    const data = fs.lstatSync(this.dataDir, { throwIfNoEntry: false });
    if (!data || (data.isDirectory() && data.dev === fs.statSync(this.dir).dev)) {
      return this.#setAside(this.dir, present);
    }
    const places = this.holdsData() ? [this.setDataAside()] : [];
    return [this.#setAside(this.dir, present.slice(1)), ...places].join(' and ');
  }

  #configFor(record: NodeRecord): string {
    const [text, before] = [readIfPresent(this.configPath), this.readRecord()];
    if (text !== null && before) return updateEtcdYaml(text, before, record);
    if (text !== null) this.#setAside(this.dir, ['etcd.yaml']);
    return renderEtcdYaml(this.dir, record);
  }

  #setAside(parent: string, entries: readonly string[]): string {
    const stamp = new Date().toISOString().replace(/[-:]|\.\d+/g, '');
    const aside = fs.mkdtempSync(join(parent, `aside-${stamp}-`));
    for (const entry of entries) fs.renameSync(join(parent, entry), join(aside, entry));
    return aside;
  }

  #makeFolders(): void {
    if (fs.existsSync(join(this.dir, 'token-secrets.json'))) {
      throw new UsageError(`${this.dir} is a gate's folder. Give the node its own as --node-dir.`);
    }
    for (const dir of [this.dir, this.#tlsDir, this.dataDir]) {
      makeFolder(dir, 0o700);
      if (this.#owner) fs.lchownSync(dir, this.#owner.uid, this.#owner.gid);
    }
  }
}
