// A model of etcd: its processes, who leads, and what each member has applied. Raft itself is not
// modelled. There is one log, and it grows only while a leader reaches a majority of the voters.
import { traitsOf } from '../../../scripts/lib/etcd-series.js';
import { Log } from './log.js';

const ELECTION_MS = { min: 1000, max: 2000 };
/** etcd looks for expired leases this often. */
const LEASE_CHECK_MS = 500;
const PUBLISH_MS = { min: 60, max: 120 };
const HEARTBEAT_MS = 100;
const HEARTBEAT_BYTES = 40;
const EXIT_AFTER_REMOVAL_MS = 60;
/** How long a frozen peer still counts as connected, in a version that notices it at all. */
const NOTICE_FROZEN_MS = 5000;

export const peerUrlAt = (address) => `https://${address}:2380`;
export const clientUrlAt = (address) => `https://${address}:2379`;
export const votersIn = (members) => members.filter(({ isLearner }) => !isLearner);
const pairOf = (a, b) => [a, b].sort().join();
export const isMajority = (some, all) => some > all / 2;

/** One etcd process and its data. */
class Server {
  /** `running`, `frozen` or `dead`. */
  state = 'running';
  /** Cut off from the other members, though clients reach it. */
  isIsolated = false;
  /** Cut off from clients, though the other members reach it. */
  isHidden = false;
  /** It can dial out, so it catches up, but nobody can dial its peer port. */
  isPeerPortClosed = false;
  /** The client URL that it tells the others, if that is not its own. */
  wrongClientUrl = null;
  /** By member ID, the bytes that this process has received from that peer. */
  received = {};
  /** While dead, whether its host drops connections instead of refusing them. */
  isHostDown = false;
  /** How long after a commit it has applied it. */
  lagMs = 0;
  /** While it receives its first snapshot: `{from, until, isSilent}`. */
  transfer = null;
  connectedAt = 0;
  frozenAt = 0;

  constructor(memberId, name, address, applied) {
    Object.assign(this, { memberId, name, address, applied });
  }
}

export class ModelCluster {
  id = 'c1d5';
  leaderId;
  /** The leader that followers go on naming until their election timer fires. */
  formerLeader = { id: null, until: 0 };
  removedIds = new Set();
  /** When two members last lost each other. */
  cutAt = 0;
  /** By member ID, including those that are dead or removed. */
  servers = new Map();

  #timeline;
  #random;
  #listeners = [];
  #byUrl = new Map();
  #isElecting = false;
  /** By the sorted IDs of two members, since when they cannot reach each other. */
  #cuts = new Map();
  #countedAt;
  /** What a founder has applied as it starts. */
  #unfounded;

  /** `version` is etcd's, such as `3.5.30`. The `founders`, each `{name, address}`, have long been up. */
  constructor(timeline, random, { version, founders, hasMetrics = true }) {
    this.#timeline = timeline;
    this.#random = random;
    this.#countedAt = timeline.now;
    this.version = version;
    this.hasMetrics = hasMetrics;
    this.traits = traitsOf(version);
    const members = founders.map(({ name, address }) => ({
      id: random.hex(16),
      name,
      isLearner: false,
      peerUrls: [peerUrlAt(address)],
      clientUrls: [clientUrlAt(address)],
    }));
    this.log = new Log(timeline, members);
    for (const [index, { name, address }] of founders.entries()) {
      this.#listen(new Server(members[index].id, name, address, this.log.latest));
    }
    this.leaderId = random.pick(members)?.id ?? null;
  }

  get now() {
    return this.#timeline.now;
  }

  get members() {
    return this.log.latest.members;
  }

  member(id) {
    return this.members.find((member) => member.id === id);
  }

  /** The process that last listened at a client or peer URL. */
  serverAt(url) {
    return this.#byUrl.get(url);
  }

  /** Hears of every change to the members, their processes or the leader. */
  onChange(listener) {
    this.#listeners.push(listener);
  }

  /** Whether two members exchange messages. */
  reaches(a, b) {
    return this.#isUp(a) && this.#isUp(b) && !this.#cuts.has(pairOf(a, b));
  }

  /** Whether this member follows the leader or, while there is none, is there to elect one. */
  isConnected(id) {
    return this.reaches(id, this.leaderId ?? id);
  }

  isInTouch({ memberId }) {
    return this.leaderId !== null && this.isConnected(memberId);
  }

  couldLead(id) {
    const voters = votersIn(this.members);
    return isMajority(voters.filter((voter) => this.reaches(id, voter.id)).length, voters.length);
  }

  hasMajority() {
    return votersIn(this.members).some(({ id }) => this.couldLead(id));
  }

  /** Since when `observer` has counted a peer as connected; Infinity if it does not. */
  connectedSince(observer, id) {
    const peer = this.servers.get(id);
    if (peer === observer) return 0;
    const isSeenCut = this.#isNoticed(this.#cuts.get(pairOf(observer.memberId, id)) ?? Infinity);
    if (
      !peer ||
      peer.state === 'dead' ||
      peer.isIsolated ||
      this.#isSeenFrozen(peer) ||
      isSeenCut
    ) {
      return Infinity;
    }
    return Math.max(peer.connectedAt, observer.connectedAt);
  }

