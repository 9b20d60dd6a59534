// Rule 5: the gate removes a member only if it was asked to, or the learner is its own.
import { peerUrlAt } from '../model/cluster.js';
import { justBefore, Violation, wasLearner } from './violation.js';

export function mandate(world) {
  const { cluster, calls, plan } = world;
  const requests = [];
  /** By member ID, the time before which its admission cannot have run out. */
  const safeUntil = new Map();
  const ttlsMs = new Map();
  /** By replica, when a write of its last failed. */
  const failedAt = new Map();
  /** Members whose removal has been decided. */
  const doomedIds = new Set();

  /** Whether it was dead, where that is needed, is for rule 11 to judge. */
  const mayRemove = (call, member, { kind, memberId, force, fields, node }) => {
    const isLearner = wasLearner(justBefore(world, call), member.id);
    const isAtAddress = node && member.peerUrls[0] === peerUrlAt(node.address);
    if (kind === 'withdraw') return isLearner && isAtAddress;
    if (kind === 'remove') return memberId === member.id && (force || !call.intent?.force);
    if (kind === 'leave') return memberId === member.id;
    if (kind !== 'join' || call.intent?.cause !== 'replaced') return false;
    if (!fields.replace) return fields.replaceDead && !isLearner;
    return isAtAddress || member.name.startsWith(`${node.name}-`);
  };

  function checkRemoval(call, member) {
    if (requests.some((request) => mayRemove(call, member, request))) return;
    const who = member.name || member.id;
    if (!calls.addedIds.has(member.id) || !wasLearner(justBefore(world, call), member.id)) {
      throw new Violation('rule 5', `${who} was removed, and was no learner of the gate's`);
    }
    if (call.sentAt < safeUntil.get(member.id)) {
      throw new Violation('rule 5', `${who} was removed before its time was up`);
    }
  }

  return {
    asked: (request) => void requests.push(request),

    answered({ isWrite, replica }, outcome) {
      if (isWrite && outcome instanceof Error) failedAt.set(replica, world.now);
    },

    replied({ kind, fields, node, replica, askedAt }, { answer, refusal }) {
      const spare = (id) => {
        const until = askedAt + ttlsMs.get(id) - 2 * plan.maxSkewMs;
        safeUntil.set(id, Math.max(until, safeUntil.get(id) ?? 0));
      };
      if (kind === 'join' && answer) ttlsMs.set(answer.member.id, fields.ttlSeconds * 1000);
      // An owner's call counts unless its write was lost, or a removal had been decided already.
      const isHeard = kind === 'promote' && refusal?.code === 'LEARNER_NOT_READY';
      const id = isHeard ? node.memberId : kind === 'join' && answer?.member.id;
      const isLost = failedAt.get(replica) >= askedAt || replica.disturbedAt >= askedAt;
      if (ttlsMs.has(id) && (answer?.isNew || !(isLost || doomedIds.has(id)))) spare(id);
    },

    landed() {
      const intent = world.openIntent();
      if (intent?.kind === 'remove') doomedIds.add(intent.member.id);
    },

    sent(call) {
      const member = call.changesMembers && cluster.member(call.args[0]);
      if (member && call.name === 'remove') checkRemoval(call, member);
    },
  };
}
