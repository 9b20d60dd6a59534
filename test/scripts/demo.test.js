import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { ROOT } from '../../scripts/lib/paths.js';
import { ETCD } from '../support/etcd.js';
import { launch, run, succeeded } from '../support/processes.js';
import { tempDir } from '../support/sandbox.js';
import { until } from '../support/until.js';

// Each mostly waits for etcd's 5 s window.
t.jobs = 2;

function launchDemo(args = []) {
  // A space shows a missing quote, and the demo must ignore its user's own settings.
  const tmp = tempDir('my tmp');
  const env = { ETCD_BIN: ETCD.etcd, TMPDIR: tmp, JOINGATE_TOKEN: 'of-a-real-cluster' };
  const demo = launch(process.execPath, [join(ROOT, 'scripts/demo.js'), ...args], { env });
  return Object.assign(demo, { tmp });
}

/** The sockets that listen on the demo's addresses, which the kernel lists with bytes reversed. */
function listeners({ stdout }) {
  const [, ...octets] = /https:\/\/(127)\.(\d+)\.(\d+)\./.exec(stdout);
  const block = Buffer.from(octets.reverse()).toString('hex');
  const listening = new RegExp(`: ..${block}:\\w+ \\S+ 0A `, 'gi');
  return readFileSync('/proc/net/tcp', 'utf8').match(listening) ?? [];
}

function leftNothing(t, demo) {
  t.same(readdirSync(demo.tmp), [], 'no file is left');
  t.same(listeners(demo), [], 'nothing listens');
}

t.test('the demo founds a cluster, repairs it, recovers it and cleans up', async (t) => {
  const demo = launchDemo();
  const output = await succeeded(demo.done);
  const story = [
    `Using etcd ${ETCD.version}`,
    'Asking to found a cluster as birch',
    'cedar-\\w{8} +voter +healthy',
    'Refused: \\S+ belongs to cedar-\\w{8}.*ADDRESS_CONFLICT',
    'Removed cedar-',
    'Admitted as the learner dune',
    'Put 3 certificates on the revocation list',
    'dune-\\w{8} +voter +healthy',
    '3 of 3 voters healthy',
    'NO_QUORUM',
    'Recovered: ash-\\w{8}',
    '3 of 3 voters healthy',
  ];
  t.match(output, new RegExp(story.join('[^]*')));
  t.notMatch(output, 'eyJ', 'no token is shown');
  leftNothing(t, demo);
});

t.test('--keep leaves it running, and the commands that it prints work', async (t) => {
  const demo = launchDemo(['--keep']);
  const output = await succeeded(demo.done);
  const [, toTry, toStop] = /Try:\n([^]*)\nTo stop.*\n(.*)/.exec(output);
  const sh = (script) => run('/bin/sh', ['-ec', script]);
  t.teardown(() => sh(toStop));

  t.not(listeners(demo).length, 0, 'it still listens');
  t.match(await succeeded(sh(toTry)), /promoted[^]*elm-\w{8} \(\w+\) is a voter/);
  await succeeded(sh(toStop));
  leftNothing(t, demo);
});

for (const signal of ['SIGINT', 'SIGKILL']) {
  t.test(`${signal} in the middle of the founding leaves nothing behind`, async (t) => {
    const demo = launchDemo();
    await until(() => demo.stdout.includes('Started etcd'), { timeoutMs: 90_000 });
    demo.kill(signal);
    // Its output stays open until the clean-up has ended.
    t.has(await demo.done, { signal, stderr: '' });
    leftNothing(t, demo);
  });
}
