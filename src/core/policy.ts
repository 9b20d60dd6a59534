import type { EtcdConfig } from './etcd-config.ts';
import { MINUTE_MS, SECOND_MS } from './limits.ts';
import type { ClusterKind } from './names.ts';

/** The settings that decisions depend on. */
export interface Policy {
  kind: ClusterKind;
  /** Canonical https URLs. A starting point: the member list supplies the rest. */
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
  /** etcd's tuning keys for every member. */
  tuning: EtcdConfig;
}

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
  tuning: {},
};
