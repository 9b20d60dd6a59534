/** A node's settings: those that it has, and those that a turn gives it. */

import { IDENTITY_KEYS, parseTuning, type EtcdConfig } from '../../core/etcd-config.ts';
import { InvalidValue } from '../../core/input.ts';
import { joinTuning, splitTuning } from '../../core/listeners.ts';
import type { TurnSettings } from '../../core/rollout.ts';
import type { MemberRecord } from '../node-record.ts';

const keysOf = ({ etcdConfig }: MemberRecord, isIdentity: boolean): EtcdConfig =>
  Object.fromEntries(
    Object.entries(etcdConfig).filter(([key]) => IDENTITY_KEYS.includes(key) === isIdentity),
  );

/** Under the names that the gate's settings use. Undefined if this joingate does not accept them. */
export function settingsOf(record: MemberRecord): EtcdConfig | undefined {
  const { allowClientsWithoutCerts } = record.listeners ?? {};
  try {
    const tuning = joinTuning(keysOf(record, false), record.listeners);
    return { ...tuning, ...(allowClientsWithoutCerts && { allowClientsWithoutCerts }) };
  } catch (error) {
    if (error instanceof InvalidValue) return undefined;
    throw error;
  }
}

/**
 * The node stays who it is. It also keeps the CN that it requires of its peers, as it would reject
 * all that have not renewed yet. Throws InvalidValue for anything but sound tuning.
 */
export function withTurnSettings(
  record: MemberRecord,
  { tuning, allowClientsWithoutCerts }: TurnSettings,
): MemberRecord {
  parseTuning(tuning);
  const { keys, listeners } = splitTuning(tuning);
  const { peerCommonName } = record.listeners ?? {};
  return {
    ...record,
    etcdConfig: { ...keys, ...keysOf(record, true) },
    listeners: {
      ...listeners,
      ...(peerCommonName !== undefined && { peerCommonName }),
      ...(allowClientsWithoutCerts && { allowClientsWithoutCerts }),
    },
  };
}
