// The compose file's services as plain processes on loopback, since CI has no container engine.
import assert from 'node:assert/strict';
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import t from 'tap';
import { parse } from 'yaml';
import { SERIES, seriesOf } from '../../scripts/lib/etcd-series.js';
import { ROOT } from '../../scripts/lib/paths.js';
import { block } from '../support/addresses.js';
import { etcdOf, TOOLS } from '../support/cli.js';
import { ETCD } from '../support/etcd.js';
import { launch, run, succeeded } from '../support/processes.js';
import { needs } from '../support/programs.js';
import { tempDir } from '../support/sandbox.js';
import { until } from '../support/until.js';
import { relocate } from './relocate.js';

const { haproxy, skip } = needs('haproxy');
const LONG_WAIT = { timeoutMs: 120_000 };
const shipped = (file) => readFileSync(join(ROOT, file), 'utf8');

/** Builds from only what .dockerignore lets through, and gives the image's path. */
async function buildImage() {
  const [context, bin] = ['context', 'bin'].map((label) => tempDir(label, { onDisk: true }));
  for (const [, path] of shipped('.dockerignore').matchAll(/^!(.+)$/gm)) {
    cpSync(join(ROOT, path), join(context, path), { recursive: true });
  }
  symlinkSync(join(ROOT, 'node_modules'), join(context, 'node_modules'));
  await succeeded(run(process.execPath, ['scripts/build.js', '--no-types'], { cwd: context }));
  symlinkSync(join(context, 'dist/joingate.cjs'), join(bin, 'joingate'));
  return [bin, join(context, 'deploy/container'), TOOLS, process.env.PATH].join(delimiter);
}

/** Each service has a root of its own, in which its volumes are links. */
function createContainer(name, { PATH, volumes }) {
  const root = tempDir(name);
  const here = (text) => relocate(text, { root, subnet: '172.29.93', loopback: block.prefix });
  const service = parse(here(shipped('docker-compose.yml')), { merge: true }).services[name];
  for (const [source, target] of service.volumes.map((volume) => volume.split(':'))) {
    const isFile = source.startsWith('./');
    if (!isFile) mkdirSync(join(volumes, source), { recursive: true });
    mkdirSync(dirname(target), { recursive: true });
    symlinkSync(join(isFile ? ROOT : volumes, source), target);
  }

  const stages = here(shipped('Dockerfile')).split(/^FROM /m);
  const stage = stages.find((text) => text.includes(` AS ${service.build?.target}\n`));
  const entrypoint = stage
    ? (service.entrypoint ?? JSON.parse(/^ENTRYPOINT (.*)/m.exec(stage)[1]))
    : [haproxy, '-db', '-f', service.volumes[0].split(':')[1]];
  const [program, ...args] = [...entrypoint, ...(service.command ?? [])];
  // A container would listen on all of its own addresses.
  const listen = `${service.networks?.cluster.ipv4_address}:9345`;
  const env = {
    ...Object.fromEntries([...(stage ?? '').matchAll(/^ENV (\w+)=(.*)/gm)].map((m) => m.slice(1))),
    ...service.environment,
    PATH,
    TMPDIR: root,
    JOINGATE_LISTEN: listen,
    BALANCER_ADDRESS: listen,
  };
  return { env, root, start: () => launch(program, args, { env, timeoutMs: 280_000 }) };
}

t.test('the services make three voters, and come back after a stop', { skip }, async (t) => {
  const engine = { PATH: await buildImage(), volumes: tempDir('volumes') };
  const names = Object.keys(parse(shipped('docker-compose.yml')).services);
  const { setup, ...services } = Object.fromEntries(
    names.map((name) => [name, createContainer(name, engine)]),
  );
  const etcdIn = (name) => etcdOf(services[name].env.JOINGATE_NODE_DIR);
  const running = {};
  function stop(name) {
    running[name].kill('SIGTERM');
    return running[name].done;
  }
  t.teardown(() => Promise.all(Object.keys(running).map(stop)));

  async function up() {
    await succeeded(setup.start().done);
    for (const [name, container] of Object.entries(services)) running[name] = container.start();
    const showsEtcdLog = (name) => running[name].stdout.includes('{"level":');
    await until(() => ['ash', 'birch', 'cedar'].every(showsEtcdLog), LONG_WAIT);
    const { root, env } = services['gate-1'];
    await until(async () => {
      const members = run('joingate', ['members', '--dir', `${root}/etc/joingate`], { env });
      assert.match(await succeeded(members), /3 of 3 voters healthy/);
      return true;
    }, LONG_WAIT);
  }
  await t.resolves(up(), 'three voters');
  const token = () => readFileSync(join(engine.volumes, 'token/founding.token'), 'utf8');
  const firstToken = token();
  for (const name of ['ash', 'birch', 'cedar']) {
    t.match(running[name].stderr, 'Asking to found a cluster', `${name} is a founder`);
    t.notOk(existsSync(`${services[name].root}/etc/joingate`), "and has no gate's folder");
  }

  for (const { code } of await Promise.all(['ash', 'birch', 'gate-1', 'gate-2'].map(stop))) {
    t.equal(code, 0, 'a service stops cleanly');
  }
  t.notOk(etcdIn('birch').running, 'a member takes its etcd with it');
  await etcdIn('cedar').kill();
  t.match(await running.cedar.done, { code: 1, stderr: 'etcd has ended' }, 'or ends with its etcd');
  await stop('balancer');

  await t.resolves(up(), 'three voters again');
  t.equal(token(), firstToken, 'with no new founding token');
});

t.test('the member image takes the newest etcd', async (t) => {
  const newest = Object.keys(SERIES).at(-1);
  t.equal(parse(shipped('docker-compose.yml'))['x-member'].build.args.ETCD_SERIES, newest);
  const [, series, command] = /^ARG ETCD_SERIES=(.*)\nRUN (.*)/m.exec(shipped('Dockerfile'));
  t.equal(series, newest);

  // The series under test is at hand, so nothing is downloaded.
  const PATH = [dirname(ETCD.etcd), dirname(process.execPath), '/usr/bin', '/bin'].join(delimiter);
  const env = { PATH, ETCD_SERIES: seriesOf(ETCD.version) };
  const out = join(tempDir('image', { onDisk: true }), 'out');
  await succeeded(
    run('/bin/sh', ['-c', command.replaceAll(' /out', ` ${out}`)], { cwd: ROOT, env }),
  );
  t.same(readdirSync(out).slice(0, 2), ['etcd', 'etcdctl']);
  t.match(await succeeded(run(join(out, 'etcd'), ['--version'])), `Version: ${env.ETCD_SERIES}.`);
});
