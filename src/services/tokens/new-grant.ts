import { parseCidr } from '../../core/addresses.ts';
import { FieldReader } from '../../core/findings.ts';
import type { AccessGrant, Role } from '../../core/grants.ts';
import {
  DEFAULT_TOKEN_TTL_MS,
  MAX_TOKEN_TTL_MS,
  MAX_TOKEN_USES,
  SECOND_MS,
} from '../../core/limits.ts';
import { parseNodeName } from '../../core/names.ts';

export interface TokenFields {
  role?: Role;
  ttlSeconds?: number;
  uses?: number;
  name?: string;
  cidr?: string;
  allowReplace?: boolean;
}

const isWithin = (value: number, max: number): boolean =>
  Number.isInteger(value) && value >= 1 && value <= max;

/** A token expires no later than `notAfter`, which is when the caller's own token expires. */
export function newGrant(
  fields: TokenFields,
  id: string,
  now: number,
  notAfter: number,
): AccessGrant {
  const { role = 'join', ttlSeconds = DEFAULT_TOKEN_TTL_MS / SECOND_MS, uses } = fields;
  const reader = new FieldReader();
  if (!isWithin(ttlSeconds, MAX_TOKEN_TTL_MS / SECOND_MS)) {
    reader.reject('ttlSeconds', `is ${ttlSeconds}`, 'A token lasts from one second to 400 days.');
  }
  if (uses !== undefined && !isWithin(uses, MAX_TOKEN_USES)) {
    reader.reject(
      'uses',
      `is ${uses}`,
      `Give from 1 to ${MAX_TOKEN_USES}, or leave it out for no limit.`,
    );
  }
  // An operator could mint itself a token without the limit, so the limit would only mislead.
  for (const field of ['uses', 'name', 'cidr'] as const) {
    const applies = role === 'join' || (role === 'maintenance' && field === 'name');
    if (!applies && fields[field] !== undefined) {
      reader.reject(field, `limits only a join token, and the role is ${role}`, 'Leave it out.');
    }
  }
  if ((role === 'viewer' || role === 'maintenance') && fields.allowReplace) {
    reader.reject('allowReplace', `means nothing for a ${role} token`, 'Leave it out.');
  }
  const name = reader.readOptional('name', fields.name, parseNodeName);
  const cidr = reader.readOptional('cidr', fields.cidr, parseCidr);
  reader.finish();
  // A JWT counts in whole seconds.
  const expiresAt = Math.min(Math.ceil(now / SECOND_MS + ttlSeconds) * SECOND_MS, notAfter);
  const allowReplace = role === 'operator' || (fields.allowReplace ?? false);
  return { id, role, expiresAt, uses: uses ?? null, name, cidr, allowReplace, holder: null };
}
