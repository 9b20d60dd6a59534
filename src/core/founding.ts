/** What follows from a founding token alone, so that every replica and every founder agrees on it. */

import { createHash } from 'node:crypto';
import { httpsUrl, parseAddress } from './addresses.ts';
import { DEFAULT_PEER_PORT } from './etcd-config.ts';
import { InvalidValue, quoted } from './input.ts';
import { DAY_MS, HOUR_MS } from './limits.ts';
import { hasKeySuffix, parseNodeName } from './names.ts';

export const DEFAULT_FOUNDING_TTL_MS = HOUR_MS;
export const MAX_FOUNDING_TTL_MS = DAY_MS;

const NO_KEY = '-00000000';
const COUNTS = [1, 3, 5];
const FORM = 'Write it like ash=10.0.0.11,birch=10.0.0.12,cedar=10.0.0.13.';

export interface Founder {
  name: string;
  address: string;
}

export interface Founding {
  founders: Founder[];
  /** etcd's `initial-cluster-token`. It is random, so that each founding has IDs of its own. */
  clusterToken: string;
}

export interface FoundingTokenRequest {
  founders: Founder[];
  ttlSeconds: number;
}

function parsePart(what: string, parse: () => string): string {
  try {
    return parse();
  } catch (error) {
    if (!(error instanceof InvalidValue)) throw error;
    throw new InvalidValue(`has ${what} that ${error.problem}`, error.remedy);
  }
}

function parseFounder(entry: string): Founder {
  const [name = '', address = '', ...rest] = entry.split('=').map((part) => part.trim());
  if (name === '' || address === '' || rest.length > 0) {
    throw new InvalidValue(`has ${quoted(entry)}, which is not NAME=IP`, FORM);
  }
  return {
    name: parsePart('a name', () => parseNodeName(name)),
    address: parsePart('an address', () => parseAddress(address)),
  };
}

/** Reads `NAME=IP,NAME=IP,NAME=IP`. */
export function parseFounders(text: string): Founder[] {
  const entries = text.split(',').filter((entry) => entry.trim() !== '');
  const founders = entries.map(parseFounder);
  for (const part of ['name', 'address'] as const) {
    const repeated = founders
      .map((founder) => founder[part])
      .find((value, index, all) => all.indexOf(value) !== index);
    if (repeated === undefined) continue;
    throw new InvalidValue(`has the ${part} ${repeated} twice`, `Give each host its own ${part}.`);
  }
  if (COUNTS.includes(founders.length)) return founders;
  const isEven = founders.length > 0 && founders.length % 2 === 0;
  throw new InvalidValue(
    `lists ${founders.length} hosts${isEven ? ', and an even number survives no more failures than one host fewer' : ''}`,
    'List one, three or five. More can join afterwards.',
  );
}

export const formatFounders = (founders: readonly Founder[]): string =>
  founders.map(({ name, address }) => `${name}=${address}`).join();

export const describeFounders = (founders: readonly Founder[]): string =>
  founders.map(({ name, address }) => `${name} at ${address}`).join(', ');

/** The port is fixed, because each founder must know all the peer URLs before any has started. */
export const founderPeerUrl = ({ address }: Pick<Founder, 'address'>): string =>
  httpsUrl(address, DEFAULT_PEER_PORT);

const idFrom = (...parts: (string | Buffer)[]): Buffer =>
  parts
    .reduce((hash, part) => hash.update(part), createHash('sha1'))
    .digest()
    .subarray(0, 8);

const hexOf = (id: Buffer): string => id.readBigUInt64BE().toString(16);

/** The ID that etcd will give this founder. */
export const founderIdOf = ({ clusterToken }: Founding, founder: Founder): string =>
  hexOf(idFrom(founderPeerUrl(founder), clusterToken));

/** The ID that etcd will give the cluster. It tells this founding's members from any others. */
export function clusterIdOf({ founders, clusterToken }: Founding): string {
  const memberIds = founders.map((founder) => idFrom(founderPeerUrl(founder), clusterToken));
  return hexOf(idFrom(...memberIds.sort((a, b) => a.compare(b))));
}

/**
 * A member's name ends in a suffix from its key, which the other founders cannot know. So they list
 * it without one until it starts. A name that seems to have a suffix already gets zeros as its suffix.
 */
export const nameUntilStarted = ({ name }: Founder): string =>
  hasKeySuffix(name) ? name + NO_KEY : name;

export const isNameUntilStarted = (memberName: string): boolean =>
  !hasKeySuffix(memberName) || memberName.endsWith(NO_KEY);
