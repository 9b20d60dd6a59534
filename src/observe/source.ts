/** Chooses the member that an observation relies on, and reads its member list and records. */

import type { RecordRef, RecordKind, Records, RecordTypes } from '../core/records.ts';
import { awaitedFounders } from '../store/awaited-founders.ts';
import { decodeSound } from '../store/codec.ts';
import type { EtcdAccess } from '../store/endpoints.ts';
import {
  EtcdFault,
  orFault,
  type Entry,
  type Etcd,
  type ListedMember,
  type Query,
  type RangeAnswer,
} from '../store/etcd.ts';
import { otherCluster, unreachable } from '../store/faults.ts';
import { LEDGER, MAINTENANCE_KEY, recordKey } from '../store/keys.ts';
import type { ProbeResult, Prober } from './prober.ts';

const MAX_ATTEMPTS = 4;

interface MembersAndEntries {
  members: ListedMember[];
  entries: Entry[];
  revision: number;
}

/** What a probe has read of one member: its list, and then its ledger, linearizably. */
type Probed = Pick<ProbeResult, 'url' | 'members'> & { ledger: RangeAnswer };

/**
 * Adds the two locks, the last recovery, and the token of an open add: whichever request finishes that add must
 * count its use.
 */
export function refsToRead(asked: readonly RecordRef[], ledger: readonly Entry[]): RecordRef[] {
  const [intent] = decodeSound('intent', ledger);
  const refs: RecordRef[] = [
    ...asked,
    { kind: 'lock' },
    { kind: 'recovery' },
    { kind: 'maintenance' },
  ];
  return intent?.kind === 'add' ? [...refs, { kind: 'token', id: intent.grant.id }] : refs;
}

export function recordsOf(entries: readonly Entry[], refs: readonly RecordRef[]): Records {
  const byId = <Kind extends RecordKind>(kind: Kind): Map<string, RecordTypes[Kind] | null> =>
    new Map(
      refs
        .filter((ref) => ref.kind === kind)
        .map((ref) => {
          const [record] = decodeSound(
            kind,
            entries.filter(({ key }) => key === recordKey(ref)),
          );
          return [ref.id ?? '', record ?? null];
        }),
    );
  return {
    intent: decodeSound('intent', entries)[0] ?? null,
    admissions: decodeSound('admission', entries),
    unconfirmed: decodeSound('unconfirmed', entries),
    unreachable: decodeSound('unreachable', entries),
    reservation: decodeSound('reservation', entries)[0] ?? null,
    recovery: decodeSound('recovery', entries)[0] ?? null,
    tokens: byId('token'),
    removedKeys: byId('removedKey'),
    clients: byId('client'),
    rollouts: byId('rollout'),
  };
}

const fingerprint = (entries: readonly Entry[]): string =>
  entries.map(({ key, revision }) => `${key}@${revision}`).join();

const isSameList = (a: ListedMember[] | null, b: ListedMember[]): boolean =>
  JSON.stringify(a) === JSON.stringify(b);

/**
 * etcd cannot list members and read keys in one transaction. So one of the two must be the same
 * before and after the other is read; otherwise a learner that was added in between would seem to
 * have no admission. Usually the list is, and the probe has already read it once.
 *
 * The probe's linearizable read has made this member current, so the reads here need no quorum.
 */
export async function readMembersAndEntries(
  etcd: Etcd,
  { url, members: probed, ledger }: Probed,
  asked: readonly RecordRef[],
  timeoutMs: number,
): Promise<MembersAndEntries> {
  let before = ledger;
  for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
    const keys = new Set(refsToRead(asked, before.entries).map(recordKey));
    const [members, ...others] = await Promise.all([
      etcd.listMembers(url, timeoutMs),
      ...[...keys].map((key) => etcd.range(url, { key, serializable: true }, timeoutMs)),
    ]);
    if (others.some(({ clusterId }) => clusterId !== ledger.clusterId)) {
      throw new EtcdFault('unavailable', 'another cluster has started there');
    }
    const after = isSameList(probed, members)
      ? before
      : await etcd.range(url, { key: LEDGER, prefix: true, serializable: true }, timeoutMs);
    if (fingerprint(before.entries) === fingerprint(after.entries)) {
      const entries = [after, ...others].flatMap((answer) => answer.entries);
      return { members, entries, revision: after.revision };
    }
    before = after;
  }
  throw new EtcdFault('unavailable', 'the records kept changing');
}

