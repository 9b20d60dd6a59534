// Packs dist/ for a host that has Node and no npm, and prints the file's path: tarball.js [FOLDER]
import { execFileSync } from 'node:child_process';
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { DIST, ROOT } from './lib/paths.js';

/** The library needs its dependencies installed, so it comes only with the npm package. */
const LIBRARY = [join(DIST, 'index.js'), join(DIST, 'types')];

const { name, version, type, engines } = JSON.parse(
  readFileSync(join(ROOT, 'package.json'), 'utf8'),
);
const tarball = resolve(process.argv[2] ?? ROOT, `${name}-${version}-standalone.tgz`);
const stage = mkdtempSync(join(tmpdir(), 'joingate-tarball-'));
try {
  const top = join(stage, name);
  mkdirSync(top);
  cpSync(DIST, join(top, 'dist'), { recursive: true, filter: (path) => !LIBRARY.includes(path) });
  cpSync(join(ROOT, 'deploy'), join(top, 'deploy'), { recursive: true });
  writeFileSync(
    join(top, 'package.json'),
    `${JSON.stringify({ name, version, type, engines }, null, 2)}\n`,
  );
  // Root unpacks it and a service user runs it, whoever built it and under whatever umask.
  const forAnyHost = ['--owner=0', '--group=0', '--numeric-owner', '--mode=u=rwX,go=rX'];
  execFileSync('tar', ['-czf', tarball, ...forAnyHost, '-C', stage, name]);
} finally {
  rmSync(stage, { recursive: true });
}
console.log(tarball);
