import { createHash, X509Certificate } from 'node:crypto';

const PEM_BLOCK = /-----BEGIN CERTIFICATE-----([^-]+)-----END CERTIFICATE-----/g;

/** Every certificate in a text, however its lines were wrapped or indented. Throws on a bad one. */
export const certificatesIn = (text: string): X509Certificate[] =>
  [...text.matchAll(PEM_BLOCK)].map(
    ([, base64 = '']) => new X509Certificate(Buffer.from(base64, 'base64')),
  );

const sha256 = (data: string | Buffer): string => createHash('sha256').update(data).digest('hex');

const isSignedBy = (certificate: X509Certificate, issuer: X509Certificate): boolean =>
  certificate.checkIssued(issuer) && certificate.verify(issuer.publicKey);

/** From a bundle's first certificate up to its root; empty if the root is not in the bundle. */
function chainToRoot(bundle: readonly X509Certificate[]): X509Certificate[] {
  const chain: X509Certificate[] = [];
  let link = bundle[0];
  while (link && !chain.includes(link)) {
    const child = link;
    chain.push(child);
    if (isSignedBy(child, child)) return chain;
    link = bundle.find((issuer) => isSignedBy(child, issuer));
  }
  return [];
}

/**
 * The part of a `/cacerts` answer that a pin vouches for, as PEM; null if it is not the pinned CA.
 * As in k3s, one certificate is pinned by its text and a bundle by its root. Anyone can add to a
 * bundle without changing that hash, so only the chain to the root is believed.
 */
export function pinnedCa(served: string, pin: string): string | null {
  if (sha256(served) === pin) return served;
  try {
    const chain = chainToRoot(certificatesIn(served));
    const root = chain.at(-1);
    return root && sha256(root.raw) === pin ? chain.map(String).join('') : null;
  } catch {
    return null;
  }
}
