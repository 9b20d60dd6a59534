import fastifyJwt from '@fastify/jwt';
import type { FastifyInstance } from 'fastify';
import type { TokenCodec, TokenSecret, TokenSecrets } from '../services/tokens/token-codec.ts';
import { isoTime } from '../core/durations.ts';
import { formatFounders, parseFounders } from '../core/founding.ts';
import { ROLES, type Grant, type JoinLimits } from '../core/grants.ts';
import { InvalidValue } from '../core/input.ts';
import { SECOND_MS } from '../core/limits.ts';

const FORMAT_VERSION = 1;
const AUDIENCE = 'joingate';
const ALGORITHM = 'HS256';
const MAX_CACHED = 1024;
const NEW_TOKEN = 'For a new one, run: joingate token create';
const COPY_AGAIN = `Copy the whole token again. ${NEW_TOKEN}`;
const WHEN_EXPIRED: Partial<Record<Grant['role'], string>> = {
  client: "It expires with the client's certificate. An operator must issue the client again.",
  promotion:
    "It expires with the node's certificates. Run joingate renew with --dir, the gate's folder.",
  founding:
    'If the cluster is not founded yet, give every founder a new token from joingate token create --founders. ' +
    'If it is, run joingate join --replace with a join token. For one, run: joingate token create --allow-replace',
};
/** `token create` makes neither of these. */
const WHEN_RETIRED = {
  client: 'If --server is right, an operator must issue the client again, with the same --out.',
  promotion:
    "If --server is right, run joingate renew on the node with a copy of the gate's folder as --dir.",
};

/** What is absent has its default, which keeps a token short enough to paste. */
interface Claims {
  v: number;
  jti: string;
  aud: string;
  exp: number;
  role: Grant['role'];
  sub?: string;
  name?: string;
  cidr?: string;
  uses?: number;
  replace?: true;
  admission?: string;
  key?: string;
  client?: string;
  founders?: string;
  cluster?: string;
}

function claimsOfRole(grant: Grant): Partial<Claims> {
  if (grant.role === 'promotion') return { admission: grant.admissionId, key: grant.keyId };
  if (grant.role === 'client') return { sub: grant.holder, client: grant.clientId };
  if (grant.role === 'founding') {
    return { founders: formatFounders(grant.founders), cluster: grant.clusterToken };
  }
  return {
    sub: grant.holder ?? undefined,
    uses: grant.uses ?? undefined,
    replace: grant.allowReplace || undefined,
  };
}

const claimsOf = (grant: Grant): Claims => ({
  v: FORMAT_VERSION,
  jti: grant.id,
  aud: AUDIENCE,
  exp: Math.floor(grant.expiresAt / SECOND_MS),
  role: grant.role,
  name: grant.name ?? undefined,
  cidr: grant.cidr ?? undefined,
  ...claimsOfRole(grant),
});

const limitsIn = (claims: Partial<Claims>): JoinLimits => ({
  name: claims.name ?? null,
  cidr: claims.cidr ?? null,
});

function grantOf(claims: Claims): Grant {
  const { v, jti: id, exp, role, admission: admissionId, key: keyId } = claims;
  const common = { id, expiresAt: exp * SECOND_MS, ...limitsIn(claims) };
  if (v === FORMAT_VERSION && role === 'promotion' && admissionId && keyId) {
    return { ...common, role, admissionId, keyId };
  }
  if (v === FORMAT_VERSION && role === 'founding' && claims.founders && claims.cluster) {
    const founders = parseFounders(claims.founders);
    return { ...common, role, founders, clusterToken: claims.cluster };
  }
  if (v === FORMAT_VERSION && role === 'client' && claims.client && claims.sub) {
    return { ...common, role, clientId: claims.client, holder: claims.sub };
  }
  if (
    v === FORMAT_VERSION &&
    role !== 'promotion' &&
    role !== 'founding' &&
    role !== 'client' &&
    ROLES.includes(role)
  ) {
    const { uses = null, replace = false, sub = null } = claims;
    return { ...common, role, uses, allowReplace: replace, holder: sub };
  }
  throw new InvalidValue('has a format that this gate does not know', 'Upgrade the gate.');
}

export interface JwtCodec extends TokenCodec {
  /** Does not verify the token. Only for a caller that holds the signing secret. */
  limitsOf(jwt: string): JoinLimits;
}

/** Tokens as JWTs, through @fastify/jwt on `app`. */
export async function registerTokenCodec(
  app: FastifyInstance,
  secrets: TokenSecrets,
): Promise<JwtCodec> {
  function signingSecret(): TokenSecret {
    const [first] = secrets();
    if (!first) throw new TypeError('A folder without a secret must have been refused.');
    return first;
  }
  await app.register(fastifyJwt, { secret: signingSecret().secret });
  const verified = new Map<string, { grant: Grant; secret: string }>();

  function decode(jwt: string): { header: { kid?: unknown }; payload: Partial<Claims> } | null {
    try {
      return app.jwt.decode(jwt, { complete: true });
    } catch {
      return null;
    }
  }

  function check(jwt: string): { grant: Grant; secret: string } {
    const { header, payload } = decode(jwt) ?? {};
    if (!header) throw new InvalidValue('is cut short, or is not one of joingate', COPY_AGAIN);
    const secret = secrets().find(({ id }) => id === header.kid)?.secret;
    if (secret === undefined) {
      // The role is not verified, and only chooses the words.
      const role = payload?.role;
      const remedy = role === 'client' || role === 'promotion' ? WHEN_RETIRED[role] : NEW_TOKEN;
      throw new InvalidValue('is from another gate, or its secret was retired', remedy);
    }
    let claims;
    try {
      claims = app.jwt.verify<Claims>(jwt, {
        key: secret,
        algorithms: [ALGORITHM],
        allowedAud: AUDIENCE,
        requiredClaims: ['v', 'jti', 'aud', 'exp', 'role'],
        // `verify` checks expiry, for cached tokens too, and its error gives the time.
        ignoreExpiration: true,
      });
    } catch {
      throw new InvalidValue('is cut short, altered or forged', COPY_AGAIN);
    }
    return { grant: grantOf(claims), secret };
  }

  /** A signature is checked once for as long as its secret stays in force. */
  function recall(jwt: string): Grant {
    const known = verified.get(jwt);
    if (known && secrets().some(({ secret }) => secret === known.secret)) return known.grant;
    const checked = check(jwt);
    if (verified.size >= MAX_CACHED) verified.clear();
    verified.set(jwt, checked);
    return checked.grant;
  }

  return {
    sign(grant) {
      const { id, secret } = signingSecret();
      const options = { key: secret, kid: id, algorithm: ALGORITHM, noTimestamp: true } as const;
      return app.jwt.sign(claimsOf(grant), options);
    },

    verify(jwt) {
      const grant = recall(jwt);
      if (Date.now() < grant.expiresAt) return grant;
      const remedy = WHEN_EXPIRED[grant.role] ?? NEW_TOKEN;
      throw new InvalidValue(`expired at ${isoTime(grant.expiresAt)}`, remedy);
    },

    retiredBefore: () => Math.min(...secrets().map(({ createdAt = 0 }) => createdAt)),

    limitsOf: (jwt) => limitsIn(decode(jwt)?.payload ?? {}),
  };
}
