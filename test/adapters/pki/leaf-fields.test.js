import 'reflect-metadata';
import * as x509 from '@peculiar/x509';
import fc from 'fast-check';
import { isIP } from 'node:net';
import t from 'tap';
import { extensionsOf, subjectOf } from '../../../src/adapters/pki/leaf-fields.ts';
import { canonicalIp } from '../../../src/core/addresses.ts';

const SEEDED = { seed: 1, numRuns: 200 };
const inHex = (bytes) => Buffer.from(bytes).toString('hex');

t.test('a subject is what the library would write', async (t) => {
  const agrees = (name) =>
    inHex(subjectOf(name)) ===
    inHex(new x509.Name([{ CN: [{ utf8String: name }] }]).toArrayBuffer());
  const names = fc.string({ unit: 'grapheme', minLength: 1, maxLength: 64, size: 'max' });
  t.equal(fc.check(fc.property(names, agrees), SEEDED).counterexample, null);
});

t.test('so are the usages and the SANs, however long', async (t) => {
  const san = fc.oneof(fc.domain(), fc.ipV4(), fc.ipV6().map(canonicalIp));
  const property = fc.property(
    fc.subarray(['serverAuth', 'clientAuth'], { minLength: 1 }),
    fc.array(san, { maxLength: 40, size: 'max' }),
    (usages, sans) => {
      const names = sans.map((value) => ({ type: isIP(value) ? 'ip' : 'dns', value }));
      const theirs = [
        new x509.ExtendedKeyUsageExtension(usages.map((usage) => x509.ExtendedKeyUsage[usage])),
        ...(sans.length > 0 ? [new x509.SubjectAlternativeNameExtension(names)] : []),
      ];
      const ours = extensionsOf(usages, sans);
      return ours.map(inHex).join() === theirs.map(({ rawData }) => inHex(rawData)).join();
    },
  );
  t.equal(fc.check(property, SEEDED).counterexample, null);
});
