// test/systemd runs these files and pages whole. Here a download is not what it should be.
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { parse } from 'yaml';
import { OFFICIAL_RELEASES } from '../../scripts/lib/etcd-from-release.js';
import { ROOT } from '../../scripts/lib/paths.js';
import { run } from '../support/processes.js';
import { needs } from '../support/programs.js';
import { tempDir } from '../support/sandbox.js';
import { fill, makeRelease } from './downloads.js';
import { relocate } from './relocate.js';

const { skip } = needs('curl');
const WRONG = '0'.repeat(64);
const releases = tempDir('releases');
const programs = { etcd: '/bin/true', etcdctl: '/bin/true', etcdutl: '/bin/true' };
const { sums, checksum } = await makeRelease(releases, programs);
writeFileSync(join(releases, 'joingate-standalone.tgz'), 'something else');

/** Runs shell text in an empty system, and says what it has installed there. */
async function install(script, blanks = {}) {
  const root = tempDir('host');
  for (const dir of ['opt', 'run', 'usr/local/bin'])
    mkdirSync(join(root, dir), { recursive: true });
  const text = fill(relocate(script, { root, subnet: '10.0.0', loopback: '127.0.0' }), {
    [OFFICIAL_RELEASES]: `file://${releases}`,
    'https://files.example.com': `file://${releases}`,
    TARBALL_SHA256: WRONG,
    ...blanks,
  });
  const { stderr } = await run('/bin/sh', ['-c', text], { cwd: root });
  const installed = ['usr/local/bin', 'opt'].flatMap((dir) => readdirSync(join(root, dir)));
  return { installed, isMismatch: stderr.includes('did NOT match') };
}

const read = (file) => readFileSync(join(ROOT, file), 'utf8');
const commandsOf = (file) => parse(read(`deploy/cloud-init/${file}`)).runcmd.join('\n');
const NOTHING = { installed: [], isMismatch: true };

t.test('cloud-init installs no archive that has another checksum', { skip }, async (t) => {
  t.same(await install(commandsOf('gate.yaml')), NOTHING);
  t.same(await install(commandsOf('member.yaml'), { ETCD_SHA256: WRONG }), NOTHING);
  t.same(await install(commandsOf('member.yaml'), { ETCD_SHA256: checksum }), {
    installed: Object.keys(programs),
    isMismatch: true,
  });
});

t.test("the manual's commands install etcd only if its checksum holds", { skip }, async (t) => {
  const [, script] = /```sh\n(url=[^`]*)```/.exec(read('docs/getting-started.md'));
  t.same((await install(script)).installed, Object.keys(programs));
  writeFileSync(sums, readFileSync(sums, 'utf8').replace(checksum, WRONG));
  t.same(await install(script), NOTHING);
});
