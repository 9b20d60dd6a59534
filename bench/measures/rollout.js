import { START_ETCD } from '../../test/support/cli.js';
import { ETCD } from '../../test/support/etcd.js';
import { succeeded } from '../../test/support/processes.js';
import { until } from '../../test/support/until.js';
import { found } from '../contenders/joingate.js';
import { onStage } from '../stage.js';
import { ratio, spread, timed } from '../stats.js';
import { PROCESS_LIST } from '../../test/support/sandbox.js';

/** Both sides stop etcd with this. Like `systemctl stop`, it returns once the process has ended. */
const STOP = `pid=$(grep -F -- "$JOINGATE_ETCD_CONFIG" ${PROCESS_LIST} | tail -n 1 | cut -f 2 | cut -d ' ' -f 1)
kill $pid; while [ -s /proc/$pid/exe ]; do sleep 0.01; done`;

/** What an operator would write. It is told who leads, which a real one would have to find out. */
async function byScript(nodes, { caFile, certFile, keyFile }) {
  for (const node of nodes) {
    const health = `${ETCD.etcdctl} --endpoints ${node.clientUrl} --cacert ${caFile} --cert ${certFile} --key ${keyFile} --command-timeout 250ms --dial-timeout 250ms endpoint health`;
    const script = `${STOP}
(${START_ETCD}) >>${node.dir}/start.log 2>&1 &
until ${health}; do sleep 0.05; done`;
    const env = { JOINGATE_ETCD_CONFIG: `${node.dir}/etcd.yaml` };
    await succeeded(node.run('/bin/sh', ['-c', script], { env }));
  }
}

export async function rollout({ runs = 5 }, { row }) {
  const [ours, scripted] = [[], []];
  await onStage(3, async (stage) => {
    const { nodes } = stage;
    const cluster = await found(stage);
    for (const node of nodes.slice(1)) await cluster.join(node);
    for (const node of nodes) {
      const args = [
        'sync',
        '--watch',
        '--node-dir',
        node.dir,
        '--start',
        START_ETCD,
        '--stop',
        STOP,
      ];
      const watch = node.joingate([...args, '--server', cluster.env.JOINGATE_SERVER], {
        timeoutMs: 0,
      });
      await until(() => watch.stderr.includes('watching'));
    }
    const leaderLast = () =>
      until(async () => {
        const { admitting, members } = (await cluster.call('GET', '/v1/members')).body;
        const leads = ({ name }) => members.some((m) => m.isLeader && m.nodeName === name);
        return admitting && nodes.toSorted((a, b) => leads(a) - leads(b));
      });
    for (let run = 0; run < runs; run++) {
      const order = await leaderLast();
      scripted.push(await timed(() => byScript(order, cluster.tls)));
      await leaderLast();
      ours.push(
        await timed(() => succeeded(nodes[0].joingate(['rollout', '--wait'], cluster).done)),
      );
    }
  });
  row('Restarting three members: a script', spread(scripted));
  row(
    'Restarting three members: joingate rollout --wait',
    `${spread(ours)}, ${ratio(ours, scripted)} times the script`,
  );
}
