/** Rules about the cluster alone. They apply to every joiner, so `members` and `doctor` show them. */

import {
  describeFailure,
  isHealthy,
  label,
  learnersOf,
  memberById,
  refOf,
  sentence,
  votersOf,
  majorityOf,
  type Cluster,
  type Member,
} from '../cluster.ts';
import { isoTime } from '../durations.ts';
import type { Cause } from '../findings.ts';
import { isNameUntilStarted } from '../founding.ts';
import { printable } from '../input.ts';
import { admissionOf, isOwnLearner } from '../ownership.ts';
import {
  hostOf,
  NO_REMOVAL,
  reclaimCommand,
  removeCommand,
  restartOrRemove,
  serviceOf,
} from '../remedies.ts';
import { recordsAreSound } from './damage.ts';
import { corruptAlarm } from './corruption.ts';
import { joinOnTime } from './joining.ts';
import { isInTimelyMaintenance, nobodyIsInMaintenance } from './maintenance.ts';
import { runningVoter } from './slow-voters.ts';

type ClusterRule = (cluster: Cluster) => Cause[];

const hasQuorum: ClusterRule = (cluster) => {
  if (cluster.hasQuorum) return [];
  const voters = votersOf(cluster);
  const alive = voters.filter((voter) => voter.alive);
  const silent = voters.filter((voter) => !voter.alive);
  const needed = majorityOf(voters.length);
  return [
    {
      code: 'NO_QUORUM',
      message:
        `The cluster has no leader. It needs ${needed} of its ${voters.length} voters, and ` +
        (alive.length > 0 ? `these answer: ${alive.map(label).join(', ')}.` : 'none answers.'),
      remedy:
        alive.length >= needed
          ? 'An election takes a few seconds. If this lasts, check the network between the members.'
          : `Restart the dead first: ${silent.map(hostOf).join(', ')}. If they are gone for good, run: joingate doctor`,
    },
  ];
};

const isOneCluster: ClusterRule = ({ partitions }) => {
  if (partitions.length === 0) return [];
  const views = partitions.map(
    ({ url, clusterId, memberNames }) =>
      `${url} is in cluster ${clusterId} with ${printable(memberNames.join(', ')) || 'unknown members'}`,
  );
  const message = `The endpoints show separate clusters: ${views.join('; ')}.`;
  const unread = partitions.find(({ isUnread }) => isUnread);
  const remedy = unread
    ? `Try again. ${unread.url} stopped answering before the gate could read whether its cluster was recovered.`
    : 'Decide which one holds your data. Stop etcd on the other, and take it out of --endpoints.';
  return [{ code: 'CLUSTER_SPLIT', message, remedy, ...(unread && { retryable: true }) }];
};

const hasNoAlarm: ClusterRule = (cluster) =>
  cluster.alarms
    .filter(({ type }) => type !== 'CORRUPT')
    .map(({ memberId, type }) => {
      const member = memberById(cluster, memberId);
      const who = member ? label(member) : `${memberId}, which is no longer a member`;
      const reclaim = `${reclaimCommand(cluster)}; etcdctl alarm disarm`;
      return {
        code: 'ALARM_ACTIVE',
        member: member ? refOf(member) : { id: memberId, name: '' },
        message: `etcd takes no writes while the alarm ${printable(type)} is active. It was raised by ${who}.`,
        remedy:
          type === 'NOSPACE'
            ? `Delete keys or raise quota-backend-bytes if the data is too large. Then, to reclaim space, run: ${reclaim}`
            : "Read why in that member's log, and fix the cause. Then run: etcdctl alarm disarm",
      };
    });

/** With one of these the member list cannot be trusted, so the gate issues no certificates. */
export const knowledgeBlockers: ClusterRule = (cluster) => [
  ...hasQuorum(cluster),
  ...isOneCluster(cluster),
];

/** With one of these the gate can write no record. */
export const writeBlockers: ClusterRule = (cluster) => [
  ...knowledgeBlockers(cluster),
  ...corruptAlarm(cluster),
  ...hasNoAlarm(cluster),
];

/** With one of these the gate cannot know the members, or cannot record what it does to them. */
export const changeBlockers: ClusterRule = (cluster) => [
  ...writeBlockers(cluster),
  ...recordsAreSound(cluster),
];

