import { setTimeout as sleep } from 'node:timers/promises';
import { connect } from '../../test/support/outsider.js';
import { until } from '../../test/support/until.js';
import { found } from '../contenders/joingate.js';
import { onStage } from '../stage.js';
import { peakMb, residentMb } from '../stats.js';

const IDLE_S = 60;

export const sync = (options, { row }) =>
  onStage(1, async (stage) => {
    const cluster = await found(stage);
    const [node] = stage.nodes;
    const client = connect(node.clientUrl, cluster.tls);
    stage.atEnd(client.close);
    const revision = async () => Number((await client.status()).header.revision);
    const args = ['sync', '--watch', '--node-dir', node.dir];
    const watch = node.joingate(args, { env: cluster.env, timeoutMs: 0 });
    await until(() => watch.stderr.includes('and watching'));
    const before = await revision();
    await sleep(IDLE_S * 1000);
    const [now, peak] = [residentMb(watch), peakMb(watch)];
    row(`sync --watch, idle for ${IDLE_S} s: memory`, `${now} MB; ${peak} MB at most`);
    row('Writes to etcd meanwhile', String((await revision()) - before));
  });
