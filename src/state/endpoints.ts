import { canonicalIp, hostAndPort, httpsUrl } from '../core/addresses.ts';
import { Refusal } from '../core/findings.ts';
import { printable } from '../core/input.ts';
import type { Policy } from '../core/policy.ts';
import type { Etcd, EtcdFault, ListedMember } from './ports.ts';

export interface Seed {
  /** As configured. */
  endpoint: string;
  /** One for each address, if it is a DNS name. */
  urls: string[];
}

/** Where to find etcd. All of it is a hint: a replica that loses it starts from the settings again. */
export class Endpoints {
  readonly #etcd: Etcd;
  readonly #policy: Policy;
  /** The cluster that this replica last followed, and its members. */
  clusterId: string | null = null;
  members: readonly ListedMember[] = [];
  learned: readonly string[] = [];
  /** The last URL that gave a linearizable answer. */
  preferred: string | null = null;

  constructor(etcd: Etcd, policy: Policy) {
    this.#etcd = etcd;
    this.#policy = policy;
  }

  /** One promise for each, so that a slow name holds up no other. */
  seeds(): Promise<Seed>[] {
    return this.#policy.endpoints.map(async (endpoint) => {
      const parts = hostAndPort(endpoint);
      if (!parts || canonicalIp(parts.host) !== null) return { endpoint, urls: [endpoint] };
      // Half the time, so that the probes that follow still fit in an answer's deadline.
      const addresses = await this.#etcd.resolve(parts.host, this.#policy.probeTimeoutMs / 2);
      return { endpoint, urls: addresses.map((address) => httpsUrl(address, parts.port)) };
    });
  }

  follow(clusterId: string, members: readonly ListedMember[], urls: readonly string[]): void {
    this.clusterId = clusterId;
    this.members = members;
    this.learned = [...new Set(urls)];
  }
}

const ADVICE: Partial<Record<EtcdFault['kind'], string>> = {
  tls: "Check that etcd serves TLS at these URLs, with certificates from the gate's etcd CA that have not expired.",
  denied:
    'etcd has auth on. Create the user that --etcd-user names, and grant it the root role, which membership calls need.',
};

/** Says how each URL failed; null stands for a name that did not resolve. */
export function unreachable(tried: ReadonlyMap<string, EtcdFault | null>): Refusal {
  const attempts = [...tried].map(
    ([url, fault]) => `${printable(url)} (${printable(fault?.message ?? 'no such host')})`,
  );
  const advice = [...tried.values()].map((fault) => fault && ADVICE[fault.kind]).find(Boolean);
  return new Refusal({
    code: 'ETCD_UNREACHABLE',
    message: `No etcd member answers. Tried ${attempts.join(', ')}.`,
    remedy:
      advice ??
      'Start etcd on a majority of the members; one that starts alone answers nobody. If they have all been replaced, give the gate their --endpoints.',
  });
}
