/** The only file that imports the X.509 library, which fails to load before reflect-metadata. */

import 'reflect-metadata';
import * as x509 from '@peculiar/x509';
import { createPrivateKey, createPublicKey, type KeyObject } from 'node:crypto';
import { isIP } from 'node:net';
import { AUTHORITY_LIFETIME_MS, BACKDATE_MS, SECOND_MS } from '../../core/limits.ts';
import type { Authority } from './authority.ts';
import { generateKey, signingAlgorithm, spkiOf, toWebCrypto, type Algorithm } from './keys.ts';

export interface Leaf {
  commonName: string;
  spki: Uint8Array;
  usages: readonly ('serverAuth' | 'clientAuth')[];
  sans: readonly string[];
  lifetimeMs: number;
  /** In hex. By default it is random. */
  serial?: string;
}

export interface Signed {
  /** The leaf, then the CA's intermediates. */
  pem: string;
  expiresAt: number;
}

const nameOf = (commonName: string): x509.Name =>
  new x509.Name([{ CN: [{ utf8String: commonName }] }]);

interface Signer {
  name: x509.Name;
  key: Awaited<ReturnType<typeof toWebCrypto>>;
  /** The extensions that all of this CA's leaves have. */
  extensions: x509.Extension[];
}

async function prepareSigner({ certificate, key }: Authority): Promise<Signer> {
  const issuer = new x509.X509Certificate(new Uint8Array(certificate.raw));
  const keyId = issuer.getExtension(x509.SubjectKeyIdentifierExtension)?.keyId;
  return {
    // Not `issuer.subject`: text loses the name's string types, and Go compares the bytes.
    name: issuer.subjectName,
    key: await toWebCrypto(key, 'sign'),
    extensions: [
      new x509.BasicConstraintsExtension(false, undefined, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
      ...(keyId ? [new x509.AuthorityKeyIdentifierExtension(keyId)] : []),
    ],
  };
}

/** Preparing a signer costs about as much as signing, and each join needs three leaves. */
const signers = new WeakMap<Authority, Signer>();

export async function signLeaf(authority: Authority, leaf: Leaf): Promise<Signed> {
  const signer = signers.get(authority) ?? (await prepareSigner(authority));
  signers.set(authority, signer);
  const sans = leaf.sans.map((value) => ({ type: isIP(value) ? 'ip' : 'dns', value }) as const);
  const now = Date.now();
  const wantedEnd = Math.floor((now + leaf.lifetimeMs) / SECOND_MS) * SECOND_MS;
  const expiresAt = Math.min(wantedEnd, authority.expiresAt);
  const certificate = await x509.X509CertificateGenerator.create({
    serialNumber: leaf.serial,
    subject: nameOf(leaf.commonName),
    issuer: signer.name,
    publicKey: new Uint8Array(leaf.spki),
    signingKey: signer.key,
    notBefore: new Date(now - BACKDATE_MS),
    notAfter: new Date(expiresAt),
    extensions: [
      ...signer.extensions,
      new x509.ExtendedKeyUsageExtension(leaf.usages.map((usage) => x509.ExtendedKeyUsage[usage])),
      ...(sans.length > 0 ? [new x509.SubjectAlternativeNameExtension(sans)] : []),
    ],
  });
  return { pem: `${certificate.toString('pem')}\n${authority.intermediatesPem}`, expiresAt };
}

/** A new self-signed P-256 CA, as PEM. */
export async function createAuthority(commonName: string): Promise<{ cert: string; key: string }> {
  const keyPem = generateKey();
  const key = createPrivateKey(keyPem);
  const publicKey = new Uint8Array(spkiOf(key));
  const now = Date.now();
  const certificate = await x509.X509CertificateGenerator.create({
    subject: nameOf(commonName),
    issuer: nameOf(commonName),
    publicKey,
    signingKey: await toWebCrypto(key, 'sign'),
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

/** A PKCS#10 request for a private key, as PEM. */
export async function signRequest(commonName: string, key: KeyObject): Promise<string> {
  const request = await x509.Pkcs10CertificateRequestGenerator.create({
    name: nameOf(commonName),
    keys: {
      privateKey: await toWebCrypto(key, 'sign'),
      publicKey: await toWebCrypto(key, 'verify'),
    },
    signingAlgorithm: signingAlgorithm(key) as Algorithm,
  });
  return `${request.toString('pem')}\n`;
}

export interface ParsedCsr {
  key: KeyObject;
  /** Undefined where the signature's algorithm has no separate hash. */
  hash: string | undefined;
  /** Whether `key` signed the request. */
  verify(): Promise<boolean>;
}

/** Throws if the bytes are no PKCS#10 request. */
export function parseCsr(der: Uint8Array): ParsedCsr {
  const request = new x509.Pkcs10CertificateRequest(new Uint8Array(der));
  const spki = Buffer.from(request.publicKey.rawData);
  const key = createPublicKey({ key: spki, type: 'spki', format: 'der' });
  const { hash } = request.signatureAlgorithm as { hash?: { name: string } };
  // The library knows a curve only by name, and a request may spell out its parameters instead.
  Object.assign(request.publicKey.algorithm, signingAlgorithm(key));
  // It throws for an algorithm that it does not know, or that does not fit the key.
  return { key, hash: hash?.name, verify: () => request.verify().catch(() => false) };
}

/** As DER. etcd compares only the serials and checks no signature, so a throwaway key signs it. */
export async function createCrl(serials: readonly string[], until: number): Promise<Buffer> {
  const key = createPrivateKey(generateKey());
  const crl = await x509.X509CrlGenerator.create({
    issuer: nameOf('joingate'),
    nextUpdate: new Date(until),
    entries: serials.map((hex) => ({ serialNumber: hex.length % 2 === 0 ? hex : `0${hex}` })),
    signingKey: await toWebCrypto(key, 'sign'),
    signingAlgorithm: signingAlgorithm(key) as Algorithm,
  });
  return Buffer.from(crl.rawData);
}

/** Throws if the bytes are no revocation list. */
export function parseCrl(der: Uint8Array): { serials: string[]; until: number } {
  const crl = new x509.X509Crl(new Uint8Array(der), { berOptions: { maxNodes: der.length } });
  const serials = crl.entries.map(({ serialNumber }) => serialNumber);
  return { serials, until: crl.nextUpdate?.getTime() ?? 0 };
}
