// One cluster, from its founding token to a founder that is replaced.
import assert from 'node:assert/strict';
import { readFileSync, rmSync } from 'node:fs';
import t from 'tap';
import { NodeFolder } from '../../src/node/node-folder.ts';
import { json, roster, says, Site } from '../e2e/site.js';
import { cli } from '../support/cli.js';
import { succeeded } from '../support/processes.js';
import { until } from '../support/until.js';
import { filesOf, listOf, refusalOf, serialsOf, wipe } from './site.js';

const site = await Site.init(t, ['ash', 'birch', 'cedar']);
const [ash, birch, cedar] = site.nodes;
const found = (...flags) => site.mint('--founders', listOf(site.nodes), ...flags);
const [token, otherToken, shortLived, gate, second] = await Promise.all([
  found(),
  found(),
  found('--ttl', '1s'),
  site.serve(),
  site.serve(),
]);
const launch = (node, flags = [], env = {}) =>
  site.launchJoin(node, ['--json', ...flags], { JOINGATE_TOKEN: token, ...env });
const join = (...args) => launch(...args).done;
const ALREADY_FOUNDED = { exit: 3, code: 'ALREADY_FOUNDED' };

t.test('a host that the token does not serve is refused, and writes nothing', async (t) => {
  const stranger = site.node('dune');
  t.match(await refusalOf(join(stranger)), {
    exit: 3,
    code: 'FORBIDDEN',
    stderr: `does not list dune at ${stranger.address}`,
  });
  t.match(await refusalOf(join(stranger, ['--name', 'ash'])), { exit: 3, code: 'FORBIDDEN' });
  t.match(await refusalOf(join(ash, ['--san', 'etcd.example'])), {
    code: 'FORBIDDEN',
    remedy: 'Leave out --san',
  });
  const { exp } = JSON.parse(Buffer.from(shortLived.split('.')[1], 'base64url'));
  await until(() => Date.now() > exp * 1000);
  t.match(await refusalOf(join(ash, [], { JOINGATE_TOKEN: shortLived })), {
    exit: 5,
    stderr: /expired at .*token create --founders/s,
  });
  t.same([stranger, ash].flatMap(filesOf), []);
});

let firstSerials;
let lostSerials;

