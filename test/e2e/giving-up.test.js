// However a join fails, it leaves no member of its own behind.
import assert from 'node:assert/strict';
import { cpSync, existsSync, readdirSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import t from 'tap';
import { copyOf, listOn, serialOf, verdicts } from '../revocation/holders.js';
import { cli, START_ETCD } from '../support/cli.js';
import { succeeded } from '../support/processes.js';
import { until } from '../support/until.js';
import { outOfTime, roster, says, Site } from './site.js';

const site = await Site.grow(t, ['ash'], {
  serve: ['--admission-ttl', '6s', '--reconcile-interval', '500ms'],
});
const [ash] = site.nodes;
/** It replicates, but the gate cannot reach its client port, so it is never promoted. */
const START_HIDDEN = `sed -i /^listen-client/s/:2379/:12379/ "$JOINGATE_ETCD_CONFIG"; ${START_ETCD}`;
const START_FIXED = `sed -i s/:12379/:2379/ "$JOINGATE_ETCD_CONFIG"; ${START_ETCD}`;

t.afterEach(async () => assert.deepEqual(await roster(ash), ['ash']));

t.test('a start command that fails is shown with its log, and can be tried again', async (t) => {
  const birch = site.node('birch');
  const failed = await site.join(birch, ['--start', 'echo no such unit >&2; exit 7']);
  t.match(failed, {
    code: 1,
    stderr: /exited with 7\.\n.*start\.log:\n +no such unit\n.*withdrawn/,
  });
  t.same(await roster(ash), ['ash']);
  const key = birch.read('tls/node.key');
  await succeeded(site.join(birch));
  t.equal(birch.read('tls/node.key'), key, 'as the same node');
  await site.dismiss(birch);
});

t.test('a node stops asking after 20 failed joins, until it is reset', async (t) => {
  const fir = site.node('fir');
  const fail = () => site.join(fir, ['--start', 'exit 7']);
  await fail();
  const record = JSON.stringify({ version: 1, ...fir.record, failedJoins: 18 });
  writeFileSync(join(fir.dir, 'admission.json'), record);
  t.match(await fail(), { code: 1, stderr: 'Admitted' });
  t.match(await fail(), {
    code: 3,
    stderr: /This node was admitted 20 times[^]*--reset/,
  });
  await succeeded(site.join(fir, ['--reset']));
  await site.dismiss(fir);
});

t.test('an etcd that never starts is withdrawn when time runs out', async (t) => {
  const dune = site.node('dune');
  const { code, stdout, stderr } = await outOfTime((flags) =>
    site.join(dune, [...flags, '--json'], { JOINGATE_START: '' }),
  );
  t.equal(code, 4);
  t.match(stderr, /Start etcd now:\n +etcd --config-file \S+etcd.yaml\n/);
  t.match(JSON.parse(stdout), { code: 'TIMED_OUT', findings: [{ code: 'LEARNER_NOT_READY' }] });
});

t.test('an interrupted join withdraws, stops its etcd, and its data is set aside', async (t) => {
  const elm = site.node('elm');
  const joining = site.launchJoin(elm, ['--start', START_HIDDEN]);
  await until(async () => (await roster(ash)).includes('elm?'));
  joining.kill('SIGINT');
  t.match(await joining.done, { code: 1, stderr: /Interrupted by SIGINT[^]*was withdrawn/ });
  await elm.etcd.ended();
  t.same(await roster(ash), ['ash']);

  t.match(await site.join(elm, ['--start', START_FIXED]), {
    code: 0,
    stderr: 'an earlier attempt',
  });
  t.match(readdirSync(join(elm.dir, 'data')).sort(), [/^aside-/, 'member']);
  await site.dismiss(elm);
});

t.test(
  'etcd runs on if the withdrawal is unconfirmed; a rerun after expiry joins anew',
  async (t) => {
    const fir = site.node('fir');
    const joining = site.launchJoin(fir, ['--start', START_HIDDEN]);
    await until(async () => (await roster(ash)).includes('fir?'));
    await site.gate.kill();
    joining.kill('SIGTERM');
    t.match(await joining.done, { code: 1, stderr: 'it may be a voter' });
    t.ok(fir.etcd.running);

    const expiredId = fir.id;
    await fir.etcd.kill();
    await site.gate.startAgain();
    await until(async () => (await roster(ash)).length === 1);
    t.match(await site.join(fir, ['--start', START_FIXED]), { code: 0, stderr: 'Joining again.' });
    t.not(fir.id, expiredId);
    await site.dismiss(fir);
  },
);

t.test('the certificates of a learner whose admission expires are revoked', async (t) => {
  const lime = site.node('lime');
  const joining = site.launchJoin(lime, ['--start', 'true']);
  await says(joining, /has not started yet/);
  // Killed, it cannot withdraw.
  joining.kill('SIGKILL');
  await joining.done;
  const held = copyOf(lime);
  t.same(await verdicts([ash], held), ['accepted']);

  await until(
    async () => {
      const events = [...(await ash.client.getAll('/joingate/v1/events/')).values()].map((text) =>
        JSON.parse(text),
      );
      return events.some(({ type, member }) => type === 'expired' && member.id === lime.id);
    },
    { everyMs: 100 },
  );
  await until(async () => {
    await succeeded(cli(['sync', '--node-dir', ash.dir, '--server', site.gate.url]));
    return held.every((one) => listOn(ash).includes(serialOf(one)));
  });
  t.same(await verdicts([ash], held), ['refused']);
  t.same(await verdicts([ash], copyOf(ash)), ['accepted'], "the member's own work");
});

t.test('a join ends when an operator removes its learner', async (t) => {
  const oak = site.node('oak');
  const joining = site.launchJoin(oak, ['--start', 'true']);
  await says(joining, /has not started yet/);
  await succeeded(site.operate('members', 'remove', oak.id));
  t.match(await joining.done, { code: 3, stderr: 'JOIN_GONE' });
});

t.test('local faults are found before the gate is asked', async (t) => {
  const pine = site.node('pine');
  const squatter = createServer().listen(2379, pine.address);
  t.teardown(() => squatter.close());
  t.match(await site.join(pine), { code: 1, stderr: `Port 2379 on ${pine.address} is in use.` });
  t.same(readdirSync(pine.dir), []);
  const inFolder = (dir) => site.join(site.node('pine', undefined, dir));
  t.match(await inFolder(site.dir), { code: 2, stderr: "is a gate's folder" });
  t.match(await inFolder(join(ash.dir, 'name')), { code: 1, stderr: 'that path is a file' });
  t.match(await inFolder('/proc/no/such'), { code: 1, stderr: 'Cannot use /proc/no: ' });
  const unaddressed = ['join', '--node-dir', pine.dir, '--name', 'pine'];
  t.match(await cli(unaddressed, { env: site.joinerEnv }), {
    code: 2,
    stderr: /loopback.*--address/,
  });
});

t.test('a cut token, a foreign pin and bad names', async (t) => {
  const yew = site.node('yew');
  t.match(await site.join(yew, ['--token', site.token.slice(0, -9)]), {
    code: 5,
    stderr: 'UNAUTHENTICATED',
  });
  const requests = () => site.gate.log().split('/v1/join').length;
  const before = requests();
  const foreign = site.token.replace(/^K10\w+/, `K10${'0'.repeat(64)}`);
  t.match(await site.join(yew, ['--token', foreign]), { code: 5, stderr: 'token was not sent' });
  for (const name of ['dune_4', 'a=b,c', '']) {
    t.match(await site.join(yew, ['--name', name]), { code: 2, stderr: /^Error: --name is/ });
  }
  t.equal(requests(), before);
  t.notOk(existsSync(join(yew.dir, 'etcd.yaml')));
});

t.test("another cluster's data is refused, and --reset sets it aside", async (t) => {
  const other = await Site.init(t, ['stranger']);
  const [stranger] = other.nodes;
  await succeeded(other.found(stranger));
  await stranger.etcd.kill();

  const larch = site.node('larch');
  await site.join(larch, ['--start', 'false']);
  cpSync(join(stranger.dir, 'data'), join(larch.dir, 'data'), { recursive: true });
  const { code, stderr } = await site.join(larch);
  t.equal(code, 3);
  t.match(stderr, `member ${stranger.id} of cluster ${stranger.record.clusterId}`);
  t.match(stderr, `of cluster ${ash.record.clusterId}`);

  t.match(await site.join(larch, ['--reset']), { code: 0, stderr: 'Moved the old node to' });
  const aside = readdirSync(larch.dir).find((entry) => entry.startsWith('aside-'));
  t.ok(existsSync(join(larch.dir, aside, 'data/member/wal')));
  await site.dismiss(larch);
});
