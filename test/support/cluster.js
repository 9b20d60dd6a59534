// A real etcd cluster with a gate in front of it.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { createFolder } from '../../src/config/folder/create.ts';
import { startGate } from './gate.js';
import { newNode } from './node.js';
import { tempDir } from './sandbox.js';
import { planMember, startStaticCluster } from './static-cluster.js';
import { until } from './until.js';

/**
 * A new gate's folder, and its etcd CAs as `startStaticCluster` takes them. `adopted` is another
 * tool's folder, as `{dir, serverCa, peerCa}`.
 */
export async function newGateFolder(settings, adopted) {
  const dir = join(tempDir('gate'), 'gate');
  // A busy machine must not pass for a dead member.
  await createFolder(dir, { settings: { probeTimeout: '3s', ...settings }, adopt: adopted?.dir });
  if (adopted) return { dir, serverCa: adopted.serverCa, peerCa: adopted.peerCa };
  const pair = (stem) => ({
    certFile: join(dir, `${stem}.crt`),
    keyFile: join(dir, `${stem}.key`),
  });
  return { dir, serverCa: pair('etcd-server-ca'), peerCa: pair('etcd-peer-ca') };
}

/** Repeats a request through retryable refusals, as a joiner would. */
export async function insist(request) {
  const giveUpAt = Date.now() + 60_000;
  for (;;) {
    const reply = await request({ wait: 5 });
    if (reply.status < 300) return reply;
    if (!reply.body.retryable || Date.now() > giveUpAt) {
      throw new Error(`Refused: ${JSON.stringify(reply.body, null, 1)}`);
    }
  }
}

const planned = (given, index) =>
  planMember(typeof given === 'string' ? `${given}-0000000${index}` : given);

/**
 * Starts the voters and a gate, and stops them when `t` ends. A voter that is given as a node name
 * gets a member name as joingate makes them, and is there under its own name: `cluster.ash`.
 */
export async function startCluster(t, voters = ['ash', 'birch', 'cedar'], options = {}) {
  const plans = voters.map(planned);
  const endpoints = plans.map(({ clientUrl }) => clientUrl);
  const folder = await newGateFolder({ endpoints }, options.adopted);
  const config = { 'pre-vote': true, ...options.config };
  const etcd = await startStaticCluster(plans, { ...folder, config });
  const [gates, nodes] = [[], []];
  t.teardown(async () => {
    await Promise.all([etcd.stop(), ...nodes.map((node) => node.etcd.kill())]);
    for (const gate of gates) await gate.close();
  });

  const cluster = {
    ...etcd,
    ...Object.fromEntries(etcd.members.map((member, index) => [voters[index], member])),
    dir: folder.dir,

    /** Another replica. `settings` are keys of joingate.yaml. */
    async startGate(settings) {
      gates.push(
        await startGate({ dir: folder.dir, settings: { ...options.settings, ...settings } }),
      );
      return gates.at(-1);
    },

    async node(name, address) {
      nodes.push(await newNode(name, address));
      return nodes.at(-1);
    },

    /** A new node that is admitted, and has not started. `fields` go into its request. */
    async admitted(name, fields = {}, gate = cluster.gate) {
      const node = await cluster.node(name, fields.address);
      await insist((longPoll) => gate.join(node, { ...fields, ...longPoll }));
      return node;
    },

    /** A learner that runs and has caught up. */
    async caughtUp(name, fields, gate = cluster.gate) {
      const node = await cluster.admitted(name, fields, gate);
      node.start();
      await until(async () => (await gate.status(node)).body.progress.stage === 'ready');
      return node;
    },

    async joined(name, fields, gate = cluster.gate) {
      const node = await cluster.admitted(name, fields, gate);
      node.start();
      await insist((longPoll) => gate.promote(node, longPoll));
      return node;
    },

    /** As etcd itself lists them: a name for each, with a question mark if it is a learner. */
    async roster(via = etcd.members[0]) {
      const members = await until(() => via.client.members());
      const label = ({ name, isLearner }) => name.replace(/-\w{8}$/, '') + (isLearner ? '?' : '');
      return members.map(label).sort();
    },

    /** The safety rules that show at rest: no change is half done, and no record is wrong. */
    async assertAtRest(via = etcd.members[0]) {
      const records = await via.client.getAll('/joingate/v1/');
      const open = [...records.keys()].filter((key) => /\/(turn|intent)$/.test(key));
      assert.deepEqual(open, [], 'a change is still open');
      const members = await via.client.members();
      assert.deepEqual(
        members.filter((m) => !m.isLearner && !m.name),
        [],
        'a voter never started',
      );
      const admitted = [...records].filter(([key]) => key.includes('/admissions/'));
      const ids = admitted.map(([, value]) => JSON.parse(value).memberId);
      assert.equal(new Set(ids).size, ids.length, 'two keys have one member');
    },
  };
  cluster.gate = await cluster.startGate();
  return cluster;
}
