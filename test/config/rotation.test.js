// What `ca rotate` does to the gate's folder, and what it refuses without asking a cluster.
import * as fs from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { loadFolder, readManifest } from '../../src/config/folder/load.ts';
import { runPhase, setOldFilesAside } from '../../src/config/folder/rotate.ts';
import { caIdsOf } from '../../src/core/certificates.ts';
import { cli } from '../support/cli.js';
import { succeeded } from '../support/processes.js';
import { nextAddress } from '../support/addresses.js';
import { tempDir } from '../support/sandbox.js';

async function newFolder(...flags) {
  const dir = join(tempDir('site'), 'gate');
  const endpoints = `https://${nextAddress()}:2379`;
  await succeeded(cli(['init', '--dir', dir, '--endpoints', endpoints, ...flags]));
  return dir;
}

const rotate = (dir, phase) => cli(['ca', 'rotate', '--dir', dir, '--phase', phase]);
const contents = (dir) =>
  fs.readdirSync(dir).map((name) => [name, fs.readFileSync(join(dir, name), 'utf8')]);

t.test('a phase out of turn, or with no cluster to ask, changes nothing', async (t) => {
  const dir = await newFolder();
  let before = contents(dir);
  t.match(await rotate(dir, 'sign'), { code: 3, stderr: /out of turn[^]*--phase trust/ });
  t.match(await rotate(dir, 'all'), { code: 2, stderr: /Give trust, sign or retire/ });
  t.same(contents(dir), before);

  await succeeded(rotate(dir, 'trust'));
  before = contents(dir);
  t.match(await rotate(dir, 'retire'), { code: 3, stderr: /out of turn[^]*--phase sign/ });
  t.match(await rotate(dir, 'sign'), { code: 3, stderr: /ETCD_UNREACHABLE/ });
  t.match(await rotate(dir, 'trust'), { code: 0, stdout: /nothing was changed/ });
  t.same(contents(dir), before);
});

t.test('an adopted CA and a packed folder are refused', async (t) => {
  const own = await newFolder();
  const ca = join(own, 'etcd-server-ca');
  const adopted = await newFolder('--ca-cert', `${ca}.crt`, '--ca-key', `${ca}.key`);
  const before = contents(adopted);
  t.match(await rotate(adopted, 'trust'), { code: 3, stderr: /only the CAs that it made/ });
  t.same(contents(adopted), before);

  const packed = join(tempDir('packed'), 'gate.json');
  await succeeded(cli(['pack', '--dir', own, '--out', packed]));
  t.match(await rotate(packed, 'trust'), { code: 2, stderr: /is a packed folder/ });
});

t.test('two rotations keep the pin, and leave only the newest keys in the folder', async (t) => {
  const dir = await newFolder();
  const { pin } = loadFolder(dir);
  const formerCaIds = [];
  for (let round = 0; round < 2; round++) {
    const old = loadFolder(dir).caId;
    const after = async (phase) => {
      await runPhase(dir, phase, readManifest(dir));
      return caIdsOf(loadFolder(dir).authorities.server.pem);
    };
    const [first, fresh] = await after('trust');
    t.same([first, await after('sign'), await after('retire')], [old, [fresh, old], [fresh]]);
    t.ok(await setOldFilesAside(dir));
    formerCaIds.unshift(old);
  }
  t.match(loadFolder(dir), { pin, rotation: { formerCaIds } });
  const keysIn = (folder) => fs.readdirSync(folder).filter((name) => /^etcd.*\.key$/.test(name));
  t.same([keysIn(dir).length, keysIn(join(dir, 'retired')).length], [2, 4]);
  for (const name of keysIn(dir)) t.equal(fs.statSync(join(dir, name)).mode & 0o777, 0o600);
});

const skip = process.getuid() !== 0 && 'needs root';
t.test("root does not give the gate's user a folder that is linked to", { skip }, async (t) => {
  const [dir, elsewhere] = [await newFolder(), tempDir('elsewhere')];
  for (const phase of ['trust', 'sign', 'retire']) await runPhase(dir, phase, readManifest(dir));
  fs.chownSync(join(dir, 'folder.json'), 4321, 4321);
  fs.symlinkSync(elsewhere, join(dir, 'retired'));
  await setOldFilesAside(dir);
  t.equal(fs.statSync(elsewhere).uid, 0);
});
