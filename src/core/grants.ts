/** What a token allows. */

import type { Founding } from './founding.ts';

export const ROLES = ['join', 'viewer', 'maintenance', 'operator'] as const;
export type Role = (typeof ROLES)[number];

export interface JoinLimits {
  /** The only node name that may join. */
  name: string | null;
  /** The only range that it may join from. */
  cidr: string | null;
}

export interface AccessGrant extends JoinLimits {
  /** The JWT's `jti`. */
  id: string;
  role: Role;
  expiresAt: number;
  /** How many distinct keys it may admit. */
  uses: number | null;
  allowReplace: boolean;
  /** Who holds it, where that is known: a user of the gate's folder, or k3s's server token. */
  holder: string | null;
}

/** Allows the routes of one admission, within the limits of the join token that created it. */
export interface PromotionGrant extends JoinLimits {
  id: string;
  role: 'promotion';
  expiresAt: number;
  admissionId: string;
  keyId: string;
  /** An operator who acts for the node. */
  holder?: string;
}

/** Lets the listed hosts start one new cluster. It has no record, as there is no cluster to keep one. */
export interface FoundingGrant extends JoinLimits, Founding {
  id: string;
  role: 'founding';
  expiresAt: number;
  holder?: undefined;
}

/** Lets one application renew its certificate. */
export interface ClientGrant extends JoinLimits {
  id: string;
  role: 'client';
  expiresAt: number;
  clientId: string;
  holder: string;
}

export type Grant = AccessGrant | PromotionGrant | FoundingGrant | ClientGrant;

/** The name under which a caller appears in events and the log. */
export const actorOf = (grant: Grant): string =>
  grant.holder ??
  (grant.role === 'promotion' ? `admission:${grant.admissionId}` : `token:${grant.id}`);

/** The actor in events about what the gate did without a request. */
export const GATE_ACTOR = 'joingate';
