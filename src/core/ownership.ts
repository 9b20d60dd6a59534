/** What the gate's records say about a member. Where they differ, etcd's member list is right. */

import { canonicalUrl, httpsUrl } from './addresses.ts';
import { memberById, type Cluster, type Member } from './cluster.ts';
import type { MemberRef } from './findings.ts';
import type {
  AdmissionRecord,
  FormerVoter,
  AdmissionDraft,
  UnconfirmedChange,
  Intent,
  AddIntent,
} from './records.ts';

export const peerUrlOf = (draft: AdmissionDraft): string => httpsUrl(draft.address, draft.peerPort);

export const clientUrlOf = (draft: AdmissionDraft): string =>
  httpsUrl(draft.address, draft.clientPort);

export const hasPeerUrl = (member: { peerUrls: string[] }, url: string): boolean =>
  member.peerUrls.some((own) => canonicalUrl(own) === url);

/** The member as its admission records it. It may no longer be in the member list. */
export const recordedMember = ({ memberId, memberName }: AdmissionRecord): MemberRef => ({
  id: memberId,
  name: memberName,
});

export const admissionOf = (cluster: Cluster, memberId: string): AdmissionRecord | undefined =>
  cluster.records.admissions.find((admission) => admission.memberId === memberId);

export const admissionOfKey = (cluster: Cluster, keyId: string): AdmissionRecord | undefined =>
  cluster.records.admissions.find((admission) => admission.keyId === keyId);

/** Only a name with a suffix counts: the suffix comes from the key, and kubeadm could pick a bare name. */
const runsAs = (member: Member, { memberName, nodeName }: AdmissionDraft): boolean =>
  member.name === memberName && memberName !== nodeName;

/**
 * Whether `member` is what this add would have made. It may have started: its node can still hold
 * the credentials of an earlier admission.
 */
export const wasAddedBy = (cluster: Cluster, member: Member, intent: Intent | null): boolean =>
  intent?.kind === 'add' &&
  member.role === 'learner' &&
  (member.state === 'unstarted' || runsAs(member, intent.draft)) &&
  hasPeerUrl(member, peerUrlOf(intent.draft)) &&
  !admissionOf(cluster, member.id);

/** The unconfirmed add that took effect late and created this learner, if there is one. */
export const lateAddOf = (cluster: Cluster, member: Member): UnconfirmedChange | undefined =>
  cluster.records.unconfirmed.find(({ intent }) => wasAddedBy(cluster, member, intent));

/** The only members that the gate may remove without being asked (safety rule 5). */
export const isOwnLearner = (cluster: Cluster, member: Member): boolean =>
  member.role === 'learner' &&
  (admissionOf(cluster, member.id) !== undefined ||
    wasAddedBy(cluster, member, cluster.records.intent) ||
    lateAddOf(cluster, member) !== undefined);

/** The unconfirmed changes to this member. */
export const unconfirmedFor = (cluster: Cluster, member: Member): Intent[] =>
  cluster.records.unconfirmed
    .map(({ intent }) => intent)
    .filter((intent) => intent.kind !== 'add' && intent.member.id === member.id);

/** Whether a removal of this member was sent and may still take effect. */
export const mayBeLeaving = (cluster: Cluster, member: Member): boolean =>
  unconfirmedFor(cluster, member).some(({ kind }) => kind === 'remove');

export interface AdmittedMember {
  admission: AdmissionRecord;
  member: Member;
}

function withMember(
  cluster: Cluster,
  admission: AdmissionRecord | undefined,
): AdmittedMember | null {
  const member = admission && memberById(cluster, admission.memberId);
  return member ? { admission, member } : null;
}

export const admittedByKey = (cluster: Cluster, keyId: string): AdmittedMember | null =>
  withMember(cluster, admissionOfKey(cluster, keyId));

export const admittedById = (cluster: Cluster, admissionId: string): AdmittedMember | null =>
  withMember(
    cluster,
    cluster.records.admissions.find(({ id }) => id === admissionId),
  );

/** The unconfirmed changes that can have no effect after `done`, and so can be forgotten. */
export function unconfirmedEndedBy(
  cluster: Cluster,
  done: Exclude<Intent, AddIntent>,
): UnconfirmedChange[] {
  const member = memberById(cluster, done.member.id);
  return cluster.records.unconfirmed.filter((change) => {
    const { intent } = change;
    if (intent.kind === 'add') return member !== undefined && change === lateAddOf(cluster, member);
    if (intent.member.id !== done.member.id) return false;
    if (intent.kind === 'move' && done.kind === 'move') return intent.peerUrl === done.peerUrl;
    return done.kind === 'remove' || done.kind === intent.kind;
  });
}

/** Until it replaces its key, a node may also have one that was certified offline. */
export const mayUseKey = (
  admission: Pick<FormerVoter, 'keyId' | 'nextKeyId' | 'keyReplacedAt'>,
  keyId: string,
): boolean =>
  admission.keyReplacedAt === undefined || [admission.keyId, admission.nextKeyId].includes(keyId);
