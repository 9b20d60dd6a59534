import fc from 'fast-check';
import { createHash, X509Certificate } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { readAuthority } from '../../../src/adapters/pki/authority.ts';
import { certificatesIn, expiresWithCa, pinOf } from '../../../src/core/certificates.ts';
import { readCsr } from '../../../src/adapters/pki/csr.ts';
import { createIdentities } from '../../../src/adapters/pki/identity.ts';
import { createIssuer } from '../../../src/adapters/pki/issuer.ts';
import { createCsr, generateNodeKey } from '../../../src/adapters/pki/node-key.ts';
import { canonicalIp } from '../../../src/core/addresses.ts';
import { DAY_MS } from '../../../src/core/limits.ts';
import { openssl, opensslAuthority, P256, skip } from '../../adopt/openssl.js';
import { createAuthority, issue } from '../../support/authority.js';
import { tempDir } from '../../support/sandbox.js';

const file = (name) => ({ name, text: readFileSync(name, 'utf8') });
const load = ({ certFile, keyFile }) => readAuthority(file(certFile), file(keyFile));
const all = (authority) => () => ({ api: authority, server: authority, peer: authority });
const sha256 = (data) => createHash('sha256').update(data).digest('hex');
const dir = tempDir('pki');

function csrFor(keyCommand, options = '') {
  writeFileSync(join(dir, 'node.key'), openssl(dir, keyCommand));
  return openssl(dir, `req -new -key node.key -subj /CN=root${options}`);
}

async function issueFrom(authority, csr) {
  const key = await readCsr(csr ?? (await createCsr(generateNodeKey())));
  return createIssuer(all(authority), 365 * DAY_MS).issue(key, ['dune', '10.0.0.14', 'fd00::14']);
}

function verify(certificate, caFile) {
  writeFileSync(join(dir, 'leaf.crt'), certificate);
  return openssl(dir, `verify -CAfile ${caFile} -untrusted leaf.crt leaf.crt`).trim();
}

t.test('a certificate expires with a root that ends before its signer', { skip }, async (t) => {
  const home = tempDir('chain');
  const newCa = (name, more) => {
    writeFileSync(join(home, `${name}.key`), openssl(home, P256));
    const ca = '-addext basicConstraints=critical,CA:TRUE';
    const pem = openssl(home, `req -x509 -key ${name}.key -subj /CN=${name} ${ca} ${more}`);
    writeFileSync(join(home, `${name}.crt`), pem);
    return pem;
  };
  const root = newCa('root', '-days 30');
  const bundle = newCa('signer', '-days 900 -CA root.crt -CAkey root.key') + root;
  const authority = readAuthority({ name: 'ca.crt', text: bundle }, file(join(home, 'signer.key')));
  const key = await readCsr(await createCsr(generateNodeKey()));
  for (const [days, expected] of [
    [365, true],
    [1, false],
  ]) {
    const issuer = createIssuer(all(authority), days * DAY_MS);
    const [leaf] = certificatesIn((await issuer.issue(key, ['dune'])).credentials.serverCert);
    t.equal(expiresWithCa(leaf, certificatesIn(bundle)), expected, `for ${days} days`);
    t.notOk(expiresWithCa(leaf, []), 'and not with a CA that is unknown');
  }
});

t.test('a CA signs with its key in any usual form', { skip }, async (t) => {
  for (const [keyCommand, label] of [
    [P256, 'EC PARAMETERS'],
    ['ecparam -genkey -noout -name secp384r1', 'EC PRIVATE KEY'],
    ['genpkey -algorithm EC -pkeyopt ec_paramgen_curve:P-521', 'PRIVATE KEY'],
    ['genrsa -traditional 2048', 'RSA PRIVATE KEY'],
    ['genrsa 2048', 'PRIVATE KEY'],
    ['genpkey -algorithm ed25519', 'PRIVATE KEY'],
  ]) {
    const ca = opensslAuthority(keyCommand);
    t.match(file(ca.keyFile).text, `-----BEGIN ${label}-----`);
    const { credentials } = await issueFrom(load(ca));
    t.equal(verify(credentials.peerCert, ca.certFile), 'leaf.crt: OK', keyCommand);
  }
});

t.test('a chain: its root is the pin, and its first expiry limits a leaf', { skip }, async (t) => {
  const root = opensslAuthority(P256, { name: 'root', days: 10 });
  const middle = opensslAuthority(P256, { name: 'middle', parent: root });
  const ca = opensslAuthority(P256, { parent: middle });
  const rootPem = file(root.certFile).text;
  const { raw, validTo } = new X509Certificate(rootPem);
  t.equal(pinOf(file(ca.certFile).text), sha256(raw));
  t.equal(pinOf(rootPem), sha256(rootPem), 'a lone certificate is pinned by its bytes');

  const backwards = file(ca.certFile)
    .text.split(/(?=-----BEGIN)/)
    .reverse()
    .join('');
  for (const authority of [load(ca), readAuthority({ text: backwards }, file(ca.keyFile))]) {
    const { credentials, expiresAt } = await issueFrom(authority);
    t.equal(verify(credentials.serverCert, root.certFile), 'leaf.crt: OK');
    t.equal(expiresAt, Date.parse(validTo));
  }
});

