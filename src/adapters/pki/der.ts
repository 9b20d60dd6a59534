/** The envelope of a certificate or a request. On a join's path, the X.509 library is too slow for it. */

import { sign, type KeyObject } from 'node:crypto';

export const SEQUENCE = 0x30;
const BIT_STRING = 0x03;
const UTC_TIME = 0x17;
const GENERALIZED_TIME = 0x18;

export const hex = (digits: string): Buffer => Buffer.from(digits, 'hex');

export interface Signer {
  key: KeyObject;
  hash: string | null;
  /** Its AlgorithmIdentifier. */
  algorithm: Buffer;
}

const SIGNATURES: Partial<Record<string, Omit<Signer, 'key'>>> = {
  ec: { hash: 'sha256', algorithm: hex('300a06082a8648ce3d040302') },
  rsa: { hash: 'sha256', algorithm: hex('300d06092a864886f70d01010b0500') },
  ed25519: { hash: null, algorithm: hex('300506032b6570') },
};

/** Null for a key that is not ECDSA, RSA or Ed25519. */
export function signerOf(key: KeyObject): Signer | null {
  const signature = SIGNATURES[key.asymmetricKeyType ?? ''];
  return signature ? { key, ...signature } : null;
}

/** One value, of under 64 KiB. */
export function der(tag: number, ...parts: Uint8Array[]): Buffer {
  const body = Buffer.concat(parts);
  const size = body.length;
  const length = size < 0x80 ? [size] : size < 0x100 ? [0x81, size] : [0x82, size >> 8, size];
  return Buffer.concat([Buffer.from([tag, ...length]), body]);
}

/** RFC 5280 writes years before 2050 with two digits. */
export function derTime(timeMs: number): Buffer {
  const text = new Date(timeMs).toISOString().replace(/[-:T]|\.\d+/g, '');
  return text < '2050'
    ? der(UTC_TIME, Buffer.from(text.slice(2)))
    : der(GENERALIZED_TIME, Buffer.from(text));
}

export function signedPem(
  label: string,
  content: Buffer,
  { key, hash, algorithm }: Signer,
): string {
  const proof = der(BIT_STRING, hex('00'), sign(hash, content, key));
  const base64 = der(SEQUENCE, content, algorithm, proof).toString('base64');
  return `-----BEGIN ${label}-----\n${base64.replace(/.{1,64}/g, '$&\n')}-----END ${label}-----\n`;
}
