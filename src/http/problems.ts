/** Every error is rate-limited, logged and counted, and then sent as an RFC 9457 problem. */

import { STATUS_CODES } from 'node:http';
import type { Duplex } from 'node:stream';
import rateLimit from '@fastify/rate-limit';
import type { FastifyError, FastifyReply, FastifyRequest } from 'fastify';
import { PROBLEM_MEDIA_TYPE, PROBLEM_TYPES, problemType } from '../contract/problem-types.ts';
import type { Problem } from '../contract/problem.ts';
import { refOf } from '../core/cluster.ts';
import { formatDuration } from '../core/durations.ts';
import { invalidField, Refusal, type Cause } from '../core/findings.ts';
import {
  MAX_BODY_BYTES,
  MAX_SEND_MS,
  SECOND_MS,
  MAX_FAILED_TOKENS_PER_MINUTE,
  MINUTE_MS,
} from '../core/limits.ts';
import type { App } from './gate.ts';
import { logRefusal } from './log.ts';
import type { Metrics } from './metrics.ts';

function problemOf({ code, retryable, message, findings, replaced }: Refusal): Problem {
  return {
    type: problemType(code),
    ...PROBLEM_TYPES[code],
    code,
    retryable,
    detail: message,
    findings: [...findings],
    ...(replaced.length > 0 && { replaced: replaced.map(refOf) }),
  };
}

export function sendProblem(reply: FastifyReply, refusal: Refusal): FastifyReply {
  const problem = problemOf(refusal);
  if (refusal.retryable) {
    reply.header('retry-after', Math.max(1, Math.ceil((refusal.retryAfterMs ?? 0) / SECOND_MS)));
  }
  if (refusal.code === 'UNAUTHENTICATED') reply.header('www-authenticate', 'Bearer');
  return reply.code(problem.status).type(PROBLEM_MEDIA_TYPE).send(JSON.stringify(problem));
}

const tooLarge = (field: string, message: string): Cause => ({
  code: 'TOO_LARGE',
  field,
  message,
  remedy: 'Send only what GET /openapi.json describes.',
});

const malformed = (field: string, problem: string): Cause =>
  invalidField(field, problem, 'Send a well-formed HTTP/1.1 request with a JSON body.');

const noSuchRoute = (method: string): Refusal =>
  new Refusal({
    code: 'NOT_FOUND',
    // The path is not repeated: people put tokens there.
    message: `No ${method} route has this path.`,
    remedy: 'GET /openapi.json lists the routes.',
  });

export const internalError = (requestId: string): Refusal =>
  new Refusal({
    code: 'INTERNAL',
    message: `The gate failed. Its log has the cause, under the request ID ${requestId}.`,
    remedy: 'Try again. If it fails again, report it as a bug, with that part of the log.',
  });

/** Null if the error is the gate's own fault. */
export function asRefusal(error: Error & Partial<FastifyError>): Refusal | null {
  if (error instanceof Refusal) return error;
  if (error.code === 'FST_ERR_CTP_BODY_TOO_LARGE') {
    return new Refusal(tooLarge('body', `The body is larger than ${MAX_BODY_BYTES} bytes.`));
  }
  if (error.code === 'FST_ERR_BAD_URL' || error.code === 'FST_ERR_MAX_PARAM_LENGTH') {
    return new Refusal(malformed('path', 'has a broken percent escape, or is too long'));
  }
  if (error.code === 'FST_ERR_CTP_INVALID_MEDIA_TYPE') {
    return new Refusal(invalidField('Content-Type', 'is no media type', 'Use application/json.'));
  }
  const isCallers = error.statusCode !== undefined && error.statusCode < 500;
  return isCallers ? new Refusal(malformed('body', 'was not received whole')) : null;
}

function socketCause(code: string | undefined): Cause {
  if (code === 'HPE_HEADER_OVERFLOW') return tooLarge('headers', 'The headers are too large.');
  return code === 'ERR_HTTP_REQUEST_TIMEOUT'
    ? malformed('request', `was not sent within ${formatDuration(MAX_SEND_MS)}`)
    : malformed('request', 'is not HTTP');
}

/** Answers input that Node could not parse as a request, so that Fastify never saw it. */
export function answerOnSocket(error: { code?: string }, socket: Duplex): void {
  if (socket.writable && error.code !== 'ECONNRESET') {
    const problem = problemOf(new Refusal(socketCause(error.code)));
    const body = JSON.stringify(problem);
    socket.write(
      `HTTP/1.1 ${problem.status} ${STATUS_CODES[problem.status] ?? ''}\r\n` +
        `Content-Type: ${PROBLEM_MEDIA_TYPE}\r\nContent-Length: ${Buffer.byteLength(body)}\r\n` +
        `Connection: close\r\n\r\n${body}`,
    );
  }
  socket.destroy();
}

export type ToRefusal = (request: FastifyRequest, error: Error) => Promise<Refusal>;

declare module 'fastify' {
  interface FastifyInstance {
    /** For a route whose errors have another format than RFC 9457. */
    refuse: ToRefusal;
  }
}

function tooManyFailures(address: string, retryAfterMs: number, cause: Refusal): Refusal {
  const refusal = new Refusal({
    code: 'RATE_LIMITED',
    message: `Over ${MAX_FAILED_TOKENS_PER_MINUTE} tokens from ${address} have failed within a minute, and so did this one. ${cause.message}`,
    remedy: `A valid token works at once. ${cause.findings[0]?.remedy ?? ''}`,
  });
  refusal.retryAfterMs = retryAfterMs;
  return refusal;
}

export async function handleRefusals(app: App, metrics: Metrics): Promise<void> {
  await app.register(rateLimit, { global: false });
  // Only failures are counted and limited, so a valid token behind the same balancer always passes.
  const countFailure = app.createRateLimit({
    max: MAX_FAILED_TOKENS_PER_MINUTE,
    timeWindow: MINUTE_MS,
  });

  async function limited(request: FastifyRequest, refusal: Refusal): Promise<Refusal> {
    if (refusal.code !== 'UNAUTHENTICATED') return refusal;
    const count = await countFailure(request);
    return !count.isAllowed && count.isExceeded
      ? tooManyFailures(request.ip, count.ttl, refusal)
      : refusal;
  }

  const refuse: ToRefusal = async (request, error) => {
    const known = asRefusal(error);
    if (!known) request.log.error({ err: error }, 'failed');
    const refusal = await limited(request, known ?? internalError(request.id));
    logRefusal(request, refusal);
    metrics.countRefusal(refusal.code);
    return refusal;
  };

  app.decorate('refuse', refuse);
  app.setErrorHandler(async (error: Error, request, reply) =>
    sendProblem(reply, await refuse(request, error)),
  );
  app.setNotFoundHandler((request) => {
    throw noSuchRoute(request.method);
  });
}
