import { appendFileSync, cpSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { ROOT } from '../../scripts/lib/paths.js';
import { run } from '../support/processes.js';
import { needs } from '../support/programs.js';
import { tempDir } from '../support/sandbox.js';

const { 'systemd-analyze': analyze, skip } = needs('systemd-analyze');
const SHIPPED = join(ROOT, 'deploy/systemd');
const UNITS = readdirSync(SHIPPED).filter((file) => /\.(service|timer)$/.test(file));

/** A root folder with the shipped units, and the programs and targets that they name. */
function host() {
  const root = tempDir('host', { onDisk: true });
  const units = join(root, 'etc/systemd/system');
  cpSync(SHIPPED, units, { recursive: true });
  for (const target of ['sysinit', 'basic', 'network-online']) {
    writeFileSync(join(units, `${target}.target`), '[Unit]\n');
  }
  mkdirSync(join(root, 'usr/bin'), { recursive: true });
  for (const program of ['joingate', 'etcd', 'mkdir', 'sh', 'true']) {
    writeFileSync(join(root, 'usr/bin', program), '#!/bin/sh\n', { mode: 0o755 });
  }
  return { units, verify: () => run(analyze, ['verify', `--root=${root}`, ...UNITS]) };
}

t.test('systemd has nothing to say against any unit', { skip }, async (t) => {
  const { units, verify } = host();
  t.has(await verify(), { code: 0, stdout: '', stderr: '' });

  appendFileSync(join(units, 'joingate.service'), '[Service]\nProtectSistem=strict\n');
  t.match((await verify()).stderr, 'ProtectSistem', 'it would notice a misspelt key');
});

t.test(
  "systemd rates the gate's exposure under 2 of 10, and sync's under 3.5",
  { skip },
  async (t) => {
    const rate = (unit, limit) =>
      run(analyze, ['security', '--offline=true', `--threshold=${limit}`, join(SHIPPED, unit)]);
    t.has(await rate('joingate.service', 19), { code: 0 });
    t.has(await rate('joingate-sync.service', 34), { code: 0 });
    t.has(
      await rate('joingate-join.service', 34),
      { code: 1 },
      'a unit with no sandbox would not pass',
    );
  },
);
