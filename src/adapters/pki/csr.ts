import { constants, createHash, createPublicKey, verify, type KeyObject } from 'node:crypto';
import { InvalidValue } from '../../core/input.ts';
import { MAX_CSR_BYTES } from '../../core/limits.ts';
import type { NodeKey } from '../../membership/ports.ts';
import type { ParsedCsr } from './x509.ts';

const REQUEST =
  /^\s*-----BEGIN (NEW )?CERTIFICATE REQUEST-----([A-Za-z0-9+/=\s]+)-----END \1CERTIFICATE REQUEST-----\s*$/;
const CURVES = new Set(['prime256v1', 'secp384r1']);
const MIN_RSA_BITS = 2048;
/** Go's TLS refuses larger keys, so etcd would. */
const MAX_RSA_BITS = 8192;

const REMEDY =
  'To make one, run: openssl req -new -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes ' +
  '-keyout node.key -subj /CN=node';

/** What is wrong with a key, if anything. */
function weakness({ asymmetricKeyType: type, asymmetricKeyDetails }: KeyObject): string | null {
  const { namedCurve = '', modulusLength: bits = 0 } = asymmetricKeyDetails ?? {};
  if (type === 'rsa') {
    const fits = bits >= MIN_RSA_BITS && bits <= MAX_RSA_BITS;
    return fits ? null : `has an RSA key of ${bits} bits, not ${MIN_RSA_BITS} to ${MAX_RSA_BITS}`;
  }
  if (type === 'ed25519' || CURVES.has(namedCurve)) return null;
  return 'has a key that is not P-256, P-384, Ed25519 or RSA';
}

/** Not by the library, which takes 5 ms to hand the key to WebCrypto. */
function isSignedWith(key: KeyObject, { hash, isPss, signed, signature }: ParsedCsr): boolean {
  const padding = isPss ? constants.RSA_PKCS1_PSS_PADDING : undefined;
  try {
    return verify(hash, signed, { key, padding }, signature);
  } catch {
    // The algorithm does not fit the key.
    return false;
  }
}

/** A point may be compressed and a curve spelled out; a round trip through JWK leaves one form. */
function identify(key: KeyObject): NodeKey {
  const plain = createPublicKey({ key: key.export({ format: 'jwk' }), format: 'jwk' });
  const spki = plain.export({ type: 'spki', format: 'der' });
  return { id: createHash('sha256').update(spki).digest('hex').slice(0, 32), spki };
}

/** Errors never repeat the text: people paste the wrong file. */
export async function readCsr(pem: string): Promise<NodeKey> {
  if (Buffer.byteLength(pem) > MAX_CSR_BYTES) {
    throw new InvalidValue(`is larger than ${MAX_CSR_BYTES} bytes`, REMEDY);
  }
  if (pem.includes('PRIVATE KEY')) {
    throw new InvalidValue('holds a private key, which must never leave its node', REMEDY);
  }
  const base64 = REQUEST.exec(pem)?.[2];
  if (base64 === undefined) {
    throw new InvalidValue('is not one certificate request in PEM form', REMEDY);
  }

  const { parseCsr } = await import('./x509.ts');
  let request, key;
  try {
    request = parseCsr(Buffer.from(base64, 'base64'));
    key = createPublicKey({ key: request.spki, type: 'spki', format: 'der' });
  } catch {
    throw new InvalidValue('is cut short or damaged', REMEDY);
  }
  const problem = weakness(key);
  if (problem) throw new InvalidValue(problem, REMEDY);
  if (request.hash === 'SHA-1') throw new InvalidValue('is signed with SHA-1', REMEDY);
  if (!isSignedWith(key, request)) {
    throw new InvalidValue('has a signature that does not verify with its key', REMEDY);
  }
  return identify(key);
}
