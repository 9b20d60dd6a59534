// Keys, CAs and requests as an operator's own openssl makes them.
import { execFileSync } from 'node:child_process';
import { appendFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { needs } from '../support/programs.js';
import { tempDir } from '../support/sandbox.js';

const { openssl: program, skip } = needs('openssl');
export { skip };

/** `command` is split at spaces. */
export const openssl = (cwd, command) =>
  execFileSync(program, command.split(' '), { cwd, encoding: 'utf8', stdio: 'pipe' });

export const P256 = 'ecparam -genkey -name prime256v1';

/** A folder with `ca.crt` and `ca.key`. Under `parent`, another such folder, the file is a chain. */
export function opensslAuthority(keyCommand = P256, { parent, days = 3650, name = 'etcd' } = {}) {
  const dir = tempDir('ca');
  const ca = { certFile: join(dir, 'ca.crt'), keyFile: join(dir, 'ca.key') };
  appendFileSync(ca.keyFile, openssl(dir, keyCommand));
  const signer = parent ? ` -CA ${parent.certFile} -CAkey ${parent.keyFile}` : '';
  openssl(
    dir,
    `req -x509 -new -key ca.key -subj /O=Lab/CN=${name} -days ${days} -out ca.crt${signer}`,
  );
  if (parent) appendFileSync(ca.certFile, readFileSync(parent.certFile));
  return { dir, ...ca, serverCa: ca, peerCa: ca };
}
