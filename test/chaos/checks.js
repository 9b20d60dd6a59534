// The guarantees, checked against etcd itself. Nothing here asks the gate.
import { INTENT_KEY, LOCK_KEY, MAINTENANCE_KEY } from '../../src/store/keys.ts';
import { until } from '../support/until.js';
import { startWriter } from '../support/writer.js';

const WRITE_EVERY_MS = 50;
const WRITE_TIMEOUT_MS = 1000;

export class Violation extends Error {
  constructor(rule, message) {
    super(message);
    this.rule = rule;
  }
}

export class Checks {
  #site;
  #writer;
  #polling;

  /** Starts a writer, which moves to the next voter after each failure. */
  constructor(site, timeoutMs = 45_000) {
    this.#site = site;
    this.#polling = { timeoutMs, everyMs: 100 };
    const voter = () => site.voters[(this.#writer?.failed.length ?? 0) % site.voters.length];
    this.#writer = startWriter(
      { put: (...args) => voter().client.put(...args) },
      { everyMs: WRITE_EVERY_MS, timeoutMs: WRITE_TIMEOUT_MS },
    );
  }

  #eventually(rule, what, condition) {
    return until(condition, { ...this.#polling, what }).catch((error) => {
      throw new Violation(rule, error.message);
    });
  }

  /** Call before a fault is undone: no fault alone takes a majority, so a stall is the gate's fault. */
  async quorumHolds() {
    const { acknowledged } = this.#writer;
    // The first write may have been sent before the fault.
    const goal = acknowledged.length + 2;
    await this.#eventually('quorum', 'a write to succeed', () => acknowledged.length >= goal);
  }

  /** With no fault left, the members are the expected voters, and no change is half done. */
  async comesToRest() {
    const { voters } = this.#site;
    const expected = voters.map((node) => `voter ${node.id} https://${node.host.address}:2380`);
    const line = (m) => `${m.isLearner ? 'learner' : 'voter'} ${m.id} ${m.peerUrls.join()}`;
    await this.#eventually('rest', 'the cluster to come to rest', async () => {
      for (const { client } of voters) {
        const listed = (await client.members()).map(line).sort().join(', ');
        if (listed !== expected.sort().join(', ')) {
          throw new Error(`etcd lists ${listed}; expected ${expected.join(', ')}`);
        }
      }
      for (const key of [INTENT_KEY, LOCK_KEY, MAINTENANCE_KEY]) {
        if (await voters[0].client.get(key)) throw new Error(`${key} is still there`);
      }
      return true;
    });
  }

  /** Stops the writer, and reads every acknowledged write back from every voter. */
  async nothingIsLost() {
    for (const { name, client } of this.#site.voters) {
      const { lost } = await this.#writer.verify(client);
      if (lost.length > 0) throw new Violation('writes', `${name} lacks ${lost.join(', ')}`);
    }
  }

  stop() {
    return this.#writer.stop();
  }
}
