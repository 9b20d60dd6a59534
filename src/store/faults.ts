/** etcd's failures, as refusals that say what to do. */

import { formatDuration } from '../core/durations.ts';
import { Refusal } from '../core/findings.ts';
import { printable } from '../core/input.ts';
import type { Seed } from './endpoints.ts';
import { EtcdFault } from './etcd.ts';
import { Misconfiguration } from './misconfiguration.ts';

const ADVICE: Partial<Record<EtcdFault['kind'], string>> = {
  tls: "Check that etcd serves TLS at these URLs, with certificates from the gate's etcd CA that have not expired.",
  denied:
    'etcd has auth on. Create the user that --etcd-user names, and grant it the root role, which membership calls need.',
};

const adviceFor = (fault: EtcdFault): string | undefined =>
  fault instanceof Misconfiguration ? printable(fault.remedy) : ADVICE[fault.kind];

export const otherCluster = (clusterId: string): EtcdFault =>
  new EtcdFault('unavailable', `it is in the other cluster ${clusterId}`);

/** Says which endpoints were tried, and how each failed. */
export function unreachable(
  seeds: readonly Seed[],
  faults: ReadonlyMap<string, EtcdFault>,
): Refusal {
  const attempts = [
    ...seeds
      .filter(({ urls }) => urls.length === 0)
      .map(({ endpoint }) => `${endpoint} (no such host)`),
    ...[...faults].map(([url, fault]) => printable(`${url} (${fault.message})`)).sort(),
  ];
  const all = [...faults.values()];
  const specific = all.filter((fault) => fault instanceof Misconfiguration);
  const advice = [...specific, ...all].map(adviceFor).find(Boolean);
  return new Refusal({
    code: 'ETCD_UNREACHABLE',
    message: `No etcd member answers. Tried ${attempts.join(', ')}.`,
    remedy:
      advice ??
      'Start etcd on a majority of the members; one that starts alone answers nobody. If they have all been replaced, give the gate their --endpoints. If there is no cluster yet, run joingate join with a founding token on each host. If a majority is gone for good, see: joingate recover --help',
  });
}

export const interrupted = (fault: EtcdFault): Refusal =>
  new Refusal({
    code: fault.kind === 'no-space' ? 'ALARM_ACTIVE' : 'ETCD_UNREACHABLE',
    message: `etcd failed in the middle of this request (${printable(fault.message)}).`,
    remedy:
      adviceFor(fault) ??
      'Try again: every request can be repeated. If it lasts, run: joingate doctor',
  });

export const tooSlow = (spentMs: number): Refusal =>
  new Refusal({
    code: 'ETCD_UNREACHABLE',
    message: `etcd answered too slowly for this change to be made safely. The gate tried for ${formatDuration(spentMs)}.`,
    remedy:
      "Try again. If it lasts, check the members' disks and their network to the gate, or raise the gate's --probe-timeout.",
  });
