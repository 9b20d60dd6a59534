import * as fs from 'node:fs';
import { join, resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { generateKey } from '../adapters/pki/keys.ts';
import type { Credentials } from '../contract/join.ts';
import { checkGateConfig, refuseNewConflicts, refuseOtherPeerName } from './config-checks.ts';
import { csrFromKey, refuseUnusable } from './credentials.ts';
import { Directory, type Owner } from './directory.ts';
import { LOG_DIR } from './etcd-data.ts';
import {
  changedSettings,
  needsRestart,
  renderEtcdYaml,
  updateEtcdYaml,
  type SettingChange,
} from './etcd-yaml.ts';
import {
  openAsOwner,
  PUBLIC,
  readIfPresent,
  SECRET,
  setAside,
  statEntry,
  writeAtomically,
  type NewFile,
} from './files.ts';
import { makeFolders, ownerToKeep } from './folder-owner.ts';
import { formatRecord, memberNameOf, parseRecord, type NodeRecord } from './node-record.ts';
import { usesRevocationList, withListKeys } from './revocation/config.ts';
import { LIST_FILE, repairRevocationList, SINCE_FILE } from './revocation/files.ts';
import { keepingEarlier } from './revocation/own-certificates.ts';

const CREDENTIAL_FILES: Record<keyof Credentials, string> = {
  serverCert: 'server.crt',
  peerCert: 'peer.crt',
  clientCert: 'client.crt',
  serverCa: 'server-ca.crt',
  peerCa: 'peer-ca.crt',
};

/** What a write has changed for etcd, apart from the node's own certificates. */
export interface ConfigChanges {
  settings: SettingChange[];
  /** Whether a running etcd has to be restarted to use what was written. */
  restartDue: boolean;
}

/** A node's folder. Every write is atomic, and nothing in it is ever deleted. */
export class NodeFolder {
  readonly dir: string;
  readonly configPath: string;
  readonly dataDir: string;
  readonly logPath: string;
  readonly keyPath: string;
  readonly recordPath: string;
  readonly revocationListPath: string;
  readonly #owner: Owner | null;

  constructor(dir: string, owner: Owner | null = null) {
    this.dir = resolve(dir);
    this.configPath = join(this.dir, 'etcd.yaml');
    this.dataDir = join(this.dir, 'data');
    this.logPath = join(this.dir, 'start.log');
    this.recordPath = join(this.dir, 'admission.json');
    this.keyPath = join(this.dir, 'tls', 'node.key');
    this.revocationListPath = join(this.dir, 'tls', LIST_FILE);
    this.#owner = owner ?? ownerToKeep(this.dir);
  }

  readRecord(): NodeRecord | null {
    const text = readIfPresent(this.dir, 'admission.json');
    return text === null ? null : parseRecord(text, this.recordPath);
  }

  readConfig(): string | null {
    return readIfPresent(this.dir, 'etcd.yaml', openAsOwner);
  }

  readKey(): string | null {
    return readIfPresent(this.dir, 'tls/node.key');
  }

  readCredential(which: keyof Credentials): string | null {
    return readIfPresent(this.dir, `tls/${CREDENTIAL_FILES[which]}`);
  }

  /** The node's key. A new one is saved before the gate stores anything about it. */
  ensureKey(fresh?: string): string {
    makeFolders(this.dir, this.#owner);
    const saved = this.readKey();
    if (saved !== null) return saved;
    const key = fresh ?? generateKey();
    this.write('tls', [{ name: 'node.key', text: key, mode: SECRET }]);
    return key;
  }

  csrFor(key: string): Promise<string> {
    return csrFromKey(key, this.keyPath);
  }

  saveRecord(record: NodeRecord): void {
    this.write('.', [{ name: 'admission.json', text: formatRecord(record), mode: SECRET }]);
  }

  /** Writes what etcd reads, and then the record, so that no record describes unwritten files. */
  save(record: NodeRecord, credentials?: Credentials): ConfigChanges {
    const [text, before] = [this.readConfig(), this.readRecord()];
    // Settings that are stored already must not keep a node from its new certificates.
    const isStored = (['etcdConfig', 'listeners'] as const).every((part) =>
      isDeepStrictEqual(record[part], before?.[part]),
    );
    if (!isStored) checkGateConfig(record);
    const settled =
      text !== null && before
        ? updateEtcdYaml(this.dir, text, before, record)
        : renderEtcdYaml(this.dir, record);
    // A renewal must not make a restart due. So a node without the keys gets them with its next settings.
    const hadList = usesRevocationList(this);
    const getsList = hadList || !credentials || text === null || !before || !this.hasLog();
    const config = getsList ? withListKeys(settled, this.revocationListPath) : settled;
    refuseNewConflicts(this.configPath, text ?? '', config);
    if (credentials) {
      refuseUnusable(this, credentials);
      refuseOtherPeerName(this.configPath, config, credentials);
    }
    const hasNewCa = credentials ? this.#install(credentials) : false;
    if (getsList) repairRevocationList(this);
    if (getsList && !hadList && text !== null) {
      this.write('tls', [{ name: SINCE_FILE, text: '', mode: PUBLIC }]);
    }

    if (text !== null && !before) this.#setAside('.', ['etcd.yaml']);
    const settings = changedSettings(text ?? '', config);
    const isNewToEtcd = settings.some(needsRestart);
    const modifiedAt = isNewToEtcd ? undefined : this.#timeOf('etcd.yaml');
    this.write('.', [
      { name: 'etcd.yaml', text: config, mode: PUBLIC, modifiedAt },
      { name: 'name', text: memberNameOf(record), mode: PUBLIC },
    ]);
    this.saveRecord(record);
    return { settings, restartDue: hasNewCa || isNewToEtcd };
  }

  /** Adds the lines that an earlier joingate left out of `etcd.yaml`. It needs no gate. */
  completeConfig(record: NodeRecord): ConfigChanges {
    const text = this.readConfig();
    if (text === null) return { settings: [], restartDue: false };
    const config = updateEtcdYaml(this.dir, text, record, record);
    const settings = changedSettings(text, config);
    if (settings.length > 0) this.write('.', [{ name: 'etcd.yaml', text: config, mode: PUBLIC }]);
    return { settings, restartDue: settings.length > 0 };
  }

  /** Puts files into the subfolder `below`, with the folder's owner. Nothing checks them: see `save`. */
  write(below: '.' | 'tls', files: readonly NewFile[]): void {
    Directory.use(this.dir, below, (directory) => writeAtomically(directory, files, this.#owner));
  }

  /** Whether etcd has written anything here, even if it never got as far as a log. */
  holdsData(): boolean {
    return statEntry(this.dir, 'data/member') !== null;
  }

  /** With a log, etcd restarts as the member that it was, whatever its configuration says. */
  hasLog(): boolean {
    // Only a stat: if etcd ran as root, the folder's owner may not open `member`.
    return this.holdsData() && fs.existsSync(join(this.dataDir, LOG_DIR));
  }

  /** Returns where the data went. It stays inside `data/`, which may be a disk of its own. */
  setDataAside(): string {
    return this.#setAside('data', ['member']);
  }

  /** Makes room for a new node, and returns where the old one went, or null if there was none. */
  reset(): string | null {
    const present = ['data', 'tls', 'etcd.yaml', 'name', 'start.log', 'admission.json'].filter(
      (entry) => statEntry(this.dir, entry),
    );
    if (present.length === 0) return null;
    const data = statEntry(this.dir, 'data');
    if (!data || (data.isDirectory() && data.dev === fs.statSync(this.dir).dev)) {
      return this.#setAside('.', present);
    }
    const places = this.holdsData() ? [this.setDataAside()] : [];
    return [this.#setAside('.', present.slice(1)), ...places].join(' and ');
  }

  /** Returns whether the CAs have changed, which etcd reads only as it starts. */
  #install(credentials: Credentials): boolean {
    const keptCas = (['serverCa', 'peerCa'] as const)
      .filter((which) => this.readCredential(which) === credentials[which])
      .map((which) => CREDENTIAL_FILES[which]);
    const files = Object.entries(CREDENTIAL_FILES).map(([which, name]) => ({
      name,
      text: credentials[which as keyof Credentials],
      mode: PUBLIC,
      modifiedAt: keptCas.includes(name) ? this.#timeOf(`tls/${name}`) : undefined,
    }));
    this.write('tls', [...keepingEarlier(this), ...files]);
    return keptCas.length < 2;
  }

  /** A write that needs no restart keeps a file's time, which `sync` compares with etcd's start. */
  #timeOf(file: string): Date | undefined {
    return statEntry(this.dir, file)?.mtime;
  }

  #setAside(below: string, entries: readonly string[]): string {
    return Directory.use(this.dir, below, (directory) => setAside(directory, entries));
  }
}