t.test('a CA that cannot sign is refused, by file', { skip }, async (t) => {
  const ca = opensslAuthority('genrsa 2048');
  const withKey = (text) => () => readAuthority(file(ca.certFile), { name: 'ca.key', text });
  for (const form of ['pkey', 'rsa -traditional']) {
    const encrypted = openssl(ca.dir, `${form} -in ca.key -aes128 -passout pass:secret`);
    t.throws(withKey(encrypted), { message: /^ca.key is encrypted.*openssl pkey/ });
  }
  t.throws(withKey(generateNodeKey()), { message: `ca.key is not the key of ${ca.certFile}` });
  t.throws(withKey(file(ca.keyFile).text.slice(0, 200)), { message: /^ca.key holds no private/ });
  t.throws(withKey(openssl(dir, 'ecparam -genkey -name secp256k1')), { message: /kind of key/ });
  t.throws(() => load({ ...ca, certFile: ca.keyFile }), { message: /holds no certificate/ });
  const leaf = await issue(await createAuthority());
  t.throws(() => load(leaf), { message: /leaf.crt is not a CA's certificate/ });
  t.capture(Date, 'now', () => new Date().getTime() + 4000 * DAY_MS);
  t.throws(() => load(ca), { message: /ca.crt expired at/ });
});

t.test('a key kept in the file of its certificate is never handed out', async (t) => {
  const { certFile, keyFile } = await createAuthority();
  const both = { name: 'ca.pem', text: file(keyFile).text + file(certFile).text };
  t.notMatch(JSON.stringify(await issueFrom(readAuthority(both, both))), 'PRIVATE');
});

t.test('a request supplies its key and nothing else', { skip }, async (t) => {
  const greedy = ' -addext basicConstraints=CA:TRUE -addext subjectAltName=DNS:ash';
  const { credentials } = await issueFrom(load(await createAuthority()), csrFor(P256, greedy));
  const [SERVER, CLIENT] = ['1.3.6.1.5.5.7.3.1', '1.3.6.1.5.5.7.3.2'];
  const sans = 'DNS:dune, IP Address:10.0.0.14, IP Address:FD00:0:0:0:0:0:0:14';
  const summary = (pem) => {
    const { subject, subjectAltName, keyUsage, ca } = new X509Certificate(pem);
    return [subject, subjectAltName, keyUsage, ca];
  };
  t.same(summary(credentials.serverCert), ['CN=etcd-server', sans, [SERVER, CLIENT], false]);
  t.same(summary(credentials.peerCert), ['CN=etcd-peer', sans, [SERVER, CLIENT], false]);
  t.same(summary(credentials.clientCert), ['CN=etcd-client', undefined, [CLIENT], false]);
});

t.test('one key has one ID, whoever writes its request', { skip }, async (t) => {
  for (const keyCommand of [
    'genrsa 2048',
    'genpkey -algorithm ed25519',
    P256.replace('prime256v1', 'secp384r1'),
    P256,
  ]) {
    const theirs = await readCsr(csrFor(keyCommand).replaceAll('\n', '\r\n'));
    const ours = await readCsr(await createCsr(file(join(dir, 'node.key')).text));
    t.equal(ours.id, theirs.id, keyCommand);
  }
});

t.test("a request's signature is checked, in each usual algorithm", { skip }, async (t) => {
  for (const [keyCommand, options] of [
    [P256, ' -sha512'],
    [P256.replace('prime256v1', 'secp384r1'), ' -sha384'],
    [`${P256.replace('prime256v1', 'secp384r1')} -param_enc explicit`, ''],
    [`${P256} -conv_form compressed`, ''],
    ['genrsa 2048', ' -sha512'],
    ['genrsa 2048', ' -sha384 -sigopt rsa_padding_mode:pss'],
    ['genpkey -algorithm ed25519', ''],
  ]) {
    const csr = csrFor(keyCommand, options);
    await t.resolves(readCsr(csr), keyCommand + options);
    const renamed = Buffer.from(csr.replace(/-.*-/g, ''), 'base64');
    renamed.write('boot', renamed.indexOf('root'));
    const forged = csr.replace(/\n[^-]+/, `\n${renamed.toString('base64')}\n`);
    await t.rejects(readCsr(forged), { problem: /does not verify/ });
  }
});

t.test('a weak or broken request is refused with its rule', { skip }, async (t) => {
  const good = csrFor(P256);
  for (const [csr, problem] of [
    [csrFor('genrsa 1024'), /RSA key of 1024 bits/],
    [csrFor('ecparam -genkey -name secp521r1'), /not P-256, P-384/],
    [csrFor(P256, ' -sha1'), /SHA-1/],
    [csrFor('genrsa 2048', ' -md5'), /does not verify/],
    [good + good, /not one certificate request/],
    [good.replace(/\n.*\n/, '\n'), /cut short/],
    [generateNodeKey(), /private key/],
    [good + ' '.repeat(8192), /larger than 8192/],
    ['', /not one certificate request/],
  ]) {
    await t.rejects(readCsr(csr), { name: 'InvalidValue', problem }, String(problem));
  }
});

t.test('no changed byte makes a request for another key, or a crash', async (t) => {
  const csr = await createCsr(generateNodeKey());
  const { id } = await readCsr(csr);
  const der = Buffer.from(csr.replace(/-.*-/g, ''), 'base64');
  const property = fc.asyncProperty(fc.nat(der.length - 1), fc.nat(7), (at, bit) => {
    const changed = Buffer.from(der);
    changed[at] ^= 1 << bit;
    return readCsr(csr.replace(/\n[^-]+/, `\n${changed.toString('base64')}\n`)).then(
      (key) => key.id === id,
      (error) => error.name === 'InvalidValue',
    );
  });
  await t.resolves(fc.assert(property, { seed: 5, numRuns: 200 }));
});

t.test("the gate's own certificate is renewed before it expires", async (t) => {
  const settings = { etcdUser: 'keeper', tlsSans: ['gate.lab.test'], certLifetimeMs: DAY_MS };
  const { serving, etcdClient } = createIdentities(all(load(await createAuthority())), settings);
  t.equal(new X509Certificate((await etcdClient()).cert).subject, 'CN=keeper');
  const first = await serving();
  t.ok(new X509Certificate(first.cert).checkHost('gate.lab.test'));
  const end = Date.parse(new X509Certificate(first.cert).validTo);
  t.capture(Date, 'now', () => end - 100);
  t.not((await serving()).cert, first.cert);
});

t.test('an expiry is written as RFC 5280 asks, on each side of 2050', async (t) => {
  const authority = load(await createAuthority());
  const key = await readCsr(await createCsr(generateNodeKey()));
  for (const [time, written] of [
    ['2049-12-31T23:59:59Z', '\x17\x0d491231235959Z'],
    ['2050-01-01T00:00:00Z', '\x18\x0f20500101000000Z'],
  ]) {
    const issuer = createIssuer(all({ ...authority, expiresAt: Date.parse(time) }), 1e5 * DAY_MS);
    const { credentials } = await issuer.issue(key, []);
    t.ok(new X509Certificate(credentials.peerCert).raw.includes(written), time);
  }
});

t.test("a leaf names its issuer with the bytes of the CA's own name", { skip }, async (t) => {
  const subject = '/DC=lab/O=Café,Ünï+OU=a\\+b/CN=#ca/emailAddress=ca@lab.test';
  const nameIn = (file, field) =>
    openssl(
      dir,
      `x509 -in ${file} -noout -${field} -nameopt dump_all,dump_der,sep_comma_plus`,
    ).replace(`${field}=`, '');
  // UTF8String; PrintableString and T61String; PrintableString and BMPString.
  for (const mask of ['utf8only', 'nombstr', 'pkix']) {
    writeFileSync(join(dir, 'mask.cnf'), `[req]\nstring_mask=${mask}\ndistinguished_name=dn\n[dn]`);
    writeFileSync(join(dir, 'ca.key'), generateNodeKey());
    const options = `-config mask.cnf -utf8 -subj ${subject} -addext basicConstraints=CA:TRUE`;
    openssl(dir, `req -x509 -key ca.key -out ca.crt ${options}`);
    const ca = load({ certFile: join(dir, 'ca.crt'), keyFile: join(dir, 'ca.key') });
    writeFileSync(join(dir, 'leaf.crt'), (await issueFrom(ca)).credentials.peerCert);
    t.equal(nameIn('leaf.crt', 'issuer'), nameIn('ca.crt', 'subject'), mask);
  }
});

t.test('a certificate is valid for each address that it was issued for', async (t) => {
  const addresses = fc.sample(fc.oneof(fc.ipV4(), fc.ipV6()), { seed: 1, numRuns: 60 });
  const sans = [...addresses, '::1', 'fd00::', '::ffff:10.0.0.1'].map(canonicalIp);
  const key = await readCsr(await createCsr(generateNodeKey()));
  const issuer = createIssuer(all(load(await createAuthority())), DAY_MS);
  const leaf = new X509Certificate((await issuer.issue(key, sans)).credentials.peerCert);
  t.same(
    sans.filter((address) => !leaf.checkIP(address)),
    [],
  );
});
