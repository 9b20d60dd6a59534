/** Gathers the facts on which a recovery is decided. It changes nothing. */

import { openSync, realpathSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { parseDocument } from 'yaml';
import { caIdOf } from '../../core/certificates.ts';
import { parseJson, printable } from '../../core/input.ts';
import type {
  Contents,
  KnownMember,
  OwnData,
  RecoveryFacts,
  SignsOfLife,
} from '../../core/plans/recover.ts';
import { originOf, type OwnCluster } from '../../core/restore.ts';
import { isMap } from '../../files/read.ts';
import { closeAfter, ifPresent } from '../directory.ts';
import { LOG_DIR, readDataIdentity } from '../etcd-data.ts';
import { Failure } from '../failure.ts';
import { readIfPresent } from '../files.ts';
import { addressesOf } from '../host.ts';
import type { LocalGate } from '../local-gate.ts';
import type { NodeFolder } from '../node-folder.ts';
import { memberNameOf, type NodeRecord } from '../node-record.ts';
import { checkSnapshotFile } from '../snapshot-file.ts';
import type { Task } from '../task.ts';
import { Database } from './database.ts';
import { OldData } from './old-data.ts';
import { readProgress } from './progress.ts';

const GATE_RECORDS = '/joingate/';

const realPath = (path: string): string => ifPresent(() => realpathSync(path)) ?? resolve(path);

/** What the new cluster is made from: a snapshot, or the node's own data. */
export interface Source {
  /** How messages name it. */
  name: string;
  snapshot: { path: string; checksum: string } | null;
  read<T>(work: (database: Database) => T): T;
}

export function ownDataSource(folder: NodeFolder): Source {
  if (!folder.hasLog()) {
    throw new Failure('refused', `${folder.dataDir} holds no etcd data to recover from.`, {
      remedy: 'Check --node-dir, and mount its disk. To restore a snapshot here, give --snapshot.',
    });
  }
  const old = new OldData(folder);
  return { name: folder.dataDir, snapshot: null, read: (work) => old.read(work) };
}

export async function snapshotSource(path: string, { reporter, signal }: Task): Promise<Source> {
  const name = printable(path);
  if (statSync(path, { throwIfNoEntry: false })?.isFIFO()) {
    throw new Failure('local', `${name} is a pipe, and a snapshot is read more than once.`, {
      remedy: 'Save it as a file, and give that.',
    });
  }
  reporter.doing(`Checking ${name}`);
  const { checksum } = await checkSnapshotFile(path, signal);
  const read = <T>(work: (database: Database) => T): T => {
    try {
      return closeAfter(openSync(path, 'r'), (file) => work(new Database(file)));
    } catch (error) {
      if (!(error instanceof RangeError)) throw error;
      throw new Failure('local', `${name} was taken from a damaged database: ${error.message}.`, {
        remedy: 'Use another snapshot.',
      });
    }
  };
  return { name, snapshot: { path, checksum }, read };
}

/** With another gate's folder no member would answer the probes, and all would seem dead. */
export function refuseOtherGate(folder: NodeFolder, gate: LocalGate): void {
  const caId = caIdOf(folder.readCredential('serverCa') ?? '');
  if (caId === null || gate.caIds.includes(caId)) return;
  throw new Failure(
    'refused',
    `${folder.dir} belongs to another cluster than this gate's folder.`,
    {
      remedy:
        "Its certificates come from another CA. Give that cluster's gate folder as --dir, or another --node-dir.",
    },
  );
}

/** etcd would start on other files than those that a recovery replaces. */
export function refuseDataElsewhere({ dir, configPath, dataDir }: NodeFolder): void {
  const config: unknown = parseDocument(readIfPresent(dir, 'etcd.yaml') ?? '').toJS();
  for (const [key, usual] of Object.entries({
    'data-dir': dataDir,
    'wal-dir': join(dataDir, LOG_DIR),
  })) {
    const given = isMap(config) ? config[key] : undefined;
    if (typeof given !== 'string' || given === '' || realPath(given) === realPath(usual)) continue;
    throw new Failure('refused', `${configPath} sets ${key} to another place than ${usual}.`, {
      remedy: `Stop etcd, move or mount those files there, and set ${key} to that path.`,
    });
  }
}

function* caIdsIn(database: Database): Generator<string> {
  for (const value of database.valuesUnder(GATE_RECORDS)) {
    const record = parseJson(value);
    if (isMap(record) && typeof record.caId === 'string') yield record.caId;
  }
}

async function ownCluster(
  gate: LocalGate,
  record: NodeRecord | null,
  { survivors }: SignsOfLife,
): Promise<OwnCluster> {
  const listed = survivors.flatMap(({ members }) => members);
  const addresses = (await Promise.all(gate.endpoints.map(addressesOf))).flat();
  return {
    caIds: gate.caIds,
    memberIds: listed.map(({ id }) => id),
    memberNames: record ? [memberNameOf(record)] : [],
    hosts: [...addresses, ...(record ? [record.node.address] : [])],
  };
}

function refusalIfForeign(source: Source, { members }: Contents, own: OwnCluster): Failure | null {
  const origin = source.read((database) => originOf(members, caIdsIn(database), own));
  if (origin === 'own') return null;
  const urls = members.flatMap(({ clientUrls }) => clientUrls);
  const where = printable(
    members.map(({ name, clientUrls }) => `${name} at ${clientUrls.join()}`).join(', '),
  );
  return origin === 'other-ca'
    ? new Failure('refused', `${source.name} is from another cluster. Its members are ${where}.`, {
        remedy:
          "They were admitted with another CA. Give a snapshot of this cluster, or that cluster's gate folder as --dir.",
      })
    : new Failure(
        'refused',
        `${source.name} seems to be from another cluster. Its members are ${where}, and this gate's folder knows none of them.`,
        {
          remedy: `Give a snapshot of this cluster. If it is one, add ${printable(urls[0] ?? 'the client URL of one of them')} to endpoints in the gate's joingate.yaml, and run this again.`,
        },
      );
}

/** Damaged data must not stand in the way of a snapshot. */
function readOwnData(folder: NodeFolder, source: Source): OwnData | null {
  const identity = folder.holdsData() ? readDataIdentity(folder.dir, 'data') : null;
  try {
    const { revision, members } = new OldData(folder).contents();
    const stale = readProgress(folder)?.staleMemberIds ?? [];
    const current = members.filter(({ id }) => id === identity?.memberId || !stale.includes(id));
    return identity && { ...identity, revision, members: current, lastIndex: 0 };
  } catch (error) {
    if (!source.snapshot) throw error;
    return identity && { ...identity, revision: 0, members: [], lastIndex: 0 };
  }
}

/** Throws if the source is another cluster's, which no flag overrides. */
export async function gatherFacts(
  folder: NodeFolder,
  gate: LocalGate,
  source: Source,
  { reporter }: Task,
): Promise<Pick<RecoveryFacts, 'own' | 'snapshot' | keyof SignsOfLife>> {
  const own = readOwnData(folder, source);
  const contents = source.read((database) => database.contents());
  const record = folder.readRecord();
  reporter.doing('Looking for members that live');
  const probe = (members: KnownMember[]): Promise<SignsOfLife> =>
    gate.probeForLife([...(own?.members ?? []), ...members]);
  const refusalOf = async (life: SignsOfLife): Promise<Failure | null> =>
    refusalIfForeign(source, contents, await ownCluster(gate, record, life));
  // Another cluster's members are never probed. A living member can still vouch for the source.
  const isDoubtful = (await refusalOf({ survivors: [], peers: [] })) !== null;
  const refusal = isDoubtful ? await refusalOf(await probe([])) : null;
  if (refusal) throw refusal;
  const life = await probe(contents.members);
  const answers = life.survivors.some(({ memberId }) => memberId === own?.memberId);
  if (own && !source.snapshot && !answers) {
    const { lastIndex, memberChangeIndex } = new OldData(folder).logTail();
    own.lastIndex = lastIndex;
    own.hasLaterMembers = memberChangeIndex > source.read((database) => database.appliedIndex());
  }
  return { own, snapshot: source.snapshot && contents, ...life };
}
