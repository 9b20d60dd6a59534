/** Writes are few and matter most, so faults strike them far more often than reads. */
const EXPOSURE = { membership: 1, write: 0.12, read: 0.004 };
const LATE_BY_MS = [50, 500, 2000, 6000, 12_000, 25_000];

export const CALL_FAULTS = [
  'crash-before',
  'crash-after',
  'freeze-before',
  'freeze-after',
  'lost-request',
  'lost-reply',
  'slow',
  'late',
];

/** Decides what goes wrong with each call that a replica makes to etcd. */
export class Weather {
  #world;

  constructor(world) {
    this.#world = world;
  }

  /** Sets the call's fate on the network. Gives the fault's name, or null for none. */
  strike(call) {
    const { random, plan, isCalm } = this.#world;
    call.delayMs = random.between(1, 3);
    call.outlivesCaller = random.chance(0.5);
    const kind = call.changesMembers ? 'membership' : call.isWrite ? 'write' : 'read';
    if (isCalm || !random.chance(plan.faultRate * EXPOSURE[kind])) return null;

    const fault = random.pick(plan.callFaults);
    const timeoutMs = call.deadline - call.sentAt;
    if (fault === 'lost-request') call.loses = 'request';
    if (fault === 'lost-reply') call.loses = 'reply';
    if (fault === 'slow') call.delayMs = random.between(1, timeoutMs - 1);
    if (fault === 'late') call.delayMs = timeoutMs + random.pick(LATE_BY_MS);
    this.#world.say(`fault at ${call.name} to ${call.url}: ${fault}`);
    return fault;
  }
}
