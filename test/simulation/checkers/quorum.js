// Rules 4 and 12, and their purpose: no call of the gate costs the cluster its quorum.
import { isMajority, votersIn } from '../model/cluster.js';
import { maintenanceIn } from './maintenance.js';
import { JUST_BEFORE_MS, justBefore, Violation, wasConnected, wasLearner } from './violation.js';

/** Every set of voters that could come of `voterIds`, as each of the `calls` lands or does not. */
function outcomes(voterIds, [call, ...rest]) {
  if (!call) return [voterIds];
  const [id] = call.args;
  const others = voterIds.filter((other) => other !== id);
  const landed = call.name === 'promote' ? [...others, id] : others;
  // etcd refuses to remove the last voter.
  return [voterIds, landed].flatMap((ids) => (ids.length > 0 ? outcomes(ids, rest) : []));
}

/** Rule 12: a voter counts only if it follows the leader that will remain, and is not in maintenance. */
function checkFollowers(world, call, left) {
  const [target] = call.args;
  const moments = justBefore(world, call).filter(({ leaderId }) => leaderId !== target);
  if (moments.length === 0) {
    throw new Violation('rule 12', `the leader ${target} was removed without handing over`);
  }
  const absentId = maintenanceIn(world)?.member.id;
  const following = left.filter((id) => id !== absentId && wasConnected(moments, id)).length;
  if (!isMajority(following, left.length)) {
    const message = `${target} was removed while ${following} of ${left.length} voters followed the next leader and were not in maintenance`;
    throw new Violation('rule 12', message);
  }
}

function checkRemoval(world, call) {
  const { cluster, history, calls } = world;
  const [target] = call.args;
  const moments = justBefore(world, call);
  if (wasLearner(moments, target) || !cluster.member(target)) return;
  if (history.outsiderActedAt >= call.sentAt - JUST_BEFORE_MS) return;

  const left = votersIn(cluster.members).flatMap(({ id }) => (id === target ? [] : id));
  const pending = calls
    .outstanding()
    .filter(({ name }) => name === 'promote' || name === 'remove')
    .filter(({ args: [id] }) => id !== target && cluster.member(id));
  for (const ids of outcomes(left, pending)) {
    const healthy = ids.filter((id) => wasConnected(moments, id)).length;
    if (isMajority(healthy, ids.length)) continue;
    const when = ids === left ? '' : ', if earlier calls land too';
    const message = `removing ${target} leaves ${healthy} of ${ids.length} voters healthy${when}`;
    throw new Violation('rule 4', message);
  }
  checkFollowers(world, call, left);
}

/** Whether something that no gate could have known or stopped happened after the observation. */
function wasOvertaken(world, call) {
  const moments = justBefore(world, call);
  const { connected, members } = moments.at(-1);
  return (
    Math.max(world.history.outsiderActedAt, world.cluster.cutAt) >= call.sentAt - JUST_BEFORE_MS ||
    members.some(({ id }) => !connected.has(id) && wasConnected(moments, id))
  );
}

export function quorum(world) {
  const landedCalls = [];
  return {
    sent(call) {
      if (call.name === 'remove') checkRemoval(world, call);
    },

    landed(call) {
      if (!call.replica || !call.changesMembers) return;
      call.landedAt = world.now;
      landedCalls.push(call);
      if (world.cluster.hasMajority()) return;
      // A call that landed after this one was decided cannot be blamed on this one.
      const involved = landedCalls.filter((c) => c.landedAt >= call.sentAt - JUST_BEFORE_MS);
      if (!involved.some((other) => wasOvertaken(world, other))) {
        throw new Violation('quorum', `${call.name} ${call.args[0]} cost the cluster its quorum`);
      }
      world.note('races beyond any gate', `quorum is lost to a race with ${call.name}`);
    },
  };
}
