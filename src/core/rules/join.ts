/** May a node that has no member yet join? The real join, the dry run and k3s's `/db/info` all ask here. */

import { label, refOf, votersOf, type Cluster } from '../cluster.ts';
import { formatDuration, isoTime } from '../durations.ts';
import type { Cause } from '../findings.ts';
import type { Claim, Joiner } from '../joiner.ts';
import { MAX_CLOCK_SKEW_MS } from '../limits.ts';
import { isRancher } from '../names.ts';
import { clientUrlOf, peerUrlOf, recordedMember } from '../ownership.ts';
import type { Policy } from '../policy.ts';
import type { AdmissionRecord, Reservation } from '../records.ts';
import { compareMinors, formatMinor, minorsOf, nextMinor } from '../versions.ts';
import { counted } from '../wording.ts';
import { established, forbidden, placeIsFree, sansAreFree } from './claims.ts';
import { joinBlockers } from './health.ts';
import { peersAreUsable } from './peers.ts';
import { databaseFits } from './quota.ts';
import { fitsDowngrade, gateHasRootRole, noDowngradeHasBegun } from './switches.ts';

export type Candidate = Claim & Pick<Joiner, 'version' | 'clockAheadMs'>;
type JoinRule = (cluster: Cluster, candidate: Candidate, policy: Policy) => Cause[];

export const versionFits: JoinRule = (cluster, { version }) => {
  const [oldest] = minorsOf(votersOf(cluster));
  if (!version || !oldest) return [];
  const versions = `This node has etcd ${formatMinor(version)}, and the cluster runs ${formatMinor(oldest)}.`;
  const install = `Install etcd ${formatMinor(oldest)} on this node.`;
  // etcd would add an older joiner, which then exits and leaves its learner behind.
  if (compareMinors(version, oldest) < 0) {
    return [{ code: 'VERSION_TOO_OLD', message: versions, remedy: install }];
  }
  if (compareMinors(version, nextMinor(oldest)) <= 0) return [];
  // etcd would add a joiner that is two minor versions ahead, which may then panic.
  return [
    {
      code: 'VERSION_TOO_NEW',
      message: `${versions} A member may be only one minor version ahead.`,
      remedy: `${install} Upgrade the cluster afterwards, one minor version at a time.`,
    },
  ];
};

export const clockIsClose = ({ clockAheadMs }: Pick<Joiner, 'clockAheadMs'>): Cause[] => {
  if (clockAheadMs === null || Math.abs(clockAheadMs) <= MAX_CLOCK_SKEW_MS) return [];
  const direction = clockAheadMs > 0 ? 'ahead of' : 'behind';
  return [
    {
      code: 'CLOCK_SKEW',
      message: `This node's clock is ${formatDuration(Math.abs(clockAheadMs))} ${direction} the gate's, so certificates could look invalid to it.`,
      remedy: 'Set the clock on whichever host is wrong, and turn on NTP there.',
    },
  ];
};

const thereIsRoom = (cluster: Cluster, { maxVoters }: Policy): Cause[] => {
  const voters = votersOf(cluster).length;
  if (voters < maxVoters) return [];
  return [
    {
      code: 'CLUSTER_FULL',
      isNormal: true,
      message: `The cluster is full: it has ${counted(voters, 'voter')}, and the gate allows ${maxVoters}.`,
      remedy: "To join another node, remove a member first, or raise the gate's --max-voters.",
    },
  ];
};

/** A reservation ends when its time is up or its server has added itself. */
export function activeReservation(cluster: Cluster): Reservation | null {
  const reservation = cluster.records.reservation;
  const isActive =
    reservation !== null &&
    reservation.until > cluster.observedAt &&
    cluster.members.every(({ id }) => reservation.memberIds.includes(id));
  return isActive ? reservation : null;
}

export const serverIsExpected = (reservation: Reservation): Cause => ({
  code: 'JOIN_IN_PROGRESS',
  isNormal: true,
  message: `The server at ${reservation.address} was authorized to join, and has until ${isoTime(reservation.until)} to add itself.`,
  remedy: 'Wait for it: nodes join one at a time.',
});

const nobodyIsExpected: JoinRule = (cluster, { address }) => {
  const reservation = activeReservation(cluster);
  return reservation && reservation.address !== address ? [serverIsExpected(reservation)] : [];
};

/** What would refuse any node. With no joiner's `address`, it is what `doctor` and the page show. */
export const clusterCauses = (
  cluster: Cluster,
  policy: Policy,
  address: string | null = null,
): Cause[] => [
  ...joinBlockers(cluster),
  ...gateHasRootRole(cluster),
  ...noDowngradeHasBegun(cluster),
  ...peersAreUsable(cluster, policy, address),
  ...thereIsRoom(cluster, policy),
  ...databaseFits(cluster, policy),
];

const RULES: readonly JoinRule[] = [
  (cluster, { address }, policy) => clusterCauses(cluster, policy, address),
  (cluster, candidate) => placeIsFree(established(cluster), candidate),
  (cluster, candidate) => sansAreFree(established(cluster), candidate),
  versionFits,
  fitsDowngrade,
  (_cluster, candidate) => clockIsClose(candidate),
  nobodyIsExpected,
];

export const joinCauses: JoinRule = (cluster, candidate, policy) =>
  RULES.flatMap((rule) => rule(cluster, candidate, policy));

/** One key has one member (safety rule 7), so a repeated request must ask for the same one. */
export function asksForSameMember(admission: AdmissionRecord, joiner: Joiner): Cause[] {
  const isSame =
    admission.nodeName === joiner.name &&
    admission.address === joiner.address &&
    admission.peerPort === joiner.peerPort &&
    admission.clientPort === joiner.clientPort;
  if (isSame) return [];
  const member = recordedMember(admission);
  return [
    {
      code: 'KEY_IN_USE',
      member,
      message: `This key is admitted as ${label(member)}, the node ${admission.nodeName} at ${peerUrlOf(admission)} and ${clientUrlOf(admission)}.`,
      remedy:
        'If this host was cloned from that one, join with --reset to make a key of its own. ' +
        'If it is that node, join with its old name and ports; renew with --address moves it.',
    },
  ];
}

export const nodeRemoved = (member: { id: string; name: string }, when: string): Cause => ({
  code: 'NODE_REMOVED',
  member: refOf(member),
  message: `This node was the voter ${label(member)}, which was removed ${when}.`,
  remedy: 'If it should be a member again, join with --reset. That sets its old data aside.',
});

export const plainMemberIsAllowed = ({ kind, allowPlainMembers }: Policy): Cause[] =>
  isRancher(kind) && !allowPlainMembers
    ? [
        forbidden(
          `This is a ${kind} cluster. It promotes and removes members only while a ${kind} server leads, so a plain etcd member can stall it.`,
          `Join a ${kind} server instead, or start the gate with --allow-plain-members.`,
        ),
      ]
    : [];
