/** What the gate does without being asked. */

import { type Cluster, type Member } from '../cluster.ts';
import type { Cause } from '../findings.ts';
import { matchNodes, type KubeNode } from '../nodes.ts';
import type { Observation } from '../observation.ts';
import { admissionOf } from '../ownership.ts';
import type { Policy } from '../policy.ts';
import { dueAction } from '../rules/due-actions.ts';
import { changeBlockers, knowledgeBlockers } from '../rules/health.ts';
import { isInTimelyMaintenance } from '../rules/maintenance.ts';
import { orphanRemoval, orphansAmong } from '../rules/orphans.ts';
import { removalCauses } from '../rules/removal.ts';
import { countdown, needWatches, requireDead } from './dead-members.ts';
import {
  answer,
  change,
  needEvidence,
  refuseAny,
  withNotes,
  type ChangeFirst,
  type Outcome,
} from './outcome.ts';

/** Promotes or removes a learner whose time is up. Null if none is due, or no change can be made. */
export function planDueAction(cluster: Cluster): ChangeFirst | null {
  const intent = changeBlockers(cluster).length === 0 && dueAction(cluster);
  if (!intent) return null;
  // A call from the owner extends the admission, and so overrules an expiry that was just decided.
  const expiring =
    intent.kind === 'remove' &&
    intent.cause === 'expired' &&
    admissionOf(cluster, intent.member.id);
  return {
    kind: 'change-first',
    intent,
    guards: expiring ? [{ kind: 'admission', id: expiring.keyId }] : [],
  };
}

/** Does all that is due, and answers with what blocks more. With nothing due it writes nothing. */
export const planReconcile = (observation: Observation): Outcome<Cause[]> =>
  refuseAny(knowledgeBlockers(observation)) ??
  planDueAction(observation) ??
  answer(changeBlockers(observation));

export interface OrphanRequest {
  nodes: readonly KubeNode[];
  policy: Policy;
}

export const orphansOf = (cluster: Cluster, { nodes, policy }: OrphanRequest): Member[] =>
  orphansAmong(matchNodes(cluster.members, nodes), policy).filter(
    (orphan) => !isInTimelyMaintenance(cluster, orphan),
  );

function removeOrphan(
  observation: Observation,
  orphan: Member,
  policy: Policy,
): Outcome<undefined> {
  if (removalCauses(observation, orphan, false).length > 0) return answer(undefined);
  const objection = requireDead(observation, [orphan], { isProof: true }, () => '');
  if (objection) return objection.kind === 'refuse' ? answer(undefined) : objection;
  // Its Node may have come back while the member was being watched.
  const { nodes } = observation.evidence;
  if (nodes === undefined) return needEvidence({ kind: 'nodes' });
  const isStillOrphan =
    nodes !== null && orphansOf(observation, { nodes, policy }).includes(orphan);
  return isStillOrphan ? change(orphanRemoval(orphan, policy), undefined) : answer(undefined);
}

/** Removes one dead voter that has no Node, once its grace is over. The graces run side by side. */
export function planOrphanRemoval(
  observation: Observation,
  request: OrphanRequest,
): Outcome<undefined> {
  const { policy } = request;
  const orphans = orphansOf(observation, request);
  const objection =
    refuseAny(changeBlockers(observation)) ?? needWatches(observation, orphans, { isProof: false });
  if (objection) return objection;
  const graces = orphans.map((orphan) =>
    countdown(observation, orphan, policy.orphanGraceMs, policy),
  );
  const due = orphans.find((_, index) => graces[index]?.leftMs === 0);
  return withNotes(
    due ? removeOrphan(observation, due, policy) : answer(undefined),
    graces.flatMap(({ notes }) => notes),
  );
}
