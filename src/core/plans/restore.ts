/** Brings the records in line with a cluster that was made from another's data. */

import { label, refOf, type Cluster, type Member } from '../cluster.ts';
import { MAX_FORMER_CLUSTERS, MAX_FORMER_VOTERS } from '../limits.ts';
import type { Observation } from '../observation.ts';
import { clientUrlOf, recordedMember } from '../ownership.ts';
import {
  putAdmission,
  type AdmissionRecord,
  type FormerVoter,
  type RecordUpdate,
  type RecordWrite,
  type RecoveryRecord,
} from '../records.ts';
import { changeBlockers, knowledgeBlockers } from '../rules/health.ts';
import { isUnrecordedRestore, recordedClusterIds, restoredMemberOf } from '../rules/restore.ts';
import type { RecordFirst } from './outcome.ts';

/** The records as they should be in the new cluster. */
export interface Restored {
  admissions: AdmissionRecord[];
  recovery: RecoveryRecord;
}

export const formerVoterOf = (admission: AdmissionRecord, absentFrom: string): FormerVoter => ({
  member: recordedMember(admission),
  nodeName: admission.nodeName,
  keyId: admission.keyId,
  clientUrl: clientUrlOf(admission),
  absentFrom,
  removedAt: null,
  admissionId: admission.id,
  ...(admission.nextKeyId !== undefined && { nextKeyId: admission.nextKeyId }),
  ...(admission.keyReplacedAt !== undefined && { keyReplacedAt: admission.keyReplacedAt }),
});

/** The removal may have landed just before the data was copied. Either way it was asked for. */
const wasBeingRemoved = ({ records }: Cluster, { memberId }: AdmissionRecord): boolean =>
  [records.intent, ...records.unconfirmed.map(({ intent }) => intent)].some(
    (intent) => intent?.kind === 'remove' && intent.member.id === memberId,
  );

/** Gives each admission its member in the new cluster. A voter that has none becomes a former voter. */
export function restoredRecords(cluster: Cluster): Restored {
  const { id: clusterId, observedAt, records } = cluster;
  const admissions: AdmissionRecord[] = [];
  const absent: FormerVoter[] = [];
  for (const admission of records.admissions) {
    const member = restoredMemberOf(cluster, admission);
    if (member && !admissions.some(({ memberId }) => memberId === member.id)) {
      const state = member.role === 'voter' ? 'promoted' : 'admitted';
      admissions.push({ ...admission, memberId: member.id, clusterId, state });
    } else if (admission.state === 'promoted') {
      const removedAt = wasBeingRemoved(cluster, admission) ? observedAt : null;
      absent.push({ ...formerVoterOf(admission, clusterId), removedAt });
    }
  }
  const stillAbsent = (records.recovery?.formerVoters ?? []).filter(
    ({ keyId }) => ![...admissions, ...absent].some((other) => other.keyId === keyId),
  );
  const recovery: RecoveryRecord = {
    clusterId,
    recoveredAt: observedAt,
    formerClusterIds: [
      ...recordedClusterIds(records),
      ...(records.recovery?.formerClusterIds ?? []),
    ],
    formerVoters: [...absent, ...stillAbsent],
    listsAllVoters: false,
    isByHand: true,
  };
  return { admissions, recovery };
}

/** The writes that make the records `restored`, within their bounds. */
export function restoredWrites(
  cluster: Cluster,
  { admissions, recovery }: Restored,
): RecordWrite[] {
  const formerClusterIds = [...new Set(recovery.formerClusterIds)]
    .filter((id) => id !== cluster.id)
    .slice(0, MAX_FORMER_CLUSTERS);
  const formerVoters = recovery.formerVoters.slice(0, MAX_FORMER_VOTERS);
  return [
    { kind: 'recovery', record: { ...recovery, formerClusterIds, formerVoters } },
    ...admissions.map(putAdmission),
    ...cluster.records.admissions
      .filter((old) => !admissions.some(({ keyId }) => keyId === old.keyId))
      .map(({ keyId }): RecordWrite => ({ kind: 'admission', id: keyId, record: null })),
  ];
}

/** These describe work and probes in the old cluster, which mean nothing in the new one. */
const leftovers = ({ records }: Cluster): RecordWrite[] => [
  { kind: 'lock', record: null },
  { kind: 'intent', record: null },
  { kind: 'reservation', record: null },
  { kind: 'maintenance', record: null },
  ...records.unconfirmed.map(({ id }): RecordWrite => ({ kind: 'unconfirmed', id, record: null })),
  ...records.unreachable.map(({ memberId }): RecordWrite => ({
    kind: 'unreachable',
    id: memberId,
    record: null,
  })),
];

/** All that is written once for each new cluster. Of two that try, the guard on its record stops one. */
export function recordOfRestore(cluster: Cluster, restored: Restored, actor: string): RecordUpdate {
  const [first, ...others] = cluster.members;
  const absent = restored.recovery.formerVoters.filter(({ removedAt }) => removedAt === null);
  const names = (members: Pick<Member, 'id' | 'name'>[]): string => members.map(label).join(', ');
  const reason =
    `The data was restored into the new cluster ${cluster.id}, with ${names(cluster.members)}.` +
    (absent.length > 0 ? ` These may come back: ${names(absent.map((v) => v.member))}.` : '');
  const member = first && others.length === 0 ? refOf(first) : null;
  return {
    writes: [...restoredWrites(cluster, restored), ...leftovers(cluster)],
    event: { type: 'recovered', actor, member, reason, admissionId: null },
  };
}

/** Null unless a restore has to be recorded. In a split, the restore may be the mistake. */
export function planRestore(observation: Observation): RecordFirst | null {
  if (changeBlockers(observation).length > 0 || !isUnrecordedRestore(observation)) return null;
  const update = recordOfRestore(observation, restoredRecords(observation), 'outside');
  return { kind: 'record-first', update, needsLock: false };
}

/** The cluster as it is once a restore has been recorded, for callers that cannot write. */
export function afterRestore<C extends Cluster>(cluster: C): C {
  if (knowledgeBlockers(cluster).length > 0 || !isUnrecordedRestore(cluster)) return cluster;
  const cleared = { intent: null, reservation: null, unconfirmed: [], unreachable: [] };
  return { ...cluster, records: { ...cluster.records, ...cleared, ...restoredRecords(cluster) } };
}