  receivedBy(server) {
    this.#countHeartbeats();
    return { ...server.received };
  }

  /** The state that a member has applied. With `isCurrent`, it first waits to have applied all. */
  viewOf(server, isCurrent = false) {
    if (server.transfer || !this.isInTouch(server)) return server.applied;
    const state = this.log.at(isCurrent ? Infinity : this.now - server.lagMs);
    if (state.index > server.applied.index) server.applied = state;
    return server.applied;
  }

  appliedIndexOf(server) {
    if (!server.transfer) return this.viewOf(server).index;
    const { from, until } = server.transfer;
    const share = Math.min(1, (this.now - from) / (until - from));
    return Math.floor(server.applied.index * share * 0.85);
  }

  /**
   * Starts etcd with no data. It takes the place of the unstarted member at its peer URL. Null if
   * it exits instead: there is no such member, or `peerUrls` does not match the member list.
   */
  start({ name, address, peerUrls, catchUpMs = 150, isSilent = false }) {
    const own = this.members.find((member) => member.peerUrls[0] === peerUrlAt(address));
    const matches =
      peerUrls.length === this.members.length &&
      this.members.every((member) => peerUrls.includes(member.peerUrls[0]));
    const isPortFree = (this.serverAt(peerUrlAt(address))?.state ?? 'dead') === 'dead';
    if (own?.name !== '' || !matches || !isPortFree) return null;
    const server = new Server(own.id, name, address, this.log.latest);
    server.connectedAt = this.now;
    server.transfer = { from: this.now, until: this.now + catchUpMs, isSilent };
    server.publishAt = this.now + this.#random.between(PUBLISH_MS.min, PUBLISH_MS.max);
    this.#change(() => this.#listen(server));
    for (const at of [server.publishAt, server.transfer.until]) {
      this.#timeline.after(at - this.now, () => this.#change());
    }
    return server;
  }

  /** Makes this a cluster that has yet to be founded. None of its `members` has started. */
  expectFounders(id, members) {
    this.id = id;
    this.founders = members;
    this.reconfigure(members);
    this.#unfounded = this.log.latest;
  }

  /**
   * Starts a founder with no data. It answers only on its peer port until it meets a leader. Null if
   * it has started before: etcd then exits if it reaches a peer, and the model has no second cluster.
   */
  startFounder({ name, address }) {
    const own = this.founders.find((member) => member.peerUrls[0] === peerUrlAt(address));
    if (this.member(own.id)?.clientUrls.length !== 0) return null;
    const members = this.founders.map((member) => (member === own ? { ...own, name } : member));
    const server = new Server(own.id, name, address, { ...this.#unfounded, members });
    server.connectedAt = this.now;
    server.transfer = { from: this.now, until: this.now + 1, isSilent: true };
    server.publishAt = this.now + this.#random.between(PUBLISH_MS.min, PUBLISH_MS.max);
    this.#change(() => this.#listen(server));
    this.#timeline.after(server.publishAt - this.now, () => this.#change());
    return server;
  }

  kill(server, { isHostDown = false } = {}) {
    this.#change(() => Object.assign(server, { state: 'dead', isHostDown }));
  }

  /** Starts a dead member with its data. One that has been removed exits at once. */
  restart(server, address = server.address) {
    if (server.state !== 'dead' || !this.member(server.memberId)) return;
    this.#change(() => {
      this.#byUrl.delete(peerUrlAt(server.address));
      this.#byUrl.delete(clientUrlAt(server.address));
      const started = { state: 'running', connectedAt: this.now, received: {}, address };
      this.#listen(Object.assign(server, started));
    });
  }

  freeze(server) {
    if (server.state !== 'running') return;
    this.#change(() => Object.assign(server, { state: 'frozen', frozenAt: this.now }));
  }

