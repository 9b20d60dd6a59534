// Follows docs/rollout.md from etcd 3.5 to 3.7, whichever series the other tests use.
import { readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { getEtcd } from '../../scripts/lib/get-etcd.js';
import { Site } from '../e2e/site.js';
import * as stage from '../rollout/stage.js';
import { START_ETCD, STOP_ETCD, TOOLS } from '../support/cli.js';
import { ETCD } from '../support/etcd.js';
import { tlsOfNode } from '../support/outsider.js';
import { succeeded } from '../support/processes.js';
import { tempDir } from '../support/sandbox.js';
import { until } from '../support/until.js';
import { startWriter } from '../support/writer.js';

const onPath = join(TOOLS, 'etcd');
const wrapper = readFileSync(onPath, 'utf8');

/** Replaces the `etcd` on every node's path, and gives its version. */
async function install(series) {
  const { etcd, version } = await getEtcd({ series });
  writeFileSync(`${onPath}.new`, wrapper.replace(ETCD.etcd, etcd), { mode: 0o755 });
  renameSync(`${onPath}.new`, onPath);
  return version;
}

const first = await install('3.5');
const site = await Site.grow(t, ['ash', 'birch', 'cedar']);
const versions = () => Promise.all(site.nodes.map(async (n) => (await n.client.status()).version));
const advice = async () =>
  /^Upgrade: (.*)/m.exec((await stage.follow(site, 'Upgrading etcd')).stdout)?.[1];
const upgrade = () => stage.follow(site, 'Upgrading etcd', 1);

// Each stop first asks etcd itself whether both of the others serve.
const stops = join(tempDir('stops'), 'log');
await stage.startWatches(site, (node) => {
  const others = site.nodes.filter((other) => other !== node).map(({ clientUrl }) => clientUrl);
  const { caFile, certFile, keyFile } = tlsOfNode(node.dir);
  const ask = `etcdctl --cacert ${caFile} --cert ${certFile} --key ${keyFile} --endpoints ${others} endpoint health`;
  return ['--start', START_ETCD, '--stop', `${ask}; echo $? >>${stops}; ${STOP_ETCD}`];
});
let mostDown = 0;
const counting = setInterval(() => {
  mostDown = Math.max(mostDown, site.nodes.filter(({ etcd }) => !etcd.running).length);
}, 20).unref();
const writer = startWriter(site.nodes.map((node) => node.client));
t.teardown(() => writer.stop());

await t.test('a setting gets the name that 3.5 knows', async (t) => {
  stage.configure(site, { 'initial-corrupt-check': true });
  t.match(await stage.follow(site, 'Changing a setting'), {
    code: 0,
    stdout: /initial-corrupt-check: \(not set\) -> true[^]*It restarted 3 members/,
  });
  t.match(site.nodes[0].read('etcd.yaml'), /^experimental-initial-corrupt-check: true$/m);
});

await t.test('a binary that skips a series halts it, and stops no member', async (t) => {
  const before = stage.pids(site);
  await install('3.7');
  t.match(await upgrade(), {
    code: 1,
    stdout: /is 3\.7, and the cluster runs 3\.5\. Upgrade every member to 3\.6 first/,
  });
  t.same(stage.pids(site), before);
});

await t.test('doctor names each next step, and a rollout takes it', async (t) => {
  const needsPatch = Number(first.split('.')[2]) < 32;
  t.match(await advice(), needsPatch ? /^First patch .* to etcd 3\.5\.32/ : /to etcd 3\.6\.11/);
  for (const [series, next] of [
    ['3.6', /^The safe next step is to upgrade every member to etcd 3\.7/],
    ['3.7', /knows no etcd newer than 3\.7/],
  ]) {
    const version = await install(series);
    await succeeded(upgrade());
    t.same(await until(versions), [version, version, version]);
    t.match(await advice(), next);
    await writer.progress(10);
  }
  for (const node of site.nodes) {
    t.match(node.read('etcd.yaml'), /^feature-gates: "InitialCorruptCheck=true"$/m);
    t.notMatch(node.read('etcd.yaml'), /experimental/);
  }
});

await t.test('no acknowledged write was lost, and two members were never down', async (t) => {
  clearInterval(counting);
  for (const { client } of site.nodes) t.same((await writer.verify(client)).lost, []);
  t.equal(readFileSync(stops, 'utf8'), '0\n'.repeat(9), 'both others served at each stop');
  t.equal(mostDown, 1);
  t.comment(`${writer.acknowledged.length} writes acknowledged, ${writer.failed.length} failed`);
});