const LOCAL_READ_TIMEOUT_MS = 200;

export interface Source extends MembersAndEntries {
  result: ProbeResult;
  hasQuorum: boolean;
}

export const answersOf = ({ results }: Prober): ProbeResult[] =>
  [...results.values()].filter((result): result is ProbeResult => !(result instanceof EtcdFault));

/** The answers from one cluster. The best source comes first. */
export function answersFrom(prober: Prober, clusterId: string | null): ProbeResult[] {
  const answers = answersOf(prober);
  // In a split brain the longer member list is the real one. Then the leader, then who is furthest ahead.
  const rank = ({ members, status }: ProbeResult): number[] => [
    members?.length ?? 0,
    Number(status.leaderId === status.memberId),
    status.appliedIndex,
  ];
  const byRank = (a: ProbeResult, b: ProbeResult): number =>
    rank(b)
      .map((value, index) => value - (rank(a)[index] ?? 0))
      .find(Boolean) ?? 0;
  return answers.filter(({ status }) => status.clusterId === clusterId).sort(byRank);
}

function nobodyAnswers(prober: Prober, ours: ProbeResult[]): Error {
  const faultOf = (result: ProbeResult | EtcdFault): EtcdFault => {
    if (result instanceof EtcdFault) return result;
    if (result.quorumFault?.kind === 'denied') return result.quorumFault;
    if (result.status.isLearner) {
      return new EtcdFault('not-for-learner', 'it is a learner, which lists no members');
    }
    if (!ours.includes(result)) return otherCluster(result.status.clusterId);
    return new EtcdFault('unavailable', 'it gave its status, but no member list');
  };
  return unreachable(
    prober.seeds,
    new Map([...prober.results].map(([url, r]) => [url, faultOf(r)])),
  );
}

export async function findSource(
  prober: Prober,
  ours: ProbeResult[],
  asked: readonly RecordRef[],
  access: EtcdAccess,
): Promise<Source> {
  const { etcd, endpoints, timeoutMs } = access;
  for (const result of ours) {
    const { ledger } = result;
    if (!ledger) continue;
    const read = await orFault(
      readMembersAndEntries(etcd, { ...result, ledger }, asked, timeoutMs),
    );
    if (!(read instanceof EtcdFault)) {
      return { ...read, result: { ...result, members: read.members }, hasQuorum: true };
    }
    if (read.kind === 'timeout') break;
  }
  const [result] = ours;
  const members = result?.members ?? [...endpoints.members];
  const isDenied = ours.some(({ quorumFault }) => quorumFault?.kind === 'denied');
  if (!result || members.length === 0 || isDenied) {
    throw (await awaitedFounders(access, prober.results)) ?? nobodyAnswers(prober, ours);
  }
  // Without quorum the records only give members their names, so they may be old or missing.
  const readCopy = async (query: Query): Promise<Pick<RangeAnswer, 'entries' | 'revision'>> => {
    const withinMs = LOCAL_READ_TIMEOUT_MS + result.latencyMs;
    const copy = await orFault(etcd.range(result.url, { ...query, serializable: true }, withinMs));
    return copy instanceof EtcdFault ? { entries: [], revision: 0 } : copy;
  };
  const [{ entries: ledger, revision }, maintenance] = await Promise.all([
    readCopy({ key: LEDGER, prefix: true }),
    readCopy({ key: MAINTENANCE_KEY }),
  ]);
  const entries = [...ledger, ...maintenance.entries];
  return { result, members, entries, revision, hasQuorum: false };
}
