import type { Member } from './cluster.ts';
import { withNamesOf } from './corruption-checks.ts';
import type { EtcdConfig } from './etcd-config.ts';
import { splitTuning } from './listeners.ts';
import { clientUrlOf, peerUrlOf } from './ownership.ts';
import type { AdmissionDraft } from './records.ts';
import type { Minor } from './versions.ts';

type Peer = Pick<Member, 'id' | 'name' | 'peerUrls'>;

/** etcd matches `initial-cluster` by URL, so a name that repeats or would break the syntax is replaced. */
function safeName(member: Peer, all: readonly string[]): string {
  const isSafe = /^[\w.-]+$/.test(member.name);
  const isUnique = all.indexOf(member.name) === all.lastIndexOf(member.name);
  return isSafe && isUnique ? member.name : `member-${member.id}`;
}

export function memberConfig(
  own: AdmissionDraft,
  others: readonly Peer[],
  state: 'new' | 'existing',
  tuning: EtcdConfig,
  version: Minor | null = null,
): EtcdConfig {
  const names = [own.memberName, ...others.map(({ name }) => name)];
  const peers = others.flatMap((member) =>
    member.peerUrls.map((url) => `${safeName(member, names)}=${url}`),
  );
  return {
    ...(own.quotaBytes !== undefined && { 'quota-backend-bytes': own.quotaBytes }),
    ...withNamesOf(version, splitTuning(tuning).keys),
    name: own.memberName,
    'initial-cluster': [...peers, `${own.memberName}=${peerUrlOf(own)}`].join(','),
    'initial-cluster-state': state,
    'initial-advertise-peer-urls': peerUrlOf(own),
    'advertise-client-urls': clientUrlOf(own),
  };
}
