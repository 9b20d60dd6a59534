/** Loading the X.509 library takes about 100 ms, so this file is only imported when it is needed. */

import 'reflect-metadata';
import * as x509 from '@peculiar/x509';
import { createPrivateKey, randomBytes, webcrypto } from 'node:crypto';
import { DAY_MS, SECOND_MS } from '../../core/limits.ts';
import type { Authority } from './authority.ts';
import { der, derTime, hex, SEQUENCE, signedPem, signerOf, type Signer } from './der.ts';
import { extensionsOf, subjectOf, type Usage } from './leaf-fields.ts';
import { generateNodeKey, publicDer } from './node-key.ts';

/** A host with a wrong time zone must get through the handshake to hear that its clock is off. */
const BACKDATE_MS = DAY_MS;
const AUTHORITY_LIFETIME_MS = 3650 * DAY_MS;
const P256 = { name: 'ECDSA', namedCurve: 'P-256' };

export interface Leaf {
  commonName: string;
  spki: Uint8Array;
  usages: readonly Usage[];
  sans: readonly string[];
  lifetimeMs: number;
}

export interface Signed {
  /** The leaf, then the CA's intermediates. */
  pem: string;
  expiresAt: number;
}

/** What every leaf of one CA has, encoded. */
interface Template {
  signer: Signer;
  issuer: Uint8Array;
  extensions: Uint8Array[];
}

const VERSION_3 = hex('a003020102');
const INTEGER = 0x02;
const EXTENSIONS = 0xa3;

const bytesOf = ({ rawData }: x509.Extension): Uint8Array => new Uint8Array(rawData);

function templateOf({ certificate, key }: Authority): Template {
  const signer = signerOf(key);
  if (!signer) throw new TypeError('A CA with such a key must have been refused.');
  const parsed = new x509.X509Certificate(new Uint8Array(certificate.raw));
  const keyId = parsed.getExtension(x509.SubjectKeyIdentifierExtension)?.keyId;
  return {
    signer,
    // The name as it is encoded, not as text: Go compares the bytes.
    issuer: new Uint8Array(parsed.subjectName.toArrayBuffer()),
    extensions: [
      new x509.BasicConstraintsExtension(false, undefined, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
      ...(keyId ? [new x509.AuthorityKeyIdentifierExtension(keyId)] : []),
    ].map(bytesOf),
  };
}

const templates = new WeakMap<Authority, Template>();

/** Not by the library's generator, which would add 20 ms to a join. */
export function signLeaf(authority: Authority, leaf: Leaf): Signed {
  const template = templates.get(authority) ?? templateOf(authority);
  templates.set(authority, template);

  const now = Date.now();
  const wantedEnd = Math.floor((now + leaf.lifetimeMs) / SECOND_MS) * SECOND_MS;
  const expiresAt = Math.min(wantedEnd, authority.expiresAt);
  const extensions = [...template.extensions, ...extensionsOf(leaf.usages, leaf.sans)];
  const content = der(
    SEQUENCE,
    VERSION_3,
    // The first byte keeps the serial positive, and free of leading zeros.
    der(INTEGER, hex('40'), randomBytes(16)),
    template.signer.algorithm,
    template.issuer,
    der(SEQUENCE, derTime(now - BACKDATE_MS), derTime(expiresAt)),
    subjectOf(leaf.commonName),
    leaf.spki,
    der(EXTENSIONS, der(SEQUENCE, ...extensions)),
  );
  const pem = signedPem('CERTIFICATE', content, template.signer);
  return { pem: pem + authority.intermediatesPem, expiresAt };
}

/** A new self-signed P-256 CA, as PEM. */
export async function createAuthority(commonName: string): Promise<{ cert: string; key: string }> {
  const keyPem = generateNodeKey();
  const key = createPrivateKey(keyPem);
  const pkcs8 = key.export({ type: 'pkcs8', format: 'der' });
  const publicKey = new Uint8Array(publicDer(key));
  const name = new x509.Name([{ CN: [{ utf8String: commonName }] }]);
  const now = Date.now();
  const certificate = await x509.X509CertificateGenerator.create({
    subject: name,
    issuer: name,
    publicKey,
    signingKey: await webcrypto.subtle.importKey('pkcs8', pkcs8, P256, false, ['sign']),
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
  isPss: boolean;
  signed: Uint8Array;
  signature: Uint8Array;
}

class Request extends x509.Pkcs10CertificateRequest {
  get signed(): Uint8Array {
    return new Uint8Array(this.asn.certificationRequestInfoRaw ?? new ArrayBuffer(0));
  }
}

/** Throws if the bytes are no PKCS#10 request. */
export function parseCsr(der: Uint8Array): ParsedCsr {
  const request = new Request(new Uint8Array(der));
  const { name, hash } = request.signatureAlgorithm as { name: string; hash?: { name: string } };
  return {
    spki: Buffer.from(request.publicKey.rawData),
    hash: hash?.name ?? null,
    isPss: name === 'RSA-PSS',
    signed: request.signed,
    signature: new Uint8Array(request.signature),
  };
}
