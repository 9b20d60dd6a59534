/** Keeps the gate's settings from stopping this node's etcd, or from cutting it off. */

import type { Credentials } from '../contract/join.ts';
import { certificatesIn } from '../core/certificates.ts';
import { CORRUPTION_CHECKS, FEATURE_GATES } from '../core/corruption-checks.ts';
import { IDENTITY_KEYS } from '../core/etcd-config.ts';
import { InvalidValue, parseJson, quoted } from '../core/input.ts';
import { joinTuning } from '../core/listeners.ts';
import { Failure } from './failure.ts';
import { listenError } from './host.ts';
import type { NodeRecord } from './node-record.ts';
import { settingsIn } from './yaml-lines.ts';

/** A gate says who the member is and how it is tuned. It cannot move its paths or addresses. */
export function checkGateConfig({ etcdConfig, listeners = {}, node }: NodeRecord): void {
  const { metricsPort } = listeners;
  const tuning = Object.entries(etcdConfig).filter(([key]) => !IDENTITY_KEYS.includes(key));
  try {
    joinTuning(Object.fromEntries(tuning), listeners);
  } catch (error) {
    if (!(error instanceof InvalidValue)) throw error;
    throw new Failure('local', `The gate's etcdConfig ${error.problem}.`, {
      remedy: `${error.remedy} If the gate is newer than this command, upgrade the command.`,
    });
  }
  if (metricsPort === node.peerPort || metricsPort === node.clientPort) {
    throw new Failure('local', `The gate's metrics-port, ${metricsPort}, is a port of this etcd.`, {
      remedy: "Give another metrics-port in the gate's etcdConfig.",
    });
  }
}

/** Pairs of keys with which etcd exits. The gate cannot see them if one is the operator's own. */
function conflictsIn(text: string): string[] {
  const settings = settingsIn(text);
  const has = (key: string, part = ''): boolean => settings.get(key)?.includes(part) ?? false;
  const pairs = CORRUPTION_CHECKS.filter(
    ({ key, experimental, featureGate }) =>
      has(experimental) && (featureGate ? has(FEATURE_GATES, featureGate) : has(key)),
  ).map(({ key, experimental, featureGate }) => [experimental, featureGate ? FEATURE_GATES : key]);
  if (has('tls-min-version', 'TLS1.3')) {
    if (has('cipher-suites', 'TLS_')) pairs.push(['tls-min-version', 'cipher-suites']);
    if (has('tls-max-version', 'TLS1.2')) pairs.push(['tls-min-version', 'tls-max-version']);
  }
  return pairs.map((pair) => pair.join(' and '));
}

export function refuseNewConflicts(path: string, before: string, after: string): void {
  const conflict = conflictsIn(after).find((pair) => !conflictsIn(before).includes(pair));
  if (conflict === undefined) return;
  throw new Failure('local', `With the gate's etcdConfig, ${path} would have both ${conflict}.`, {
    remedy: 'etcd does not start with both. Remove your own line of the two, and run this again.',
  });
}

/** Peers read a new certificate at the next handshake, so one with another CN cuts the member off. */
export function refuseOtherPeerName(path: string, text: string, { peerCert }: Credentials): void {
  const written = parseJson(settingsIn(text).get('PeerTLSInfo') ?? '');
  const required = (written as { AllowedCN?: string } | null | undefined)?.AllowedCN;
  const offered = String(certificatesIn(peerCert)[0]?.toLegacyObject().subject.CN);
  if (!required || required === offered) return;
  throw new Failure(
    'refused',
    `The new certificates were not installed: the peer certificate's CN is ${quoted(offered)}, and ${path} requires ${quoted(required)}.`,
    {
      remedy: `Put "peerCommonName: ${required}" in joingate.yaml on every replica, restart them, and run this again.`,
    },
  );
}

/** etcd exits if it cannot open its metrics port. One that `text` names already may be etcd's own. */
export async function requireFreeMetricsPort(
  { listeners, node }: NodeRecord,
  text: string,
): Promise<void> {
  const port = listeners?.metricsPort;
  const urls = settingsIn(text).get('listen-metrics-urls') ?? '';
  if (port === undefined || new RegExp(`:${port}\\b`).test(urls)) return;
  if ((await listenError(node.listenAddress, port)) !== 'EADDRINUSE') return;
  throw new Failure('local', `The gate's metrics-port, ${port}, is in use on this host.`, {
    remedy: `Give another in the gate's etcdConfig, or stop what listens there. To see it, run: ss -ltnp sport = :${port}`,
  });
}
