// Restores and recoveries of a cluster whose folders and records a release has made.
import { cpSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { json, roster } from '../e2e/site.js';
import { restoreByHand, saveSnapshot } from '../recovery/restore.js';
import { START_ETCD } from '../support/cli.js';
import { startEtcd } from '../support/etcd.js';
import { tlsOfNode } from '../support/outsider.js';
import { succeeded } from '../support/processes.js';
import { tempDir } from '../support/sandbox.js';
import { until } from '../support/until.js';
import { currentBuild, releaseBuild, skipWithout, TIMEOUT_MS } from './builds.js';
import { configOf, Deployment } from './deployment.js';

/** Its records name no cluster, and it takes a restore for the removal of every voter. */
const RELEASE = 'aa110af';
const START = ['--start', START_ETCD, '--timeout', '60s'];

t.setTimeout(TIMEOUT_MS);

async function restoresOf(t) {
  const [release, current] = [await releaseBuild(RELEASE), currentBuild()];
  const site = new Deployment();
  t.teardown(() => site.end());
  const nodes = ['ash', 'birch'].map((name) => site.node(name));
  const [ash, birch] = nodes;
  const offline = ['--dir', site.dir];

  const endpoints = nodes.map((node) => node.clientUrl).join();
  await succeeded(release.cli(['init', ...offline, '--endpoints', endpoints]));
  const token = (await succeeded(release.cli(['token', 'create', ...offline]))).trim();
  await succeeded(release.cli(['found', ...offline, ...ash.flags, ...START]));
  let replica = await site.serve(release);
  const server = ['--server', replica.url];
  await succeeded(release.cli(['join', ...birch.flags, ...server, '--token', token, ...START]));
  await ash.client.put('kept', 'yes');
  const snapshot = await saveSnapshot(ash.clientUrl, tlsOfNode(ash.dir));
  const stopAll = () => Promise.all([replica.kill(), ...nodes.map((node) => node.etcd.kill())]);
  await stopAll();
  const copies = nodes.map(({ dir }) => [dir, join(tempDir('copy'), 'node')]);
  for (const [dir, copy] of copies) cpSync(dir, copy, { recursive: true });

  /** Gives each node the folder that the release left. */
  async function startOver() {
    await stopAll();
    for (const [dir, copy] of copies) {
      rmSync(dir, { recursive: true });
      cpSync(copy, dir, { recursive: true });
    }
    replica = await site.listen(current, replica.listen);
  }
  const restore = (members) =>
    restoreByHand(
      snapshot,
      members.map((node) => ({ ...node, name: node.read('name') })),
    );
  const boot = (node) => current.cli(['join', '--node-dir', node.dir, ...server, ...START]);
  const renew = (build, node) => build.cli(['renew', '--node-dir', node.dir, ...server]);
  const eventTypes = async () =>
    (await json(current.cli(['events', ...offline, '--json']))).events.map(({ type }) => type);

  async function isWhole(t) {
    t.same(await roster(birch), ['ash', 'birch']);
    t.equal(await until(() => birch.client.get('kept')), 'yes');
    for (const node of nodes) t.match(await renew(current, node), { code: 0 }, node.name);
    await t.resolves(until(() => succeeded(current.cli(['doctor', ...offline]))));
  }

  await t.test('after a restore by hand, its members boot and renew', async (t) => {
    await startOver();
    await restore(nodes);
    for (const booted of await Promise.all(nodes.map(boot)))
      t.match(booted, { code: 0, stderr: 'data was restored' });
    await isWhole(t);
    t.same((await eventTypes()).slice(2, 4), ['recovered', 'promoted']);
  });

  await t.test('they do so even if the release has recorded them as removed', async (t) => {
    await startOver();
    await restore(nodes);
    await replica.kill();
    const etcds = nodes.map((node) => startEtcd(configOf(node)));
    t.teardown(() => Promise.all(etcds.map((etcd) => etcd.kill())));
    replica = await site.serve(release, replica.listen);
    await until(async () => {
      await release.cli(['reconcile', ...offline]);
      return (await eventTypes()).filter((type) => type === 'removed').length === nodes.length;
    });
    t.match(await renew(release, birch), { code: 3, stderr: 'NODE_REMOVED' });
    await Promise.all([replica, ...etcds].map((each) => each.kill()));

    replica = await site.listen(current, replica.listen);
    await Promise.all(nodes.map((node) => succeeded(boot(node))));
    await isWhole(t);
  });

  await t.test('after one member is restored by hand, the other comes back', async (t) => {
    await startOver();
    await restore([birch]);
    await succeeded(boot(birch));
    await site.ready(replica);
    t.match(await boot(ash), { code: 0, stderr: 'Moved the data of the old cluster' });
    await isWhole(t);
  });

  await t.test('after joingate recover, the other comes back', async (t) => {
    await startOver();
    await succeeded(current.cli(['recover', ...offline, ...birch.flags, ...START, '--yes']));
    t.match(await boot(ash), { code: 0, stderr: 'Moved the data of the old cluster' });
    await isWhole(t);
    t.notOk((await eventTypes()).includes('removed'));
  });
}

const options = { skip: await skipWithout(RELEASE), timeout: TIMEOUT_MS };
await t.test(`a cluster made by release ${RELEASE}`, options, restoresOf);
