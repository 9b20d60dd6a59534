import type { FastifyReply, FastifyRequest } from 'fastify';
import { MAX_OTHER_WAITERS, MAX_WAIT_MS, MAX_WAITERS, SECOND_MS } from '../core/limits.ts';
import { NO_WAIT, type WaitTimeout } from '../change/long-poll.ts';
import type { Caller } from '../services/members/maintenance.ts';
import type { Drain } from './drain.ts';
import type { App } from './gate.ts';
import { Quota } from './quota.ts';

const WAIT = /(?:^|,)\s*wait\s*=\s*"?(\d+)"?\s*(?:[,;]|$)/i;

declare module 'fastify' {
  interface FastifyInstance {
    /** By route. */
    waiters: Map<string, Quota>;
  }
}

export function limitWaiters(app: App): void {
  app.decorate('waiters', new Map<string, Quota>());
}

function waitersOf({ server, routeOptions: { url = '' } }: FastifyRequest): Quota {
  const max = url === '/v1/join' ? MAX_WAITERS : MAX_OTHER_WAITERS;
  const remedy = 'Try again in a moment, or ask without Prefer: wait.';
  const quota = server.waiters.get(url) ?? new Quota(max, `waiting at ${url}`, remedy);
  server.waiters.set(url, quota);
  return quota;
}

/**
 * From `Prefer: wait`. As RFC 7240 has it, a preference that is not understood is ignored. The
 * request is counted and timed from here, before any work is spent on it.
 */
export function waitTimeoutOf(
  request: FastifyRequest,
  reply: FastifyReply,
  drain: Drain,
): WaitTimeout {
  const seconds = Number(WAIT.exec(String(request.headers.prefer))?.[1] ?? 0);
  if (seconds === 0 || drain.hasBegun) return NO_WAIT;
  waitersOf(request).hold(reply);
  const waitMs = Math.min(seconds * SECOND_MS, MAX_WAIT_MS);
  reply.header('preference-applied', `wait=${waitMs / SECOND_MS}`);

  const over = new AbortController();
  const end = (): void => {
    clearTimeout(timer);
    drain.signal.removeEventListener('abort', end);
    over.abort();
  };
  const timer = setTimeout(end, waitMs);
  drain.signal.addEventListener('abort', end);
  reply.raw.once('close', end);
  return { waitMs, signal: over.signal };
}

/** For a request that must not take effect once its caller has gone. */
export const callerOf = (request: FastifyRequest, reply: FastifyReply, drain: Drain): Caller => ({
  waitTimeout: waitTimeoutOf(request, reply, drain),
  hasGone: () => reply.raw.destroyed,
});
