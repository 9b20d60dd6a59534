// The commands of docs/founding.md, with a stand-in for systemctl.
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { examples } from '../clients/manual.js';
import { json, roster, says, Site } from '../e2e/site.js';
import { shell, START_ETCD, startCli } from '../support/cli.js';
import { succeeded } from '../support/processes.js';
import { tempDir } from '../support/sandbox.js';
import { listOf, refusalOf } from './site.js';

const site = await Site.init(t, ['ash', 'birch', 'cedar']);
const { nodes } = site;
const [ash, birch] = nodes;
const cwd = tempDir('operator', { onDisk: true });
writeFileSync(join(cwd, 'systemctl'), `#!/bin/sh\n${START_ETCD}\n`, { mode: 0o755 });
mkdirSync(join(cwd, 'etc'));
symlinkSync(site.dir, join(cwd, 'etc/joingate'));
const [makeToken, found] = examples('founding.md', 'Found it', { root: cwd, nodes });

const listen = `${ash.address}:9345`;
const gate = startCli(['serve', '--dir', site.dir, '--listen', listen]);
t.teardown(() => gate.kill());

/** On loopback every listed address is this host's, so each founder is told its name. */
function foundOn({ name, dir }, flags = '') {
  const command = found
    .replace(`${cwd}/var/lib/joingate`, dir)
    .replace('--owner etcd', `--owner ${process.getuid()}:${process.getgid()}`);
  const script = `PATH=${cwd}:$PATH; ${command.trimEnd()} --json ${flags}`;
  return shell(script, { cwd, env: { JOINGATE_NAME: name } });
}

t.test('after a wrong list, the founders start afresh with a new token', async (t) => {
  const mistaken = [ash, site.node('birch'), site.node('cedar')];
  const JOINGATE_TOKEN = await site.mint('--founders', listOf(mistaken));
  const attempt = site.launchJoin(ash, ['--server', `https://${listen}`], { JOINGATE_TOKEN });
  await says(attempt, /Awaited/);
  attempt.kill('SIGINT');
  t.match(await attempt.done, { code: 1, stderr: 'Run this command again to go on.' });
  t.ok(ash.etcd.running, 'an interrupted founder leaves its etcd to the others');

  await succeeded(shell(makeToken, { cwd }));
  t.match(await refusalOf(foundOn(birch)), { code: 'ALREADY_FOUNDED', remedy: 'join --reset' });
  const again = site.launchJoin(ash, ['--name', 'birch'], {
    JOINGATE_TOKEN: await site.mint('--founders', listOf(nodes)),
  });
  await says(again, /Waiting for the cluster/);
  again.kill('SIGINT');
  t.match(again.stderr, /another founding token.*add --reset/, 'a token that is not used is named');
  t.match(again.stderr, 'keeps its name, ash', 'and so is a name');
  await Promise.all([again.done, ash.etcd.stop()]);
  const results = await Promise.all(nodes.map((node) => json(foundOn(node, '--reset'))));
  t.same(new Set(results.map(({ clusterId }) => clusterId)), new Set([ash.record.clusterId]));
  t.same(await roster(ash), ['ash', 'birch', 'cedar']);
});