  thaw(server) {
    if (server.state !== 'frozen') return;
    if (this.#isSeenFrozen(server)) server.connectedAt = this.now;
    this.#change(() => (server.state = this.member(server.memberId) ? 'running' : 'dead'));
  }

  /** Sets `isIsolated`, `isHidden`, `isPeerPortClosed` or `wrongClientUrl`. */
  setNetwork(server, conditions) {
    if (server.isIsolated && conditions.isIsolated === false) server.connectedAt = this.now;
    this.#change(() => Object.assign(server, conditions));
  }

  /** Drops every packet between two members. Gives the function that ends that. */
  cut({ memberId: a }, { memberId: b }) {
    this.cutAt = this.now;
    this.#change(() => this.#cuts.set(pairOf(a, b), this.now));
    return () => this.#change(() => this.#cuts.delete(pairOf(a, b)));
  }

  lead(id) {
    this.#change(() => (this.leaderId = id));
    // A new leader commits an empty entry.
    this.log.append();
    for (const ttlMs of this.log.renewLeases()) this.#expireLeasesAfter(ttlMs);
  }

  grantLease(ttlMs) {
    this.#expireLeasesAfter(ttlMs);
    return this.log.grantLease(ttlMs);
  }

  /** Commits a new member list. */
  reconfigure(members) {
    const gone = this.members.filter(({ id }) => !members.some((member) => member.id === id));
    this.#change(() => this.log.append({ members }));
    for (const { id } of gone) {
      this.removedIds.add(id);
      const server = this.servers.get(id);
      this.#timeline.after(EXIT_AFTER_REMOVAL_MS, () => {
        if (server?.state === 'running') this.kill(server);
      });
    }
  }

  /**
   * Every member dies, and `survivor`, `{name, address}`, starts alone on the keys of `state`, with
   * new IDs. Gives the old cluster, whose members can be restarted.
   */
  restore(state, { name, address }) {
    const { version, hasMetrics } = this;
    const old = new ModelCluster(this.#timeline, this.#random, {
      version,
      hasMetrics,
      founders: [],
    });
    old.log.restore(this.log.latest, this.members);
    for (const server of this.servers.values()) {
      if (server.state !== 'dead') this.kill(server, { isHostDown: this.#random.chance(0.3) });
      const copy = new Server(server.memberId, server.name, server.address, old.log.latest);
      old.servers.set(server.memberId, Object.assign(copy, { state: 'dead' }));
    }
    const urls = { peerUrls: [peerUrlAt(address)], clientUrls: [clientUrlAt(address)] };
    const member = { id: this.#random.hex(16), name, isLearner: false, ...urls };
    this.id = this.#random.hex(16);
    this.#change(() => {
      this.log.restore(state, [member]);
      this.#listen(new Server(member.id, name, address, this.log.latest));
    });
    return old;
  }

  #listen(server) {
    this.servers.set(server.memberId, server);
    this.#byUrl.set(peerUrlAt(server.address), server).set(clientUrlAt(server.address), server);
  }

  #isUp(id) {
    const server = this.servers.get(id);
    if (server?.state !== 'running' || !this.member(id)) return false;
    return !server.isIsolated || this.members.length === 1;
  }

  #isNoticed(silentSince) {
    return this.traits.noticesFrozenPeer && this.now - silentSince > NOTICE_FROZEN_MS;
  }

  #isSeenFrozen(server) {
    return server.state === 'frozen' && this.#isNoticed(server.frozenAt);
  }

  /** The leader and each of its followers hear each other at every heartbeat. */
  #countHeartbeats() {
    const beats = Math.floor(this.now / HEARTBEAT_MS) - Math.floor(this.#countedAt / HEARTBEAT_MS);
    this.#countedAt = this.now;
    const leader = this.servers.get(this.leaderId);
    if (beats === 0 || !leader) return;
    const hear = ({ received }, { memberId }) =>
      (received[memberId] = (received[memberId] ?? 0) + beats * HEARTBEAT_BYTES);
    for (const follower of this.servers.values()) {
      if (follower === leader || !this.isInTouch(follower)) continue;
      hear(leader, follower);
      hear(follower, leader);
    }
  }

  #expireLeasesAfter(ttlMs) {
    this.#timeline.after(ttlMs + this.#random.between(0, LEASE_CHECK_MS), () => {
      if (this.leaderId !== null) this.log.expireLeases();
    });
  }

  #change(apply) {
    // Whoever loses touch by this change keeps what it had applied until now.
    for (const server of this.servers.values()) this.viewOf(server);
    this.#countHeartbeats();
    apply?.();
    this.#checkLeader();
    for (const server of this.servers.values()) if (this.isInTouch(server)) this.#settleIn(server);
    for (const listener of this.#listeners) listener();
  }

  #checkLeader() {
    const hasMajority = this.hasMajority();
    if (this.leaderId !== null && !this.couldLead(this.leaderId)) {
      this.formerLeader = { id: this.leaderId, until: this.now + ELECTION_MS.min };
      this.leaderId = null;
    }
    if (this.leaderId !== null || !hasMajority || this.#isElecting) return;
    this.#isElecting = true;
    this.#timeline.after(this.#random.between(ELECTION_MS.min, ELECTION_MS.max), () => {
      this.#isElecting = false;
      if (!this.hasMajority()) return;
      this.lead(this.#random.pick(votersIn(this.members).filter((m) => this.couldLead(m.id))).id);
    });
  }

  /** A member that is in touch tells the others its name and client URL, and ends its transfer. */
  #settleIn(server) {
    if (server.transfer?.until <= this.now) server.transfer = null;
    const clientUrls = [server.wrongClientUrl ?? clientUrlAt(server.address)];
    const own = this.member(server.memberId);
    if (own.clientUrls[0] === clientUrls[0] || server.publishAt > this.now) return;
    const published = { ...own, name: server.name, clientUrls };
    this.log.append({ members: this.members.map((m) => (m === own ? published : m)) });
  }
}
