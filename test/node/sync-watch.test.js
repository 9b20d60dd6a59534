import { syncBuiltinESMExports } from 'node:module';
import timers from 'node:timers/promises';
import t from 'tap';
import { GateRefusal, GateUnreachable } from '../../src/client/errors.ts';
import { watch } from '../../src/node/sync/watch.ts';

const refusal = (code) => new GateRefusal({ code, detail: code, retryable: false, findings: [] });

/** The pauses that `watch` asks for, on a clock that stands still, if its passes fail with these errors. */
async function pausesAfter(t, errors) {
  const ending = new AbortController();
  const pauses = [];
  t.capture(performance, 'now', () => 0);
  const sleeps = t.capture(timers, 'setTimeout', async (ms) => void pauses.push(ms));
  syncBuiltinESMExports();
  const left = [...errors];
  const options = () => {
    if (left.length === 0) ending.abort();
    throw left.shift();
  };
  await watch({ options, show: () => {} }, { signal: ending.signal });
  sleeps.restore();
  syncBuiltinESMExports();
  return pauses;
}

for (const code of ['UNAUTHENTICATED', 'RATE_LIMITED']) {
  t.test(`sync --watch waits 5 s after ${code}, and 1 s after other failures`, async (t) => {
    const down = new GateUnreachable(['it is down']);
    const errors = [down, refusal(code), refusal(code), refusal('INTERNAL'), down];
    t.same(await pausesAfter(t, errors), [1000, 5000, 5000, 1000, 1000]);
  });
}
