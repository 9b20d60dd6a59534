/** Loading the X.509 library takes about 100 ms, so this file is only imported when it is needed. */

import 'reflect-metadata';
import * as x509 from '@peculiar/x509';
import { createPrivateKey, webcrypto, type KeyObject } from 'node:crypto';
import { isIP } from 'node:net';
import { DAY_MS, SECOND_MS } from '../../core/limits.ts';
import { WEB_CURVES, type Authority } from './authority.ts';
import { generateNodeKey, publicDer } from './node-key.ts';

/** A host with a wrong time zone must get through the handshake to hear that its clock is off. */
const BACKDATE_MS = DAY_MS;
const AUTHORITY_LIFETIME_MS = 3650 * DAY_MS;

export interface Leaf {
  commonName: string;
  spki: Uint8Array;
  usages: readonly ('serverAuth' | 'clientAuth')[];
  sans: readonly string[];
  lifetimeMs: number;
}

export interface Signed {
  /** The leaf, then the CA's intermediates. */
  pem: string;
  expiresAt: number;
}

interface Signer {
  signingKey: webcrypto.CryptoKey;
  issuer: x509.Name;
  extensions: x509.Extension[];
}

function importSigningKey(key: KeyObject): Promise<webcrypto.CryptoKey> {
  const namedCurve = WEB_CURVES[key.asymmetricKeyDetails?.namedCurve ?? ''];
  const algorithm = namedCurve
    ? { name: 'ECDSA', namedCurve }
    : key.asymmetricKeyType === 'rsa'
      ? { name: 'RSASSA-PKCS1-v1_5', hash: 'SHA-256' }
      : { name: 'Ed25519' };
  const pkcs8 = key.export({ type: 'pkcs8', format: 'der' });
  return webcrypto.subtle.importKey('pkcs8', pkcs8, algorithm, false, ['sign']);
}

async function prepareSigner({ certificate, key }: Authority): Promise<Signer> {
  const parsed = new x509.X509Certificate(new Uint8Array(certificate.raw));
  const keyId = parsed.getExtension(x509.SubjectKeyIdentifierExtension)?.keyId;
  return {
    signingKey: await importSigningKey(key),
    // The name as it is encoded, not as text: Go compares the bytes.
    issuer: parsed.subjectName,
    extensions: [
      new x509.BasicConstraintsExtension(false, undefined, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
      ...(keyId ? [new x509.AuthorityKeyIdentifierExtension(keyId)] : []),
    ],
  };
}

const signers = new WeakMap<Authority, Promise<Signer>>();

const nameOf = (commonName: string): x509.Name =>
  new x509.Name([{ CN: [{ utf8String: commonName }] }]);

export async function signLeaf(authority: Authority, leaf: Leaf): Promise<Signed> {
  const preparing = signers.get(authority) ?? prepareSigner(authority);
  signers.set(authority, preparing);
  const { signingKey, issuer, extensions } = await preparing;

  const now = Date.now();
  const wantedEnd = Math.floor((now + leaf.lifetimeMs) / SECOND_MS) * SECOND_MS;
  const expiresAt = Math.min(wantedEnd, authority.expiresAt);
  const sans = leaf.sans.map((value) => ({ type: isIP(value) ? 'ip' : 'dns', value }) as const);
  const certificate = await x509.X509CertificateGenerator.create({
    subject: nameOf(leaf.commonName),
    issuer,
    publicKey: new Uint8Array(leaf.spki),
    signingKey,
    notBefore: new Date(now - BACKDATE_MS),
    notAfter: new Date(expiresAt),
    extensions: [
      ...extensions,
      new x509.ExtendedKeyUsageExtension(leaf.usages.map((usage) => x509.ExtendedKeyUsage[usage])),
      ...(sans.length > 0 ? [new x509.SubjectAlternativeNameExtension(sans)] : []),
    ],
  });
  return { pem: `${certificate.toString('pem')}\n${authority.intermediatesPem}`, expiresAt };
}

/** A new self-signed P-256 CA, as PEM. */
export async function createAuthority(commonName: string): Promise<{ cert: string; key: string }> {
  const keyPem = generateNodeKey();
  const key = createPrivateKey(keyPem);
  const publicKey = new Uint8Array(publicDer(key));
  const now = Date.now();
  const certificate = await x509.X509CertificateGenerator.create({
    subject: nameOf(commonName),
    issuer: nameOf(commonName),
    publicKey,
    signingKey: await importSigningKey(key),
    notBefore: new Date(now - BACKDATE_MS),
    notAfter: new Date(now + AUTHORITY_LIFETIME_MS),
    extensions: [
      new x509.BasicConstraintsExtension(true, undefined, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign, true),
      await x509.SubjectKeyIdentifierExtension.create(publicKey),
    ],
  });
  return { cert: `${certificate.toString('pem')}\n`, key: keyPem };
}

export interface ParsedCsr {
  spki: Buffer;
  /** Null where the algorithm has no separate hash. */
  hash: string | null;
  verify(): Promise<boolean>;
}

/** Throws if the bytes are no PKCS#10 request. */
export function parseCsr(der: Uint8Array): ParsedCsr {
  const request = new x509.Pkcs10CertificateRequest(new Uint8Array(der));
  const { hash } = request.signatureAlgorithm as { hash?: { name: string } };
  return {
    spki: Buffer.from(request.publicKey.rawData),
    hash: hash?.name ?? null,
    verify: () => request.verify(),
  };
}
