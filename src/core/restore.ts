/** What etcd's restore tool is asked to do, and whose data it may be given. */

import { hostAndPort } from './addresses.ts';
import type { KnownMember } from './plans/recover.ts';

export interface RestoreTool {
  program: 'etcdctl' | 'etcdutl';
  version: string;
  /** The release that the tool needs in order to raise the revision. Null if it is that or later. */
  bumpNeeds: string | null;
}

const FIRST_PATCH_WITH_BUMP: Partial<Record<string, number>> = { '3.4': 27, '3.5': 10 };

export function restoreToolFor(version: string): RestoreTool {
  const [major, minor, patch = 0] = version.split('.').map(Number);
  const series = [major, minor].join('.');
  const first = FIRST_PATCH_WITH_BUMP[series] ?? 0;
  return {
    program: series === '3.4' ? 'etcdctl' : 'etcdutl',
    version,
    bumpNeeds: patch < first ? `${series}.${first}` : null,
  };
}

/** What etcd's manual suggests: more than a week of a thousand writes a second. */
const REVISION_MARGIN = 1_000_000_000;

/**
 * A revision above any that clients have seen. A margin alone would repeat revisions when one
 * snapshot is restored twice, so the clock is a floor: no cluster writes once a microsecond.
 */
export const safeRevision = (highestKnown: number, nowMs: number): number =>
  Math.max(highestKnown + REVISION_MARGIN, nowMs * 1000);

/** What ties data to the cluster that a gate's folder guards. */
export interface OwnCluster {
  /** The server CA that signs, and those that did before a rotation. */
  caIds: readonly string[];
  /** Of members that have shown a certificate from that CA, this node among them. */
  memberIds: readonly string[];
  memberNames: readonly string[];
  /** Of the gate's endpoints and of this node. */
  hosts: readonly string[];
}

/**
 * etcd's data does not name its cluster, so its members and the gate's records have to. `caIds`
 * are those in its admissions, newest first. They are read last, as that can take the whole file.
 */
export function originOf(
  members: readonly KnownMember[],
  caIds: Iterable<string>,
  own: OwnCluster,
): 'own' | 'other-ca' | 'unknown' {
  const isKnown = ({ id, name }: KnownMember): boolean =>
    own.memberIds.includes(id) || own.memberNames.includes(name);
  if (members.some(isKnown)) return 'own';
  let namesAnotherCa = false;
  for (const caId of caIds) {
    if (own.caIds.includes(caId)) return 'own';
    namesAnotherCa = true;
  }
  if (namesAnotherCa) return 'other-ca';
  const urls = members.flatMap(({ clientUrls, peerUrls }) => [...clientUrls, ...peerUrls]);
  return urls.some((url) => own.hosts.includes(hostAndPort(url)?.host ?? '')) ? 'own' : 'unknown';
}
