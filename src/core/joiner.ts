import { parseAddress } from './addresses.ts';
import { DEFAULT_CLIENT_PORT, DEFAULT_PEER_PORT } from './etcd-config.ts';
import type { FieldReader } from './findings.ts';
import { InvalidValue } from './input.ts';
import { SECOND_MS } from './limits.ts';
import { LOCAL_SANS, parseNodeName, parseSan } from './names.ts';
import type { Policy } from './policy.ts';
import { parseVersion, type Minor } from './versions.ts';

/** A join request's fields, of the right types but not yet checked. */
export interface JoinFields {
  name: string;
  address: string;
  csr?: string;
  peerPort?: number;
  clientPort?: number;
  sans?: string[];
  etcdVersion?: string;
  time?: string;
  ttlSeconds?: number;
  replace?: boolean;
  replaceDead?: boolean;
}

/** The same for a renewal that is made from the gate's folder. */
export interface OfflineRenewFields {
  admissionId: string;
  name: string;
  address: string;
  sans: string[];
  csr: string;
}

/** The name, address and SANs that a node asks to have as a member. */
export interface Claim {
  /** Null for a stock k3s or rke2 server, which does not say. */
  name: string | null;
  address: string;
  sans: string[];
}

export interface Joiner extends Claim {
  name: string;
  peerPort: number;
  clientPort: number;
  version: Minor | null;
  /** How far its clock was ahead of the gate's when the request came. */
  clockAheadMs: number | null;
  ttlMs: number;
  replace: boolean;
  replaceDead: boolean;
}

function parseTime(text: string): number {
  const timeMs = Date.parse(text);
  if (Number.isNaN(timeMs)) throw new InvalidValue('is not a time', 'Use RFC 3339.');
  return timeMs;
}

export const readSans = (reader: FieldReader, sans: readonly string[]): string[] =>
  sans.map((san, index) => reader.read(`sans[${index}]`, san, parseSan));

/** Notes every wrong field on `reader`, so that one refusal can list them all. */
export function readJoiner(
  reader: FieldReader,
  fields: JoinFields,
  policy: Policy,
  now: number,
): Joiner {
  const { peerPort = DEFAULT_PEER_PORT, clientPort = DEFAULT_CLIENT_PORT } = fields;
  if (peerPort === clientPort) {
    reader.reject('peerPort', `is ${peerPort}, the same as clientPort`, 'Give etcd two ports.');
  }
  for (const [field, port] of Object.entries({ peerPort, clientPort })) {
    if (port === policy.tuning['metrics-port']) {
      reader.reject(field, `is ${port}, the gate's metrics-port`, 'Give etcd another port.');
    }
  }
  const time = reader.readOptional('time', fields.time, parseTime);
  return {
    name: reader.read('name', fields.name, parseNodeName),
    address: reader.read('address', fields.address, parseAddress),
    sans: readSans(reader, fields.sans ?? []),
    peerPort,
    clientPort,
    version: reader.readOptional('etcdVersion', fields.etcdVersion, parseVersion),
    clockAheadMs: time === null ? null : time - now,
    ttlMs: Math.min((fields.ttlSeconds ?? Infinity) * SECOND_MS, policy.admissionTtlMs),
    replace: fields.replace ?? false,
    replaceDead: fields.replaceDead ?? false,
  };
}

/** The SANs that a node asks for beyond those that it gets anyway. */
export const extraSans = ({ name, address, sans }: Claim): string[] =>
  sans.filter((san) => san !== name && san !== address && !LOCAL_SANS.includes(san));

export const certificateSans = (claim: Claim & { name: string }): string[] => [
  ...new Set([claim.name, claim.address, ...claim.sans, ...LOCAL_SANS]),
];
