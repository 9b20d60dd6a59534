// Rule 19: while a member answers, only a founder of its cluster that has never started may found.
import { peerUrlAt } from '../model/cluster.js';
import { Violation } from './violation.js';

export function founding(world) {
  const { cluster, history } = world;

  /** What this member's own data says against the request. Null if nothing. */
  function objectionOf(server, { node, grant }) {
    if (grant !== world.founding.token) return 'is in the cluster of another token';
    if (server.address === node.address) return 'runs at its address';
    const founderId = cluster.founders.find((m) => m.peerUrls[0] === peerUrlAt(node.address)).id;
    const listed = cluster.viewOf(server).members.find(({ id }) => id === founderId);
    if (!listed) return 'knows that it was removed';
    return listed.clientUrls.length > 0 ? 'knows that it has started' : null;
  }

  return {
    asked(request) {
      if (request.kind !== 'founding') return;
      request.witnesses = [...cluster.servers.values()]
        .map((server) => ({ server, objection: objectionOf(server, request) }))
        .filter(({ objection }) => objection !== null);
    },

    replied({ kind, by, replica, askedAt, witnesses }, { answer }) {
      // A replica whose probe was lost has not reached that member.
      if (kind !== 'founding' || !answer || replica.disturbedAt >= askedAt) return;
      const moments = history.since(askedAt);
      const witness = witnesses.find(({ server }) =>
        moments.every(({ answering }) => answering.has(server.memberId)),
      );
      if (!witness) return;
      const { server, objection } = witness;
      throw new Violation('rule 19', `${by} may found, though ${server.name} ${objection}`);
    },
  };
}
