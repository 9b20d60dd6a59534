/** Records the one voter of the cluster that the `recover` command has made. */

import { canonicalUrl } from '../addresses.ts';
import type { Cluster, Member } from '../cluster.ts';
import type { Cause } from '../findings.ts';
import { nodeNameOf } from '../names.ts';
import type { Observation } from '../observation.ts';
import { admittedByKey, hasPeerUrl, peerUrlOf, type AdmittedMember } from '../ownership.ts';
import type { AdmissionDraft, AdmissionRecord, FormerVoter, RecoveryRecord } from '../records.ts';
import { replacedKeys } from '../rules/former-voters.ts';
import { changeBlockers } from '../rules/health.ts';
import { answer, refuse, refuseAny, type Outcome } from './outcome.ts';
import { formerVoterOf, recordOfRestore, restoredRecords, restoredWrites } from './restore.ts';

/** What was known of the old cluster just before the recovery. A snapshot may know less. */
export interface FormerCluster {
  clusterId: string;
  /** Empty if none of its members answered. */
  voters: readonly Pick<Member, 'id' | 'name' | 'clientUrls'>[];
  /** Set if the snapshot is not from this cluster, whose list then does not show who was removed. */
  isOtherThanSource?: boolean;
}

export interface RecoveredVoterRequest {
  draft: AdmissionDraft;
  /** The cluster that answers at the node's own client URL. */
  clusterId: string;
  former: readonly FormerCluster[];
  actor: string;
}

const notServing = (draft: AdmissionDraft): Cause => ({
  code: 'CLUSTER_SETTLING',
  message: `The gate does not yet see a cluster in which ${draft.memberName} runs at ${peerUrlOf(draft)}.`,
  remedy: `Wait for etcd on ${draft.nodeName} to start. If this lasts, read its log.`,
});

/** Corrects a snapshot's voters by the last member list: some have joined since, and some have left. */
function withLastVoters(
  { kind, observedAt }: Cluster,
  recovery: RecoveryRecord,
  former: readonly FormerCluster[],
  ownNames: readonly string[],
): RecoveryRecord {
  const recorded = recovery.formerVoters;
  const recordedNames = [...ownNames, ...recorded.map(({ member }) => member.name)];
  // A list that shares no name with the records is of some other cluster, and says nothing of these.
  const lists = former.filter(({ voters }) => voters.some((v) => recordedNames.includes(v.name)));
  const last = new Map(lists.flatMap(({ voters }) => voters.map((voter) => [voter.name, voter])));
  const listsAllVoters = lists.some(({ isOtherThanSource }) => !isOtherThanSource);
  const joined = [...last.values()]
    .filter(({ name }) => !recordedNames.includes(name))
    .map(({ id, name, clientUrls: [url] }): FormerVoter => {
      const clientUrl = url === undefined ? null : canonicalUrl(url);
      const nodeName = nodeNameOf(name, kind);
      const absentFrom = recovery.clusterId;
      return {
        member: { id, name },
        nodeName,
        keyId: null,
        clientUrl,
        absentFrom,
        removedAt: null,
      };
    });
  // One that has not returned since an earlier recovery is in no member list.
  const hasLeft = ({ member, absentFrom }: FormerVoter): boolean =>
    listsAllVoters && absentFrom === recovery.clusterId && !last.has(member.name);
  const corrected = recorded.map((voter) =>
    hasLeft(voter) ? { ...voter, removedAt: voter.removedAt ?? observedAt } : voter,
  );
  return { ...recovery, formerVoters: [...joined, ...corrected], listsAllVoters };
}

/** A running replica may have recorded the new cluster first. This then only adds what it knows. */
export function planRecoveredVoter(
  observation: Observation,
  request: RecoveredVoterRequest,
): Outcome<AdmittedMember> {
  const { draft, clusterId, former, actor } = request;
  const { members, records } = observation;
  const member = members.find(
    (m) => m.name === draft.memberName && hasPeerUrl(m, peerUrlOf(draft)),
  );
  if (observation.id !== clusterId || !member) return refuse(notServing(draft));
  // The old cluster may still run, and this record is what makes the replicas leave it.
  const refusal = refuseAny(changeBlockers({ ...observation, partitions: [] }));
  if (refusal) return refusal;

  const recorded = records.recovery?.clusterId === clusterId ? records.recovery : null;
  const known = admittedByKey(observation, draft.keyId);
  if (known && recorded && !recorded.isByHand) return answer(known);

  const base = recorded
    ? { admissions: records.admissions, recovery: recorded }
    : restoredRecords(observation);
  const isOwn = ({ keyId }: { keyId: string | null }): boolean => keyId === draft.keyId;
  const others = base.admissions.filter((other) => !isOwn(other));
  const earlier = records.admissions.find(isOwn);
  const admission: AdmissionRecord = {
    ...draft,
    ...(earlier && { id: earlier.id, admittedAt: earlier.admittedAt }),
    ...replacedKeys(earlier, draft.keyId, observation.observedAt),
    memberId: member.id,
    clusterId,
    state: 'promoted',
  };
  // A new key at an old member's address can have been taken for that member.
  const displaced = others.filter(({ memberId }) => memberId === member.id);
  const recovery: RecoveryRecord = {
    ...base.recovery,
    formerClusterIds: [...former.map((c) => c.clusterId), ...base.recovery.formerClusterIds],
    formerVoters: [
      ...displaced.map((old) => formerVoterOf(old, clusterId)),
      ...base.recovery.formerVoters,
    ].filter((voter) => !isOwn(voter)),
    isByHand: false,
  };
  // A member keeps its name when it replaces its key, and gets the new key's only now.
  const ownNames = [
    draft.memberName,
    earlier?.memberName,
    base.recovery.formerVoters.find(isOwn)?.member.name,
  ].filter((name) => name !== undefined);
  const restored = {
    admissions: [admission, ...others.filter((other) => !displaced.includes(other))],
    recovery: withLastVoters(observation, recovery, former, ownNames),
  };
  const update = recorded
    ? { writes: restoredWrites(observation, restored) }
    : recordOfRestore(observation, restored, actor);
  update.writes.push({ kind: 'removedKey', id: draft.keyId, record: null });
  return answer({ admission, member }, update);
}
