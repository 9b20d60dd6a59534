// One whole rotation, as docs/ca-rotation.md has it, under a writer and a real kube-apiserver.
import * as fs from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { Client } from 'undici';
import { kubeadmFolder } from '../adopt/folders.js';
import { examples } from '../clients/manual.js';
import { json, says, Site } from '../e2e/site.js';
import { startApiserver } from '../kubernetes/apiserver.js';
import { cli, shell } from '../support/cli.js';
import { connect } from '../support/outsider.js';
import { succeeded } from '../support/processes.js';
import { needs } from '../support/programs.js';
import { tempDir } from '../support/sandbox.js';
import { until } from '../support/until.js';
import { startWriter } from '../support/writer.js';

const { skip, ...programs } = needs('kube-apiserver', 'kubeadm');
const CONFIG_MAPS = '/api/v1/namespaces/default/configmaps';

function copyOf(dir) {
  const copy = tempDir('copy');
  fs.cpSync(dir, copy, { recursive: true });
  return copy;
}

const filesIn = (dir) => ({
  caFile: join(dir, 'ca.crt'),
  certFile: join(dir, 'client.crt'),
  keyFile: join(dir, 'client.key'),
});

/** Whether the port takes this certificate. Any failure but a TLS alert is an error. */
async function accepts(url, { caFile, certFile, keyFile }) {
  const [ca, cert, key] = [caFile, certFile, keyFile].map((file) => fs.readFileSync(file));
  // In TLS 1.2 the verdict is part of the handshake.
  const client = new Client(url, { connect: { ca, cert, key, maxVersion: 'TLSv1.2' } });
  try {
    return (await client.request({ method: 'GET', path: '/version' })).statusCode === 200;
  } catch (error) {
    if (/alert (unknown ca|bad certificate)/.test(error.message)) return false;
    throw error;
  } finally {
    await client.destroy();
  }
}

/** A writer's next write after a failure is its retry. */
function failedRetries({ failed }) {
  const serials = failed.map(({ key }) => Number(key.split('/').at(-1)));
  return failed.filter((_, index) => serials[index - 1] === serials[index] - 1);
}

