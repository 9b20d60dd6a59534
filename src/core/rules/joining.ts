/** Tells a join that is on time, which is no fault, from one that is late. */

import { label, refOf, type Cluster, type Member } from '../cluster.ts';
import { isoTime } from '../durations.ts';
import type { Cause } from '../findings.ts';
import { printable } from '../input.ts';
import { MINUTE_MS } from '../limits.ts';
import { admissionOf, wasAddedBy } from '../ownership.ts';
import type { AdmissionDraft } from '../records.ts';

const JOIN_LATE_MS = MINUTE_MS;

const NOTHING_TO_DO = 'Nothing needs doing. Nodes join one at a time.';

/** For a moment after etcd has added a learner, only the open intent knows whose it is. */
function draftOf(cluster: Cluster, learner: Member): AdmissionDraft | undefined {
  const { intent } = cluster.records;
  const isBeingAdded = intent?.kind === 'add' && wasAddedBy(cluster, learner, intent);
  return isBeingAdded ? intent.draft : admissionOf(cluster, learner.id);
}

function lateAt(cluster: Cluster, learner: Member): number {
  const draft = draftOf(cluster, learner);
  if (draft) {
    // A large database takes minutes to copy.
    const isCopying = learner.state === 'catching-up';
    return draft.admittedAt + (isCopying ? draft.ttlMs : Math.min(JOIN_LATE_MS, draft.ttlMs / 2));
  }
  // A stock k3s or rke2 server adds itself, once the gate has authorized its address.
  const { reservation } = cluster.records;
  const isAuthorized = reservation !== null && learner.hosts.includes(reservation.address);
  return isAuthorized ? reservation.until + JOIN_LATE_MS : -Infinity;
}

function stageOf({ state }: Member): string {
  if (state === 'healthy') return 'has caught up';
  return state === 'catching-up' ? 'is catching up' : 'does not answer yet';
}

/** Null for a join that is late, and for a member that the gate did not expect. */
export function joinOnTime(cluster: Cluster, member: Member): Cause | null {
  const isJoining = cluster.hasQuorum && member.role === 'learner' && member.state !== 'foreign';
  if (!isJoining || cluster.observedAt >= lateAt(cluster, member)) return null;
  const draft = draftOf(cluster, member);
  const who = printable(draft?.nodeName ?? member.nodeName ?? member.hosts[0] ?? member.id);
  const deadline = draft
    ? ` If its node goes silent, the join ends at ${isoTime(draft.expiresAt)}.`
    : '';
  return {
    code: member.state === 'unstarted' ? 'MEMBER_UNSTARTED' : 'JOIN_IN_PROGRESS',
    member: refOf(member),
    isNormal: true,
    message: `${who} is joining: ${label(member)} is still a learner, and ${stageOf(member)}.${deadline}`,
    remedy: NOTHING_TO_DO,
  };
}
