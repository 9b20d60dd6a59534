import { execFileSync } from 'node:child_process';
import { mkdir, mkdtemp, rename, rm } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { unpackDebianSuite, unpackSystemPackage } from './etcd-from-apt.js';
import { OFFICIAL_RELEASES, unpackRelease } from './etcd-from-release.js';
import { CACHE } from './paths.js';
import { isExecutable, onPath } from './programs.js';

/** Where each series can be had, newest first. */
const SERIES = {
  3.4: { debianSuites: ['bookworm'], release: '3.4.37' },
  3.5: { debianSuites: ['forky', 'trixie'], release: '3.5.30' },
};
const DEFAULT_SERIES = '3.5';

/** Runs an etcd to learn its version, and finds its etcdctl. Throws if the pair is of no use. */
function inspect(etcd, { series, searchPath }) {
  if (!isExecutable(etcd)) throw new Error(`${etcd} is not a program`);
  const banner = execFileSync(etcd, ['--version'], { encoding: 'utf8', env: {}, stdio: 'pipe' });
  const [, version, major, minor] = /^etcd Version: ((\d+)\.(\d+)\S*)/.exec(banner) ?? [];
  if (!version) throw new Error(`${etcd} is not etcd`);
  if (Number(major) < 3 || (major === '3' && Number(minor) < 4)) {
    throw new Error(`${etcd} is version ${version}, and learners need 3.4 or later`);
  }
  if (series && `${major}.${minor}` !== series) {
    throw new Error(`${etcd} is version ${version}, not ${series}`);
  }
  const etcdctl = onPath('etcdctl', dirname(etcd)) ?? onPath('etcdctl', searchPath);
  if (!etcdctl) throw new Error(`there is no etcdctl beside ${etcd} or on the path`);
  return { etcd, etcdctl, version };
}

function usable(etcd, wanted) {
  try {
    return etcd && inspect(etcd, wanted);
  } catch {
    return undefined;
  }
}

function sources(series, env) {
  const { debianSuites, release } = SERIES[series ?? DEFAULT_SERIES];
  const packages = [
    ["this system's package", unpackSystemPackage],
    ...(series ? debianSuites : []).map((suite) => [
      `Debian ${suite}`,
      (dir) => unpackDebianSuite(suite, dir),
    ]),
  ];
  const releasesUrl = env.ETCD_RELEASES_URL || OFFICIAL_RELEASES;
  return [
    ...(onPath('apt-get', env.PATH ?? '') ? packages : []),
    [`release ${release}`, (dir) => unpackRelease(releasesUrl, release, dir)],
  ];
}

/** One rename publishes both programs, so that a concurrent run never sees half an install. */
async function install(unpack, home, wanted) {
  await mkdir(dirname(home), { recursive: true });
  const scratch = await mkdtemp(`${home}.partial-`);
  try {
    const programs = await unpack(scratch);
    inspect(join(programs, 'etcd'), wanted);
    await rename(programs, home).catch((error) => {
      if (usable(join(home, 'etcd'), wanted)) return;
      throw new Error(`${home} is in the way (${error.code}); delete it`);
    });
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

/**
 * Finds or fetches etcd, with no need for root: `ETCD_BIN`, the path, the cache, a Debian or Ubuntu
 * package, the official release. With `series` ("3.5"), any other version is passed over.
 *
 * @returns {Promise<{etcd: string, etcdctl: string, version: string}>}
 */
export async function getEtcd({ series, env = process.env, cache = CACHE, say = () => {} } = {}) {
  if (series && !Object.hasOwn(SERIES, series)) {
    throw new Error(`Unknown etcd series ${series}. Give ${Object.keys(SERIES).join(' or ')}.`);
  }
  const wanted = { series, searchPath: env.PATH ?? '' };
  if (env.ETCD_BIN && !series) {
    try {
      return inspect(onPath(env.ETCD_BIN, wanted.searchPath) ?? resolve(env.ETCD_BIN), wanted);
    } catch (cause) {
      throw new Error(`ETCD_BIN is wrong: ${cause.message}. Correct it, or unset it.`, { cause });
    }
  }
  const home = join(cache, series ? `etcd-${series}` : 'etcd');
  const present =
    usable(onPath('etcd', wanted.searchPath), wanted) ?? usable(join(home, 'etcd'), wanted);
  if (present) return present;

  const failures = [];
  for (const [name, unpack] of sources(series, env)) {
    say(`Getting etcd from ${name}`);
    try {
      await install(unpack, home, wanted);
      return inspect(join(home, 'etcd'), wanted);
    } catch (error) {
      failures.push(`  ${name}: ${error.message.trim().split('\n').at(-1)}`);
    }
  }
  throw new Error(
    `Could not get etcd.\n${failures.join('\n')}\n` +
      'Install etcd 3.4 or later with its etcdctl, and put it on the path or in ETCD_BIN.',
  );
}
