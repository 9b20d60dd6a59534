import { createHash, type KeyObject } from 'node:crypto';
import { InvalidValue } from '../../core/input.ts';
import { MAX_CSR_BYTES } from '../../core/limits.ts';
import type { NodeKey } from '../../services/certificates/issuer.ts';
import { spkiOf } from './keys.ts';
import { paced } from './pace.ts';
import { parseCsr } from './x509.ts';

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

/** No error quotes the text, which may be a secret that was pasted by mistake. */
async function checkCsr(pem: string): Promise<NodeKey> {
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

  let request;
  try {
    request = parseCsr(Buffer.from(base64, 'base64'));
  } catch {
    throw new InvalidValue('is cut short or damaged', REMEDY);
  }
  const problem = weakness(request.key);
  if (problem) throw new InvalidValue(problem, REMEDY);
  if (request.hash === 'SHA-1') throw new InvalidValue('is signed with SHA-1', REMEDY);
  if (!(await request.verify())) {
    throw new InvalidValue('has a signature that does not verify with its key', REMEDY);
  }
  const spki = spkiOf(request.key);
  return { id: createHash('sha256').update(spki).digest('hex').slice(0, 32), spki };
}

/** Five founders send two requests each, and that is no flood. */
const BURST = 10;

/** This is the costliest step of a join that is refused. */
export const readCsr = paced(checkCsr, BURST);
