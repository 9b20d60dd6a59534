import { setTimeout as sleep } from 'node:timers/promises';

/**
 * Asks `condition` until it gives something truthy, and returns that. A throw counts as "not yet",
 * and the last one is reported if time runs out.
 */
export async function until(condition, { timeoutMs = 30_000, everyMs = 25, what } = {}) {
  const late = new Error(`Waited ${timeoutMs} ms for ${what ?? condition}`);
  let timer;
  const deadline = new Promise((resolve) => (timer = setTimeout(resolve, timeoutMs)));
  let expired = false;
  void deadline.then(() => (expired = true));
  try {
    while (!expired) {
      try {
        const result = await Promise.race([condition(), deadline]);
        if (result) return result;
      } catch (error) {
        late.cause = error;
      }
      await sleep(everyMs);
    }
  } finally {
    clearTimeout(timer);
  }
  if (late.cause) late.message += `\nLast error: ${late.cause.message}`;
  throw late;
}
