import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { parse } from 'yaml';
import { createAuthority } from '../../src/adapters/pki/x509.ts';
import { DAY_MS } from '../../src/core/limits.ts';
import { MAX_SERIALS_ON_NODE } from '../../src/core/revocation/records.ts';
import { GATE_ID, serialFor } from '../../src/core/revocation/serials.ts';
import { NodeFolder } from '../../src/node/node-folder.ts';
import { portsWithList, withListKeys } from '../../src/node/revocation/config.ts';
import { repairRevocationList } from '../../src/node/revocation/files.ts';
import { installRevocations } from '../../src/node/revocation/install.ts';
import { listOn, serialOf } from '../revocation/holders.js';
import { tempDir } from '../support/sandbox.js';

const lasting = (days, ...serials) =>
  serials.map((serial) => ({ serial, expiresAt: Date.now() + days * DAY_MS }));

function newFolder() {
  const folder = new NodeFolder(tempDir('node'));
  mkdirSync(join(folder.dir, 'tls'));
  return folder;
}

t.test('a list only grows, until a certificate has expired', async (t) => {
  const folder = newFolder();
  t.equal(
    await installRevocations(folder, [...lasting(1, 'abc', 'ff01'), ...lasting(-2, 'dead')]),
    2,
  );
  t.equal(await installRevocations(folder, [...lasting(-2, 'abc'), ...lasting(1e6, '7')]), 1);
  await installRevocations(folder, []);
  t.same(listOn(folder), ['abc', 'ff01', '7']);
});

t.test("a node lists neither the gate's certificate, nor one in its own files", async (t) => {
  const folder = newFolder();
  const ca = await createAuthority('intermediate');
  writeFileSync(join(folder.dir, 'tls/peer-ca.crt'), ca.cert);
  await installRevocations(
    folder,
    lasting(1, serialOf(ca), serialFor(GATE_ID, '1'.repeat(20)), 'abc'),
  );
  t.same(listOn(folder), ['abc']);
});

t.test(
  'past its limit, a node keeps the list that it has, and the remedy makes room',
  async (t) => {
    const folder = newFolder();
    await installRevocations(folder, lasting(1, 'abc'));
    const serials = Array.from({ length: MAX_SERIALS_ON_NODE }, (_, n) => `f${n}`);
    await t.rejects(installRevocations(folder, lasting(1, ...serials)), /at its limit/);
    t.same(listOn(folder), ['abc']);
    for (const name of ['crl', 'json']) rmSync(join(folder.dir, `tls/revoked.${name}`));
    await installRevocations(folder, lasting(1, 'f0'));
    t.same(listOn(folder), ['f0']);
  },
);

t.test('a repair never shortens a list whose copy is lost', async (t) => {
  const folder = newFolder();
  await installRevocations(folder, lasting(1, 'abc'));
  const whole = readFileSync(folder.revocationListPath);
  rmSync(join(folder.dir, 'tls/revoked.json'));
  t.equal(repairRevocationList(folder), false);
  t.same(readFileSync(folder.revocationListPath), whole);
  writeFileSync(folder.revocationListPath, whole.subarray(0, 50));
  t.equal(repairRevocationList(folder), true, 'with both lost, etcd gets an empty one');
  t.same([listOn(folder), existsSync(join(folder.dir, 'tls/revoked.json'))], [[], true]);
});

const PATH = '/a "b" $&/revoked.crl';

for (const [what, text, others] of [
  ['no such section', 'name: a', {}],
  ['JSON', 'PeerTLSInfo: {"AllowedCN":"x"}', { AllowedCN: 'x' }],
  ['an empty map', 'PeerTLSInfo: { }', {}],
  ['a map on one line', 'PeerTLSInfo: {AllowedCN: x} # mine', { AllowedCN: 'x' }],
  ['nested lines', 'PeerTLSInfo:\n  # CRLFile: old\n    AllowedCN: x\nname: a', { AllowedCN: 'x' }],
]) {
  t.test(`the keys are added once to an etcd.yaml with ${what}`, async (t) => {
    const config = withListKeys(text, PATH);
    const { ClientTLSInfo, PeerTLSInfo } = parse(config);
    t.strictSame([ClientTLSInfo, PeerTLSInfo], [{ CRLFile: PATH }, { CRLFile: PATH, ...others }]);
    t.same([withListKeys(config, PATH), portsWithList(config, PATH)], [config, 2]);
  });
}

t.test("the operator's own list stays, and does not count as this one", async (t) => {
  const config = withListKeys('PeerTLSInfo: {CRLFile: /mine.crl}', PATH);
  t.same([parse(config).PeerTLSInfo, portsWithList(config, PATH)], [{ CRLFile: '/mine.crl' }, 1]);
});
