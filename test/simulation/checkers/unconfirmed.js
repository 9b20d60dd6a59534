// Rule 15: a reply never says "refused" for a change that landed, or may have.
import { peerUrlAt } from '../model/cluster.js';
import { Violation } from './violation.js';

/** By the kind of request, whether a call would make the change that it asks for. */
const IS_ITS_CHANGE = {
  join: ({ name, args }, { node }) => name === 'addLearner' && args[0] === peerUrlAt(node.address),
  promote: ({ name, intent }, { node }) =>
    name === 'promote' && intent?.actor === `admission:${node.grant.admissionId}`,
  withdraw: ({ intent }, { memberId }) =>
    intent?.cause === 'withdrawn' && intent.member.id === memberId,
  remove: ({ name, intent }, { grant }) =>
    name === 'remove' && intent?.actor === `token:${grant.id}`,
  leave: ({ name, intent }, { node }) =>
    name === 'remove' && intent?.wasVoter && intent.actor === `admission:${node.grant.admissionId}`,
  renew: ({ name, args }, { node }) => name === 'movePeer' && args[0] === node.memberId,
};

export function unconfirmed() {
  /** For each open request, its calls. Null once two are open that a call could be from. */
  const callsOf = new Map();
  const landedCalls = new Set();

  return {
    asked(request) {
      if (!IS_ITS_CHANGE[request.kind]) return;
      const duplicates = [...callsOf.keys()].filter(
        ({ kind, node }) => kind === request.kind && node && node === request.node,
      );
      for (const duplicate of duplicates) callsOf.set(duplicate, null);
      callsOf.set(request, duplicates.length > 0 ? null : []);
    },

    sent(call) {
      if (!call.changesMembers) return;
      for (const [request, calls] of callsOf) {
        const isOwn =
          call.replica === request.replica && IS_ITS_CHANGE[request.kind](call, request);
        if (isOwn) calls?.push(call);
      }
    },

    landed: (call) => void (call.changesMembers && landedCalls.add(call)),

    replied(request, { refusal }) {
      const calls = callsOf.get(request);
      callsOf.delete(request);
      if (!refusal || refusal.code === 'CHANGE_UNCONFIRMED') return;
      const call = calls?.find((own) => landedCalls.has(own) || !own.isOver);
      if (call) {
        const message = `${request.by}'s ${request.kind} got ${refusal.code}, though its ${call.name} ${call.isOver ? 'landed' : 'may land'}`;
        throw new Violation('rule 15', message);
      }
    },
  };
}
