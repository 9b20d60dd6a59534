/** The joiner loads this before its first request, so it stays clear of the X.509 library. */

import { createPrivateKey, createPublicKey, generateKeyPairSync } from 'node:crypto';
import type { KeyObject } from 'node:crypto';
import { InvalidValue } from '../../core/input.ts';
import { der, hex, SEQUENCE, signedPem, signerOf } from './der.ts';
import { subjectOf } from './leaf-fields.ts';

const VERSION_1 = hex('020100');
/** The gate ignores it, but some tools cannot print an empty name. */
const SUBJECT = subjectOf('joingate-node');
const NO_ATTRIBUTES = hex('a000');

export const publicDer = (key: KeyObject): Buffer =>
  createPublicKey(key).export({ type: 'spki', format: 'der' });

/** A P-256 private key, as PEM. */
export const generateNodeKey = (): string =>
  generateKeyPairSync('ec', {
    namedCurve: 'P-256',
    publicKeyEncoding: { type: 'spki', format: 'pem' },
    privateKeyEncoding: { type: 'pkcs8', format: 'pem' },
  }).privateKey;

function writeCsr(keyPem: string): string {
  const remedy = 'Restore it from a backup, or join as a new node with --reset.';
  let key: KeyObject;
  try {
    key = createPrivateKey(keyPem);
  } catch {
    throw new InvalidValue('is not an unencrypted private key in PEM form', remedy);
  }
  const signer = signerOf(key);
  if (!signer) throw new InvalidValue('is not an ECDSA, RSA or Ed25519 key', remedy);
  const info = der(SEQUENCE, VERSION_1, SUBJECT, publicDer(key), NO_ATTRIBUTES);
  return signedPem('CERTIFICATE REQUEST', info, signer);
}

/** A PKCS#10 request that proves possession of the key. Rejects with InvalidValue for a bad key. */
export const createCsr = (keyPem: string): Promise<string> =>
  Promise.resolve(keyPem).then(writeCsr);
