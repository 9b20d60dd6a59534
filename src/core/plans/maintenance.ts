/** Plans that take and release the maintenance lock. */

import {
  describeFailure,
  isHealthy,
  label,
  memberById,
  refOf,
  sentence,
  votersOf,
  type Cluster,
  type Member,
} from '../cluster.ts';
import { formatDuration } from '../durations.ts';
import type { Cause } from '../findings.ts';
import { actorOf, type Grant } from '../grants.ts';
import { printable } from '../input.ts';
import type { MaintenanceRecord } from '../maintenance-record.ts';
import { canonicalId, OWN_MEMBER } from '../names.ts';
import type { Observation } from '../observation.ts';
import { admittedById } from '../ownership.ts';
import type { RecordUpdate } from '../records.ts';
import { hostOf, serviceOf } from '../remedies.ts';
import { forbidden } from '../rules/claims.ts';
import { recordsAreSound } from '../rules/damage.ts';
import { goingDownCauses, majorityRemains, survivesOneDown } from '../rules/going-down.ts';
import { changeBlockers, knowledgeBlockers } from '../rules/health.ts';
import {
  endCommand,
  isOverdue,
  maintenanceInProgress,
  memberInMaintenance,
} from '../rules/maintenance.ts';
import { refuseGone } from './admission.ts';
import { requireDead } from './dead-members.ts';
import { answer, refuse, refuseAny, type Outcome } from './outcome.ts';
import { planDueAction } from './reconcile.ts';
import { noSuchMember } from './removal.ts';

interface Request {
  /** As the caller gave it. */
  memberId: string;
  grant: Grant;
  force: boolean;
  owner?: string;
}

export interface BeginRequest extends Request {
  forMs: number;
  bootId?: string;
}

export interface EndRequest extends Request {
  /** Ends only a maintenance that began before this boot of the member's host. */
  boot?: { id: string; startedAt: number };
}

export interface MaintenanceResult {
  changed: boolean;
  /** As it is afterwards. */
  member: Member;
}

/** Runs `plan` on the member that the request names, if the token may act for it. */
function forMember(
  observation: Observation,
  { memberId, grant }: Request,
  plan: (member: Member) => Outcome<MaintenanceResult>,
): Outcome<MaintenanceResult> {
  const isNodeToken = grant.role === 'promotion';
  const own = isNodeToken ? admittedById(observation, grant.admissionId)?.member : undefined;
  if (isNodeToken && !own) return refuseGone(observation, grant);
  const member = memberId === OWN_MEMBER ? own : memberById(observation, canonicalId(memberId));
  if (!member) {
    return refuseAny(knowledgeBlockers(observation)) ?? refuse(noSuchMember(observation, memberId));
  }
  const isAllowed = own ? own === member : grant.name === null || grant.name === member.nodeName;
  if (isAllowed) return plan(member);
  const message = `This token is only for ${own ? label(own) : printable(grant.name ?? '')}, and not for ${label(member)}.`;
  const remedy = `Use the token of ${hostOf(member)}, or an operator's.`;
  return refuse({ ...forbidden(message, remedy), member: refOf(member) });
}

const unconfirmed = (member: Member, what: 'begun' | 'ended'): Cause => ({
  code: 'CHANGE_UNCONFIRMED',
  member: refOf(member),
  message: `The gate could not confirm that the maintenance of ${label(member)} has ${what}. It may have, or may still.`,
  remedy: 'The same request can be repeated safely. To see the members now, run: joingate members',
});

/** Under an alarm etcd cannot store the maintenance lock, so the alarm must be cleared without it. */
const cannotRecord = (cause: Cause): Cause =>
  cause.code === 'ALARM_ACTIVE'
    ? {
        ...cause,
        message: `${cause.message} So no maintenance can be recorded.`,
        remedy: `Clear the alarm without the maintenance lock. ${cause.remedy}`,
      }
    : cause;

function recordOfBegin(cluster: Cluster, member: Member, request: BeginRequest): MaintenanceRecord {
  const { id: clusterId, observedAt: now } = cluster;
  const { grant, owner, bootId, forMs } = request;
  const held = member.maintenance;
  const isRepeat =
    held &&
    held.owner === owner &&
    held.bootId === bootId &&
    held.overdueAt - held.renewedAt === forMs &&
    !isOverdue(cluster, held);
  return isRepeat
    ? { ...held, renewedAt: now, overdueAt: now + forMs }
    : {
        member: refOf(member),
        clusterId,
        actor: actorOf(grant),
        owner,
        bootId,
        since: now,
        renewedAt: now,
        overdueAt: now + forMs,
      };
}

