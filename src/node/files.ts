/** Files in a node's folder. `top` is that folder, and `file` is a path below it. */

import { randomBytes } from 'node:crypto';
import { basename, dirname, join } from 'node:path';
import { closeAfter, Directory, ifPresent, type Owner } from './directory.ts';
import * as fs from 'node:fs';

const { O_RDONLY } = fs.constants;

/** Only for what the folder's owner could read too, so the text may be written back or shown. */
export const openAsOwner = (top: string, file: string): number =>
  Directory.use(top, dirname(file), (directory) => directory.open(basename(file), O_RDONLY));

/** Also opens a file of root's own, such as a restored one. Parse its text, and never copy it. */
export const openToParse = (top: string, file: string): number =>
  Directory.use(
    top,
    dirname(file),
    (directory) =>
      directory.openUnlinked(basename(file)) ?? directory.open(basename(file), O_RDONLY),
  );

export const readIfPresent = (top: string, file: string, open = openToParse): string | null =>
  ifPresent(() => closeAfter(open(top, file), (opened) => fs.readFileSync(opened, 'utf8')));

export const readBytesIfPresent = (top: string, file: string): Buffer | null =>
  ifPresent(() => closeAfter(openToParse(top, file), (opened) => fs.readFileSync(opened)));

/** Of the entry itself, also if it is a link. */
export const statEntry = (top: string, file: string): fs.Stats | null =>
  ifPresent(() =>
    Directory.use(top, dirname(file), (directory) =>
      directory.change(() => fs.lstatSync(directory.at(basename(file)))),
    ),
  );

export const SECRET = 0o600;
export const PUBLIC = 0o644;

export interface NewFile {
  name: string;
  text: string | Uint8Array;
  mode: number;
  /** Now, unless it is given. */
  modifiedAt?: Date;
}

/** After a power cut each file is the old one or the new one, whole and with its mode and owner. */
export function writeAtomically(
  directory: Directory,
  files: readonly NewFile[],
  owner: Owner | null,
): void {
  for (const { name, text, mode, modifiedAt } of files) {
    const draft = directory.at(`${name}.${randomBytes(4).toString('hex')}.tmp`);
    const descriptor = directory.change(() => fs.openSync(draft, 'wx', mode));
    try {
      fs.writeFileSync(descriptor, text);
      if (modifiedAt) fs.futimesSync(descriptor, modifiedAt, modifiedAt);
      if (owner) fs.fchownSync(descriptor, owner.uid, owner.gid);
      fs.fsyncSync(descriptor);
      directory.change(() => fs.renameSync(draft, directory.at(name)));
    } catch (error) {
      directory.change(() => ifPresent(() => fs.unlinkSync(draft)));
      // A write through a descriptor fails with no path, and a draft's name would mean nothing.
      throw Object.assign(error as Error, { path: directory.at(name) });
    } finally {
      fs.closeSync(descriptor);
    }
  }
  fs.fsyncSync(directory.descriptor);
}

/** Moves entries into a new folder beside them, and returns its path. A link moves as a link. */
export function setAside(directory: Directory, entries: readonly string[]): string {
  const stamp = new Date().toISOString().replace(/[-:]|\.\d+/g, '');
  const name = basename(directory.change(() => fs.mkdtempSync(directory.at(`aside-${stamp}-`))));
  directory.enter(name, (aside) => {
    for (const entry of entries) {
      aside.change(() => fs.renameSync(directory.at(entry), aside.at(entry)));
    }
  });
  fs.fsyncSync(directory.descriptor);
  return join(directory.path, name);
}
