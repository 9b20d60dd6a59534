/** Where the gate's records live in the guarded etcd. These names are released, and never change. */

import type { RecordKind, RecordRef } from '../core/records.ts';

const ROOT = '/joingate/v1/';

export const LOCK_KEY = `${ROOT}turn`;

/** The few records that explain the member list. Every observation reads all of them. */
export const LEDGER = `${ROOT}ledger/`;
export const INTENT_KEY = `${LEDGER}intent`;
export const RESERVATION_KEY = `${LEDGER}hold`;
/** By the node's key, so that one key cannot have two admissions. */
export const ADMISSIONS = `${LEDGER}admissions/`;
export const UNCONFIRMED_CHANGES = `${LEDGER}doubts/`;
export const UNREACHABLE = `${LEDGER}silences/`;

export const REMOVED_KEYS = `${ROOT}removed/`;
export const RECOVERY_KEY = `${ROOT}recovery`;
export const MAINTENANCE_KEY = `${ROOT}maintenance`;
export const TOKENS = `${ROOT}tokens/`;
export const CLIENTS = `${ROOT}clients/`;
export const NODE_REPORTS = `${ROOT}reports/`;
export const EVENTS = `${ROOT}events/`;
export const SERIALS = `${ROOT}serials/`;
export const REVOCATIONS_KEY = `${ROOT}revocations`;
export const SNAPSHOT_KEY = `${ROOT}snapshot`;
export const ROLLOUT_KEY = `${ROOT}rollout`;

const PREFIXES: Record<RecordKind, string> = {
  lock: LOCK_KEY,
  intent: INTENT_KEY,
  reservation: RESERVATION_KEY,
  admission: ADMISSIONS,
  unconfirmed: UNCONFIRMED_CHANGES,
  unreachable: UNREACHABLE,
  removedKey: REMOVED_KEYS,
  recovery: RECOVERY_KEY,
  maintenance: MAINTENANCE_KEY,
  token: TOKENS,
  client: CLIENTS,
  serials: SERIALS,
  revocations: REVOCATIONS_KEY,
  nodeReport: NODE_REPORTS,
  event: EVENTS,
  snapshot: SNAPSHOT_KEY,
  rollout: ROLLOUT_KEY,
};

/** Without an ID, it is also the prefix of all the records of that kind. */
export const recordKey = ({ kind, id = '' }: RecordRef): string => PREFIXES[kind] + id;
