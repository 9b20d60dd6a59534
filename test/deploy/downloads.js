// Local copies of what the manual and the cloud-init files download.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { cpSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { VERSIONS } from '../../scripts/lib/etcd-series.js';
import { run, succeeded } from '../support/processes.js';

export const sha256 = (file) => createHash('sha256').update(readFileSync(file)).digest('hex');

/** Lays `dir` out as etcd's releases are, with only the newest. `programs` are paths by name. */
export async function makeRelease(dir, programs) {
  const version = `v${VERSIONS.at(-1)}`;
  const name = `etcd-${version}-linux-amd64`;
  const cwd = join(dir, version);
  mkdirSync(join(cwd, name), { recursive: true });
  for (const [program, path] of Object.entries(programs)) {
    cpSync(path, join(cwd, name, program), { dereference: true });
  }
  await succeeded(run('tar', ['-I', 'gzip -1', '-cf', `${name}.tar.gz`, name], { cwd }));
  const [sums, checksum] = [join(cwd, 'SHA256SUMS'), sha256(join(cwd, `${name}.tar.gz`))];
  writeFileSync(sums, `${'0'.repeat(64)}  other.zip\n${checksum}  ${name}.tar.gz\n`);
  return { sums, checksum };
}

/** Fills in the blanks of a shipped text, which must then download nothing from a real host. */
export function fill(text, blanks) {
  for (const [blank, value] of Object.entries(blanks)) text = text.replace(blank, value);
  assert.doesNotMatch(text, /https?:\/\/[a-z]/);
  return text;
}
