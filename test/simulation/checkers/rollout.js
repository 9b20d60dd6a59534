// Rule 18: a rollout goes past a member only once that is back. One that is not halts it, on record.
import { ROLLOUT_KEY } from '../../../src/store/keys.ts';
import { maintenanceIn } from './maintenance.js';
import { Violation } from './violation.js';

export const rolloutIn = ({ cluster }, { keys } = cluster.log.latest) =>
  JSON.parse(keys.entries.get(ROLLOUT_KEY)?.value ?? 'null');

const broken = (message) => new Violation('rule 18', message);

export function rollout(world) {
  /** The rollouts in which the gate has acknowledged a node's failure. */
  const failedIds = new Set();
  const askedAt = new Map();

  return {
    asked({ kind, memberId, rolloutId, failure }) {
      if (kind !== 'turn result' || failure) return;
      if (!askedAt.has(rolloutId + memberId)) askedAt.set(rolloutId + memberId, world.now);
    },

    landed(call, before) {
      if (call.name !== 'transact') return;
      const [old, now] = [rolloutIn(world, before), rolloutIn(world)];
      if (!old || old.id !== now.id) return;
      const [oldLock, lock] = [maintenanceIn(world, before), maintenanceIn(world)];
      const isTurn = lock?.owner === `rollout:${now.id}` && lock.member.id !== oldLock?.member.id;
      if (isTurn && (old.state !== 'running' || failedIds.has(now.id)))
        throw broken(`${lock.member.name} got a turn after the rollout had stopped`);

      // The observation may be old if its replica froze, but it began after the node had asked.
      for (const id of now.restarted.filter((each) => !old.restarted.includes(each))) {
        const moments = world.history.since(askedAt.get(now.id + id) ?? call.sentAt);
        if (!moments.some(({ answering }) => answering.has(id)))
          throw broken(`${id} counts as restarted, and has not come back`);
      }
    },

    replied({ kind, by, memberId, rolloutId, failure }, { refusal }) {
      if (kind !== 'turn result' || !failure || refusal) return;
      const { id, state, restarted } = rolloutIn(world);
      failedIds.add(rolloutId);
      if (id !== rolloutId || !world.cluster.member(memberId)) return;
      if (state === 'running' || (state === 'done' && restarted.includes(memberId)))
        throw broken(`${by} did not come back, and the rollout is ${state}`);
    },
  };
}
