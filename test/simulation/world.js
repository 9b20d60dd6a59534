import { INTENT_KEY } from '../../src/store/keys.ts';
import { Calls } from './calls.js';
import { Fleet } from './fleet.js';
import { History } from './history.js';
import { clientUrlAt, ModelCluster } from './model/cluster.js';
import { Network } from './model/network.js';
import { NAMES, planRun } from './plan.js';
import { Random } from './random.js';
import { listFounders } from './stories/founding.js';
import { Timeline } from './timeline.js';
import { Weather } from './weather.js';

const EVENTS = ['asked', 'replied', 'sent', 'answered', 'landed', 'logged', 'said'];

/** Everything in one run. All its choices come from `random`, and all its time from `timeline`. */
export class World {
  timeline = new Timeline();
  /** How often each kind of thing happened. */
  counts = {};
  /** Members whose host is gone from their address for good. */
  lostIds = new Set();
  /** After a recovery: the cluster that it replaced, and when the gate had recorded that. */
  oldCluster = null;
  recoveredAt = Infinity;
  /** When a member of the old cluster last started or stopped. */
  oldChangedAt = 0;
  #oldEndpoints = [];
  #observers = Object.fromEntries(EVENTS.map((event) => [event, []]));
  #hosts = 0;
  #stormEndsAt;

  constructor(seed, fixedPlan) {
    const { timeline } = this;
    const random = (this.random = new Random(seed));
    const plan = (this.plan = planRun(random, fixedPlan));
    this.#stormEndsAt = timeline.now + plan.stormMs;
    /** Settles only if the run goes wrong. */
    this.failure = new Promise((_, reject) => (this.fail = reject));

    const founders = Array.from({ length: plan.founders ? 0 : plan.voters }, () => this.newNode());
    this.cluster = new ModelCluster(timeline, random, {
      version: plan.version,
      hasMetrics: plan.hasMetrics,
      founders: founders.map(({ memberName, address }) => ({ name: memberName, address })),
    });
    for (const [index, server] of [...this.cluster.servers.values()].entries()) {
      this.attach(founders[index], server);
    }
    /** The nodes that have a voter, and that no story is busy with. */
    this.settledNodes = founders;
    /** In a run that starts with no cluster: the listed `nodes`, and their `token`. */
    this.founding = plan.founders ? listFounders(this) : null;
    this.history = new History(this.cluster);
    this.network = new Network(timeline, this.cluster, (call, before) => {
      this.notify('landed', call, before);
    });
    this.calls = new Calls(this);
    this.observe(this.calls);
    this.weather = new Weather(this);
    this.joinToken = this.newToken({ uses: plan.tokenUses });
    this.fleet = new Fleet(this);
  }

  get now() {
    return this.timeline.now;
  }

  /** Whether the time of faults is over. */
  get isCalm() {
    return this.now >= this.#stormEndsAt;
  }

  sleep(minMs, maxMs = minMs) {
    return this.timeline.sleep(this.random.between(minMs, maxMs));
  }

  /** A host with a new key. It has a name and an address of its own unless they are given. */
  newNode(given = {}) {
    const { name = NAMES[this.#hosts], address = `127.0.0.${11 + this.#hosts}` } = given;
    this.#hosts++;
    const keyId = this.random.hex(32);
    const memberName = `${name}-${keyId.slice(0, 8)}`;
    return { name, address, keyId, memberName, server: null, grant: null };
  }

  attach(node, server) {
    node.server = server;
    if (server) server.lagMs = this.random.between(0, this.plan.maxLagMs);
  }

  newToken(limits = {}) {
    const open = { uses: null, name: null, cidr: null, allowReplace: true, holder: null };
    const expiresAt = this.now + 86_400_000;
    return { id: this.random.hex(16), role: 'join', expiresAt, ...open, ...limits };
  }

  openIntent() {
    const entry = this.cluster.log.latest.keys.entries.get(INTENT_KEY);
    return entry && JSON.parse(entry.value);
  }

  /** Restores `state` on one node, and lets the faults begin again. Gives the old cluster. */
  recover(state, node) {
    const { cluster } = this;
    this.#oldEndpoints = this.endpoints();
    this.oldCluster = cluster.restore(state, { name: node.memberName, address: node.address });
    this.oldCluster.onChange(() => (this.oldChangedAt = this.now));
    this.network.addOldCluster(this.oldCluster);
    this.attach(node, cluster.servers.get(cluster.members[0].id));
    // The new cluster's records owe no event for a member of the old one.
    this.calls.addedIds.clear();
    this.#stormEndsAt = this.now + this.plan.stormMs;
    return this.oldCluster;
  }

  /** What a replica that starts now is configured with. */
  endpoints() {
    const voters = this.cluster.members.flatMap(({ id, isLearner }) =>
      isLearner ? [] : clientUrlAt(this.cluster.servers.get(id)?.address ?? '127.0.0.1'),
    );
    const listed = this.founding?.nodes.map(({ address }) => clientUrlAt(address)) ?? [];
    return [...new Set([...listed, ...this.#oldEndpoints, ...voters])];
  }

  /** `observer` has a method for each of EVENTS that it wants to hear of. */
  observe(observer) {
    for (const event of EVENTS) if (observer[event]) this.#observers[event].push(observer);
  }

  /** An observer that throws ends the run; the product never sees that. */
  notify(event, first, second, third) {
    try {
      for (const observer of this.#observers[event]) observer[event](first, second, third);
    } catch (error) {
      this.fail(error);
    }
  }

  say(text) {
    this.notify('said', text);
  }

  count(what) {
    this.counts[what] = (this.counts[what] ?? 0) + 1;
  }

  note(what, text) {
    this.count(what);
    this.say(text);
  }
}
