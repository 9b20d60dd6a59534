import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { until } from './until.js';

/**
 * Writes one new key after another, as an application would, through a client from `connect`.
 * Given several clients, it moves to the next after a failure.
 */
export function startWriter(clients, { everyMs = 10, timeoutMs = 3000 } = {}) {
  const choices = [clients].flat();
  const prefix = `/writer/${randomUUID()}/`;
  const acknowledged = [];
  const failed = [];
  let longestStallMs = 0;
  let stopping = false;
  const current = () => choices[failed.length % choices.length];

  async function write() {
    let stalledSince;
    for (let serial = 0; !stopping; serial++) {
      const key = `${prefix}${serial}`;
      stalledSince ??= performance.now();
      try {
        await current().put(key, key, timeoutMs);
        acknowledged.push(key);
      } catch (error) {
        failed.push({ key, error: error.message });
      }
      longestStallMs = Math.max(longestStallMs, performance.now() - stalledSince);
      if (acknowledged.at(-1) === key) stalledSince = undefined;
      await sleep(everyMs);
    }
  }
  const writing = write();

  return {
    acknowledged,
    failed,

    /** Waits until `count` more writes have been acknowledged. */
    async progress(count = 1) {
      const goal = acknowledged.length + count;
      await until(() => acknowledged.length >= goal, { what: `${count} more writes` });
    },

    /** Must be called, or the test file never ends. */
    async stop() {
      stopping = true;
      await writing;
      return { acknowledged, failed, longestStallMs };
    },

    /** Stops, and reads everything back. `lost` are the acknowledged keys that etcd lacks. */
    async verify(client) {
      const outcome = await this.stop();
      const stored = await until(() => (client ?? current()).getAll(prefix));
      return { ...outcome, lost: acknowledged.filter((key) => stored.get(key) !== key) };
    },
  };
}
