/** Records that the gate cannot use, and the fix for each that loses the least. */

import { refOf, type Cluster } from '../cluster.ts';
import type { DamagedRecord } from '../damaged-record.ts';
import type { Cause } from '../findings.ts';
import { printable, shellWord } from '../input.ts';
import type { Examined } from '../observation.ts';
import type { RecordKind } from '../records.ts';
import { wellFormedId } from './tokens.ts';

const FAULTS: Record<DamagedRecord['fault'], string> = {
  'not-json': 'is not JSON',
  'wrong-fields': 'does not have the fields that joingate writes there',
  'wrong-key': 'holds a record that belongs under another key',
  'unknown-key': 'is not one that joingate uses, and nothing else may be stored in its ledger',
  'no-lease': 'is the lock, but has no lease, so it would never be freed',
  'long-lease': 'is the lock, but on a far longer lease than any replica takes',
  'newer-format': 'has the newer format',
};

/** What is lost if a record of this kind is deleted. */
const LOSSES: Partial<Record<RecordKind, string>> = {
  admission:
    "Its member stays in the cluster, but can then renew only with the gate's folder as --dir.",
  intent: 'The gate then forgets a change that was under way, so check the members afterwards.',
  unconfirmed: 'The gate then forgets a call that got no answer, so check the members afterwards.',
  removedKey: 'The removed node can then join again by itself, if it still has a valid token.',
  unreachable: 'The gate then counts the silence of that member from the start.',
  recovery: 'Voters from before the last recovery can then come back only as new nodes.',
  client: 'That client can then neither renew nor be revoked, until its name is issued again.',
  rollout: 'A rollout that was under way then ends, so start it again.',
  maintenance:
    'That releases the maintenance lock, so first check that no member is about to go down.',
  serials: "That holder's earlier certificates can then not be revoked.",
  revocations: 'The members keep their lists, but a new one gets none of the revocations so far.',
  event: 'Only that one event is lost.',
};

/** The kinds that are worth a search for an earlier version. The others are cheap to do without. */
export const RESTORABLE: readonly (RecordKind | null)[] = [
  'admission',
  'intent',
  'unconfirmed',
  'removedKey',
  'client',
  'rollout',
  'recovery',
  'maintenance',
  'serials',
  'revocations',
];

function remedyFor({ key, kind, id, fault, earlier }: DamagedRecord): string {
  if (fault === 'newer-format') return 'Upgrade this replica.';
  if (printable(key) !== key || key.includes('\uFFFD')) {
    return 'Its name has bytes that cannot be typed, so the gate did not write it. Delete it with an etcd client library.';
  }
  const word = shellWord(key);
  if (typeof earlier === 'number') {
    return `etcd still has its last good version. To put that back, run: etcdctl get ${word} --rev=${earlier} --print-value-only | etcdctl put ${word}`;
  }
  if (earlier === 'unread') {
    return 'etcd may still have a good version, but did not answer. To look again, run: joingate doctor';
  }
  if (kind === 'token' && wellFormedId(id).length === 0) {
    return `Deleting it would forget the token's uses and any revocation. Make a new token and, to end this one, run: joingate token revoke ${id}`;
  }
  const loss = (kind && earlier !== 'none' && LOSSES[kind]) || 'The gate loses nothing without it.';
  const backup =
    earlier === 'compacted' ? 'Put it back from a backup if you have one, or else delete it. ' : '';
  return `${backup}${loss} To print it and delete it, run: etcdctl del --prev-kv ${word}`;
}

export function recordDamaged(record: DamagedRecord): Cause {
  const { key, fault, version } = record;
  return {
    code: 'RECORD_DAMAGED',
    message: `The record "${printable(key)}" in etcd ${FAULTS[fault]}${version ? ` ${version}` : ''}.`,
    remedy: remedyFor(record),
  };
}

/** A member's name ends in the first digits of its key's ID, and that ID names its admission. */
function withMember({ members }: Cluster, record: DamagedRecord): Cause {
  const suffix = `-${record.id.slice(0, 8)}`;
  const member = record.kind === 'admission' && members.find(({ name }) => name.endsWith(suffix));
  return { ...recordDamaged(record), ...(member && { member: refOf(member) }) };
}

const isTokenOfOpenAdd = ({ records: { intent } }: Cluster, { kind, id }: DamagedRecord): boolean =>
  kind === 'token' && intent?.kind === 'add' && intent.grant.id === id;

/** A damaged one of these stops only the request that reads it. */
const READ_ON_REQUEST: readonly (RecordKind | null)[] = [
  'token',
  'removedKey',
  'client',
  'rollout',
];

const concernsAll = (cluster: Cluster, record: DamagedRecord): boolean =>
  !READ_ON_REQUEST.includes(record.kind) || isTokenOfOpenAdd(cluster, record);

/** Guessing at a record could cost a member, so no member is changed until it is fixed. */
export const recordsAreSound = (cluster: Cluster): Cause[] =>
  cluster.damagedRecords
    .filter((record) => concernsAll(cluster, record))
    .map((record) => withMember(cluster, record));

const STOPS: Partial<Record<RecordKind, string>> = {
  token: 'That token is refused, and the tokens cannot be listed.',
  removedKey: 'The node with that key is refused.',
  client: 'That client cannot renew, and the clients cannot be listed.',
  rollout: 'No rollout can start or go on.',
  serials: "That holder's certificates would not be revoked.",
  revocations: 'No client can be issued or revoked, and a new member gets only part of the list.',
  event: 'The events cannot be listed.',
  snapshot: 'The gate cannot tell how old the last snapshot is.',
};

/** Damage that holds no other node's join back. Only a thorough report has the evidence. */
export const lesserDamage = (cluster: Examined): Cause[] =>
  (cluster.evidence?.damagedRecords ?? [])
    .filter((record) => !isTokenOfOpenAdd(cluster, record))
    .map((record) => {
      const cause = recordDamaged(record);
      const message = [cause.message, record.kind && STOPS[record.kind]].filter(Boolean).join(' ');
      return { ...cause, message, allowsJoins: true };
    });

/** While one is damaged, an admission that is not found may still exist. */
export const admissionsAreSound = (cluster: Cluster): Cause[] =>
  cluster.damagedRecords
    .filter(({ kind }) => kind === 'admission')
    .map((record) => withMember(cluster, record));

/** For a plan that replaces a token's record, whatever that holds now. */
export const overlookingToken = <C extends Cluster>(cluster: C, tokenId: string): C => ({
  ...cluster,
  damagedRecords: cluster.damagedRecords.filter(
    ({ kind, id, fault }) => kind !== 'token' || id !== tokenId || fault === 'newer-format',
  ),
});
