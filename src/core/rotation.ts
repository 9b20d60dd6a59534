/** A rotation of etcd's CAs: its phases, and the evidence that the cluster has finished one. */

import type { Member } from './cluster.ts';

export const PHASES = ['trust', 'sign', 'retire'] as const;
export type Phase = (typeof PHASES)[number];

/** A new connection to one port, with a certificate from the CA in question. */
export interface Handshake {
  /** Whether the running etcd trusts that CA. */
  isAccepted: boolean;
  /** Whether its own certificate is from that CA. */
  isServed: boolean;
}

/** The CAs in question are the new ones, and after `retire` the old ones. Null is no clear answer. */
export interface MemberHandshakes {
  member: Member;
  client: Handshake | null;
  peer: Handshake | null;
}
