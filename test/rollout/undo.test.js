// A lone voter, whose gate has no cluster to ask while it is down, under a stand-in for systemd.
import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import t from 'tap';
import { GateRefusal } from '../../src/client/errors.ts';
import { NodeFolder } from '../../src/node/node-folder.ts';
import { Restart } from '../../src/node/rollout/restart.ts';
import { SILENT } from '../../src/node/task.ts';
import { Site } from '../e2e/site.js';
import { launchBrowser, openTab, skip } from '../page/browser.js';
import { launchCli, STOP_ETCD, TOOLS } from '../support/cli.js';
import { succeeded } from '../support/processes.js';
import { tempDir } from '../support/sandbox.js';
import { until } from '../support/until.js';
import * as stage from './stage.js';

const site = await Site.grow(t, ['ash']);
const [ash] = site.nodes;
const original = ash.read('etcd.yaml');
const rollout = (...flags) => stage.rollout(site, ...flags);

// Like the real one, this `systemctl start` returns 0 whatever becomes of etcd.
const bin = tempDir('systemd', { onDisk: true });
const program = (name, text) =>
  writeFileSync(join(bin, name), `#!/bin/sh\n${text}\n`, { mode: 0o755 });
program(
  'systemctl',
  `if grep -q 'snapshot-count: 666' "$JOINGATE_ETCD_CONFIG"
then echo 'fatal: <b>cannot start</b>' >>${bin}/journal
else etcd --config-file "$JOINGATE_ETCD_CONFIG" >/dev/null 2>&1 &
fi`,
);
program('journalctl', `[ "$1 $2" = '-u joingate-etcd' ] && cat ${bin}/journal`);

function sync() {
  const commands = ['--start', `${bin}/systemctl start joingate-etcd`, '--stop', STOP_ETCD];
  const env = { PATH: [bin, TOOLS, process.env.PATH].join(delimiter) };
  return launchCli(['sync', '--node-dir', ash.dir, '--server', site.gate.url, ...commands], {
    env,
  });
}

await t.test('a lone voter needs --force, and is named while it runs no sync', async (t) => {
  stage.configure(site, { 'snapshot-count': 666 });
  t.match(await rollout(), { code: 3, stderr: /stops while ash.* is down[^]*add --force/ });
  t.match(await rollout('--force'), {
    code: 0,
    stderr: /wait for ash.*, which runs no "joingate sync --watch"/,
  });
  t.match(await rollout('--wait', '--timeout', '1s'), { code: 4 });
  await site.eventually(['doctor', '--json'], /ROLLOUT_STUCK/);
});

await t.test('after a power cut on a bad setting, sync undoes it, and tells why', async (t) => {
  const interrupted = sync();
  await until(() => ash.read('rollout.json').includes('"starting"'));
  // The start command outlives sync, and must not write after its journal is cleared.
  await until(() => existsSync(join(bin, 'journal')));
  interrupted.kill('SIGKILL');
  await interrupted.done;
  t.match(ash.read('etcd.yaml'), /snapshot-count: 666/);
  rmSync(join(bin, 'journal'), { force: true });

  t.match(await sync().done, {
    code: 1,
    stderr: /has halted the rollout[^]*fatal: <b>cannot start/,
  });
  t.equal(ash.read('etcd.yaml'), original);
  t.notOk(ash.record.etcdConfig['snapshot-count']);
  const { rollout: halted, members } = await stage.members(site);
  t.match(halted, { state: 'halted', halt: { isBack: true, log: ['fatal: <b>cannot start</b>'] } });
  t.match(members, [{ state: 'healthy', maintenance: undefined }]);
});

await t.test('the page shows the log as text, and then the next rollout', { skip }, async (t) => {
  const tab = await openTab(t, await launchBrowser(t), null, `${site.gate.url}/ui`);
  await tab.signIn(site.operatorToken);
  await tab.sees('.rollout h3', 'The rollout halted at ash');
  t.equal(await tab.page.locator('.rollout pre').textContent(), 'fatal: <b>cannot start</b>');
  await tab.screenshot('rollout-halted');

  stage.configure(site, { 'snapshot-count': 5000 });
  await succeeded(rollout('--force'));
  await tab.sees('.rollout p', '0 of 1 restarted. A rollout has to wait for ash');
  await succeeded(sync().done);
  await tab.sees('#events li:first-child', 'rollout done');
  await tab.page.locator('.rollout').waitFor({ state: 'detached' });
  t.same(tab.trouble, []);
});

await t.test(
  'an etcd that runs, and that the gate never sees healthy, is undone too',
  async (t) => {
    const config = ash.read('etcd.yaml');
    const cause = { code: 'MEMBER_UNHEALTHY', message: 'ash fails TLS.', remedy: '' };
    const failures = [];
    async function endTurn(_id, { failure }) {
      if (!failure)
        throw new GateRefusal({
          ...cause,
          detail: cause.message,
          retryable: true,
          findings: [cause],
        });
      failures.push(failure);
    }
    const options = {
      folder: new NodeFolder(ash.dir),
      gate: { asMember: async () => ({ client: { endTurn } }) },
      startCommand: `exec ${TOOLS}/etcd --config-file "$JOINGATE_ETCD_CONFIG"`,
      stopCommand: STOP_ETCD,
    };
    const task = { reporter: SILENT, signal: new AbortController().signal, made: {} };
    const settings = { tuning: { 'log-level': 'debug' }, allowClientsWithoutCerts: false };
    await t.rejects(
      new Restart(options, ash.record, task, 1000).begin('r', settings),
      /has halted/,
    );
    t.match(failures, [{ reason: /was not healthy within 1s.*ash fails TLS/, isBack: true }]);
    t.equal(ash.read('etcd.yaml'), config);
    await ash.client.ready();
  },
);
