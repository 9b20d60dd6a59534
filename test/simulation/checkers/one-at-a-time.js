// Rule 3: one change at a time, across all replicas, and none that crosses another.
import { Violation } from './violation.js';

export const oneAtATime = (world) => ({
  sent(call) {
    if (!call.changesMembers) return;
    const others = world.calls.outstanding().filter((other) => other !== call);
    // A replica that froze just before its call cannot be fenced off.
    const rival = others.find((o) => !o.isAnswered && !o.wasHeldBack && o.deadline > world.now);
    if (rival) {
      throw new Violation(
        'rule 3',
        `${call.replica.name} sent ${call.name} while ${rival.replica.name} waited for its ${rival.name}`,
      );
    }
    const [target] = call.args;
    if (
      call.name === 'promote' &&
      others.some((o) => o.name === 'remove' && o.args[0] === target)
    ) {
      throw new Violation('rule 3', `${target} was promoted while its removal could still land`);
    }
  },
});
