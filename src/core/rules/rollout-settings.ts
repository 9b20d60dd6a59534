/** What a rollout changes on each member, and the changes that it must not make. */

import { label, refOf, sentence, type Cluster, type Member } from '../cluster.ts';
import { quotaBytes, type EtcdConfig } from '../etcd-config.ts';
import type { Cause, MemberRef } from '../findings.ts';
import { MAX_QUOTA_SHARE } from '../limits.ts';
import type { NodeReportRecord } from '../node-report.ts';
import { admissionOf } from '../ownership.ts';
import type { RolloutTarget } from '../rollout.ts';
import { formatBytes } from '../wording.ts';
import { nodeReportOf } from './node-reports.ts';

const QUOTA = 'quota-backend-bytes';

export interface Difference {
  member: MemberRef;
  /** Null if its sync has not said what it runs with. */
  settings: { key: string; from: string | null; to: string | null }[] | null;
  awaitingRestart: string[];
}

/** A member keeps the quota that it took over from the voters, unless the rollout names one. */
export function tuningFor(cluster: Cluster, member: Member, target: RolloutTarget): EtcdConfig {
  const inherited = admissionOf(cluster, member.id)?.quotaBytes;
  return { ...(inherited !== undefined && { [QUOTA]: inherited }), ...target.tuning };
}

export function differenceOf(
  cluster: Cluster,
  member: Member,
  target: RolloutTarget,
  reports: readonly NodeReportRecord[],
): Difference {
  const { settings, awaitingRestart = [] } = nodeReportOf(cluster, reports, member) ?? {};
  const wanted = {
    ...tuningFor(cluster, member, target),
    ...(target.allowClientsWithoutCerts && { allowClientsWithoutCerts: true }),
  };
  const valueIn = (config: EtcdConfig, key: string): string | null =>
    Object.hasOwn(config, key) ? String(config[key]) : null;
  const changes =
    settings &&
    Object.keys({ ...settings, ...wanted })
      .map((key) => ({ key, from: valueIn(settings, key), to: valueIn(wanted, key) }))
      .filter(({ from, to }) => from !== to);
  return { member: refOf(member), settings: changes ?? null, awaitingRestart };
}

const notConfigured = (member: Member): Cause => ({
  code: 'ROLLOUT_UNSAFE',
  member: refOf(member),
  message: `${sentence(label(member))} did not join through joingate, so joingate does not write its configuration.`,
  remedy:
    'Change each member with its own tools, and restart it under "joingate maintenance run". Or replace this member with one that joins.',
});

/** etcd starts with such a quota, so no node would undo it, and then stops all writes. */
function quotaTooSmall(member: Member, tuning: EtcdConfig): Cause[] {
  const [size, quota] = [member.dbSizeBytes ?? 0, quotaBytes(tuning)];
  if (size <= quota * MAX_QUOTA_SHARE) return [];
  return [
    {
      code: 'ROLLOUT_UNSAFE',
      member: refOf(member),
      message: `The database on ${label(member)} is ${formatBytes(size)}, over 90% of the ${formatBytes(quota)} quota that it would get.`,
      remedy: `Set etcdConfig.${QUOTA} in joingate.yaml to ${size * 2} or more, and restart the gate.`,
    },
  ];
}

export const unsafeChanges = (
  cluster: Cluster,
  target: RolloutTarget,
  reports: readonly NodeReportRecord[],
): Cause[] =>
  cluster.members.flatMap((member) => {
    if (!admissionOf(cluster, member.id)) return [notConfigured(member)];
    const tuning = tuningFor(cluster, member, target);
    const { settings } = differenceOf(cluster, member, target, reports);
    const changesQuota = settings?.some(({ key }) => key === QUOTA) ?? QUOTA in tuning;
    return changesQuota ? quotaTooSmall(member, tuning) : [];
  });
