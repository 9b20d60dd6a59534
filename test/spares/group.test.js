// One cluster of at most three voters, whose machines come and go as those of a group do.
import { existsSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { json, roster, says, Site } from '../e2e/site.js';
import { cli, onTerminal } from '../support/cli.js';
import { succeeded } from '../support/processes.js';
import { needs } from '../support/programs.js';
import { tempDir } from '../support/sandbox.js';
import { until } from '../support/until.js';
import { startWriter } from '../support/writer.js';

const serve = ['--max-voters', '3', '--replace-after', '4s', '--log-level', 'debug'];
const site = await Site.grow(t, ['ash', 'birch'], { serve });
const [ash, birch] = site.nodes;
const [cedar, dune, elm] = ['cedar', 'dune', 'elm'].map((name) => site.node(name));

const AS_SPARE = ['--replace-dead', '--timeout', '0', '--json'];
const env = { JOINGATE_SERVER: site.gate.url };
const leave = (node, ...flags) =>
  cli(['leave', '--node-dir', node.dir, '--json', ...flags], { env });
const revision = async () => (await ash.client.status()).header.revision;
const timesRefused = () => site.gate.log().split('refused: CLUSTER_FULL').length - 1;
const healthy = () => site.eventually(['members'], /3 of 3 voters healthy/);

/** The spares that are waiting, each with its running command. */
const waiting = new Map();
t.teardown(() => waiting.forEach((command) => command.kill('SIGKILL')));
async function wait(node) {
  const command = site.launchJoin(node, AS_SPARE);
  waiting.set(node, command);
  await says(command, /CLUSTER_FULL[^]*This node is a spare/);
}

/** The spare whose command ends first, and its report. */
async function nextVoter() {
  const node = await Promise.race([...waiting].map(([node, { done }]) => done.then(() => node)));
  const report = await json(waiting.get(node).done);
  waiting.delete(node);
  return { node, report };
}

t.test('a spare with a fit token joins at once where there is room', async (t) => {
  for (const limits of [[], ['--allow-replace', '--name', 'cedar']]) {
    const token = await site.mint(...limits);
    const { code, stderr } = await site.join(cedar, [...AS_SPARE, '--token', token]);
    t.equal(code, 3);
    t.match(stderr, /FORBIDDEN[^]*joingate token create --allow-replace$/m);
  }
  t.match(await json(site.join(cedar, AS_SPARE)), { state: 'promoted', changed: true });
});

t.test('spares wait beside a full cluster, and cause no writes', async (t) => {
  await healthy();
  const before = await revision();
  await Promise.all([wait(dune), wait(elm)]);
  const asked = timesRefused();
  await until(() => timesRefused() >= asked + 6, { what: 'the spares to ask again' });
  t.equal(await revision(), before);
  t.notMatch(site.gate.log(), /"level":"info".*CLUSTER_FULL/, 'they do not fill the log');
});

let successor;

t.test('two spares and one death give one replacement', async (t) => {
  const writer = startWriter(ash.client);
  await cedar.etcd.kill();
  ({ node: successor } = await nextVoter());
  t.same(await roster(ash), ['ash', 'birch', successor.name]);
  const asked = timesRefused();
  await until(() => timesRefused() > asked, { what: 'the other spare to wait again' });
  const { events } = await json(site.operate('events', '--json'));
  t.match(
    events.filter(({ type }) => type === 'removed'),
    { length: 1, 0: { member: { id: cedar.id } } },
  );
  t.same((await writer.verify(successor.client)).lost, []);
  t.match(await site.join(cedar, AS_SPARE), { code: 3, stdout: 'NODE_REMOVED' }, 'it stays out');
});

t.test('a leave that would cost the quorum is refused, and etcd runs on', async (t) => {
  await healthy();
  // The spare would soon replace the frozen voter.
  const [[spare, command]] = waiting;
  command.kill('SIGTERM');
  t.match(await command.done, { code: 1, stderr: 'Interrupted' });
  t.same(await json(leave(spare)), { removed: null, changed: false }, 'a spare has nothing to do');

  await successor.etcd.freeze();
  const { code, stdout } = await leave(birch, '--stop', `kill ${birch.etcd.pid}`);
  successor.etcd.thaw();
  t.equal(code, 3);
  t.match(JSON.parse(stdout), { code: 'QUORUM_AT_RISK', findings: [{ remedy: successor.name }] });
  t.ok(birch.etcd.running);
  await healthy();
  await wait(spare);
});

t.test('a wrong folder, or the token of another node, removes nobody', async (t) => {
  t.match(await leave({ dir: tempDir() }), { code: 1, stderr: 'not the folder of a member' });
  const forged = site.node('forged');
  writeFileSync(
    join(forged.dir, 'admission.json'),
    JSON.stringify({ ...birch.record, id: ash.record.id }),
  );
  t.match(await leave(forged), { code: 3, stdout: 'FORBIDDEN' });
});

t.test('on a terminal it asks first', { skip: needs('script').skip }, async (t) => {
  const { code, stdout } = await onTerminal(['leave', '--node-dir', birch.dir], { input: 'n\n' });
  t.equal(code, 1);
  t.match(stdout, /This removes the healthy voter birch[^]*\[y\/N\][^]*still a member/);
});

let leaver;

t.test('the leader leaves, its etcd stops, and the spare takes its place', async (t) => {
  const { leaderId } = await json(site.operate('members', '--json'));
  const voters = [ash, birch, successor];
  leaver = voters.find(({ id }) => id === leaderId);
  const stayer = voters.find((node) => node !== leaver);
  const writer = startWriter(stayer.client);
  t.match(await json(leave(leaver)), { removed: { id: leaderId }, changed: true });
  await until(() => !leaver.etcd.running, { what: 'its etcd to exit' });
  const { node, report } = await nextVoter();
  t.same(report.replaced, []);
  const staying = [...voters, node].filter((voter) => voter !== leaver);
  t.same(await roster(stayer), staying.map(({ name }) => name).sort());
  t.same((await writer.verify(node.client)).lost, []);
  t.match((await site.operate('events')).stdout, 'Its node asked to leave.');
  successor = node;
});

t.test('a node that has left needs no gate to leave again, or to stay out', async (t) => {
  const noGate = ['--server', `https://${leaver.address}:9345`];
  const { pid } = leaver.etcd;
  t.same(await json(leave(leaver, ...noGate)), { removed: null, changed: false });
  t.match(await site.join(leaver, noGate), { code: 3, stderr: /left the cluster.*NODE_REMOVED/ });
  t.equal(leaver.etcd.pid, pid, 'etcd was not started');
  t.ok(existsSync(join(leaver.dir, 'data/member/wal')), 'its data is kept');
});

t.test(
  'leave ends a removal that is done already, and the node comes back as a spare',
  async (t) => {
    const oldId = leaver.id;
    await wait(leaver);
    await succeeded(site.operate('members', 'remove', successor.id, '--force'));
    const marker = join(tempDir(), 'stopped');
    t.same(await json(leave(successor, '--stop', `touch ${marker}`)), {
      removed: null,
      changed: true,
    });
    t.ok(existsSync(marker), '--stop was run');

    const { report } = await nextVoter();
    t.not(report.member.id, oldId);
    const aside = readdirSync(leaver.dir).filter((name) =>
      existsSync(join(leaver.dir, name, 'data/member/wal')),
    );
    t.equal(aside.length, 1, 'its old data was set aside');
  },
);

t.test('doctor advises on the next upgrade, and that is no fault', async (t) => {
  await healthy();
  const { upgrade, members } = await json(site.operate('doctor', '--json'));
  t.equal(upgrade.from, /^\d+\.\d+/.exec(members[0].version)[0]);
  t.match(await succeeded(site.operate('doctor')), `Upgrade: ${upgrade.message}`);
});
