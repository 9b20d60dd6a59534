// Rule 13: at most one member is in maintenance. It begins only if the cluster can spare it, no node
// joins meanwhile, and nothing replaces it before it is overdue.
import { MAINTENANCE_KEY } from '../../../src/store/keys.ts';
import { isMajority, votersIn } from '../model/cluster.js';
import { JUST_BEFORE_MS, justBefore, Violation, wasConnected } from './violation.js';

/** The lock's record, if a member of this cluster holds it. */
export function maintenanceIn({ cluster }, { keys, members } = cluster.log.latest) {
  const record = JSON.parse(keys.entries.get(MAINTENANCE_KEY)?.value ?? 'null');
  const isHeld = record?.clusterId === cluster.id && members.some((m) => m.id === record.member.id);
  return isHeld ? record : null;
}

const broken = (message) => new Violation('rule 13', message);

function checkBegin(world, call, { id, name }, isForced) {
  if (world.history.outsiderActedAt >= call.sentAt - JUST_BEFORE_MS) return;
  const moments = justBefore(world, call);
  const wasDown = moments.some(({ answering }) => !answering.has(id));
  const isSpared = ({ members }) => {
    const voters = votersIn(members);
    const others = voters.filter((voter) => voter.id !== id);
    const healthy = others.filter((voter) => wasConnected(moments, voter.id)).length;
    if (others.length === voters.length) return true;
    if (voters.length < 3) return isForced;
    return isForced || wasDown ? isMajority(healthy, voters.length) : healthy === others.length;
  };
  if (!moments.some(isSpared)) throw broken(`${name} began beside too few healthy voters`);
  if (wasDown) return;
  if (moments.every(({ members }) => members.some(({ isLearner }) => isLearner)))
    throw broken(`${name} began while a node was joining`);
  // Of two voters, the other may be unfit to lead, and the caller has accepted the outage.
  if (moments.every(({ leaderId, members }) => leaderId === id && votersIn(members).length > 2))
    throw broken(`${name} began while it was the leader`);
}

export function maintenance(world) {
  const forcedIds = new Set();
  /** The members whose callers have been told that they may go down, and have not asked to end. */
  const grantedIds = new Set();

  return {
    asked({ kind, memberId, force }) {
      if (kind === 'begin' && force) forcedIds.add(memberId);
      if (kind === 'end') grantedIds.delete(memberId);
    },

    sent(call) {
      const held = maintenanceIn(world);
      if (!held || !call.changesMembers) return;
      const { id, name } = held.member;
      if (call.name === 'addLearner' || call.name === 'promote')
        throw broken(`${call.name} was sent during the maintenance of ${name}`);
      const isReplaced = call.args[0] === id && call.intent?.cause === 'replaced';
      if (isReplaced && call.sentAt < held.overdueAt - world.plan.maxSkewMs)
        throw broken(`${name} was replaced before its maintenance was overdue`);
    },

    landed(call, before) {
      if (call.name !== 'transact') return;
      const [old, held] = [maintenanceIn(world, before), maintenanceIn(world)];
      if (!held || old?.member.id === held.member.id) return;
      if (old) throw broken(`${held.member.name} took the lock from ${old.member.name}`);
      checkBegin(world, call, held.member, forcedIds.has(held.member.id));
    },

    replied({ kind, by, memberId, isAbandoned }, { answer }) {
      if (kind !== 'begin' || !answer || isAbandoned) return;
      grantedIds.add(memberId);
      if ([...grantedIds].filter((id) => world.cluster.member(id)).length > 1)
        throw broken(`${by} was told that it may go down, and so was another`);
    },
  };
}
