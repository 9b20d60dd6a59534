/** `recovery.json`: the last recovery in a node's folder, so that the same command never makes a second. */

import { parseJson } from '../../core/input.ts';
import type { FormerCluster } from '../../core/plans/recovered-voter.ts';
import { isMap } from '../../files/read.ts';
import { Directory } from '../directory.ts';
import { readDataIdentity } from '../etcd-data.ts';
import { Failure } from '../failure.ts';
import { readIfPresent, SECRET, writeAtomically } from '../files.ts';
import { ownerToKeep } from '../folder-owner.ts';
import type { NodeFolder } from '../node-folder.ts';
import { NEW_DATA, WORKSPACE } from './workspace.ts';

export const PROGRESS_FILE = 'recovery.json';
const FORMAT_VERSION = 1;

/** It is written once the new data has been checked, and before the old is set aside. */
export interface Progress {
  /** Of the new data. It counts only while the folder holds that data. */
  clusterId: string;
  peerUrl: string;
  /** The snapshot's checksum, or null for the node's own data. */
  snapshot: string | null;
  revision: number;
  isRevisionBumped: boolean;
  former: FormerCluster[];
  /** etcd 3.4 leaves the old members in the restored database file, though not in its cluster. */
  staleMemberIds: string[];
  /** Whether the gate's records have the recovery. */
  isFinished: boolean;
}

/** Null also if it is damaged: the command then decides as it does the first time. */
export function readProgress({ dir }: NodeFolder): Progress | null {
  const stored = parseJson(readIfPresent(dir, PROGRESS_FILE) ?? '');
  const isWhole =
    isMap(stored) &&
    stored.version === FORMAT_VERSION &&
    [stored.former, stored.staleMemberIds].every(Array.isArray);
  return isWhole ? (stored as unknown as Progress) : null;
}

export function saveProgress({ dir }: NodeFolder, progress: Progress): void {
  const text = `${JSON.stringify({ version: FORMAT_VERSION, ...progress }, null, 2)}\n`;
  const [file, owner] = [{ name: PROGRESS_FILE, text, mode: SECRET }, ownerToKeep(dir)];
  Directory.use(dir, '.', (top) => writeAtomically(top, [file], owner));
}

/** For `join` and `found`, whose own advice for such a folder would throw the recovered data away. */
export function refuseUnfinishedRecovery(folder: NodeFolder): void {
  const progress = readProgress(folder);
  const hasData = folder.holdsData();
  // A member boots on its new data as after a restore by hand.
  if (!progress || progress.isFinished || (hasData && folder.readRecord()?.state === 'promoted'))
    return;
  const newData = hasData ? 'data' : `data/${WORKSPACE}/${NEW_DATA}`;
  if (readDataIdentity(folder.dir, newData)?.clusterId !== progress.clusterId) return;
  throw new Failure('refused', `${folder.dir} is from a recovery that never finished.`, {
    remedy: 'Run the same joingate recover command again. It goes on from where it was.',
  });
}
