/**
 * The phases of a rotation, in the gate's folder. Each writes its files under new names and then
 * replaces the manifest, so a gate sees all of a phase or none of it, whenever the command is killed.
 */

import { randomBytes } from 'node:crypto';
import { lchown, mkdir, open, readdir, rename, rm, stat } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { Authorities, Authority } from '../../adapters/pki/authority.ts';
import { createAuthority } from '../../adapters/pki/x509.ts';
import { UsageError } from '../../core/input.ts';
import type { Phase } from '../../core/rotation.ts';
import {
  formatVersioned,
  MANIFEST_FILE,
  type EtcdAuthorities,
  type Manifest,
  type PairPaths,
  type RotationEntry,
} from './format.ts';
import { loadFolder, readManifest } from './load.ts';
import { replaceFile } from './replace.ts';

/** A subfolder, so that neither `pack` nor a secret that is made from the folder takes the old keys along. */
const RETIRED_DIR = 'retired';
const MAX_FORMER_CAS = 32;
const CA_FILE = /^etcd-(server|peer)-ca(-[0-9a-f]{8}(-trust|-sign)?)?\.(crt|key)$/;

const PORTS = [
  ['serverCa', 'server'],
  ['peerCa', 'peer'],
] as const;

type Files = Record<string, string>;
interface Written {
  files: Files;
  after: Manifest;
}
type Step = (dir: string, before: Manifest) => Promise<Written> | Written;

const stemOf = ({ key }: PairPaths): string => basename(key, '.key');

const bundleOf = (...cas: (Authority | string)[]): string =>
  cas.map((ca) => (typeof ca === 'string' ? ca : ca.certificate.toString())).join('');

function rotationOf({ rotation }: Manifest): RotationEntry {
  if (!rotation) throw new TypeError('A later phase must have been refused before the first.');
  return rotation;
}

/** The folder's CAs, with these in place of the two that sign for etcd. */
export const authoritiesAt = (dir: string, pairs: EtcdAuthorities): Authorities =>
  loadFolder(dir, undefined, { ...readManifest(dir), ...pairs }).authorities;

const trust: Step = async (dir, before) => {
  const { authorities } = loadFolder(dir);
  const mark = randomBytes(4).toString('hex');
  const files: Files = {};
  const other: EtcdAuthorities = { serverCa: before.serverCa, peerCa: before.peerCa };
  const formerCaIds = before.rotation?.formerCaIds ?? [];
  const after: Manifest = { ...before, rotation: { phase: 'trust', other, formerCaIds } };
  for (const [entry, port] of PORTS) {
    const stem = `etcd-${port}-ca-${mark}`;
    const { cert, key } = await createAuthority(`joingate-etcd-${port}-ca@${mark}`);
    files[`${stem}.crt`] = cert;
    files[`${stem}.key`] = key;
    files[`${stem}-trust.crt`] = bundleOf(authorities[port], cert);
    other[entry] = { cert: `${stem}.crt`, key: `${stem}.key` };
    after[entry] = { cert: `${stem}-trust.crt`, key: before[entry].key };
  }
  return { files, after };
};

const sign: Step = (dir, before) => {
  const folder = loadFolder(dir);
  const { other: fresh, formerCaIds } = rotationOf(before);
  const [old, signers] = [folder.authorities, authoritiesAt(dir, fresh)];
  const files: Files = {};
  const rotation: RotationEntry = {
    phase: 'sign',
    other: { serverCa: before.serverCa, peerCa: before.peerCa },
    formerCaIds: [folder.caId ?? '', ...formerCaIds].slice(0, MAX_FORMER_CAS),
  };
  const after: Manifest = { ...before, rotation };
  for (const [entry, port] of PORTS) {
    const cert = `${stemOf(fresh[entry])}-sign.crt`;
    files[cert] = bundleOf(signers[port], old[port]);
    after[entry] = { cert, key: fresh[entry].key };
  }
  return { files, after };
};

const retire: Step = (_dir, before) => {
  const rotation = rotationOf(before);
  const other = { ...rotation.other };
  const after: Manifest = { ...before, rotation: { ...rotation, phase: 'retire', other } };
  for (const [entry] of PORTS) {
    const { cert, key } = other[entry];
    other[entry] = { cert: join(RETIRED_DIR, cert), key: join(RETIRED_DIR, key) };
    after[entry] = { cert: `${stemOf(before[entry])}.crt`, key: before[entry].key };
  }
  return { files: {}, after };
};

const STEPS: Record<Phase, Step> = { trust, sign, retire };

/** root may do this for a gate that runs as someone else, so what it makes is owned like the manifest. */
async function ownLikeManifest(dir: string, path: string): Promise<void> {
  const { uid, gid } = await stat(join(dir, MANIFEST_FILE));
  // That user may have put a link here, and must not get what it leads to.
  if (process.getuid?.() === 0) await lchown(path, uid, gid);
}

/** After a power cut, the manifest must not name a file that the disk never got. */
async function syncFolder(dir: string): Promise<void> {
  const handle = await open(dir, 'r');
  await handle.sync().finally(() => handle.close());
}

async function writeFiles(dir: string, files: Files): Promise<void> {
  const { mode } = await stat(join(dir, MANIFEST_FILE));
  for (const [name, text] of Object.entries(files)) {
    const path = join(dir, name);
    // A run that was killed may have left a part of it. The manifest does not name it yet.
    await rm(path, { force: true });
    const file = await open(path, 'wx', 0o600);
    try {
      await file.writeFile(text);
      await ownLikeManifest(dir, path);
      await file.chmod(mode & 0o660);
      await file.sync();
    } finally {
      await file.close();
    }
  }
  await syncFolder(dir);
}

/** The caller holds the folder's lock, and has found that `phase` may follow the manifest `before`. */
export async function runPhase(dir: string, phase: Phase, before: Manifest): Promise<void> {
  const { files, after } = await STEPS[phase](dir, before);
  await writeFiles(dir, files);
  loadFolder(dir, undefined, after);
  // Under that lock, this can only be left from a run that was killed.
  await rm(join(dir, `${MANIFEST_FILE}.next`), { force: true });
  await replaceFile(dir, MANIFEST_FILE, () => {
    if (isDeepStrictEqual(readManifest(dir), before)) {
      return { text: formatVersioned(after), result: null };
    }
    throw new UsageError(`${MANIFEST_FILE} was changed meanwhile. Run this again.`);
  });
  await syncFolder(dir);
}

/** After `retire`, moves the files of every etcd CA but the two that sign. False if there were none. */
export async function setOldFilesAside(dir: string): Promise<boolean> {
  const { serverCa, peerCa } = readManifest(dir);
  const inUse = [serverCa, peerCa].flatMap(({ cert, key }) => [cert, key]);
  const old = (await readdir(dir)).filter((name) => CA_FILE.test(name) && !inUse.includes(name));
  if (old.length === 0) return false;
  const aside = join(dir, RETIRED_DIR);
  await mkdir(aside, { recursive: true, mode: 0o700 });
  await ownLikeManifest(dir, aside);
  for (const name of old) await rename(join(dir, name), join(aside, name));
  return true;
}
