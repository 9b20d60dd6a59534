import { createPrivateKey, type X509Certificate } from 'node:crypto';
import type { Credentials } from '../contract/join.ts';
import { certificatesIn, chainOf } from '../core/certificates.ts';
import { isoTime } from '../core/durations.ts';
import { InvalidValue } from '../core/input.ts';
import { Failure } from './failure.ts';
import type { NodeFolder } from './node-folder.ts';

export const LEAVES = [
  ['server', 'serverCert', 'serverCa'],
  ['peer', 'peerCert', 'peerCa'],
  ['client', 'clientCert', 'serverCa'],
] as const;

interface CredentialFault {
  /** Such as "the peer certificate expired at ...". */
  problem: string;
  /** Whether a wrong clock would explain it. */
  isAboutTime: boolean;
}

function timeProblem({ validFrom, validTo }: X509Certificate, now: number): string | null {
  const [from, to] = [Date.parse(validFrom), Date.parse(validTo)];
  if (now < from) return `is not valid until ${isoTime(from)}`;
  return now > to ? `expired at ${isoTime(to)}` : null;
}

export function leafFault(
  pem: string,
  caPem: string,
  key: string,
  now: number,
): CredentialFault | null {
  const [leaf, ...intermediates] = certificatesIn(pem);
  if (!leaf) return { problem: 'is missing or damaged', isAboutTime: false };
  if (!leaf.checkPrivateKey(createPrivateKey(key))) {
    return { problem: "is not for this node's key", isAboutTime: false };
  }
  const problem = timeProblem(leaf, now);
  if (problem !== null) return { problem, isAboutTime: true };

  const trusted = certificatesIn(caPem);
  const reachesCa = (issuers: X509Certificate[]): boolean =>
    chainOf(leaf, issuers).some((link) => trusted.includes(link));
  const issuers = [...trusted, ...intermediates];
  if (reachesCa(issuers.filter((issuer) => timeProblem(issuer, now) === null))) return null;
  return reachesCa(issuers)
    ? { problem: 'has a CA that is not valid now', isAboutTime: true }
    : { problem: 'is not signed by the CA that came with it', isAboutTime: false };
}

/** Why etcd could not work now with the installed or the `offered` certificates. Null if it could. */
export function credentialFault(
  folder: NodeFolder,
  offered?: Credentials,
  key = folder.readKey() ?? '',
): CredentialFault | null {
  const read = (which: keyof Credentials): string =>
    (offered ? offered[which] : folder.readCredential(which)) ?? '';
  for (const [name, leaf, ca] of LEAVES) {
    let fault: CredentialFault | null;
    try {
      fault = leafFault(read(leaf), read(ca), key, Date.now());
    } catch {
      fault = { problem: 'cannot be read with its CA and its key', isAboutTime: false };
    }
    if (fault) return { ...fault, problem: `the ${name} certificate ${fault.problem}` };
  }
  return null;
}

export function refuseUnusable(folder: NodeFolder, credentials: Credentials, key?: string): void {
  const fault = credentialFault(folder, credentials, key);
  if (!fault) return;
  throw new Failure('refused', `The new certificates were not installed: ${fault.problem}.`, {
    remedy: fault.isAboutTime
      ? `Check the clocks of the gate and of this host, where it is ${isoTime(Date.now())}. Then run this again.`
      : "Check the CA files in the gate's folder, and any proxy in front of it. Then run this again.",
  });
}

/** When the first of the node's own certificates expires. A missing or damaged one has expired. */
export function firstExpiry(folder: NodeFolder): number {
  try {
    const leaves = LEAVES.map(([, leaf]) => certificatesIn(folder.readCredential(leaf) ?? '')[0]);
    return Math.min(...leaves.map((leaf) => Date.parse(leaf?.validTo ?? '') || 0));
  } catch {
    return 0;
  }
}

/** A CSR for the key that is kept at `path`. */
export async function csrFromKey(key: string, path: string, remedy?: string): Promise<string> {
  // The X.509 library is slow to load, and a member that only boots does not need it.
  const { createCsr } = await import('../adapters/pki/node-key.ts');
  return createCsr(key).catch((error: unknown) => {
    if (!(error instanceof InvalidValue)) throw error;
    throw new Failure('local', `${path} ${error.problem}.`, { remedy: remedy ?? error.remedy });
  });
}
