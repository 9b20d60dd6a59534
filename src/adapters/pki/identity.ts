import { createPrivateKey, randomBytes } from 'node:crypto';
import { hostname, networkInterfaces } from 'node:os';
import { InvalidValue } from '../../core/input.ts';
import { LOCAL_SANS, parseSan } from '../../core/names.ts';
import { DEFAULT_PEER_COMMON_NAME } from '../../core/peers.ts';
import { GATE_ID, RANDOM_SERIAL_DIGITS, serialFor } from '../../core/revocation/serials.ts';
import type { Authorities, Authority } from './authority.ts';
import { generateKey, spkiOf } from './keys.ts';
import { signLeaf, type Leaf } from './x509.ts';

const RENEW_AFTER_SHARE = 2 / 3;

/** PEM, as node:tls takes it. */
export interface TlsMaterial {
  ca: string;
  cert: string;
  key: string;
}

/** Gives the same object until it is renewed, so a caller can tell when to reconnect. */
export type TlsIdentity = () => Promise<TlsMaterial>;

export interface GateIdentities {
  etcdClient: TlsIdentity;
  /** Has a joiner's common name, and no SANs: etcd's peer port would refuse it unless one matched the gate's address. */
  peerProbe: TlsIdentity;
  serving: TlsIdentity;
}

/** Renews on use, because timers do not run in a serverless function between its calls. */
function renewing(authorityNow: () => Authority, describe: () => Omit<Leaf, 'spki'>): TlsIdentity {
  let current: Promise<TlsMaterial> | undefined;
  let signer: Authority | undefined;
  let renewAt = Infinity;

  async function make(authority: Authority): Promise<TlsMaterial> {
    renewAt = Infinity;
    const key = generateKey();
    const spki = spkiOf(createPrivateKey(key));
    const serial = serialFor(GATE_ID, randomBytes(RANDOM_SERIAL_DIGITS / 2).toString('hex'));
    const { pem, expiresAt } = await signLeaf(authority, { ...describe(), spki, serial });
    const now = Date.now();
    // If it expires with its CA, a renewed one would last no longer.
    if (expiresAt < authority.expiresAt) renewAt = now + (expiresAt - now) * RENEW_AFTER_SHARE;
    return { ca: authority.pem, cert: pem, key };
  }

  return () => {
    const authority = authorityNow();
    if (!current || authority !== signer || Date.now() > renewAt) {
      signer = authority;
      current = make(authority).catch((error: unknown) => {
        current = undefined;
        throw error;
      });
    }
    return current;
  };
}

/** This host's name and addresses, without any that no certificate can carry. */
function hostSans(): string[] {
  const addresses = Object.values(networkInterfaces()).flatMap((list = []) => list);
  return [hostname(), ...addresses.map(({ address }) => address)].flatMap((name) => {
    try {
      return [parseSan(name)];
    } catch (error) {
      if (error instanceof InvalidValue) return [];
      throw error;
    }
  });
}

/** The gate's own certificates. They are made in memory at first use and when a CA changes, and never stored. */
export function createIdentities(
  authorities: () => Authorities,
  settings: { etcdUser: string; tlsSans: readonly string[]; certLifetimeMs: number },
  peerCommonName: string | null = null,
): GateIdentities {
  const lifetimeMs = settings.certLifetimeMs;
  const client = { usages: ['clientAuth'], sans: [], lifetimeMs } as const;
  return {
    etcdClient: renewing(
      () => authorities().server,
      () => ({ ...client, commonName: settings.etcdUser }),
    ),
    peerProbe: renewing(
      () => authorities().peer,
      () => ({
        ...client,
        commonName: peerCommonName ?? DEFAULT_PEER_COMMON_NAME,
      }),
    ),
    serving: renewing(
      () => authorities().api,
      () => ({
        commonName: 'joingate',
        usages: ['serverAuth'],
        sans: [...new Set([...hostSans(), ...LOCAL_SANS, ...settings.tlsSans])],
        lifetimeMs,
      }),
    ),
  };
}
