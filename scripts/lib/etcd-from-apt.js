import { execFile } from 'node:child_process';
import { mkdir, readdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';

const PACKAGES = ['etcd-server', 'etcd-client'];
const DEBIAN_KEYRING = '/usr/share/keyrings/debian-archive-keyring.gpg';
const APT_TIMEOUT_MS = 180_000;

async function run(program, args, cwd) {
  const env = { ...process.env, LC_ALL: 'C' };
  return (await promisify(execFile)(program, args, { cwd, env, timeout: APT_TIMEOUT_MS })).stdout;
}

/** apt-get with package lists of its own, so that it needs no root and changes nothing outside. */
async function privateApt(dir, source) {
  await mkdir(join(dir, 'lists', 'partial'), { recursive: true });
  await mkdir(join(dir, 'cache', 'archives', 'partial'), { recursive: true });
  const settings = [
    `Dir::State::Lists "${dir}/lists";`,
    `Dir::Cache "${dir}/cache";`,
    'Acquire::Languages "none";',
    // The system's hooks expect root and the system's lists.
    '#clear APT::Update::Pre-Invoke;',
    '#clear APT::Update::Post-Invoke;',
    '#clear APT::Update::Post-Invoke-Success;',
  ];
  if (source) {
    await mkdir(join(dir, 'sources'));
    await writeFile(join(dir, 'sources.list'), `${source}\n`);
    settings.push(
      `Dir::Etc::SourceList "${dir}/sources.list";`,
      `Dir::Etc::SourceParts "${dir}/sources";`,
    );
  }
  await writeFile(join(dir, 'apt.conf'), `${settings.join('\n')}\n`);
  return (args, cwd) => run('apt-get', ['-c', join(dir, 'apt.conf'), '-q', ...args], cwd);
}

async function updatedApt(dir, source) {
  const apt = await privateApt(dir, source);
  await apt(['update']);
  return apt;
}

async function unpack(apt, dir) {
  await apt(['download', ...PACKAGES], dir);
  for (const file of await readdir(dir)) {
    if (file.endsWith('.deb')) await run('dpkg-deb', ['-x', file, 'root'], dir);
  }
  return join(dir, 'root', 'usr', 'bin');
}

const systemApt = (args, cwd) => run('apt-get', ['-q', ...args], cwd);

/** Unpacks this Debian's or Ubuntu's own etcd under `dir`. Returns the folder of its programs. */
export async function unpackSystemPackage(dir) {
  try {
    return await unpack(systemApt, dir);
  } catch {
    // The system's lists are missing or stale, and only root may update them.
    return unpack(await updatedApt(join(dir, 'apt')), dir);
  }
}

async function debianMirror(apt) {
  const mirrors = await apt(['indextargets', '--format', '$(REPO_URI)', 'Label: Debian']);
  return mirrors.split('\n').find(Boolean);
}

/** The same for another Debian suite, from the mirror that this machine already uses. */
export async function unpackDebianSuite(suite, dir) {
  const mirror =
    (await debianMirror(systemApt)) ?? (await debianMirror(await updatedApt(join(dir, 'apt'))));
  if (!mirror) throw new Error('apt knows no Debian mirror');
  const source = `deb [signed-by=${DEBIAN_KEYRING}] ${mirror} ${suite} main`;
  return unpack(await updatedApt(join(dir, suite), source), dir);
}
