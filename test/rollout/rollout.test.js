import { rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import t from 'tap';
import { json, says, Site } from '../e2e/site.js';
import { cli, launchCli, START_ETCD, STOP_ETCD } from '../support/cli.js';
import { succeeded } from '../support/processes.js';
import { tempDir } from '../support/sandbox.js';
import { scrape } from '../support/scrape.js';
import { until } from '../support/until.js';
import { startWriter } from '../support/writer.js';
import * as stage from './stage.js';

const site = await Site.grow(t, ['ash', 'birch', 'cedar']);
const [ash] = site.nodes;
const KEY = '/joingate/v1/rollout';
const rollout = (...flags) => stage.rollout(site, ...flags);
const finished = async (...flags) =>
  JSON.parse((await rollout('--wait', '--json', ...flags)).stdout);
const inMaintenance = async () =>
  (await stage.members(site)).members.filter((m) => m.maintenance).map(({ id }) => id);
const configs = () => site.nodes.map((node) => node.read('etcd.yaml'));
const untilState = (state) =>
  until(async () => JSON.parse(await ash.client.get(KEY)).state === state, { what: state });

// Files in `switches` change what the commands do: `broken` keeps etcd from starting at all, and
// `hold` keeps the stop command from returning.
const switches = tempDir('switches');
const turnOn = (name) => writeFileSync(join(switches, name), '');
const turnOff = (name) => rmSync(join(switches, name));
const COMMANDS = [
  '--start',
  `if [ -e ${switches}/broken ] || grep -q 'snapshot-count: 666' "$JOINGATE_ETCD_CONFIG"; then echo "cannot start with this"; exit 1; fi; ${START_ETCD}`,
  '--stop',
  `${STOP_ETCD}; while [ -e ${switches}/hold ]; do sleep 0.05; done`,
];
await stage.startWatches(site, () => COMMANDS);

await t.test('a dry run shows what differs, and changes nothing', async (t) => {
  stage.configure(site, { 'snapshot-count': 5000 });
  const shown = await succeeded(rollout('--dry-run'));
  t.equal(shown.match(/^ {2}snapshot-count: \(not set\) -> 5000$/gm).length, 3);
  t.notOk(await ash.client.get(KEY));
  t.match(await json(rollout('--abort', '--json')), { changed: false, rollout: null });
  t.match(await rollout('--abort', '--wait'), { code: 2, stderr: /Give it alone/ });
  const asJoiner = await cli(['rollout'], { env: site.joinerEnv });
  t.match(asJoiner, { code: 3, stderr: /operator/ });
});

await t.test('a setting reaches every member, the leader last, and no write is lost', async (t) => {
  const [leader, before] = [(await stage.leaderLast(site)).at(-1), stage.pids(site)];
  const writer = startWriter(site.nodes.map((node) => node.client));
  const result = await finished();
  t.same((await writer.verify()).lost, []);
  t.match(result, { changed: true, rollout: { state: 'done', members: { 2: { id: leader.id } } } });
  for (const config of configs()) t.match(config, /^snapshot-count: 5000$/m);
  t.notOk(stage.pids(site).some((pid) => before.includes(pid)));
  t.same(await inMaintenance(), []);
  await until(
    async () => (await rollout('--dry-run')).stdout.match(/no differences/g)?.length === 3,
  );
});

await t.test('a member that does not come back gets its old settings, and halts it', async (t) => {
  const [old, before] = [configs(), stage.pids(site)];
  stage.configure(site, { 'snapshot-count': 666 });
  t.match(await rollout('--wait'), {
    code: 1,
    stdout:
      /halted at \w+.*It runs with its old configuration\.\nThe end of its log:[^]*cannot start with this/,
  });
  t.same(configs(), old);
  t.equal(
    stage.pids(site).filter((pid) => before.includes(pid)).length,
    2,
    'it stops at the first',
  );
  await until(async () => (await inMaintenance()).length === 0);
  await site.eventually(['doctor'], /The rollout halted at/);
  t.match((await cli(['doctor', '--node-dir', ash.dir, '--json'])).stdout, /ROLLOUT_HALTED/);
  t.match(await scrape(site), 'joingate_findings{code="ROLLOUT_HALTED"} 1', 'for the alert');
  t.match(await stage.follow(site, 'When it halts'), { code: 0, stdout: /aborted\. 0 of 3/ });
  t.notMatch(JSON.stringify(await stage.members(site)), /ROLLOUT_/);
});

await t.test('a port that is taken halts it before etcd is stopped', async (t) => {
  const before = stage.pids(site);
  const servers = site.nodes.map(({ address }) => createServer().listen(2381, address));
  t.teardown(() => servers.forEach((server) => server.close()));
  stage.configure(site, { 'metrics-port': 2381 });
  t.match(await finished(), { rollout: { halt: { reason: /2381, is in use/, isBack: true } } });
  t.same(stage.pids(site), before);
});

await t.test('a record that was forged in etcd cannot move a path, or open the port', async (t) => {
  const [old, before] = [configs(), stage.pids(site)];
  const record = JSON.parse(await ash.client.get(KEY));
  const forge = (id, target) => {
    const forged = {
      id,
      state: 'running',
      halt: undefined,
      target: { ...record.target, ...target },
    };
    return ash.client.put(KEY, JSON.stringify({ ...record, ...forged }));
  };
  await forge('opens', { tuning: {}, allowClientsWithoutCerts: true });
  await site.eventually(['doctor'], /sets allowClientsWithoutCerts, and this replica/);
  await says(ash.watch, /sets allowClientsWithoutCerts/);
  await forge('moves', { tuning: { 'data-dir': switches } });
  await untilState('halted');
  t.match(JSON.parse(await ash.client.get(KEY)).halt.reason, /"data-dir", which is not for tuning/);
  t.same([configs(), stage.pids(site)], [old, before]);
});

await t.test('a member that stays down keeps the lock, and is first in the next', async (t) => {
  stage.configure(site, { 'snapshot-count': 5000 });
  turnOn('broken');
  const { halt } = (await finished()).rollout;
  t.equal(halt.isBack, false);
  t.same(await inMaintenance(), [halt.member.id]);
  turnOff('broken');
  const before = stage.pids(site);
  t.match(await finished(), { rollout: { state: 'done', members: [{ id: halt.member.id }] } });
  t.notOk(
    stage.pids(site).some((pid) => before.includes(pid)),
    'also when nothing differs',
  );
});

await t.test('etcd comes back with no gate, after sync was killed as it stopped it', async (t) => {
  stage.configure(site, { 'snapshot-count': 6000 });
  turnOn('hold');
  await succeeded(rollout());
  const node = await until(() => site.nodes.find(({ etcd }) => !etcd.running));
  await Promise.all([stage.killWatch(node), site.gate.kill()]);
  turnOff('hold');
  t.match(await json(rollout('--json')), { changed: false }, 'the same command joins it');
  node.watch = site.watch(node, COMMANDS);
  await until(() => node.client.status());
  t.match(node.read('etcd.yaml'), /^snapshot-count: 5000$/m);
  await site.gate.startAgain();
  await untilState('done');
  for (const config of configs()) t.match(config, /^snapshot-count: 6000$/m);
});

await t.test('it names a member with no sync, and takes in a joiner', async (t) => {
  const [idle] = await stage.leaderLast(site);
  await stage.watchAgain(site, idle, []);
  const waiting = launchCli(['rollout', '--dir', site.dir, '--wait']);
  await says(waiting, /wait for .*, which runs sync without --start and --stop/);
  waiting.kill('SIGINT');
  t.match(await waiting.done, { stderr: /The rollout goes on/ });
  await says(idle.watch, /A rollout waits for this node[^]*--start 'systemctl start/);
  stage.configure(site, {});
  t.match(await rollout(), { code: 3, stderr: /A rollout of other settings or CAs is under way/ });

  const dune = site.node('dune');
  await succeeded(site.join(dune));
  await stage.killWatch(idle);
  await until(() => succeeded(site.operate('members', 'remove', idle.id, '--force')));
  const once = ['sync', '--node-dir', dune.dir, '--server', site.gate.url, '--json', ...COMMANDS];
  t.ok((await json(cli(once))).done.includes('Restarted etcd for the rollout.'));
  t.match(dune.read('etcd.yaml'), /^snapshot-count: 6000$/m);
  await until(async () => JSON.parse(await dune.client.get(KEY)).state === 'done');
});
