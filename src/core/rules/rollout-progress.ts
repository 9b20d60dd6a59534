/** A rollout as an operator sees it: each member's part, and why it does not go on. */

import { label, memberById, refOf, type Cluster, type Member } from '../cluster.ts';
import { formatDuration } from '../durations.ts';
import type { Finding, MemberRef } from '../findings.ts';
import { MINUTE_MS, SECOND_MS } from '../limits.ts';
import type { NodeReport, NodeReportRecord } from '../node-report.ts';
import { hostOf } from '../remedies.ts';
import { describeHalt } from '../rollout-wording.ts';
import {
  haveSameEntries,
  type Halt,
  type RolloutRecord,
  type RolloutState,
  type RolloutTarget,
} from '../rollout.ts';
import { goingDownCauses, survivesOneDown } from './going-down.ts';
import { changeBlockers } from './health.ts';
import { nobodyIsInMaintenance } from './maintenance.ts';
import { nodeReportOf } from './node-reports.ts';
import { nextInLine, rolloutHolding, stateOf, waitingMembers } from './rollout-order.ts';
import type { Warning } from './warnings.ts';

/** A `sync --watch` asks for its turn every second. */
const SILENT_MS = 10 * SECOND_MS;
/** Longer than a node waits for its member to come back. */
const STUCK_MS = 10 * MINUTE_MS;

export interface RolloutProgress {
  id: string;
  state: RolloutState;
  actor: string;
  startedAt: number;
  members: (MemberRef & { state: 'restarted' | 'restarting' | 'failed' | 'waiting' })[];
  halt?: Halt;
  findings: Finding[];
}

export interface RolloutContext {
  reports: readonly NodeReportRecord[];
  /** What this replica would roll out. Null for a node's own view, which has no gate's folder. */
  own: RolloutTarget | null;
}

const GIVE_UP = 'To give this rollout up, run: joingate rollout --abort';

/** Anyone who can write to etcd can forge the record, so the gate's folder must agree with its security settings. */
export function replicaDisagrees(target: RolloutTarget, own: RolloutTarget): string | null {
  if (!haveSameEntries(target.bundles, own.bundles))
    return 'The rollout is for other CAs than this replica of the gate has.';
  return target.allowClientsWithoutCerts && !own.allowClientsWithoutCerts
    ? 'The rollout sets allowClientsWithoutCerts, and this replica of the gate does not.'
    : null;
}

export const ALIGN_REPLICAS = `Give every replica the same folder, and restart it. ${GIVE_UP}`;

function whyNoSync(report: NodeReport | undefined): string | null {
  if (!report?.watches) return 'runs no "joingate sync --watch"';
  return report.controlsEtcd ? null : 'runs sync without --start and --stop';
}

const cannotTakeTurn = (member: Member, why: string): Warning => ({
  code: 'ROLLOUT_STUCK',
  member: refOf(member),
  message: `A rollout has to wait for ${label(member)}, which ${why}.`,
  remedy: `On ${hostOf(member)}, run "joingate sync" with --start and --stop. With the shipped units, run: systemctl restart joingate-sync`,
});

function obstacles(
  cluster: Cluster,
  rollout: RolloutRecord,
  { reports, own }: RolloutContext,
): Finding[] {
  const withoutSync = waitingMembers(cluster, rollout).flatMap((member) => {
    const why = whyNoSync(nodeReportOf(cluster, reports, member));
    return why === null ? [] : [cannotTakeTurn(member, why)];
  });
  const line = nextInLine(cluster, rollout);
  const [first] = line;
  const isTurnTaken = cluster.members.some((m) => rolloutHolding(m.maintenance) === rollout.id);
  if (!first || isTurnTaken) return withoutSync;
  const disagreement = own && replicaDisagrees(rollout.target, own);
  if (disagreement !== null)
    return [{ code: 'ROLLOUT_STUCK', message: disagreement, remedy: ALIGN_REPLICAS }];
  const causes = [
    ...changeBlockers(cluster),
    ...nobodyIsInMaintenance(cluster),
    ...(rollout.force ? [] : survivesOneDown(cluster, first)),
    ...goingDownCauses(cluster, line.find(({ alive }) => alive) ?? first, false),
  ];
  const idleMs = cluster.observedAt - rollout.updatedAt;
  if (causes.length > 0 || withoutSync.length > 0 || idleMs < SILENT_MS)
    return [...withoutSync, ...causes];
  return line.map((member) => cannotTakeTurn(member, 'has not asked for its turn'));
}

export function rolloutProgress(
  cluster: Cluster,
  rollout: RolloutRecord,
  context: RolloutContext,
): RolloutProgress {
  const { id, actor, startedAt, halt } = rollout;
  const state = stateOf(cluster, rollout);
  const restarted = rollout.restarted.flatMap((memberId) => memberById(cluster, memberId) ?? []);
  const stateOfWaiting = (member: Member): 'failed' | 'restarting' | 'waiting' => {
    if (halt?.member.id === member.id) return 'failed';
    return rolloutHolding(member.maintenance) === id ? 'restarting' : 'waiting';
  };
  const members = [
    ...restarted.map((member) => ({ ...refOf(member), state: 'restarted' as const })),
    ...waitingMembers(cluster, rollout)
      .toSorted((a, b) => Number(!a.maintenance) - Number(!b.maintenance))
      .map((member) => ({ ...refOf(member), state: stateOfWaiting(member) })),
  ];
  const findings = state === 'running' ? obstacles(cluster, rollout, context) : [];
  return { id, state, actor, startedAt, members, ...(halt && { halt }), findings };
}

/** For `doctor` and the page. The cluster's own troubles are among their findings already. */
export function rolloutWarnings(
  cluster: Cluster,
  { updatedAt }: RolloutRecord,
  { state, halt, findings }: RolloutProgress,
): Finding[] {
  if (state === 'halted' && halt) {
    const remedy = `Fix the cause, and start the rollout again. ${GIVE_UP}`;
    return [{ code: 'ROLLOUT_HALTED', member: halt.member, message: describeHalt(halt), remedy }];
  }
  const named = findings.filter(({ code }) => code === 'ROLLOUT_STUCK');
  const idleMs = cluster.observedAt - updatedAt;
  if (state !== 'running' || named.length > 0 || idleMs < STUCK_MS) return named;
  return [
    {
      code: 'ROLLOUT_STUCK',
      message: `The rollout has not moved for ${formatDuration(idleMs)}. ${findings[0]?.message ?? 'A member has begun its turn, and its sync has not ended it.'}`,
      remedy: `It goes on by itself once the cause is gone. ${GIVE_UP}`,
    },
  ];
}
