import assert from 'node:assert/strict';
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { etcdOf } from '../../test/support/cli.js';
import { found } from '../contenders/joingate.js';
import { onStage } from '../stage.js';
import { repeat, spread, timed } from '../stats.js';

const REPLACE_AFTER_S = 10;
/** Longer than etcd's 5 s window, so that the fault strikes a cluster at rest. */
const REST_MS = 5500;

/** From a voter's death to its successor's admission and vote, less --replace-after. */
const replaceOne = (fault) =>
  onStage(4, async (stage) => {
    const cluster = await found(stage);
    const [, birch, cedar, spare] = stage.nodes;
    const settings = `maxVoters: 3\nreplaceAfter: ${REPLACE_AFTER_S}s\n`;
    appendFileSync(join(cluster.dir, 'joingate.yaml'), settings);
    cluster.gate.kill('SIGKILL');
    await cluster.gate.done;
    await cluster.serve();
    for (const node of [birch, cedar]) await cluster.join(node);
    const waiting = cluster.join(spare, '--replace-dead', '--timeout', '0');
    await sleep(REST_MS + Math.random() * 1000);
    await etcdOf(cedar.dir)[fault]();
    const diedAt = Date.now();
    const whole = await timed(() => waiting);
    const { events } = (await cluster.call('GET', '/v1/events')).body;
    const admitted =
      (Date.parse(events.find(({ type }) => type === 'admitted').time) - diedAt) / 1000;
    assert.equal((await cluster.call('GET', '/v1/members')).body.quorum.healthy, 3);
    return { admitted: admitted - REPLACE_AFTER_S, whole: whole - REPLACE_AFTER_S };
  });

export async function spares({ runs = 3 }, { row }) {
  for (const [fault, what] of [
    ['kill', 'killed'],
    ['freeze', 'frozen'],
  ]) {
    const rounds = await repeat(runs, () => replaceOne(fault));
    row(`A ${what} voter: --replace-after to the admission`, spread(rounds.map((r) => r.admitted)));
    row('  and to three healthy voters', spread(rounds.map(({ whole }) => whole)));
  }
}