/** A repeat writes the record too, so that a release which was sent earlier cannot land after it. */
function takeLock(
  cluster: Cluster,
  member: Member,
  request: BeginRequest,
): Outcome<MaintenanceResult> {
  const record = recordOfBegin(cluster, member, request);
  const changed = record.since !== member.maintenance?.since;
  const reason = `It is due to end within ${formatDuration(request.forMs)}${request.force ? ', and was forced' : ''}.`;
  const event = { actor: record.actor, member: record.member, reason, admissionId: null };
  const update: RecordUpdate = {
    writes: [{ kind: 'maintenance', record }],
    // A k3s or rke2 server's reservation is written without the membership lock, so each write checks the other.
    guards: [{ kind: 'reservation' }, { kind: 'intent' }],
    ...(changed && { event: { type: 'maintenance-began', ...event } }),
  };
  const hasSuccessor = votersOf(cluster).some((voter) => voter !== member && isHealthy(voter));
  return {
    ...answer({ changed, member: { ...member, maintenance: record } }, update),
    ifUnconfirmed: unconfirmed(member, 'begun'),
    needsLock: true,
    ...(member.isLeader && hasSuccessor && { handOverFrom: member }),
  };
}

/** Two jobs never share the lock: the first to finish would release it under the other. */
function heldByAnother(cluster: Cluster, member: Member, { owner }: BeginRequest): Cause[] {
  const holder = memberInMaintenance(cluster);
  if (!holder) return [];
  // A person may take over from a job that has left its member down.
  const mayTakeOver = owner === undefined && !member.alive;
  const isOwn = holder.id === member.id && (holder.maintenance.owner === owner || mayTakeOver);
  return isOwn ? [] : [maintenanceInProgress(cluster, holder)];
}

/** The cluster is judged again on a repeat, because its caller is about to take the member down. */
export const planBegin = (
  observation: Observation,
  request: BeginRequest,
): Outcome<MaintenanceResult> =>
  forMember(observation, request, (member) => {
    const objection =
      refuseAny(request.force ? [] : survivesOneDown(observation, member)) ??
      refuseAny(changeBlockers(observation).map(cannotRecord)) ??
      refuseAny(heldByAnother(observation, member, request)) ??
      planDueAction(observation);
    if (objection) return objection;
    const refusal = refuseAny(goingDownCauses(observation, member, request.force));
    if (!refusal) return takeLock(observation, member, request);
    // A member that is down already takes nothing from the cluster, unless it only seems down.
    if (member.alive || majorityRemains(observation, member).length > 0) return refusal;
    const doubt = requireDead(observation, [member], { isProof: false }, () => '');
    if (!doubt) return takeLock(observation, member, request);
    return doubt.kind === 'refuse' ? refusal : doubt;
  });

/** Whether the request is about this maintenance. One begun from another host has no boot ID, so the uptime decides. */
function isMeant(held: MaintenanceRecord, { owner, boot }: EndRequest): boolean {
  if (owner !== undefined && owner !== held.owner) return false;
  if (!boot) return true;
  if (held.bootId !== undefined) return held.bootId !== boot.id;
  return held.owner === undefined && held.renewedAt < boot.startedAt;
}

export const notBack = ({ kind }: Cluster, member: Member): Cause => ({
  code: 'MEMBER_UNHEALTHY',
  member: refOf(member),
  message: `${sentence(label(member))} ${member.failure ? describeFailure(member.failure) : 'has not started'}, so it stays in maintenance.`,
  remedy: `Check that ${serviceOf(kind)} runs on ${hostOf(member)}, and end the maintenance again. To release the lock all the same, as an operator, run: ${endCommand(member)} --force`,
});

function endReason(member: Member, { boot }: EndRequest): string {
  if (!isHealthy(member)) return `An operator ended it while the member was ${member.state}.`;
  return boot ? 'Its host has rebooted, and it is healthy.' : 'It is healthy, and has caught up.';
}

/** If another job owns the member's maintenance, the result is `changed: false`, as if it had ended. */
export const planEnd = (
  observation: Observation,
  request: EndRequest,
): Outcome<MaintenanceResult> =>
  forMember(observation, request, (member) => {
    const refusal = refuseAny([...knowledgeBlockers(observation), ...recordsAreSound(observation)]);
    if (refusal) return refusal;
    const { maintenance: held, ...released } = member;
    if (!held || !isMeant(held, request)) return answer({ changed: false, member });
    if (!isHealthy(member) && !request.force) return refuse(notBack(observation, member));
    const actor = actorOf(request.grant);
    const event = { actor, member: refOf(member), reason: endReason(member, request) };
    const update: RecordUpdate = {
      writes: [{ kind: 'maintenance', record: null }],
      guards: [{ kind: 'maintenance' }],
      // Under NOSPACE etcd still deletes, but would refuse the whole release over its event.
      ...(observation.alarms.length === 0 && {
        event: { type: 'maintenance-ended', admissionId: null, ...event },
      }),
    };
    return {
      ...answer({ changed: true, member: released }, update),
      ifUnconfirmed: unconfirmed(member, 'ended'),
    };
  });
