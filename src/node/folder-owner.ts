/** Makes a node's folder, and keeps it in the hands of the user that etcd runs as. */

import * as fs from 'node:fs';
import { dirname } from 'node:path';
import { UsageError } from '../core/input.ts';
import { closeAfter, Directory, ifPresent, type Owner } from './directory.ts';
import { openToParse, statEntry } from './files.ts';

/** When root renews, etcd's user must be able to read the new files as it did the old. */
export function ownerToKeep(dir: string): Owner | null {
  if (process.getuid?.() !== 0) return null;
  const key = ifPresent(() =>
    closeAfter(openToParse(dir, 'tls/node.key'), (file) => fs.fstatSync(file)),
  );
  if (!key) return null;
  const folder = fs.statSync(dir);
  // The folder's owner could link to anyone's key, and must not choose who gets the new files.
  const isOthers = folder.uid !== 0 && key.uid !== folder.uid;
  const isLinked =
    key.nlink > 1 ||
    ['tls', 'tls/node.key'].some((entry) => statEntry(dir, entry)?.isSymbolicLink());
  const { uid, gid } = isOthers && isLinked ? folder : key;
  return { uid, gid };
}

/** Only the last folder gets `mode`. Node's own recursive mkdir never returns under /proc. */
export function makeFolder(dir: string, mode?: number): void {
  if (fs.existsSync(dir)) return;
  makeFolder(dirname(dir));
  fs.mkdirSync(dir, { mode });
}

/** Makes the folder with `tls/` and `data/`, and gives them to `owner`. */
export function makeFolders(dir: string, owner: Owner | null): void {
  if (statEntry(dir, 'token-secrets.json')) {
    throw new UsageError(`${dir} is a gate's folder. Give the node its own as --node-dir.`);
  }
  makeFolder(dir, 0o700);
  // First, so that the links inside are followed with the new owner's rights.
  if (owner) fs.lchownSync(dir, owner.uid, owner.gid);
  Directory.use(dir, '.', (top) => {
    for (const [name, files] of Object.entries({ tls: ['node.key'], data: [] })) {
      const entry = statEntry(dir, name);
      if (!entry) fs.mkdirSync(top.at(name), { mode: 0o700 });
      top.enter(name, (directory) => {
        if (owner && !entry?.isSymbolicLink()) directory.handOver(owner, files);
      });
    }
    fs.fsyncSync(top.descriptor);
  });
}
