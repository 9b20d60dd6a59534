/** The voters of the cluster from before a recovery, which may come back with the keys that they have. */

import { canonicalUrl, hostAndPort } from '../addresses.ts';
import type { Cluster, Member } from '../cluster.ts';
import { isoTime } from '../durations.ts';
import type { Cause } from '../findings.ts';
import { printable } from '../input.ts';
import { clientUrlOf, mayUseKey } from '../ownership.ts';
import type { AdmissionRecord, FormerVoter, RecordWrite, RecoveryRecord } from '../records.ts';
import { isUnrecordedRestore, type ClusterSketch } from './restore.ts';

type Recorded = Pick<Cluster, 'id' | 'records'>;

/** Null unless this very cluster was made by a recovery or a restore. */
export const lastRecovery = ({ id, records: { recovery } }: Recorded): RecoveryRecord | null =>
  recovery && recovery.clusterId === id ? recovery : null;

/** One that is known only from the old member list has the start of its key's ID in its name. */
const hasKey = (voter: FormerVoter, keyId: string): boolean =>
  voter.keyId === null
    ? voter.member.name.endsWith(`-${keyId.slice(0, 8)}`)
    : voter.keyId === keyId;

/** A snapshot has the old key of a node that has replaced it since. Its admission's ID is the same. */
export function formerVoterOfKey(
  cluster: Recorded,
  keyId: string,
  admissionId?: string,
): FormerVoter | undefined {
  const voters = lastRecovery(cluster)?.formerVoters ?? [];
  const hasTakenIt = (voter: FormerVoter): boolean =>
    admissionId !== undefined && voter.admissionId === admissionId && mayUseKey(voter, keyId);
  return voters.find((voter) => hasKey(voter, keyId)) ?? voters.find(hasTakenIt);
}

/** For a node's new admission with `keyId`, which must refuse the keys that its old one has had. */
export function replacedKeys(
  earlier: Pick<FormerVoter, 'keyId' | 'keyReplacedAt'> | undefined,
  keyId: string,
  now: number,
): Pick<AdmissionRecord, 'keyReplacedAt'> {
  const keyReplacedAt = (earlier?.keyId ?? keyId) === keyId ? earlier?.keyReplacedAt : now;
  return keyReplacedAt === undefined ? {} : { keyReplacedAt };
}

/** Those that may still come back. One whose address another member has taken cannot. */
export const awaitedVoters = (cluster: Cluster): FormerVoter[] =>
  (lastRecovery(cluster)?.formerVoters ?? []).filter(
    (voter) =>
      voter.removedAt === null &&
      !cluster.records.admissions.some(
        ({ id, keyId }) => id === voter.admissionId || hasKey(voter, keyId),
      ) &&
      !cluster.members.some((m) =>
        m.clientUrls.some((url) => canonicalUrl(url) === voter.clientUrl),
      ),
  );

/** The client URLs of the voters that a recovery, or a restore that is not yet recorded, left behind. */
export function formerVoterUrls(cluster: ClusterSketch): string[] {
  const { admissions, recovery } = cluster.records;
  const former = (recovery?.formerVoters ?? []).filter(({ removedAt }) => removedAt === null);
  const recorded = former.flatMap(({ clientUrl }) => clientUrl ?? []);
  return isUnrecordedRestore(cluster) ? [...recorded, ...admissions.map(clientUrlOf)] : recorded;
}

/** As `members` shows it, and as its removal is reported. */
export const asMember = ({ member, nodeName, clientUrl }: FormerVoter): Member => ({
  ...member,
  nodeName,
  role: 'voter',
  isLeader: false,
  state: 'unreachable',
  failure: null,
  alive: false,
  peerUrls: [],
  clientUrls: clientUrl === null ? [] : [clientUrl],
  answeredAt: null,
  hosts: [hostAndPort(clientUrl ?? '')?.host ?? []].flat(),
  version: null,
  dbSizeBytes: null,
  appliedIndex: null,
  lagEntries: null,
  latencyMs: null,
  certificateExpiresAt: null,
});

function rewrite(cluster: Recorded, formerVoters: FormerVoter[]): RecordWrite[] {
  const recovery = lastRecovery(cluster);
  return recovery ? [{ kind: 'recovery', record: { ...recovery, formerVoters } }] : [];
}

/** A node that votes again is no former voter, whether it came with its old key or a new one. */
export function forgetFormerVoter(cluster: Recorded, admission: AdmissionRecord): RecordWrite[] {
  const voters = lastRecovery(cluster)?.formerVoters ?? [];
  const isBack = (voter: FormerVoter): boolean =>
    hasKey(voter, admission.keyId) ||
    (voter.removedAt === null &&
      (voter.nodeName === admission.nodeName || voter.clientUrl === clientUrlOf(admission)));
  const others = voters.filter((voter) => !isBack(voter));
  return others.length < voters.length ? rewrite(cluster, others) : [];
}

export const shutOut = (cluster: Cluster, voter: FormerVoter): RecordWrite[] =>
  rewrite(
    cluster,
    (lastRecovery(cluster)?.formerVoters ?? []).map((each) =>
      each === voter ? { ...each, removedAt: cluster.observedAt } : each,
    ),
  );

export const clusterRecovered = ({ clusterId, recoveredAt }: RecoveryRecord): Cause => ({
  code: 'CLUSTER_RECOVERED',
  message: `The cluster was recovered at ${isoTime(recoveredAt)}, as ${clusterId}. This node's data is from before that.`,
  remedy:
    'Run joingate join on this node, with --stop and --start. It sets the old data aside and joins again, with no new token.',
});

/** It blocks nothing, because the way to end it is for these nodes to join. */
export function oldClusterRuns({ id, revived }: Cluster): Cause[] {
  if (revived.length === 0) return [];
  const views = revived.map(
    ({ url, clusterId, memberName }) =>
      `${printable(memberName ?? 'a member')} at ${url} is in cluster ${clusterId}`,
  );
  return [
    {
      code: 'CLUSTER_SPLIT',
      allowsJoins: true,
      message: `The cluster from before the recovery still runs: ${views.join('; ')}. The gate follows the new one, ${id}. What clients write to the old one will be lost.`,
      remedy:
        'On each of these nodes, run joingate join with --stop and --start. It stops the old etcd, sets its data aside and joins the new cluster. With the shipped units, run: systemctl restart joingate-join',
    },
  ];
}
