// Rule 7, one member for one key, and the limits of tokens.
import { Violation } from './violation.js';

/** A map of sets that makes each set when it is first asked for. */
function setsByKey() {
  const sets = new Map();
  return (key) => sets.get(key) ?? sets.set(key, new Set()).get(key);
}

export function keys(world) {
  const memberIdsOf = setsByKey();
  /** By key, the member that its node was told is a voter. */
  const voterIds = new Map();
  /** Learners that the gate set out to remove. If one votes first, it did not go on purpose. */
  const expelledIds = new Set();

  return {
    sent({ name, args, intent }) {
      if (name === 'remove' && !intent?.wasVoter) expelledIds.add(args[0]);
    },

    replied({ kind, by, node }, { answer }) {
      if (!answer) return;
      if (kind === 'promote' || kind === 'found') voterIds.set(node.keyId, answer.member.id);
      if (kind !== 'join') return;
      const memberIds = memberIdsOf(node.keyId).add(answer.member.id);
      if ([...memberIds].filter((id) => world.cluster.member(id)).length > 1) {
        throw new Violation('rule 7', `${by}'s key has two members`);
      }
      const voterId = voterIds.get(node.keyId);
      const isBack = answer.member.id !== voterId && world.cluster.member(answer.member.id);
      if (voterId && isBack && !expelledIds.has(voterId)) {
        throw new Violation(
          'rule 7',
          `${by} was a voter, was removed, and got in with its old key`,
        );
      }
    },
  };
}

export function tokens(world) {
  const tokensOf = setsByKey();
  const keysOf = setsByKey();
  const revokedAt = new Map();

  return {
    asked({ kind, node, grant }) {
      if (kind === 'join') tokensOf(node.keyId).add(grant.id);
    },

    replied({ kind, by, node, grant, tokenId, askedAt }, { answer, refusal }) {
      if (kind === 'revoke' && !refusal) revokedAt.set(tokenId, world.now);
      if (kind !== 'join' || refusal) return;
      if (askedAt > revokedAt.get(grant.id)) {
        throw new Violation('tokens', `${by} got in with a token that had been revoked`);
      }
      const admitted = keysOf(grant.id);
      // Otherwise the key may owe its member to another token, and this one only served a retry.
      if (answer.isNew || tokensOf(node.keyId).size === 1) admitted.add(node.keyId);
      if (admitted.size > (grant.uses ?? Infinity)) {
        throw new Violation('tokens', `a token for ${grant.uses} admitted ${admitted.size} keys`);
      }
    },
  };
}
