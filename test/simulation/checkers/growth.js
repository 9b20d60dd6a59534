// Rules 1 and 2: a member comes in as a learner, and votes only once it is fit to.
import { votersIn } from '../model/cluster.js';
import { JUST_BEFORE_MS, justBefore, Violation, wasConnected } from './violation.js';

function requireHealthyVoters(moments, what) {
  const alwaysVoted = (id) => moments.every((m) => votersIn(m.members).some((v) => v.id === id));
  const sick = votersIn(moments[0].members).find(
    ({ id }) => alwaysVoted(id) && !wasConnected(moments, id),
  );
  if (sick) throw new Violation('rule 2', `${what} while the voter ${sick.name} was down`);
}

export const growth = (world) => ({
  sent(call) {
    if (call.name !== 'addLearner' && call.name !== 'promote') return;
    const { cluster } = world;
    const [target] = call.args;
    const moments = justBefore(world, call);
    requireHealthyVoters(moments, `${call.name} ${target} was sent`);
    if (call.name === 'addLearner') return;

    if (!moments.some(({ serving }) => serving.has(target))) {
      throw new Violation('rule 2', `${target} was promoted though it was not serving`);
    }
    const mark = cluster.log.at(call.sentAt - JUST_BEFORE_MS).index;
    if (cluster.appliedIndexOf(cluster.servers.get(target)) < mark) {
      throw new Violation('rule 2', `${target} was promoted before it had applied ${mark}`);
    }
  },

  landed(call, before) {
    if (!call.replica || !call.changesMembers || call.name === 'promote') return;
    if (votersIn(world.cluster.members).length > votersIn(before.members).length) {
      throw new Violation('rule 1', `${call.name} made a voter`);
    }
  },
});
