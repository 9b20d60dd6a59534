import { createHash, X509Certificate } from 'node:crypto';

const PEM_BLOCK = /-----BEGIN CERTIFICATE-----([^-]+)-----END CERTIFICATE-----/g;

/** Every certificate in a text, however its lines were wrapped or indented. Throws on a bad one. */
export const certificatesIn = (text: string): X509Certificate[] =>
  [...text.matchAll(PEM_BLOCK)].map(
    ([, base64 = '']) => new X509Certificate(Buffer.from(base64, 'base64')),
  );

/** The same, but none for a text that is missing or damaged. */
export function soundCertificatesIn(text: string | null): X509Certificate[] {
  try {
    return certificatesIn(text ?? '');
  } catch {
    return [];
  }
}

const sha256 = (data: string | Buffer): string => createHash('sha256').update(data).digest('hex');

export const isSignedBy = (certificate: X509Certificate, issuer: X509Certificate): boolean =>
  certificate.checkIssued(issuer) && certificate.verify(issuer.publicKey);

export const isRoot = (certificate: X509Certificate): boolean =>
  isSignedBy(certificate, certificate);

/** No certificate outlasts its CA or that CA's parents, so a renewal of such a one would gain nothing. */
export function expiresWithCa(leaf: X509Certificate, bundle: X509Certificate[]): boolean {
  const signers = bundle.filter((ca) => isSignedBy(leaf, ca));
  const limitsIt = (ca: X509Certificate): boolean =>
    chainOf(ca, bundle).some(({ validTo }) => validTo === leaf.validTo);
  return signers.length > 0 && signers.every(limitsIt);
}

/** From a certificate towards its root, as far as the bundle goes. */
export function chainOf(start: X509Certificate, bundle: X509Certificate[]): X509Certificate[] {
  const others = bundle.filter((other) => other !== start);
  const issuers = isRoot(start) ? [] : others.filter((other) => isSignedBy(start, other));
  // A root may also be there cross-signed. Like k3s, take the shorter way, whatever the order.
  const issuer = issuers.find(isRoot) ?? issuers[0];
  return issuer ? [start, ...chainOf(issuer, others)] : [start];
}

function firstChainIn(pem: string): X509Certificate[] {
  const bundle = certificatesIn(pem);
  return bundle[0] ? chainOf(bundle[0], bundle) : [];
}

export const keyIdOf = ({ publicKey }: X509Certificate): string =>
  sha256(publicKey.export({ type: 'spki', format: 'der' })).slice(0, 32);

/** Names each CA of a bundle by its key, which a renewed certificate keeps. None for a damaged text. */
export function caIdsOf(pem: string): string[] {
  try {
    return certificatesIn(pem).map(keyIdOf);
  } catch {
    return [];
  }
}

/** Names a bundle's first CA. In a bundle that joingate made, that is the one that signs. */
export const caIdOf = (pem: string): string | null => caIdsOf(pem)[0] ?? null;

/** k3s's hash of `/cacerts`: of the root for a chain, and otherwise of the exact bytes. */
export const pinOf = (pem: string): string =>
  sha256(firstChainIn(pem).slice(1).find(isRoot)?.raw ?? pem);

/**
 * The part of a `/cacerts` answer that a pin vouches for, as PEM; null if it is not the pinned CA.
 * Anyone can add to a bundle without changing its pin, so only the chain to the root is believed.
 */
export function pinnedCa(served: string, pin: string): string | null {
  if (sha256(served) === pin) return served;
  try {
    const chain = firstChainIn(served);
    const root = chain.find(isRoot);
    return root && sha256(root.raw) === pin ? chain.map(String).join('') : null;
  } catch {
    return null;
  }
}

/** How a rollout names the two CA bundles. */
export function bundlesOf(server: string, peer: string): { server: string; peer: string } {
  return { server: sha256(server), peer: sha256(peer) };
}
