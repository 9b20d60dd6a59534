// Rule 6: a dry run writes nothing, a refusal issues no certificate, and every reply is true.
import { ADMISSIONS } from '../../../src/store/keys.ts';
import { peerUrlAt, votersIn } from '../model/cluster.js';
import { Violation } from './violation.js';

const has = (members, id) => members.some((member) => member.id === id);

/** What must have been true at some moment during a request, for each kind of answer. */
const CLAIMS = {
  join: (members, _request, { member }) => has(members, member.id),
  promote: (members, _request, { member }) => has(votersIn(members), member.id),
  remove: (members, { memberId }) => !has(members, memberId),
  leave: (members, { memberId }) => !has(members, memberId),
  withdraw: (members, { memberId }) => !has(members, memberId),
  renew: (members, { fields }, { member }) =>
    members.some((m) => m.id === member.id && m.peerUrls[0] === peerUrlAt(fields.address)),
};

/** The removals that a request's replica made of members in its joiner's place. */
function replacedFor(removals, { replica, askedAt, node }) {
  return removals
    .filter((call) => call.replica === replica && call.sentAt >= askedAt && !call.member.isLearner)
    .filter(({ intent }) => intent?.cause === 'replaced' && intent.reason.includes(node.address))
    .filter(({ wasConfirmed }) => wasConfirmed)
    .map(({ member }) => member);
}

export function replies(world) {
  const readers = new Set();
  const removals = [];
  const open = new Set();

  function checkReplaced(request, listed = []) {
    // Of two requests for one node at once, either may have done it.
    if (request.hadDuplicate) return;
    const unlisted = replacedFor(removals, request).find(({ id }) => !has(listed, id));
    if (unlisted)
      throw new Violation('rule 6', `the reply omits that ${unlisted.name} was replaced`);
  }

  function checkSansAreRecorded({ node, fields, askedAt }) {
    const { log } = world.cluster;
    const recorded = log
      .since(askedAt)
      .map(({ keys }) => keys.entries.get(ADMISSIONS + node.keyId));
    const wanted = `"sans":${JSON.stringify(fields.sans)}`;
    if (!recorded.some((entry) => entry?.value.includes(wanted))) {
      throw new Violation(
        'rule 7',
        `${node.name} was certified for SANs that a renewal would lose`,
      );
    }
  }

  return {
    asked(request) {
      if (request.kind === 'dry run') readers.add(request.replica);
      if (request.kind !== 'join') return;
      for (const other of open) {
        if (other.node === request.node) other.hadDuplicate = request.hadDuplicate = true;
      }
      open.add(request);
    },

    sent(call) {
      if (call.isWrite && readers.has(call.replica)) {
        throw new Violation('rule 6', `a dry run sent ${call.name}`);
      }
      const member = call.name === 'remove' && world.cluster.member(call.args[0]);
      if (member) removals.push(Object.assign(call, { member }));
    },

    replied(request, { answer, refusal }) {
      const { kind, by, fields, askedAt } = request;
      open.delete(request);
      if (kind === 'join') checkReplaced(request, (answer ?? refusal).replaced);
      if (refusal && fields?.csr?.issuedSans) {
        throw new Violation('rule 6', `${by} was refused, but a certificate was issued`);
      }
      if (refusal || !CLAIMS[kind]) return;
      const moments = world.history.since(askedAt);
      if (!moments.some(({ members }) => CLAIMS[kind](members, request, answer))) {
        throw new Violation('rule 6', `the answer to ${by}'s ${kind} was never true`);
      }
      if (kind === 'join') checkSansAreRecorded(request);
    },
  };
}
