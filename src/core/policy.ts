import type { EtcdConfig } from './etcd-config.ts';
import { CHANGE_TIMEOUT_MS, MINUTE_MS, SECOND_MS } from './limits.ts';
import type { ClusterKind } from './names.ts';
import type { Phase } from './rotation.ts';

/** The settings that decisions depend on. */
export interface Policy {
  kind: ClusterKind;
  /** Canonical https URLs. The gate finds the other members from the member list. */
  endpoints: readonly string[];
  /** Empty allows any address. */
  allowedCidrs: readonly string[];
  maxVoters: number;
  probeTimeoutMs: number;
  admissionTtlMs: number;
  replaceAfterMs: number;
  allowPlainMembers: boolean;
  removeOrphans: boolean;
  orphanGraceMs: number;
  /** The CN that every peer certificate must have. Null if the members accept any. */
  peerCommonName: string | null;
  allowClientsWithoutCerts: boolean;
  /** The common name with which the gate calls etcd. */
  etcdUser: string;
  /** Names the CA of the members' server certificates. */
  caId: string | null;
  /** The last phase of a rotation of the CAs, if there has been one. */
  rotationPhase: Phase | null;
  /** etcd's tuning keys for every member. */
  tuning: EtcdConfig;
}

/** The unit of a change's time limits, which grow with the probe timeout for a slow cluster. */
const stepMs = ({ probeTimeoutMs }: Policy): number => Math.max(SECOND_MS, probeTimeoutMs);

/** How old an observation may be when the call that was planned from it is sent. */
export const maxObservationAgeMs = (policy: Policy): number =>
  policy.probeTimeoutMs + stepMs(policy);

/** The lease must outlast a call by this much, in case etcd's clock runs ahead of ours. */
export const LEASE_MARGIN_MS = SECOND_MS;

/** Time to take the lock, observe and record the intent, and then for the call itself. */
export const lockLeaseMs = (policy: Policy): number =>
  4 * stepMs(policy) + CHANGE_TIMEOUT_MS + LEASE_MARGIN_MS;

export const DEFAULT_POLICY: Policy = {
  kind: 'joingate',
  endpoints: [],
  allowedCidrs: [],
  maxVoters: 7,
  probeTimeoutMs: SECOND_MS,
  admissionTtlMs: 5 * MINUTE_MS,
  replaceAfterMs: MINUTE_MS,
  allowPlainMembers: false,
  removeOrphans: false,
  orphanGraceMs: 10 * MINUTE_MS,
  peerCommonName: null,
  allowClientsWithoutCerts: false,
  etcdUser: 'joingate',
  caId: null,
  rotationPhase: null,
  tuning: {},
};
