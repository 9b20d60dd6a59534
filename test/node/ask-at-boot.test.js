import { setTimeout as sleep } from 'node:timers/promises';
import t from 'tap';
import { GateRefusal, GateUnreachable } from '../../src/client/errors.ts';
import { askAtBoot } from '../../src/node/ask-at-boot.ts';
import { SILENT, taskFor } from '../../src/node/task.ts';

const RECOVERED = new GateRefusal({ code: 'CLUSTER_RECOVERED', detail: '', findings: [] });

/** `connect` stands for the start of each call. It is told how many of that kind have failed. */
function ask(connect) {
  const failed = { pings: 0, asks: 0 };
  const client = {
    answers: ({ signal }) =>
      connect(failed.pings++, signal).then(
        () => true,
        () => false,
      ),
    joinStatus: (_id, { signal }) =>
      connect(failed.asks++, signal).then(() => Promise.reject(RECOVERED)),
  };
  return askAtBoot({ asMember: async () => ({ client }) }, { id: 'a' }, taskFor(60_000, SILENT));
}

t.jobs = 3;

t.test('a host that is slow to connect still hears that its cluster was recovered', async (t) => {
  t.equal(await ask((_failed, signal) => sleep(2500, null, { signal })), RECOVERED);
});

t.test('so does one that took the gate for silent at first', async (t) => {
  const connect = async (failed, signal) => {
    if (failed >= 2) return;
    await sleep(1300, null, { signal });
    throw new GateUnreachable(['is silent']);
  };
  t.equal(await ask(connect), RECOVERED);
});

t.test('a boot gives up on a gate that refuses connections', async (t) => {
  t.equal(await ask(() => Promise.reject(new GateUnreachable(['refused']))), null);
});
