import { join } from 'node:path';
import t from 'tap';
import { ROOT } from '../../scripts/lib/paths.js';
import { nextAddress } from '../support/addresses.js';
import { ETCD } from '../support/etcd.js';
import { run, succeeded } from '../support/processes.js';
import { until } from '../support/until.js';
import { Checks } from './checks.js';
import { expectRefusal } from './founding.js';
import { loopbackNetwork } from './network.js';
import { newDiary } from './run.js';
import { Site } from './site.js';

t.jobs = 2;

t.test('a short run breaks no guarantee', async (t) => {
  const args = ['--import=tsx', join(ROOT, 'scripts/chaos.js'), '--json', '--trace'];
  const size = ['--clusters', '2', '--joins', '3'];
  const options = { cwd: ROOT, env: { ETCD_BIN: ETCD.etcd }, timeoutMs: 280_000 };
  const { counts } = JSON.parse(
    await succeeded(run(process.execPath, [...args, ...size], options)),
  );
  t.ok(counts.joins >= 6, 'nodes joined');
  t.equal(counts['operation: recover'], 2, 'each cluster was recovered');
  t.equal(counts['operation: found together'], 1, 'one was founded together');
  t.match(Object.keys(counts).join(), 'fault: ', 'faults struck');
});

t.test('each check can fail', async (t) => {
  const site = new Site(await loopbackNetwork(), newDiary());
  t.teardown(() => site.close());
  await site.found();
  const [{ client }] = site.voters;
  const watch = (timeoutMs) => {
    const checks = new Checks(site, timeoutMs);
    t.teardown(() => checks.stop());
    return checks;
  };

  const patient = watch();
  await patient.quorumHolds();
  await patient.comesToRest();
  await client.raw.delete().prefix('/writer/');
  await t.rejects(patient.nothingIsLost(), { rule: 'writes' });

  const stranger = await site.newNode();
  const token = await site.mint('--founders', `${stranger.name}=${stranger.host.address}`);
  await expectRefusal(site, stranger, token);
  await t.rejects(expectRefusal(site, stranger, 'no-founding-token'), { rule: 'founding' });

  const learner = await client.addMember(`https://${nextAddress()}:2380`);
  await t.rejects(watch(3000).comesToRest(), { rule: 'rest', message: `learner ${learner}` });

  await client.addMember(`https://${nextAddress()}:2380`, { isLearner: false });
  await until(async () => (await client.status()).leader === '0');
  await t.rejects(watch(1000).quorumHolds(), { rule: 'quorum' });
});