t.test('a founder that is alone says who is awaited, and so does doctor', async (t) => {
  const waiting = launch(birch);
  const awaited = `Started: birch. Awaited: ash at ${ash.address}, cedar at ${cedar.address}.`;
  await says(waiting, /Awaited/);
  t.match(waiting.stderr, awaited);
  const doctors = [() => site.operate('doctor'), () => cli(['doctor', '--node-dir', birch.dir])];
  const saysAwaited = (doctor) =>
    until(async () => {
      const { code, stdout, stderr } = await doctor();
      assert.ok(`${stdout}${stderr}`.includes(awaited), stdout + stderr);
      return code;
    });
  t.same(await Promise.all(doctors.map(saysAwaited)), [3, 3]);
  t.match(birch.read('etcd.yaml'), /initial-cluster-state: "?existing/, 'it cannot found again');
  t.match(
    await refusalOf(join(ash, [], { JOINGATE_TOKEN: otherToken })),
    { ...ALREADY_FOUNDED, stderr: birch.address },
    'another founding token is refused beside it',
  );
  t.match(birch.read('etcd.yaml'), 'CRLFile', 'it has a revocation list from the start');
  firstSerials = serialsOf(birch);
  waiting.kill('SIGKILL');
  await Promise.all([waiting.done, birch.etcd.kill()]);
});

t.test('a killed founder goes on without a token, and two of three are a cluster', async (t) => {
  const results = await Promise.all([
    json(join(birch, [], { JOINGATE_TOKEN: '' })),
    json(join(ash, ['--server', second.url])),
  ]);
  const voter = { state: 'promoted', changed: true, clusterId: ash.record.clusterId };
  t.match(results, [voter, voter]);
  await ash.client.put('founded', 'yes');
  const { stdout } = await site.eventually(['doctor'], /MEMBER_UNSTARTED/);
  t.match(stdout, 'Run joingate join with the founding token on cedar.');
  t.notMatch(stdout, 'ENDPOINTS_STALE', 'its endpoint is not called stale');
});

t.test('a late founder finds itself in the list by its name, and votes', async (t) => {
  const env = { ...site.joinerEnv, JOINGATE_TOKEN: token };
  await succeeded(cli(['join', '--node-dir', cedar.dir, '--name', 'cedar'], { env }));
  t.same(await roster(cedar), ['ash', 'birch', 'cedar']);
  t.equal(await cedar.client.get('founded'), 'yes');
  await site.eventually(['members'], /3 of 3 voters healthy/);
});

t.test('founders have what joiners have', async (t) => {
  const recorded = await ash.client.getAll('/joingate/v1/serials/');
  const holders = [...recorded.values()].map((text) => JSON.parse(text));
  const serialsFor = ({ id }) =>
    holders.find(({ memberId }) => memberId === id).certificates.map(({ serial }) => serial);
  t.same(site.nodes.map(serialsFor), site.nodes.map(serialsOf), 'recorded serials');
  t.same(serialsFor(birch), firstSerials, 'which cover the certificates from before the cluster');
  const { events } = await json(site.operate('events', '--json'));
  t.same(
    events.map(({ type, member }) => `${type} ${member.id}`).sort(),
    site.nodes.map(({ id }) => `admitted ${id}`).sort(),
    'one event each',
  );
  t.notMatch(cedar.read('etcd.yaml'), /initial-cluster-state: "?new|initial-cluster-token/);
  await t.resolves(succeeded(cli(['renew', '--node-dir', cedar.dir])), 'a token of their own');
  await succeeded(cli(['sync', '--node-dir', birch.dir]));
  t.notMatch((await site.operate('doctor')).stdout, 'RESTART_PENDING', 'no restart is due');
  t.match(await json(join(ash)), { changed: false }, 'and a join that may be run again');
});

t.test('beside the living cluster, a founding token starts nothing', async (t) => {
  const twin = site.node('ash', ash.address);
  await ash.etcd.kill();
  t.match(await refusalOf(join(twin)), { ...ALREADY_FOUNDED, remedy: '--reset --replace' });
  t.match(await refusalOf(join(twin, [], { JOINGATE_TOKEN: otherToken })), ALREADY_FOUNDED);
  const elsewhere = site.node('elm');
  const JOINGATE_TOKEN = await site.mint('--founders', listOf([elsewhere]));
  t.match(await refusalOf(join(elsewhere, [], { JOINGATE_TOKEN })), {
    ...ALREADY_FOUNDED,
    remedy: 'joingate token create',
  });
  t.same([twin, elsewhere].flatMap(filesOf), []);
});

t.test('a wiped founder is refused on the word of one survivor without quorum', async (t) => {
  lostSerials = serialsOf(cedar);
  await Promise.all([wipe(cedar, 'data'), birch.etcd.kill()]);
  t.match(await refusalOf(join(cedar)), ALREADY_FOUNDED, 'its own record tells, if it has one');
  t.match(await refusalOf(join(ash, ['--reset'])), {
    ...ALREADY_FOUNDED,
    remedy: 'leave out --reset',
  });
  rmSync(cedar.dir, { recursive: true });
  await Promise.all([gate.kill().then(gate.startAgain), succeeded(join(birch))]);
  t.match(await refusalOf(join(cedar)), { ...ALREADY_FOUNDED, stderr: 'has started before' });
});

t.test('it comes back as the refusal says, through a learner', async (t) => {
  await succeeded(join(ash));
  const { stderr } = await site.join(cedar, ['--reset', '--replace']);
  t.match(stderr, 'Admitted as the learner cedar');
  await succeeded(cli(['sync', '--node-dir', ash.dir]));
  const list = readFileSync(new NodeFolder(ash.dir).revocationListPath, 'hex');
  t.same(
    lostSerials.filter((serial) => list.includes(serial)),
    lostSerials,
    'the old founder is revoked',
  );
  await site.eventually(['members'], /3 of 3 voters healthy/);
});
