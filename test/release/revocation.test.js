// A cluster that a release made is upgraded, and then revokes.
import t from 'tap';
import { json, says } from '../e2e/site.js';
import { copyOf, listOn, serialOf, untilRefused, verdicts } from '../revocation/holders.js';
import { START_ETCD, STOP_ETCD } from '../support/cli.js';
import { succeeded } from '../support/processes.js';
import { until } from '../support/until.js';
import { currentBuild, releaseBuild, skipWithout, TIMEOUT_MS } from './builds.js';
import { Deployment } from './deployment.js';
import { RELEASES } from './releases.js';

t.setTimeout(TIMEOUT_MS * RELEASES.length);

const START = ['--start', START_ETCD];

async function revokesAfter(t, commit) {
  const [release, current] = [await releaseBuild(commit), currentBuild()];
  const site = new Deployment();
  t.teardown(() => site.end());
  const [ash, birch, cedar] = ['ash', 'birch', 'cedar'].map((name) => site.node(name));
  const offline = ['--dir', site.dir];
  await succeeded(release.cli(['init', ...offline, '--endpoints', ash.clientUrl]));
  await succeeded(release.cli(['found', ...offline, ...ash.flags, ...START]));
  const mint = ['token', 'create', ...offline, '--role', 'operator', '--json'];
  const { token } = await json(release.cli(mint));
  const old = await site.serve(release);
  const via = ({ url }) => ['--server', url, '--token', token];
  for (const node of [birch, cedar]) {
    await succeeded(release.cli(['join', ...node.flags, ...via(old), ...START]));
  }

  const upgraded = await site.serve(current);
  const onNode = (command, { dir }) => [command, '--node-dir', dir, '--server', upgraded.url];
  const remove = (build, replica, { id }) =>
    succeeded(build.cli(['members', 'remove', id, '--force', ...via(replica)]));
  const gaps = async () =>
    (await json(current.cli(['doctor', '--json', ...via(upgraded)]))).findings
      .filter(({ code }) => code === 'REVOCATION_NOT_ENFORCED')
      .map(({ message }) => message)
      .join('\n');
  const config = ash.read('etcd.yaml');
  const watch = current.launch([...onNode('sync', ash), '--watch', ...START, '--stop', STOP_ETCD]);
  t.teardown(() => watch.kill('SIGKILL'));
  await says(watch, /record the serials of 3/);

  // It renews before its first sync, so only its folder still knows the release's certificates.
  const held = copyOf(birch);
  await succeeded(current.cli(onNode('renew', birch)));
  await succeeded(current.cli(onNode('sync', birch)));
  held.push(...copyOf(birch));

  await t.test(
    "a removal by the release's replica reaches the list of a node that syncs",
    async (t) => {
      await remove(release, old, birch);
      await until(() => listOn(ash).length > 0);
      t.same(listOn(ash).sort(), held.map(serialOf).sort());
      t.equal(ash.read('etcd.yaml'), config, 'whose settings stay as they are');
      t.same(await verdicts([ash], held), ['accepted']);
      const said = await gaps();
      t.match(said, /ash-.* its etcd.yaml names no revocation list/);
      t.match(said, /cedar-.* it runs no sync/);
      t.notMatch(said, /before serials were kept/);
    },
  );

  await t.test('a member that goes before its first sync is named', async (t) => {
    await remove(current, upgraded, cedar);
    await until(async () => /^cedar-\w+ may hold a certificate from before/m.test(await gaps()));
    t.notMatch(await gaps(), /no sync/);
  });

  await t.test('after a rollout, the member refuses all that the other has held', async (t) => {
    await succeeded(current.cli(['rollout', '--force', '--wait', ...via(upgraded)]));
    await untilRefused([ash], held);
    t.same(await verdicts([ash], copyOf(ash)), ['accepted']);
    await until(async () => !/may still accept/.test(await gaps()));
    t.equal(
      (await site.call(old, 'GET', '/v1/members', token)).status,
      200,
      'the release works on',
    );
  });
}

for (const commit of RELEASES) {
  await t.test(`a cluster of ${commit}`, { skip: await skipWithout(commit) }, (t) =>
    revokesAfter(t, commit),
  );
}
