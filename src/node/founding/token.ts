/** What a node reads in a founding token. It needs no trust, since the gate checks the token. */

import { hostname } from 'node:os';
import type { EtcdConfig } from '../../core/etcd-config.ts';
import { parseFounders, type Founder } from '../../core/founding.ts';
import { parseJson } from '../../core/input.ts';
import { hostHasAddress } from '../host.ts';
import type { IdentityOverrides } from '../options.ts';

function claimsIn(credential: string | null): { founders?: unknown; cluster?: unknown } {
  const payload = Buffer.from(credential?.split('.')[1] ?? '', 'base64url').toString();
  return parseJson(payload) ?? {};
}

/** Whether this is a founding token, but not the one that a founder's `etcdConfig` came from. */
export function foundsAnotherCluster(credential: string | null, etcdConfig: EtcdConfig): boolean {
  const { cluster } = claimsIn(credential);
  return cluster !== undefined && cluster !== etcdConfig['initial-cluster-token'];
}

/** Null for any other token, and for a damaged one, which the gate then explains. */
export function foundersIn(credential: string | null): Founder[] | null {
  const { founders } = claimsIn(credential);
  try {
    return typeof founders === 'string' ? parseFounders(founders) : null;
  } catch {
    return null;
  }
}

/** The list says who this host is, so that every founder can run the very same command. */
export async function asListed(
  founders: readonly Founder[],
  overrides: IdentityOverrides,
): Promise<IdentityOverrides> {
  const isOwn = await Promise.all(founders.map(({ address }) => hostHasAddress(address)));
  const own = founders.filter((_, index) => isOwn[index]);
  const listed =
    overrides.name === undefined && overrides.address === undefined
      ? own.find(({ name }) => own.length === 1 || name === hostname().toLowerCase())
      : founders.find((one) => one.name === overrides.name || one.address === overrides.address);
  return {
    ...overrides,
    name: overrides.name ?? listed?.name,
    address: overrides.address ?? listed?.address,
  };
}
