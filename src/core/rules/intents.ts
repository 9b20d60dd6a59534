/** How to end an intent that somebody left open (safety rule 8). */

import { memberById, type Cluster } from '../cluster.ts';
import { cameOf, hasPeerUrl } from '../ownership.ts';
import type { Intent } from '../records.ts';
import { promotionCauses } from './promotion.ts';
import { removalCauses } from './removal.ts';

/** The ID of the member that the intent was about, if its effect shows in the member list. */
export function landedOn(cluster: Cluster, intent: Intent): string | null {
  if (intent.kind === 'add') {
    return cluster.members.find((member) => cameOf(cluster, member, intent))?.id ?? null;
  }
  const member = memberById(cluster, intent.member.id);
  const landed = {
    promote: member?.role === 'voter',
    remove: member === undefined,
    move: intent.kind === 'move' && member !== undefined && hasPeerUrl(member, intent.peerUrl),
  }[intent.kind];
  return landed ? intent.member.id : null;
}

/** Whether to make the call again. The cluster may have changed, so the rules are asked afresh. */
export function isWorthRepeating(cluster: Cluster, intent: Intent): boolean {
  // Nobody may be waiting for the credentials. Whoever still wants them asks again.
  if (intent.kind === 'add' || intent.kind === 'move') return false;
  const member = memberById(cluster, intent.member.id);
  if (!member) return false;
  if (intent.kind === 'promote') return promotionCauses(cluster, member).length === 0;
  // These rest on a proof of death, which one look cannot renew: it may have been back since.
  if (intent.cause === 'replaced' || intent.cause === 'orphaned') return false;
  // Safety rule 5: what was decided about a learner does not hold for a voter.
  if (member.role === 'voter' && !intent.wasVoter) return false;
  return removalCauses(cluster, member, intent.force).length === 0;
}