t.test('a rotation of the CAs', { skip }, async (t) => {
  const site = await Site.grow(t, ['ash', 'birch', 'cedar']);
  const [ash, , cedar] = site.nodes;
  const watches = new Map(site.nodes.map((node) => [node, site.watch(node)]));
  const root = tempDir('host');
  fs.mkdirSync(join(root, 'etc'));
  fs.symlinkSync(site.dir, join(root, 'etc/joingate'));
  const manual = (page, heading) => examples(page, heading, { root, nodes: site.nodes });
  const step = (number) => manual('ca-rotation.md', `${number}.`);
  const run = (script) => succeeded(shell(script));
  const phaseArgs = (phase) => ['ca', 'rotate', '--dir', site.dir, '--phase', phase];
  const rotate = (phase, ...flags) => cli([...phaseArgs(phase), ...flags]);
  const phaseNow = () => JSON.parse(fs.readFileSync(join(site.dir, 'folder.json'))).rotation?.phase;
  const waitingFor = async (phase) => (await json(rotate(phase, '--json'))).waitingFor;

  async function killed(phase, moment, ...flags) {
    const NODE_OPTIONS = `--require ${join(import.meta.dirname, 'kill-at-rename.cjs')}`;
    const { stdout, stderr } = await cli([...phaseArgs(phase), ...flags], {
      env: { NODE_OPTIONS, KILL: moment },
    });
    if (stdout + stderr !== '') throw new Error(`It was not killed: ${stdout}${stderr}`);
    return phaseNow();
  }

  const [issueForApiserver, flagLines] = manual('applications.md', 'kube-apiserver');
  const flags = Object.fromEntries(
    flagLines
      .trim()
      .split('\n')
      .map((line) => line.split('=')),
  );
  const [writerDir, idleDir] = [tempDir('writer'), tempDir('idle')];
  const [kubeadm] = await Promise.all([
    kubeadmFolder(programs.kubeadm, [ash.address]),
    succeeded(shell(issueForApiserver, { env: site.operatorEnv })),
    succeeded(site.operate('client', 'issue', 'writer', '--out', writerDir)),
    succeeded(site.operate('client', 'issue', 'idle', '--out', idleDir)),
    ...[...watches.values()].map((watch) => says(watch, /Up to date, and watching/)),
  ]);
  const old = { client: copyOf(writerDir), tls: copyOf(join(ash.dir, 'tls')) };

  const writers = { etcd: [], kubernetes: [] };
  const created = [];
  let api;
  let clients = [];
  const allWriters = () => Object.values(writers).flat();
  async function stopApplications() {
    await Promise.all(allWriters().map((writer) => writer.stop()));
    for (const client of clients) client.close();
    await api?.daemon.kill();
  }
  t.teardown(stopApplications);

  async function restartApplications() {
    await stopApplications();
    clients = site.nodes.map((node) => connect(node.clientUrl, filesIn(writerDir)));
    writers.etcd.push(startWriter(clients, { everyMs: 20 }));
    api = await startApiserver(t, programs, {
      folder: kubeadm,
      address: ash.address,
      endpoints: flags['--etcd-servers'].split(','),
      etcdTls: {
        caFile: flags['--etcd-cafile'],
        certFile: flags['--etcd-certfile'],
        keyFile: flags['--etcd-keyfile'],
      },
    });
    const create = () => api.call('POST', CONFIG_MAPS, { metadata: { generateName: 'w-' } });
    await until(create);
    const put = async () => created.push((await create()).metadata.name);
    writers.kubernetes.push(startWriter({ put }, { everyMs: 100 }));
  }

  async function renewApplications(t) {
    await run(step(1)[1]);
    const renewal = ['client', 'renew', '--out', writerDir, '--if-expiring', '90d'];
    t.match(await succeeded(cli(renewal)), /^Renewed/, 'changed CAs make a renewal due');
    await restartApplications();
  }
  await restartApplications();

  await t.test('trust survives a kill, and sign waits for every member and client', async (t) => {
    t.equal(await killed('trust', 'before'), undefined);
    t.equal(await killed('trust', 'after'), 'trust');
    const refusal = await rotate('sign');
    t.match(refusal, { code: 3, stderr: /does not trust the new CA on both ports/ });
    for (const name of ['ash', 'birch', 'cedar', 'apiserver-cp1', 'idle', 'writer']) {
      t.match(refusal.stderr.split('\n')[0], name);
    }
    t.match(await rotate('sign', '--force'), { code: 3, stderr: /does not override a member/ });

    await run(step(1)[0]);
    await renewApplications(t);
    t.same(await waitingFor('trust'), ['idle']);
    const [remedy] = /joingate ca rotate .*/.exec((await site.operate('doctor')).stdout);
    const next = await shell(remedy, { env: { JOINGATE_DIR: site.dir } });
    t.match(next, { code: 3, stderr: /"sign" must wait for idle to/ });
    await succeeded(cli(['client', 'renew', '--out', idleDir]));
  });

  await t.test('sign survives a kill, and a member that is down for it catches up', async (t) => {
    t.equal(await killed('sign', 'before'), 'trust');
    watches.get(cedar).kill('SIGKILL');
    await watches.get(cedar).done;
    t.equal(await killed('sign', 'after'), 'sign');
    t.match(
      (await rotate('retire', '--force')).stderr,
      /cedar.* still serves a certificate from the old CA/,
    );
    await cedar.etcd.stop();
    await renewApplications(t);
    t.match(await rotate('retire', '--force'), { code: 3, stderr: /cedar.* could not be checked/ });

    await succeeded(site.join(cedar));
    await says(site.watch(cedar), /Renewed the certificates/);
    await run(step(2)[0]);
    t.same(await waitingFor('sign'), ['idle']);
  });

  await t.test('retire survives a kill, and --force leaves only a client behind', async (t) => {
    t.match(await rotate('retire'), {
      code: 3,
      stderr: /idle still has a certificate from the old/,
    });
    t.equal(await killed('retire', 'before', '--force'), 'sign');
    t.equal(await killed('retire', 'after', '--force'), 'retire');
    t.same((await waitingFor('retire')).sort(), ['ash', 'birch', 'cedar']);
    await run(step(3)[0]);
    t.same(await waitingFor('retire'), []);
    t.ok(fs.existsSync(join(site.dir, 'retired/etcd-server-ca.key')));

    const idle = { ...filesIn(idleDir), caFile: join(ash.dir, 'tls/server-ca.crt') };
    t.notOk(await accepts(ash.clientUrl, idle));
    await succeeded(cli(['client', 'renew', '--out', idleDir]));
    t.ok(await accepts(ash.clientUrl, idle), 'until it renews');
  });

  await t.test('no write failed twice, and none was lost', async (t) => {
    await Promise.all([writers.etcd.at(-1).progress(5), writers.kubernetes.at(-1).progress(5)]);
    await Promise.all(allWriters().map((writer) => writer.stop()));
    t.same(allWriters().flatMap(failedRetries), []);
    for (const writer of writers.etcd) t.same((await writer.verify(clients[0])).lost, []);
    const stored = (await api.call('GET', CONFIG_MAPS)).items.map(({ metadata }) => metadata.name);
    t.same(
      created.filter((name) => !stored.includes(name)),
      [],
    );
    for (const [name, list] of Object.entries(writers)) {
      const count = (key) => list.flatMap((writer) => writer[key]).length;
      t.comment(`${name}: ${count('acknowledged')} writes, ${count('failed')} retried`);
    }
  });

  await t.test('every member refuses the old certificates, and takes the new', async (t) => {
    const tls = join(ash.dir, 'tls');
    const ofMember = (dir, leaf, ca) => ({
      caFile: join(tls, `${ca}-ca.crt`),
      certFile: join(dir, `${leaf}.crt`),
      keyFile: join(dir, 'node.key'),
    });
    const verdicts = (clientDir, tlsDir) =>
      Promise.all(
        site.nodes.flatMap(({ address, clientUrl }) => [
          accepts(clientUrl, { ...filesIn(clientDir), caFile: join(tls, 'server-ca.crt') }),
          accepts(clientUrl, ofMember(tlsDir, 'client', 'server')),
          accepts(clientUrl, ofMember(tlsDir, 'server', 'server')),
          accepts(`https://${address}:2380`, ofMember(tlsDir, 'peer', 'peer')),
        ]),
      );
    t.same(await verdicts(old.client, old.tls), Array(12).fill(false));
    t.same(await verdicts(writerDir, tls), Array(12).fill(true));
  });

  await t.test('a token from before still joins a node, and nothing is left to do', async (t) => {
    t.notMatch((await site.operate('doctor', '--json')).stdout, /CA_ROTATION|RESTART_PENDING/);
    await succeeded(site.join(site.node('dune')));
  });
});
