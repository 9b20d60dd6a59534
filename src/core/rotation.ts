/** A rotation of etcd's CAs: its phases, and the evidence that the cluster has finished one. */

import type { ClientRecord } from './client-record.ts';
import type { Member } from './cluster.ts';

export const PHASES = ['trust', 'sign', 'retire'] as const;
export type Phase = (typeof PHASES)[number];

/** `last` is null before the first rotation. After `retire`, `trust` begins another one. */
export const phaseAfter = (last: Phase | null): Phase =>
  last === 'trust' ? 'sign' : last === 'sign' ? 'retire' : 'trust';

export const rotateCommand = (phase: Phase, dir = '"$JOINGATE_DIR"'): string =>
  `joingate ca rotate --dir ${dir} --phase ${phase}`;

/** What a new connection to one port showed, with a certificate from one CA. */
export interface Handshake {
  /** Whether the running etcd trusts that CA. */
  isAccepted: boolean;
  /** Whether its own certificate is from that CA. */
  isServed: boolean;
}

/** Tried with certificates from the new CAs, or after `retire` from the old. A port that gave no clear answer is null. */
export interface MemberHandshakes {
  member: Member;
  client: Handshake | null;
  peer: Handshake | null;
}

export interface RotationEvidence {
  /** The last phase that was run. */
  phase: Phase;
  /** Names the server CA that the handshakes were made with. */
  caId: string;
  members: readonly MemberHandshakes[];
  /** Those that are neither revoked nor expired. */
  clients: readonly Pick<ClientRecord, 'name' | 'caIds'>[];
}
