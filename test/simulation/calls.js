/** The gate's membership calls that may still take effect, and who made each member. */
export class Calls {
  #world;
  #all = [];
  /** The IDs of the members that the gate added. */
  addedIds = new Set();

  constructor(world) {
    this.#world = world;
  }

  /** Those that have been sent, and have neither landed nor been refused or lost. */
  outstanding() {
    this.#all = this.#all.filter(({ isOver }) => !isOver);
    return this.#all;
  }

  mayStillLand() {
    return this.outstanding().length > 0;
  }

  sent(call) {
    if (!call.changesMembers) return;
    call.intent = this.#world.openIntent();
    this.#all.push(call);
  }

  landed(call) {
    const { cluster, history, now } = this.#world;
    if (!call.changesMembers) return;
    if (!call.replica) history.outsiderActedAt = now;
    else if (call.name === 'addLearner') this.addedIds.add(cluster.members.at(-1).id);
  }
}
