// `renew --new-key` on a node that still keeps a certificate from a CA that was retired.
import { X509Certificate } from 'node:crypto';
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { createAuthority, signLeaf } from '../../src/adapters/pki/x509.ts';
import { readAuthority } from '../../src/adapters/pki/authority.ts';
import { DAY_MS } from '../../src/core/limits.ts';
import { canonicalSerial } from '../../src/core/revocation/serials.ts';
import { Site } from '../e2e/site.js';
import { cli } from '../support/cli.js';
import { succeeded } from '../support/processes.js';
import { until } from '../support/until.js';

async function fromRetiredCa({ publicKey }) {
  const { cert, key } = await createAuthority('retired');
  const ca = readAuthority({ name: 'ca.crt', text: cert }, { name: 'ca.key', text: key });
  const spki = publicKey.export({ type: 'spki', format: 'der' });
  const leaf = { spki, commonName: 'old', lifetimeMs: DAY_MS, usages: ['clientAuth'], sans: [] };
  return (await signLeaf(ca, leaf)).pem;
}

t.test("it does not keep the old key's other certificates off the list", async (t) => {
  const site = await Site.grow(t, ['ash']);
  const [ash] = site.nodes;
  const renew = (...flags) => cli(['renew', '--node-dir', ash.dir, ...flags]);
  await succeeded(renew('--dir', site.dir));
  const offline = new X509Certificate(ash.read('tls/client.crt'));
  appendFileSync(join(ash.dir, 'tls/earlier.crt'), await fromRetiredCa(offline));

  const { code, stderr } = await renew('--new-key', '--dir', site.dir);
  t.equal(code, 0, stderr);
  t.notMatch(stderr, /Not every certificate/);
  await succeeded(cli(['sync', '--node-dir', ash.dir, '--server', site.gate.url]));
  const list = await until(() => ash.client.get('/joingate/v1/revocations'));
  t.match(list, canonicalSerial(offline.serialNumber));
});
