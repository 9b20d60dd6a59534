// Hosts at the manual's addresses, on a bridge with no way out, and what they download.
import { skip as unsealed } from '../network/sealed.js';
import assert from 'node:assert/strict';
import { chmodSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { parse } from 'yaml';
import { OFFICIAL_RELEASES } from '../../scripts/lib/etcd-from-release.js';
import { ROOT } from '../../scripts/lib/paths.js';
import { bridgedNetwork, ip } from '../chaos/network.js';
import { fill, makeRelease, sha256 } from '../deploy/downloads.js';
import { ETCD } from '../support/etcd.js';
import { run, succeeded } from '../support/processes.js';
import { needs } from '../support/programs.js';
import { tempDir } from '../support/sandbox.js';
import { until } from '../support/until.js';
import { Host, write } from './host.js';

export const skip = unsealed || needs('systemd-nspawn', 'journalctl', 'pgrep', 'curl').skip;

/** For joingate.yaml. All hosts share this machine, and one that stalls must not pass for dead. */
export const BUSY_HOSTS = 'probeTimeout: 3s';

/** The shell examples of a page of the manual, in order. */
export const examplesOf = (page) =>
  [...readFileSync(join(ROOT, 'docs', page), 'utf8').matchAll(/```sh\n([^`]*)```/g)].map(
    ([, text]) => text,
  );

/** Waits until these are the members, and all are healthy voters. */
export function hasVoters(t, gate, names) {
  const label = ({ nodeName, role, state }) =>
    role === 'voter' && state === 'healthy' ? nodeName : `${nodeName} (${state} ${role})`;
  const areThese = async () => {
    const { members } = JSON.parse(await gate.sh('joingate members --dir /etc/joingate --json'));
    assert.equal(members.map(label).sort().join(), names);
    return true;
  };
  return t.resolves(until(areThese, { everyMs: 1000, timeoutMs: 90_000 }), `voters: ${names}`);
}

export async function openSite(t, firstHost) {
  await ip('link set lo up');
  const network = await bridgedNetwork({ subnet: '10.0.0', firstHost });
  const files = tempDir('files', { onDisk: true });
  chmodSync(files, 0o755);
  const { etcd, etcdctl, etcdutl = etcdctl } = ETCD;
  const [{ checksum }, packed] = await Promise.all([
    makeRelease(files, { etcd, etcdctl, etcdutl }),
    succeeded(run(process.execPath, [join(ROOT, 'scripts/tarball.js'), files])),
  ]);
  const tarball = `/files/${basename(packed.trim())}`;
  const blanks = {
    [OFFICIAL_RELEASES]: 'file:///files',
    ETCD_SHA256: checksum,
    'https://files.example.com/joingate-standalone.tgz': `file://${tarball}`,
    TARBALL_SHA256: sha256(packed.trim()),
  };
  const hosts = [];
  t.teardown(async () => {
    await Promise.all(hosts.map((host) => host.end()));
    for (const host of t.passing() ? [] : hosts) {
      console.error(host.name, host.journal('--lines=60', '--identifier=joingate'));
    }
    await network.close();
  });

  return {
    tarball,
    fill: (text, more) => fill(text, { ...blanks, ...more }),

    /** Each gets the next address. */
    async addHosts(...names) {
      for (const name of names) hosts.push(new Host(name, await network.addHost(), files));
      const added = hosts.slice(-names.length);
      await Promise.all(added.map((host) => host.switchOn()));
      return added;
    },

    /** Does what cloud-init does with `write_files` and `runcmd`. */
    async cloudInit(host, file, more) {
      const text = this.fill(readFileSync(join(ROOT, 'deploy/cloud-init', file), 'utf8'), more);
      const { write_files: written = [], runcmd } = parse(text);
      for (const { path, content, permissions } of written) {
        write(join(host.root, path), content, parseInt(permissions, 8));
      }
      await host.sh(runcmd.join('\n'));
    },
  };
}