function startOrRemove(cluster: Cluster, member: Member): string {
  const isFounder =
    cluster.kind === 'joingate' &&
    member.name !== '' &&
    isNameUntilStarted(member.name) &&
    member.role === 'voter' &&
    !admissionOf(cluster, member.id);
  const start = isFounder
    ? `Run joingate join with the founding token on ${hostOf(member)}.`
    : `Start ${serviceOf(cluster.kind)} on ${hostOf(member)}.`;
  if (!cluster.hasQuorum) return `${start} ${NO_REMOVAL}`;
  return isOwnLearner(cluster, member)
    ? `Wait for it to start or expire. To end its join now, run: ${removeCommand(member)}`
    : `${start} If it is not coming, run: ${removeCommand(member)}`;
}

function unstarted(cluster: Cluster, member: Member): Cause {
  const at = member.peerUrls.map(printable).join(', ');
  const deadline = admissionOf(cluster, member.id)?.expiresAt;
  const until =
    deadline === undefined
      ? ''
      : ` Unless its node calls again or it makes progress, it expires at ${isoTime(deadline)}.`;
  return {
    code: 'MEMBER_UNSTARTED',
    member: refOf(member),
    message: `${sentence(label(member))} was added as a ${member.role} at ${at} and has never started.${until}`,
    remedy: startOrRemove(cluster, member),
  };
}

const allHaveStarted: ClusterRule = (cluster) =>
  cluster.members
    .filter(({ state }) => state === 'unstarted')
    .map((member) => joinOnTime(cluster, member) ?? unstarted(cluster, member));

/** This uses the gate's own probes, because etcd 3.5 counts a frozen voter as healthy. */
export const votersAreHealthy: ClusterRule = (cluster) =>
  votersOf(cluster).flatMap((voter) => {
    // Without quorum no voter has a leader, and NO_QUORUM reports that already.
    const isOnlyLeaderless = !cluster.hasQuorum && voter.failure?.kind === 'no-leader';
    // It is expected to be down, and MAINTENANCE_IN_PROGRESS says so.
    const isExcused = cluster.hasQuorum && isInTimelyMaintenance(cluster, voter);
    if (isHealthy(voter) || isOnlyLeaderless || isExcused) return [];
    if (!voter.failure) return [unstarted(cluster, voter)];
    return {
      code: 'MEMBER_UNHEALTHY',
      member: refOf(voter),
      ...(runningVoter(cluster, voter) ?? {
        message: `${label(voter)} ${describeFailure(voter.failure)}.`,
        remedy: restartOrRemove(voter, cluster),
      }),
    };
  });

function joining(cluster: Cluster, learner: Member): Cause {
  const deadline = admissionOf(cluster, learner.id)?.expiresAt;
  const state = learner.failure ? describeFailure(learner.failure) : 'has caught up';
  // Without quorum, the gate's records may be out of reach.
  const unrecorded = cluster.hasQuorum
    ? ' Another tool added it, so the gate leaves it alone.'
    : '';
  const origin =
    deadline === undefined
      ? unrecorded
      : ` Unless its node calls again or it makes progress, the gate promotes or removes it at ${isoTime(deadline)}.`;
  return {
    code: 'JOIN_IN_PROGRESS',
    member: refOf(learner),
    message: `${label(learner)} is still a learner, and ${state}.${origin}`,
    remedy: cluster.hasQuorum
      ? `Wait for it to become a voter. To end its join now, run: ${removeCommand(learner)}`
      : 'It can go on once the cluster has its quorum back.',
  };
}

const nobodyIsJoining: ClusterRule = (cluster) =>
  learnersOf(cluster)
    .filter(({ state }) => state !== 'unstarted')
    .map((learner) => joinOnTime(cluster, learner) ?? joining(cluster, learner));

export const joinsUnderWay: ClusterRule = (cluster) => [
  ...allHaveStarted({ ...cluster, members: learnersOf(cluster) }),
  ...nobodyIsJoining(cluster),
];

/** Everything about the cluster that keeps any node from joining. */
export const joinBlockers: ClusterRule = (cluster) => [
  ...changeBlockers(cluster),
  ...nobodyIsInMaintenance(cluster),
  ...allHaveStarted(cluster),
  ...votersAreHealthy(cluster).filter(({ code }) => code === 'MEMBER_UNHEALTHY'),
  ...nobodyIsJoining(cluster),
];

export const changeUnderWay = (member?: Cause['member']): Cause => ({
  code: 'JOIN_IN_PROGRESS',
  ...(member && { member }),
  message: `Another change to the membership is under way${member ? `, for ${label(member)}` : ''}.`,
  remedy: 'Try again in a moment. If its replica has died, the next one takes over within 10 s.',
});
