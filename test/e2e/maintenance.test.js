// joingate maintenance, and the examples of docs/maintenance.md, on one cluster.
import * as fs from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { cli, launchCli, shell, startCli } from '../support/cli.js';
import { succeeded } from '../support/processes.js';
import { tempDir } from '../support/sandbox.js';
import { until } from '../support/until.js';
import { startWriter } from '../support/writer.js';
import { blocksUnder, hostOf } from './maintenance-host.js';
import { json, says, Site } from './site.js';

const KEY = '/joingate/v1/maintenance';

const site = await Site.grow(t, ['ash', 'birch', 'cedar']);
const [ash, birch, cedar] = site.nodes;
const env = { JOINGATE_SERVER: site.gate.url };
const hostFor = (node) => hostOf({ ...node, gateDir: site.dir, server: site.gate.url });

const launchOn = (node, verb, ...rest) =>
  launchCli(['maintenance', verb, '--node-dir', node.dir, ...rest], { env });
const on = (...args) => launchOn(...args).done;
const lock = async () => JSON.parse((await until(() => ash.client.getAll(KEY))).get(KEY) ?? 'null');
const holder = async () => (await lock())?.member.id;
const lastCommand = (text) => text.match(/^ {4}joingate maintenance .*$/gm).at(-1);

