import { caIdOf } from '../../core/certificates.ts';
import { DEFAULT_PEER_COMMON_NAME } from '../../core/peers.ts';
import type { CaBundle, CertificateIssuer } from '../../services/certificates/issuer.ts';
import type { Authorities, Authority } from './authority.ts';
import { readCsr } from './csr.ts';
import { signLeaf } from './x509.ts';

/** etcd dials itself and its peers with these certificates too. */
const BOTH_WAYS = ['serverAuth', 'clientAuth'] as const;

const trustOf = ({ pem, certificate }: Authority): CaBundle => ({
  bundle: pem,
  signer: caIdOf(String(certificate)) ?? '',
});

/** A member's common names are k3s's. etcd's auth takes one as a user, so no join may choose it. */
export function createIssuer(
  authorities: () => Authorities,
  lifetimeMs: number,
  peerCommonName: string | null = null,
): CertificateIssuer {
  return {
    get authorities() {
      const { api, server, peer } = authorities();
      const byName = new Map([api, server, peer].map(({ name, expiresAt }) => [name, expiresAt]));
      return [...byName].map(([name, expiresAt]) => ({
        name,
        expiresAt,
        isForApi: name === api.name,
      }));
    },
    readCsr,

    trust() {
      const { server, peer } = authorities();
      return { server: trustOf(server), peer: trustOf(peer) };
    },

    async issueClient({ spki }, commonName, ttlMs, serial) {
      const { server } = authorities();
      const leaf = { spki, commonName, serial, lifetimeMs: ttlMs };
      const signed = await signLeaf(server, { ...leaf, usages: ['clientAuth'], sans: [] });
      return { ...signed, ca: server.pem };
    },

    async issue({ spki }, sans, serials) {
      const { server, peer } = authorities();
      const leaf = { spki, sans, lifetimeMs, usages: BOTH_WAYS };
      const serverCert = await signLeaf(server, {
        ...leaf,
        commonName: 'etcd-server',
        serial: serials?.[0],
      });
      const peerCert = await signLeaf(peer, {
        ...leaf,
        commonName: peerCommonName ?? DEFAULT_PEER_COMMON_NAME,
        serial: serials?.[1],
      });
      const clientCert = await signLeaf(server, {
        ...leaf,
        commonName: 'etcd-client',
        serial: serials?.[2],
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
