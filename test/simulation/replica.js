// One copy of the gate: the product's own use cases, on adapters that can crash, freeze and lose calls.
import { DEFAULT_POLICY } from '../../src/core/policy.ts';
import { createServices } from '../../src/main/services.ts';
import { EtcdFault } from '../../src/store/etcd.ts';
import { createPort } from './model/network.js';

const YEAR_MS = 365 * 86_400_000;
const RESTART_MS = { min: 100, max: 3000 };
/** From a short pause, past an observation's greatest age, to well past the lock's lease. */
const PAUSES_MS = [300, 1500, 2500, 5000, 9000, 14_000];

/** Everything that must never be written or logged has this in it. */
export const SECRET = 'sEcReT';

export class Replica {
  /** `running`, `frozen` or `dead`. A dead one stays dead: the fleet starts a new one. */
  state = 'running';
  /** Until when a fault last kept it waiting. */
  disturbedAt = 0;
  thawsAt = 0;
  /** What would have happened by now, if it were not frozen. */
  #backlog = [];
  #onCrash = new Set();
  #world;

  constructor(world, name) {
    const { timeline, random, plan } = world;
    this.#world = world;
    this.name = name;
    const skewMs = random.between(-plan.maxSkewMs, plan.maxSkewMs);
    const policy = { ...DEFAULT_POLICY, ...plan.policy, endpoints: world.endpoints() };
    const say = (fields, message) => world.notify('logged', this, fields, message);
    const { components, tokens } = createServices(policy, {
      etcd: createPort(timeline, (call) => this.#send(call)),
      clock: {
        now: () => timeline.now + skewMs,
        sleep: (durationMs) => this.#sleep(durationMs),
        within: (durationMs, work) => Promise.race([work, this.#sleep(durationMs)]),
      },
      randomHex: (digits) => random.hex(digits),
      log: { info: say },
      // A request's CSR is an object here, so that a certificate can be traced to its request.
      issuer: {
        authorities: [],
        trust: () => ({ server: { bundle: '' }, peer: { bundle: '' } }),
        readCsr: async (csr) => ({ id: csr.keyId, spki: csr }),
        issue: async ({ spki: csr }, sans, serials) => {
          csr.issuedSans = sans;
          return { credentials: { serials }, expiresAt: timeline.now + YEAR_MS };
        },
      },
      codec: { sign: (grant) => `${SECRET}${JSON.stringify(grant)}` },
      clusterTokens: null,
      pin: null,
    });
    Object.assign(this, { components, tokens });
  }

  /** Calls `listener` if this replica dies. The function that it returns cancels that. */
  onCrash(listener) {
    this.#onCrash.add(listener);
    return () => this.#onCrash.delete(listener);
  }

  /** Does `action` as this process would: at once, when it thaws, or never. */
  perform(action) {
    if (this.state === 'running') action();
    else if (this.state === 'frozen') this.#backlog.push(action);
  }

  /** Says how long a new process will take to come up. */
  crash() {
    this.#world.note('crashes', `${this.name} crashes`);
    this.state = 'dead';
    const restartMs = this.#world.random.between(RESTART_MS.min, RESTART_MS.max);
    for (const listener of this.#onCrash) listener(restartMs);
  }

  #freeze() {
    const { timeline, random } = this.#world;
    const pauseMs = random.pick(PAUSES_MS);
    this.#world.note('pauses', `${this.name} freezes for ${pauseMs} ms`);
    this.state = 'frozen';
    this.disturbedAt = this.thawsAt = timeline.now + pauseMs;
    timeline.after(pauseMs, () => {
      this.#world.say(`${this.name} thaws`);
      this.state = 'running';
      for (const action of this.#backlog.splice(0)) timeline.after(0, () => this.perform(action));
    });
  }

  #sleep(durationMs) {
    return new Promise((resolve) => {
      this.#world.timeline.after(durationMs, () => this.perform(resolve));
    });
  }

  /** Every step of a use case ends in a call, so a fault at a call is one between any two steps. */
  #send(call) {
    const world = this.#world;
    return new Promise((resolve, reject) => {
      const fault = this.state === 'running' ? world.weather.strike(call) : null;
      if (fault) this.disturbedAt = Math.max(this.disturbedAt, call.deadline);
      if (fault === 'crash-before') this.crash();
      if (this.state === 'dead') return;
      call.replica = this;
      world.notify('sent', call);
      if (fault === 'freeze-before') {
        // The replica has passed its checks, and the call's deadline starts only when it resumes.
        call.wasHeldBack = true;
        this.#freeze();
      }
      this.perform(() => {
        call.deadline += world.timeline.now - call.sentAt;
        world.network.send(call, (outcome) => {
          world.notify('answered', call, outcome);
          this.perform(() => {
            // After a pause, the deadline's timer may fire before the answer is read.
            const isMissed = world.now > call.deadline && world.random.chance(0.5);
            const heard = isMissed ? new EtcdFault('timeout', 'timed out') : outcome;
            if (heard instanceof EtcdFault) reject(heard);
            else resolve(heard);
            call.wasConfirmed = !(heard instanceof EtcdFault);
          });
        });
      });
      if (fault === 'crash-after') this.crash();
      if (fault === 'freeze-after') this.#freeze();
    });
  }
}
