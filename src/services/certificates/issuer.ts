import type { FieldReader } from '../../core/findings.ts';
import type { CaExpiry } from '../../core/rules/warnings.ts';

/** The public half of a node's key. */
export interface NodeKey {
  /** The first 32 hex digits of the SHA-256 of `spki`. */
  id: string;
  /** DER, in one encoding for each key, so that one key has one ID. */
  spki: Uint8Array;
}

export interface Credentials {
  serverCert: string;
  peerCert: string;
  clientCert: string;
  serverCa: string;
  peerCa: string;
}

export type Serials = readonly [server: string, peer: string, client: string];

export interface Issued {
  credentials: Credentials;
  expiresAt: number;
}

/** The CAs to trust, as PEM, and the ID of the one among them that signs. */
export interface CaBundle {
  bundle: string;
  signer: string;
}

export interface CertificateIssuer {
  /** Verifies a CSR and takes only its key. Throws InvalidValue for a broken or weak one. */
  readCsr(pem: string): Promise<NodeKey>;
  /** `sans` is complete, canonical and has no repeats: IPs and DNS names, for server and peer. */
  issue(key: NodeKey, sans: readonly string[], serials?: Serials): Promise<Issued>;
  /** An application's certificate, with the bundle that holds its CA. */
  issueClient(
    key: NodeKey,
    name: string,
    lifetimeMs: number,
    serial: string,
  ): Promise<{ pem: string; ca: string; expiresAt: number }>;
  trust(): { server: CaBundle; peer: CaBundle };
  /** Every CA that the gate depends on, by its file's name. */
  readonly authorities: readonly CaExpiry[];
}

/** Reads a request's last field, its CSR. Throws one refusal for all the wrong fields. */
export async function requireKey(
  issuer: CertificateIssuer,
  reader: FieldReader,
  csr: string | undefined,
): Promise<NodeKey> {
  if (csr === undefined) {
    reader.reject(
      'csr',
      'is missing',
      "Send a PEM certificate request, signed with the node's key.",
    );
  }
  const key =
    csr === undefined
      ? null
      : await issuer.readCsr(csr).catch((error: unknown) => reader.caught('csr', error));
  reader.finish();
  if (!key) throw new TypeError('A missing key must have been refused.');
  return key;
}
