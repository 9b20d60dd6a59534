// `recover --snapshot`: over a running cluster, onto new hosts, and with everything going wrong.
import * as fs from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import t from 'tap';
import { json, roster, says, Site } from '../e2e/site.js';
import { TOOLS, shell } from '../support/cli.js';
import { run, succeeded } from '../support/processes.js';
import { tempDir } from '../support/sandbox.js';
import { until } from '../support/until.js';
import { manual } from './manual.js';
import { CAN_BUMP, dataEntries, fingerprint, launchRecover, recover, stopOf } from './recover.js';
import { saveSnapshot } from './restore.js';
import { tlsOfNode } from '../support/outsider.js';

const UNFINISHED = { code: 3, stderr: /recovery that never finished[^]*joingate recover/ };
const isRoot = process.getuid() === 0;
const snapshotOf = (node) => saveSnapshot(node.clientUrl, tlsOfNode(node.dir));

async function foreignSnapshot() {
  const other = await Site.init(t, ['oak']);
  await succeeded(other.found(other.nodes[0]));
  return snapshotOf(other.nodes[0]).finally(() => other.end());
}

const [site, foreign] = await Promise.all([Site.grow(t, ['ash', 'birch']), foreignSnapshot()]);
const [ash, birch] = site.nodes;
await ash.client.put('before', 'the snapshot');
const snapshot = await snapshotOf(ash);
await ash.client.put('after', 'the snapshot');
const restore = (file = snapshot) => ['--snapshot', file, '--yes'];

const preload = `--require ${fileURLToPath(new URL('kill-after-rename.cjs', import.meta.url))}`;
const killedAfter = (renamed) => ({ env: { NODE_OPTIONS: preload, KILL_AFTER: renamed } });

function fileWith(bytes) {
  const file = join(tempDir('bad'), 'snapshot.db');
  fs.writeFileSync(file, bytes);
  return file;
}

t.test('a bad snapshot or a missing tool is refused, even with --force', async (t) => {
  const bytes = fs.readFileSync(snapshot);
  const flipped = Buffer.from(bytes);
  flipped[9000] ^= 1;
  const onlyEtcd = tempDir('bin', { onDisk: true });
  for (const name of ['etcd', 'node']) fs.symlinkSync(join(TOOLS, name), join(onlyEtcd, name));
  const cases = [
    [fileWith(flipped), 1, 'is damaged'],
    [fileWith(bytes.subarray(0, 10_000)), 1, 'is truncated'],
    [foreign, 3, /is from another cluster. Its members are oak-/],
    [
      snapshot,
      1,
      /etcd(utl|ctl) is not on the path[^]*Install etcd(utl|ctl) 3\./,
      { PATH: onlyEtcd },
    ],
  ];
  for (const [file, code, stderr, env] of cases) {
    const flags = [...restore(file), '--force', ...stopOf(ash)];
    t.match(await recover(site, ash, flags, { env }), { code, stderr });
  }
  t.equal(await ash.client.get('after'), 'the snapshot', 'the cluster runs on');
  t.same(dataEntries(ash), ['member']);
});

t.test("the manual's restore over a running cluster needs --force, and is made once", async (t) => {
  t.match(await recover(site, ash, [...restore(), ...stopOf(ash)]), {
    code: 3,
    stderr: 'a majority of its 2 voters lives',
  });
  const [oldId, seen] = [ash.record.clusterId, await ash.client.revision()];
  const { code, stdout, stderr } = await manual('Roll a running cluster back', site, ash, snapshot);
  t.equal(code, 0, stderr);
  t.match(stderr, /Every write after the snapshot.*\n.*own data is later/);
  t.match(stdout, /revocations and token uses[^]*joingate token list --dir/);
  const [, listClients] = /certificates that were revoked[^]*?(joingate client list .*)/.exec(
    stdout,
  );
  t.equal((await shell(listClients)).code, 0);
  t.not(ash.record.clusterId, oldId);
  await ash.client.ready();
  t.same(await roster(ash), ['ash']);
  t.same(
    [await ash.client.get('before'), await ash.client.get('after')],
    ['the snapshot', undefined],
  );
  t.equal((await ash.client.revision()) > seen + 1e9, CAN_BUMP);

  await ash.client.put('new', 'cluster');
  const again = recover(site, ash, [...restore(), '--force', '--json', ...stopOf(ash)]);
  t.match(await json(again), { changed: false, clusterId: ash.record.clusterId });
  t.equal(await ash.client.get('new'), 'cluster');
});