/** A test cannot give the kernel a new boot ID, so it gives the lock an old one. */
async function asIfRebooted(t) {
  const record = await lock();
  t.equal(record.bootId, fs.readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').trim());
  await ash.client.put(KEY, JSON.stringify({ ...record, bootId: 'an earlier boot' }));
}

t.test('all hosts restart at once: one is down at a time, and no write is lost', async (t) => {
  const writer = startWriter(site.nodes.map(({ client }) => client));
  t.teardown(writer.stop);
  const log = join(tempDir('log'), 'log');
  const [example] = blocksUnder('Run a command');
  // The stand-in for systemctl returns before etcd listens, and records who else is down.
  await Promise.all(
    site.nodes.map((node) => {
      const others = site.nodes.filter((other) => other !== node);
      return succeeded(hostFor(node).run(example, { etcd: node.etcd, others, log }));
    }),
  );
  const lines = fs.readFileSync(log, 'utf8').trim().split('\n');
  t.same(
    lines.sort(),
    ['ash', 'birch', 'cedar'].map((name) => `${name} restarted beside 2 healthy`),
  );
  await writer.progress();
  t.same((await writer.verify()).lost, []);
  t.equal(await lock(), null);
});

t.test('run gives the command its words and streams, and exits with its status', async (t) => {
  const script = 'cat; echo "$1 ${JOINGATE_TOKEN:-no token}"; exit 7';
  const args = [
    'maintenance',
    'run',
    '--member',
    'birch',
    '--',
    'sh',
    '-c',
    script,
    '-',
    '--json $x',
  ];
  const outcome = await cli(args, { env: site.operatorEnv, input: 'in\n' });
  t.hasStrict(outcome, { code: 7, stdout: 'in\n--json $x no token\n' });
  t.match(await json(on(birch, 'run', '--json', '--', 'echo', 'hi')), { changed: true, status: 0 });
  t.match(await on(birch, 'run', '--', 'no-such-program'), { code: 127, stderr: 'was not found' });
  const belowAFile = join(birch.dir, 'etcd.yaml', 'program');
  t.match(await on(birch, 'run', '--', belowAFile), { code: 126, stderr: 'cannot be run' });
  t.equal(await lock(), null);
});

t.test('run releases the lock after a command that gave the node a new key', async (t) => {
  const script = 'joingate renew --node-dir /var/lib/joingate --new-key';
  await succeeded(
    hostFor(birch).run(`joingate maintenance run --node-dir /var/lib/joingate -- ${script}`),
  );
  t.equal(await lock(), null);
});

t.test('a signal reaches the command, and a second run on the host waits its turn', async (t) => {
  const first = launchOn(birch, 'run', '--', 'sh', '-c', 'echo up >&2; exec sleep 100');
  await says(first, /^up$/m);
  const second = launchOn(birch, 'run', '--', 'true');
  await says(second, /Another joingate maintenance run/);
  const third = launchOn(cedar, 'run', '--', 'echo', 'ran');
  await says(third, /birch.* is in maintenance, .*\(run on .*MAINTENANCE_IN_PROGRESS/);
  third.kill('SIGINT');
  t.hasStrict(await third.done, { code: 1, stdout: '' }, 'one that is interrupted runs nothing');
  first.kill('SIGTERM');
  t.equal((await first.done).code, 143);
  t.equal((await second.done).code, 0);
  t.equal(await lock(), null);
});

t.test('a run that was killed keeps the lock, and can be run again', async (t) => {
  t.equal((await on(birch, 'run', '--', 'sh', '-c', 'kill -9 $PPID')).signal, 'SIGKILL');
  t.equal(await holder(), birch.id);
  await succeeded(on(birch, 'run', '--', 'true'));
  t.equal(await lock(), null);
});

t.test('a bad patch stops at the first host, and the printed remedy goes on', async (t) => {
  const patch = ['--', 'sh', '-c', `kill -9 ${cedar.etcd.pid}`];
  const outcome = await on(cedar, 'run', '--timeout', '5s', ...patch);
  t.match(outcome, { code: 4, stderr: /stays in maintenance[^]*The lock was not released/ });
  t.equal(await holder(), cedar.id);

  await site.eventually(['members'], /cedar-\w+ +voter +unreachable,maintenance/);
  const doctor = await cli(['doctor', '--node-dir', ash.dir]);
  t.match(doctor, { code: 3, stdout: /A member is in maintenance[^]*Note: cedar/ });
  t.match(await site.operate('maintenance', 'end', '--member', 'birch'), {
    code: 3,
    stderr: 'cedar',
  });

  await succeeded(site.join(cedar));
  t.equal(await holder(), cedar.id, 'join leaves a maintenance of this boot alone');
  t.match(lastCommand(outcome.stderr), `--server ${site.gate.url}`);
  await succeeded(shell(lastCommand(outcome.stderr)));
  t.equal(await lock(), null);
});

t.test('after begin and a reboot, join ends the maintenance', async (t) => {
  const [reboot] = blocksUnder('Reboot');
  t.match(await succeeded(hostFor(cedar).run(reboot)), /may go down[^]*systemctl reboot/);
  await cedar.etcd.kill();
  await asIfRebooted(t);
  t.match(await site.join(cedar), { code: 0, stderr: 'Ended the maintenance' });
  t.equal(await lock(), null);
  t.match(await json(on(cedar, 'end', '--json')), { changed: false });
});

t.test('a boot goes on without the gate, and sync ends the maintenance later', async (t) => {
  await succeeded(on(cedar, 'begin'));
  await succeeded(cli(['sync', '--node-dir', cedar.dir]));
  t.equal(await holder(), cedar.id, 'sync leaves a maintenance of this boot alone');
  await Promise.all([cedar.etcd.kill(), site.gate.kill()]);
  await asIfRebooted(t);
  await succeeded(site.join(cedar));
  t.equal(await holder(), cedar.id);

  await cedar.etcd.kill();
  const sync = startCli(['sync', '--node-dir', cedar.dir, '--watch']);
  t.teardown(() => sync.kill());
  await site.gate.startAgain();
  await until(() => sync.log().includes('so it stays in maintenance'));
  t.equal(await holder(), cedar.id);
  cedar.etcd.start();
  await until(() => sync.log().includes('Ended the maintenance'));
  t.equal(await lock(), null);
});

t.test('run keeps the lock on a host that is shutting down', async (t) => {
  const host = hostFor(birch);
  const script = 'joingate maintenance run --node-dir /var/lib/joingate -- systemctl reboot';
  t.match(await host.run(script), { code: 0, stderr: 'is shutting down' });
  t.equal(await holder(), birch.id);
  await succeeded(host.run(blocksUnder('Reboot')[1]));
  t.equal(await lock(), null);
});

t.test('the example defragments one member', async (t) => {
  const [example] = blocksUnder('Defragment');
  t.match(
    await succeeded(hostFor(ash).run(example)),
    `Finished defragmenting etcd member[${ash.clientUrl}]`,
  );
});

t.test('unattended-upgrades patches under the lock, and reboots only if it must', async (t) => {
  const host = hostFor(cedar);
  host.write('/usr/lib/apt/apt.systemd.daily', '#!/bin/sh\necho "apt $1"\n');
  const [dropIn] = blocksUnder('unattended-upgrades');
  t.equal(await succeeded(host.startUnit(dropIn)), 'apt install\n');
  t.equal(await lock(), null);
  host.write('/run/reboot-required', '');
  t.match(
    await succeeded(host.startUnit(dropIn)),
    /^apt install\n.*may go down.*\nsystemctl reboot\n$/,
  );
  t.equal(await holder(), cedar.id);
});

t.test('an overdue maintenance is named, and an operator releases it', async (t) => {
  await succeeded(on(cedar, 'begin', '--for', '1s', '--dir', site.dir));
  const { stdout } = await site.eventually(['doctor'], /MAINTENANCE_OVERDUE/);
  await succeeded(shell(lastCommand(stdout), { env: site.operatorEnv }));
  t.equal(await lock(), null);

  await cedar.etcd.kill();
  await succeeded(on(cedar, 'begin'));
  t.match(await on(cedar, 'end', '--force'), { code: 3, stderr: 'Only an operator' });
  await succeeded(hostFor(ash).run(blocksUnder('While the lock is held')[0]));
  t.equal(await lock(), null);
});

t.test('wrong usage and a wrong member are named, and take no lock', async (t) => {
  const node = ['--node-dir', birch.dir];
  for (const [args, code, stderr] of [
    [['begin'], 2, 'Say which member'],
    [['begin', ...node, '--member', 'birch'], 2, 'exclude each other'],
    [['begin', ...node, '--token', site.operatorToken], 2, "uses the node's own token"],
    [['begin', ...node, '--for', '31d'], 2, '--for is "31d"'],
    [['run', ...node, 'rm', '--force'], 2, 'after --'],
    [['begin', '--node-dir', tempDir()], 1, 'not the folder of a member'],
    [['begin', '--member', 'bir'], 3, /not a whole ID or name. Nothing was changed/],
  ]) {
    t.match(await cli(['maintenance', ...args], { env: site.operatorEnv }), { code, stderr });
  }
  t.equal(await lock(), null);
});
