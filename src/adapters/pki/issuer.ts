import type { CertificateIssuer } from '../../membership/ports.ts';
import type { Authorities } from './authority.ts';
import { readCsr } from './csr.ts';

/** etcd dials itself and its peers with these certificates too. */
const BOTH_WAYS = ['serverAuth', 'clientAuth'] as const;

/** The CNs are k3s's. With etcd auth on a CN is a user name, so none comes from a request. */
export function createIssuer(
  { api, server, peer }: Authorities,
  lifetimeMs: number,
): CertificateIssuer {
  const endsByName = new Map([api, server, peer].map(({ name, expiresAt }) => [name, expiresAt]));
  return {
    authorities: [...endsByName].map(([name, expiresAt]) => ({ name, expiresAt })),
    readCsr,

    async issue({ spki }, sans) {
      const { signLeaf } = await import('./x509.ts');
      const leaf = { spki, sans, lifetimeMs, usages: BOTH_WAYS };
      const serverCert = signLeaf(server, { ...leaf, commonName: 'etcd-server' });
      const peerCert = signLeaf(peer, { ...leaf, commonName: 'etcd-peer' });
      const clientCert = signLeaf(server, {
        ...leaf,
        commonName: 'etcd-client',
        usages: ['clientAuth'],
        sans: [],
      });
      return {
        credentials: {
          serverCert: serverCert.pem,
          peerCert: peerCert.pem,
          clientCert: clientCert.pem,
          serverCa: server.pem,
          peerCa: peer.pem,
        },
        expiresAt: Math.min(serverCert.expiresAt, peerCert.expiresAt, clientCert.expiresAt),
      };
    },
  };
}
