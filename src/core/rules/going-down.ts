/** May this member go down now? */

import {
  isHealthy,
  label,
  quorumAmong,
  refOf,
  votersOf,
  without,
  type Cluster,
  type Member,
} from '../cluster.ts';
import type { Cause } from '../findings.ts';
import { hostOf } from '../remedies.ts';
import { counted } from '../wording.ts';
import { joinsUnderWay, votersAreHealthy } from './health.ts';
import { activeReservation, serverIsExpected } from './join.ts';
import { canHandOver, LEADER_UNKNOWN, worstCase } from './removal.ts';

const isTooSmall = (cluster: Cluster): boolean => votersOf(cluster).length < 3;

/** No wait can cure this, so it is said at once. */
export function survivesOneDown(cluster: Cluster, member: Member): Cause[] {
  if (member.role === 'learner' || !isTooSmall(cluster)) return [];
  return [
    {
      code: 'QUORUM_AT_RISK',
      member: refOf(member),
      message: `The cluster has ${counted(votersOf(cluster).length, 'voter')}, so it stops while ${label(member)} is down.`,
      remedy: 'Bring it to three voters first. To accept the outage, add --force.',
    },
  ];
}

/** Counts a change that got no answer as made, if that would harm the quorum. */
export function majorityRemains(cluster: Cluster, member: Member): Cause[] {
  if (member.role === 'learner' || isTooSmall(cluster)) return [];
  const { voters, caveat } = worstCase(cluster);
  const quorum = quorumAmong(
    voters.map((voter) => (voter.id === member.id ? { ...voter, state: 'unreachable' } : voter)),
  );
  if (quorum.available) return [];
  const sick = voters.filter((voter) => voter.id !== member.id && !isHealthy(voter));

  return [
    {
      code: 'QUORUM_AT_RISK',
      member: refOf(member),
      message: `With ${label(member)} down, ${quorum.healthy} of ${quorum.voters} voters would be healthy, and the cluster needs ${quorum.needed}.${caveat}`,
      remedy:
        sick.length > 0
          ? `Bring ${sick.map(hostOf).join(' and ')} back first.`
          : 'If a member is in maintenance, wait for that to end. If a change is unconfirmed, repeat it, or wait: the gate stops counting it after two hours.',
    },
  ];
}

/** For a member that runs. With `force`, an unhealthy voter matters only if the majority needs it. */
export function goingDownCauses(cluster: Cluster, member: Member, force: boolean): Cause[] {
  const reservation = activeReservation(cluster);
  const checkPort = `Check that the gate reaches the client port of ${hostOf(member)}.`;
  const sick = force ? [] : votersAreHealthy(without(cluster, [member]));
  return [
    ...joinsUnderWay(cluster),
    ...(reservation ? [serverIsExpected(reservation)] : []),
    ...(cluster.leaderId === null ? [LEADER_UNKNOWN] : canHandOver(member, checkPort)),
    // The caller waits for a sick voter, and QUORUM_AT_RISK would end that wait.
    ...(sick.length > 0 ? sick : majorityRemains(cluster, member)),
  ];
}
