/** The join of a stock k3s or rke2 server, of which the gate knows only the source IP. */

import { isHealthy, without, type Cluster, type Member } from '../cluster.ts';
import type { Cause } from '../findings.ts';
import type { AccessGrant } from '../grants.ts';
import { RESERVATION_MS } from '../limits.ts';
import { tokenRecord, type Observation } from '../observation.ts';
import { isOwnLearner } from '../ownership.ts';
import type { Policy } from '../policy.ts';
import type { RecordUpdate, Reservation } from '../records.ts';
import { activeReservation, joinCauses } from '../rules/join.ts';
import { joinBlockers } from '../rules/health.ts';
import { hasUseLeft } from '../rules/tokens.ts';
import { needExamination } from './examination.ts';
import { answer, refuseAny, type Outcome } from './outcome.ts';
import { planDueAction } from './reconcile.ts';

/** It added itself, and was restarted before its etcd ran. It will take that member for its own. */
const earlierAttempts = (cluster: Cluster, address: string): Member[] =>
  cluster.members.filter(
    (member) =>
      member.role === 'learner' &&
      member.state === 'unstarted' &&
      member.hosts.includes(address) &&
      !isOwnLearner(cluster, member),
  );

/** The cluster as a stock server at this address sees it, with no learner of its own in the way. */
export const asStockServerSees = <C extends Cluster>(cluster: C, address: string): C =>
  without(cluster, earlierAttempts(cluster, address));

function stockServerCauses(cluster: Cluster, address: string, policy: Policy): Cause[] {
  const others = asStockServerSees(cluster, address);
  const candidate = { name: null, address, sans: [], version: null, clockAheadMs: null };
  // A healthy member does not ask to join, so its host is only passing the request on.
  const isBalancer = ({ code, member }: Cause): boolean =>
    code === 'ADDRESS_CONFLICT' && others.members.some((m) => m.id === member?.id && isHealthy(m));
  return joinCauses(others, candidate, policy).filter((cause) => !isBalancer(cause));
}

/** Keeps other nodes out while this server adds itself. Asking again never makes that longer. */
function reserve(cluster: Cluster, address: string): RecordUpdate | undefined {
  if (activeReservation(cluster) || earlierAttempts(cluster, address).length > 0) return undefined;
  const memberIds = cluster.members.map(({ id }) => id);
  const record: Reservation = { address, until: cluster.observedAt + RESERVATION_MS, memberIds };
  // An intent and a reservation guard against each other, so two nodes cannot both be let in at once.
  // In the same way, no node is let in while a maintenance begins.
  return {
    writes: [{ kind: 'reservation', record }],
    guards: [{ kind: 'intent' }, { kind: 'maintenance' }],
  };
}

export interface StockServerRequest {
  address: string;
  grant: AccessGrant;
  policy: Policy;
}

/** Its result is the member list, with which the server then adds itself to etcd. */
export const planStockServer = (
  observation: Observation,
  { address, grant, policy }: StockServerRequest,
): Outcome<Member[]> =>
  refuseAny(hasUseLeft(grant, tokenRecord(observation, grant.id), null)) ??
  // Without quorum the member list may be old, and a conflict could name the wrong member.
  refuseAny(observation.hasQuorum ? [] : joinBlockers(observation)) ??
  planDueAction(observation) ??
  needExamination(observation, policy) ??
  refuseAny(stockServerCauses(observation, address, policy)) ??
  answer(observation.members, reserve(observation, address));
