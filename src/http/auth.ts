import type { FastifyRequest } from 'fastify';
import type { Authenticator } from '../services/tokens/authenticator.ts';
import { serverTokenHolder } from '../core/distributions.ts';
import { Refusal } from '../core/findings.ts';
import type { AccessGrant, Grant } from '../core/grants.ts';
import { isRancher } from '../core/names.ts';
import { forbidden } from '../core/rules/claims.ts';
import { needsFoundingToken } from '../core/rules/founding.ts';
import { unauthenticated } from '../core/rules/tokens.ts';
import type { App, Gate } from './gate.ts';

function identify(authenticator: Authenticator, header = ''): Grant {
  const space = header.indexOf(' ');
  const scheme = header.slice(0, Math.max(space, 0)).toLowerCase();
  const value = header.slice(space + 1);
  if (scheme === 'bearer') return authenticator.verify(value);
  if (scheme === 'basic') return authenticator.verifyLogin(Buffer.from(value, 'base64').toString());
  throw new Refusal(unauthenticated('is missing', 'Send it as "Authorization: Bearer TOKEN".'));
}

/** On a cluster whose own tokens are passwords, any credential that fails may be a guess at one. */
async function identifyAmongPasswords(
  { authenticator, components, tokens }: Gate,
  request: FastifyRequest,
): Promise<Grant> {
  let grant: Grant;
  try {
    grant = identify(authenticator, request.headers.authorization);
  } catch (error) {
    const isWrong = error instanceof Refusal && error.code === 'UNAUTHENTICATED';
    await request.server.limitGuesses(request, { isWrong });
    throw error;
  }
  if (grant.holder === serverTokenHolder(components.policy.kind)) {
    await request.server.limitGuesses(request, { isWrong: false });
    await tokens.keepServerTokenRevoked();
  }
  return grant;
}

function wrongRole({ role }: Grant, roles: readonly Grant['role'][]): Refusal {
  if (roles.includes('founding')) return new Refusal(needsFoundingToken());
  const needed = roles.find((other) => other !== 'promotion' && other !== 'client');
  const isForOwner = needed === undefined && roles.includes('promotion');
  return new Refusal(
    forbidden(
      `This needs ${isForOwner ? "the admission's promotion token" : `the ${needed ?? 'operator'} role`}, and the token has the ${role} role.`,
      isForOwner
        ? 'Use promotion.token from the answer to POST /v1/join.'
        : `For one that may, run: joingate token create --role ${needed ?? 'operator'}`,
    ),
  );
}

function authorize(request: FastifyRequest, grant: Grant, roles: readonly Grant['role'][]): void {
  if (grant.role === 'operator') return;
  if (grant.role === 'maintenance' && roles.includes('viewer')) return;
  if (!roles.includes(grant.role)) throw wrongRole(grant, roles);
  // On any other route `id` is a member's, and the plan checks that it is the token's own.
  if (grant.role !== 'promotion' || !request.routeOptions.url?.startsWith('/v1/join/')) return;
  if ((request.params as { id?: string }).id !== grant.admissionId) {
    const message = `This promotion token is only for the admission ${grant.admissionId}.`;
    throw new Refusal(forbidden(message, 'Call the URL that came with it.'));
  }
}

/** Checks the token of every route that names roles, before its body is read. */
export function requireTokens(app: App, gate: Gate): void {
  const { authenticator, components } = gate;
  app.decorateRequest('grant', null);
  app.addHook('onRoute', (route) => {
    const { access, answersInOutage = false } = route.config ?? {};
    if (access === undefined) throw new TypeError(`${route.url} does not say who may call it.`);
    if (access === 'anyone') return;
    const isRead = route.method === 'GET' || route.method === 'HEAD';

    route.onRequest = async (request) => {
      const { authorization } = request.headers;
      const grant =
        authorization && isRancher(components.policy.kind)
          ? await identifyAmongPasswords(gate, request)
          : identify(authenticator, authorization);
      request.grant = grant;
      if (isRead) await authenticator.checkRevocation(grant, answersInOutage);
      // A founding has no cluster to ask yet. It checks for itself once it has found one.
      else if (grant.role !== 'founding') await authenticator.checkRevocationBriefly(grant);
      authorize(request, grant, access);
    };
  });
}

export function grantOf({ grant }: FastifyRequest): Grant {
  if (!grant) throw new TypeError('A route that is open to anyone has no grant.');
  return grant;
}

/** For a route that neither a node's own token nor a client's may call. */
export function accessGrantOf(request: FastifyRequest): AccessGrant {
  const grant = grantOf(request);
  if (grant.role === 'promotion' || grant.role === 'founding' || grant.role === 'client') {
    throw new TypeError(`A ${grant.role} token got past its routes.`);
  }
  return grant;
}
