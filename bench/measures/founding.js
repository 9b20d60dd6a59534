// From no etcd at all to three or five voters. Each contender's CAs exist before the clock starts.
import assert from 'node:assert/strict';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { createAuthority, issue } from '../../test/support/authority.js';
import { START_ETCD } from '../../test/support/cli.js';
import { connect, tlsOfNode } from '../../test/support/outsider.js';
import { succeeded } from '../../test/support/processes.js';
import { prepareMember } from '../../test/support/static-cluster.js';
import { until } from '../../test/support/until.js';
import * as kubeadm from '../contenders/kubeadm.js';
import { HAS_NAMESPACES, onStage } from '../stage.js';
import { median, ratio, spread, timed } from '../stats.js';

/** Lets what the set-up started finish starting, so that it takes no core from the founding. */
const QUIET_MS = 1000;

/** The gate has just started, and the token is made. It ends when the last `join` has exited. */
async function withJoingate({ nodes, root }) {
  const [first] = nodes;
  const dir = join(root, 'gate');
  const listen = `${first.address}:9345`;
  const local = (...args) => succeeded(first.joingate([...args, '--dir', dir]).done);
  await local('init', '--endpoints', nodes.map((node) => node.clientUrl).join());
  const founders = nodes.map(({ name, address }) => `${name}=${address}`).join();
  const token = await local('token', 'create', '--founders', founders);
  const gate = first.joingate(['serve', '--dir', dir, '--listen', listen]);
  await until(() => gate.stdout.includes('"listening"'));
  await sleep(QUIET_MS);

  const env = { JOINGATE_SERVER: `https://${listen}`, JOINGATE_TOKEN: token };
  // A host of its own finds its name in the list.
  const nameOf = ({ name }) => (HAS_NAMESPACES ? [] : ['--name', name]);
  const flagsOf = (node) => ['--node-dir', node.dir, ...nameOf(node), '--start', START_ETCD];
  const found = (node) => succeeded(node.joingate(['join', ...flagsOf(node)], { env }).done);
  const seconds = await timed(() => Promise.all(nodes.map(found)));
  return { seconds, tls: tlsOfNode(first.dir) };
}

/** The floor: certificates and configuration are ready. It ends when every member serves. */
async function withScript({ nodes }) {
  const serverCa = await createAuthority();
  const tls = await issue(serverCa);
  const starts = [];
  for (const node of nodes) {
    mkdirSync(node.dir, { mode: 0o700 });
    const config = { 'data-dir': node.dir, 'pre-vote': true };
    const { configFile } = await prepareMember(node, { peers: nodes, serverCa, config });
    starts.push(() => node.start('etcd', ['--config-file', configFile]));
  }
  await sleep(QUIET_MS);

  const seconds = await timed(async () => {
    // Members that start in the same instant often wait a second or more for each other.
    const first = starts[0]();
    await until(() => first.log().includes('serving peer traffic'), { everyMs: 2 });
    for (const start of starts.slice(1)) start();
    const clients = nodes.map((node) => connect(node.clientUrl, tls));
    await Promise.all(clients.map((client) => client.ready().finally(client.close)));
  });
  return { seconds, tls };
}

/** Only the etcd phases of `init` and `join` count, and not the start of its API server between them. */
async function withKubeadm(stage) {
  const cluster = await kubeadm.found(stage);
  await sleep(QUIET_MS);
  const joinSeconds = await timed(async () => {
    for (const node of stage.nodes.slice(1)) await cluster.join(node);
  });
  return { seconds: cluster.firstVoterSeconds + joinSeconds, tls: cluster.tls };
}

const measure = (voters, contender) =>
  onStage(voters, async (stage) => {
    const { seconds, tls } = await contender(stage);
    const client = connect(stage.nodes[0].clientUrl, tls);
    stage.atEnd(client.close);
    const members = await client.members();
    assert.equal(members.filter((m) => m.clientUrls.length > 0 && !m.isLearner).length, voters);
    return seconds;
  });

const founding = (voters) =>
  async function ({ runs = 9, kubeadm: wantsKubeadm }, { row, chart }) {
    const contenders = {
      joingate: withJoingate,
      script: withScript,
      ...(wantsKubeadm && kubeadm.isAvailable && { kubeadm: withKubeadm }),
    };
    const seconds = Object.fromEntries(Object.keys(contenders).map((name) => [name, []]));
    // The contenders alternate, so that a change in the machine's load affects them all alike.
    for (let run = 0; run < runs; run++) {
      for (const name in contenders) seconds[name].push(await measure(voters, contenders[name]));
    }
    for (const [name, values] of Object.entries(seconds)) {
      const comparison = {
        joingate: '',
        script: `; joingate takes ${(median(seconds.joingate) - median(values)).toFixed(2)} s more`,
        kubeadm: `; joingate takes ${ratio(seconds.joingate, values)} times that`,
      };
      row(`0 to ${voters} voters, ${name}, ${runs} runs`, spread(values) + comparison[name]);
    }
    chart(`0 to ${voters} voters`, seconds);
  };

export const [foundThree, foundFive] = [founding(3), founding(5)];
