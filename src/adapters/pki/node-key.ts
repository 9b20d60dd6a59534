/** The joiner loads this before its first request, so it stays clear of the X.509 library. */

import { createPrivateKey, createPublicKey, generateKeyPairSync, sign } from 'node:crypto';
import type { KeyObject } from 'node:crypto';
import { InvalidValue } from '../../core/input.ts';

const SEQUENCE = 0x30;
const BIT_STRING = 0x03;

const hex = (digits: string): Buffer => Buffer.from(digits, 'hex');

const VERSION_1 = hex('020100');
/** CN=joingate-node. The gate ignores it, but some tools cannot print an empty name. */
const SUBJECT = Buffer.concat([hex('30183116301406035504030c0d'), Buffer.from('joingate-node')]);
const NO_ATTRIBUTES = hex('a000');

const SIGNATURES: Partial<Record<string, { hash: string | null; identifier: Buffer }>> = {
  ec: { hash: 'sha256', identifier: hex('300a06082a8648ce3d040302') },
  rsa: { hash: 'sha256', identifier: hex('300d06092a864886f70d01010b0500') },
  ed25519: { hash: null, identifier: hex('300506032b6570') },
};

function der(tag: number, ...parts: Buffer[]): Buffer {
  const body = Buffer.concat(parts);
  const size = body.length;
  const length = size < 0x80 ? [size] : size < 0x100 ? [0x81, size] : [0x82, size >> 8, size];
  return Buffer.concat([Buffer.from([tag, ...length]), body]);
}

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
  const signature = SIGNATURES[key.asymmetricKeyType ?? ''];
  if (!signature) throw new InvalidValue('is not an ECDSA, RSA or Ed25519 key', remedy);

  const info = der(SEQUENCE, VERSION_1, SUBJECT, publicDer(key), NO_ATTRIBUTES);
  const proof = der(BIT_STRING, hex('00'), sign(signature.hash, info, key));
  const base64 = der(SEQUENCE, info, signature.identifier, proof).toString('base64');
  const lines = base64.replace(/.{1,64}/g, '$&\n');
  return `-----BEGIN CERTIFICATE REQUEST-----\n${lines}-----END CERTIFICATE REQUEST-----\n`;
}

/** A PKCS#10 request that proves possession of the key. Rejects with InvalidValue for a bad key. */
export const createCsr = (keyPem: string): Promise<string> =>
  Promise.resolve(keyPem).then(writeCsr);
