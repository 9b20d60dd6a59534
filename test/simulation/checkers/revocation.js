// Rule 17: no list that the gate hands out has a certificate of a current member.
import { Violation } from './violation.js';

export function revocation(world) {
  /** By serial, the member that it was signed for. */
  const owners = new Map();

  return {
    replied({ by }, { answer }) {
      for (const serial of answer?.credentials?.serials ?? []) {
        owners.set(serial, answer.member?.id ?? answer.memberId);
      }
      for (const { serial } of answer?.revoked ?? []) {
        const member = world.cluster.member(owners.get(serial));
        if (member) throw new Violation('rule 17', `${by} was told to refuse member ${member.id}`);
      }
      if (answer?.revoked?.length > 0) world.count('revocation lists');
    },
  };
}
