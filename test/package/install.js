// Installs the package in each way that the docs give. Slow, and needs the npm registry, so it is
// not among the *.test.js files: run it with `npm run test:install`.
import { cpSync, existsSync, symlinkSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import t from 'tap';
import { ROOT } from '../../scripts/lib/paths.js';
import { nextAddress } from '../support/addresses.js';
import { etcdOf, shell, START_ETCD, TOOLS } from '../support/cli.js';
import { run, startDaemon, succeeded } from '../support/processes.js';
import { tempDir } from '../support/sandbox.js';

const INSTALL_TIMEOUT_MS = 600_000;
t.setTimeout(2 * INSTALL_TIMEOUT_MS);
const slow = () => ({ timeout: INSTALL_TIMEOUT_MS });

const folder = (label) => tempDir(label, { onDisk: true });
const git = (cwd, ...args) => succeeded(run('git', args, { cwd }));

/** The user's registry, cache and proxy, without what `npm run` and tap have added. */
const USER_ENV = Object.fromEntries(
  Object.entries(process.env).filter(
    ([name]) => !/^(npm_(?!config_)|npm_config_(\w*prefix|loglevel)|_?TAP|NODE_OPTIONS)/.test(name),
  ),
);
const npm = (cwd, ...args) =>
  succeeded(
    run('npm', [...args, '--prefer-offline', '--no-audit', '--no-fund'], {
      cwd,
      env: USER_ENV,
      timeoutMs: INSTALL_TIMEOUT_MS,
    }),
  );

/** A repository of the working tree as it stands, with nothing built. */
async function snapshot() {
  const copy = folder('source');
  const files = await git(ROOT, 'ls-files', '-z', '--cached', '--others', '--exclude-standard');
  for (const file of files.split('\0')) {
    if (file && existsSync(join(ROOT, file))) cpSync(join(ROOT, file), join(copy, file));
  }
  await git(copy, 'init', '--quiet');
  await git(copy, 'add', '--all');
  await git(copy, '-c', 'user.name=test', '-c', 'user.email=test@localhost', 'commit', '-qm', '.');
  return copy;
}

async function newProject(...install) {
  const project = folder('project');
  writeFileSync(join(project, 'package.json'), '{ "private": true }');
  await npm(project, 'install', ...install);
  return project;
}

/** Founds, serves and joins with the `joingate` in `binDir`, and gives the working folder. */
async function mainJob(t, binDir) {
  const [ash, birch, cwd] = [nextAddress(), nextAddress(), tempDir('site')];
  const env = {
    PATH: [binDir, TOOLS, '/usr/bin', '/bin'].join(delimiter),
    JOINGATE_START: START_ETCD,
  };
  const sh = (script) => succeeded(shell(script, { cwd, env }));
  await sh(`joingate init --dir gate --endpoints https://${ash}:2379`);
  const serve = ['serve', '--dir', 'gate', '--listen', `${ash}:9345`];
  const gate = startDaemon(join(binDir, 'joingate'), serve, { cwd, env });
  t.teardown(() =>
    Promise.all([gate, etcdOf(join(cwd, 'ash')), etcdOf(join(cwd, 'birch'))].map((p) => p?.kill())),
  );
  const members = await sh(`
    joingate found --dir gate --node-dir ash --name ash --address ${ash}
    joingate token create --dir gate --role operator >token
    export JOINGATE_SERVER=https://${ash}:9345 JOINGATE_TOKEN_FILE=token
    joingate join --node-dir birch --name birch --address ${birch} --timeout 1m
    joingate members`);
  t.match(members, '2 of 2 voters healthy', 'the command founds, serves and joins');
  return cwd;
}

/** A snapshot as it is after `npm ci`. */
async function checkout() {
  const copy = await snapshot();
  symlinkSync(join(ROOT, 'node_modules'), join(copy, 'node_modules'));
  return copy;
}

const source = await snapshot();
t.jobs = 2;

t.test('from a git URL, into a project', slow(), async (t) => {
  await mainJob(t, join(await newProject(`git+file://${source}`), 'node_modules/.bin'));
});

t.test('from a git URL, globally', slow(), async (t) => {
  const prefix = folder('prefix');
  await npm(prefix, 'install', '--global', '--prefix', prefix, `git+file://${source}`);
  await mainJob(t, join(prefix, 'bin'));
});

t.test('from npm pack, into a project', slow(), async (t) => {
  const packed = await checkout();
  const tarball = join(packed, (await npm(packed, 'pack', '--silent')).trim());
  const project = await newProject(tarball);
  const site = await mainJob(t, join(project, 'node_modules/.bin'));

  cpSync(join(import.meta.dirname, 'consumer.mts'), join(project, 'consumer.mts'));
  const tsc = join(ROOT, 'node_modules/typescript/bin/tsc');
  const options = [
    '--strict',
    '--skipLibCheck',
    '--module',
    'nodenext',
    '--target',
    'es2023',
    '--types',
    'node',
  ];
  const types = ['--typeRoots', join(ROOT, 'node_modules/@types')];
  const compile = [tsc, ...options, ...types, 'consumer.mts'];
  t.has(await run(process.execPath, compile, { cwd: project }), { code: 0, stdout: '' }, 'types');

  const env = {
    JOINGATE_DIR: join(site, 'gate'),
    JOINGATE_LOG_LEVEL: 'error',
    LISTEN: nextAddress(),
    TOKEN: await succeeded(shell('cat token', { cwd: site })),
  };
  const output = await succeeded(run(process.execPath, ['consumer.mjs'], { cwd: project, env }));
  t.same(
    JSON.parse(output.split('\n').at(-1)),
    { voters: 2, code: 'NOT_FOUND', statusCode: 200 },
    'the app factory, the client and the handler',
  );
});

t.test('from the standalone tarball, with no node_modules anywhere', slow(), async (t) => {
  const [opt, bin] = [folder('opt'), folder('bin')];
  const tarball = (await npm(await checkout(), 'run', '--silent', 'tarball')).trim();
  await succeeded(run('tar', ['-xzf', tarball, '-C', opt]));
  symlinkSync(join(opt, 'joingate/dist/joingate.cjs'), join(bin, 'joingate'));
  await mainJob(t, bin);
  t.ok(existsSync(join(opt, 'joingate/deploy/systemd/joingate.service')), 'it has the units');
});
