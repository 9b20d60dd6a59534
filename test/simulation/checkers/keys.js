// Rule 7, one member for one key, and the limits of tokens.
import { Violation } from './violation.js';

export function keys(world) {
  const memberIdsByKey = new Map();
  const keysByToken = new Map();
  const revokedAt = new Map();
  const setIn = (map, key) => map.get(key) ?? map.set(key, new Set()).get(key);

  function checkAdmission({ by, node, grant, askedAt }, { member, isNew }) {
    const memberIds = setIn(memberIdsByKey, node.keyId).add(member.id);
    if ([...memberIds].filter((id) => world.cluster.member(id)).length > 1) {
      throw new Violation('rule 7', `${by}'s key has two members`);
    }
    if (askedAt > revokedAt.get(grant.id)) {
      throw new Violation('tokens', `${by} got in with a token that had been revoked`);
    }
    const admitted = setIn(keysByToken, grant.id);
    // The key may owe its member to another token, and this one only served its retry.
    if (isNew || setIn(tokensByKey, node.keyId).size === 1) admitted.add(node.keyId);
    if (admitted.size > (grant.uses ?? Infinity)) {
      throw new Violation('tokens', `a token for ${grant.uses} admitted ${admitted.size} keys`);
    }
  }

  const tokensByKey = new Map();
  const removedVoterKeys = new Map();
  return {
    asked({ kind, node, grant }) {
      if (kind === 'join') setIn(tokensByKey, node.keyId).add(grant.id);
    },

    replied(request, { answer, refusal }) {
      const { kind, node, askedAt } = request;
      if (refusal?.code === 'NODE_REMOVED') removedVoterKeys.set(node?.keyId, world.now);
      if (refusal) return;
      if (kind === 'revoke') revokedAt.set(request.tokenId, world.now);
      if (kind !== 'join') return;
      if (askedAt > removedVoterKeys.get(node.keyId)) {
        throw new Violation('rule 7', `${node.name} was removed, and came back with the same key`);
      }
      checkAdmission(request, answer);
    },
  };
}