t.test('a kill at each step leaves the old data whole, and the same command goes on', async (t) => {
  await Promise.all([ash.etcd.kill(), birch.etcd.kill(), site.gate.kill()]);
  const before = fingerprint(join(birch.dir, 'data/member'));
  const oldData = () => {
    const aside = fs.readdirSync(join(birch.dir, 'data')).find((name) => name.startsWith('aside'));
    return fingerprint(join(birch.dir, 'data', aside ?? '', 'member'));
  };
  const offline = async () =>
    (await run('pgrep', ['-f', '--', `--name=${birch.record.etcdConfig.name}`])).stdout;

  for (const step of [/Building the new data/, /Checking that etcd runs/]) {
    const running = launchRecover(site, birch, restore());
    await says(running, step);
    running.kill('SIGKILL');
    await running.done;
    await until(async () => (await offline()) === '', { what: "etcd's programs to end with it" });
  }
  // The steps that change the folder, in their order. The second sets the old data aside.
  for (const renamed of [
    'recovery.json',
    'member#1',
    'member#1',
    'etcd.yaml',
    'admission.json#2',
  ]) {
    t.match(
      await recover(site, birch, restore(), killedAfter(renamed)),
      { signal: 'SIGKILL' },
      renamed,
    );
    t.equal(oldData(), before);
    if (!dataEntries(birch).includes('member')) t.match(await site.join(birch), UNFINISHED);
  }
  t.match(await json(recover(site, birch, [...restore(), '--json'])), { changed: true });
  t.same(dataEntries(birch), ['aside', 'member'], 'it has recovered once');
  t.same(await roster(birch), ['birch']);
  t.equal(await birch.client.get('before'), 'the snapshot');
  await birch.etcd.kill();
});

t.test(
  'with all hosts lost, the manual restores onto a new address, and others join',
  async (t) => {
    const [dune, elm] = [site.node('dune'), site.node('elm')];
    await recover(site, dune, restore(), killedAfter('admission.json'));
    for (const outcome of [await site.join(dune), await site.found(dune)])
      t.match(outcome, UNFINISHED);
    const { code, stdout, stderr } = await manual('Restore onto a new host', site, dune, snapshot);
    t.equal(code, 0, stderr);
    t.match(stdout, `Added ${dune.clientUrl} to endpoints`);
    t.match(fs.readFileSync(join(site.dir, 'joingate.yaml'), 'utf8'), 'probeTimeout: 3s');
    await site.gate.startAgain();
    await succeeded(site.join(elm));
    t.same(await roster(elm), ['dune', 'elm']);
    t.equal(await elm.client.get('before'), 'the snapshot');
    await Promise.all([dune.end(), elm.end()]);
  },
);

const skip = !isRoot && 'needs root';

t.test(
  "a full disk changes nothing, and behind a link the data is its owner's",
  { skip },
  async (t) => {
    const fir = site.node('fir');
    const [disk, OWNER] = [fs.mkdtempSync('/tmp/joingate-disk-'), 65534];
    await succeeded(run('mount', ['-t', 'tmpfs', '-o', `size=8m,uid=${OWNER}`, 'tmpfs', disk]));
    t.teardown(() =>
      fir
        .end()
        .then(() => run('umount', ['-l', disk]))
        .then(() => fs.rmdirSync(disk)),
    );
    fs.mkdirSync(join(disk, 'member'));
    fs.writeFileSync(join(disk, 'member/old'), 'data');
    fs.chownSync(join(disk, 'member'), OWNER, OWNER);
    fs.symlinkSync(disk, join(fir.dir, 'data'));
    const attempt = () =>
      recover(site, fir, [...restore(), '--force', '--owner', `${OWNER}:${OWNER}`]);

    t.match(await attempt(), {
      code: 1,
      stderr: /old data was not touched[^]*is too full: .* is free/,
    });
    t.same(dataEntries(fir), ['member']);

    await succeeded(run('mount', ['-o', 'remount,size=400m', disk]));
    await succeeded(attempt());
    const owners = ['member', 'member/snap/db'].map((path) => fs.statSync(join(disk, path)).uid);
    t.same([...owners, fs.statSync(join(fir.dir, 'recovery.json')).uid], [OWNER, OWNER, OWNER]);
    t.same(dataEntries(fir), ['aside', 'member']);
  },
);
