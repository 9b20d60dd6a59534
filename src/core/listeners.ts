import { parseTuning, type EtcdConfig } from './etcd-config.ts';
import type { Policy } from './policy.ts';

/**
 * What the gate asks of a member's ports. These are no plain keys of etcd's config file: the node
 * combines them with its own addresses and paths.
 */
export interface Listeners {
  metricsPort?: number;
  cipherSuites?: string[];
  peerCommonName?: string;
  allowClientsWithoutCerts?: boolean;
}

export function splitTuning(tuning: EtcdConfig): { keys: EtcdConfig; listeners: Listeners } {
  const { 'metrics-port': port, 'cipher-suites': suites, ...keys } = tuning;
  const listeners = {
    ...(port !== undefined && { metricsPort: Number(port) }),
    ...(suites !== undefined && { cipherSuites: String(suites).split(',') }),
  };
  return { keys, listeners };
}

export const listenersOf = ({
  tuning,
  peerCommonName,
  allowClientsWithoutCerts,
}: Policy): Listeners => ({
  ...splitTuning(tuning).listeners,
  ...(peerCommonName !== null && { peerCommonName }),
  ...(allowClientsWithoutCerts && { allowClientsWithoutCerts }),
});

/** The reverse of `splitTuning`. Throws InvalidValue for anything but sound tuning. */
export const joinTuning = (
  keys: EtcdConfig,
  { metricsPort, cipherSuites }: Listeners = {},
): EtcdConfig =>
  parseTuning({
    ...keys,
    ...(metricsPort !== undefined && { 'metrics-port': metricsPort }),
    ...(cipherSuites && { 'cipher-suites': cipherSuites }),
  });
