/** The log names routes, never URLs, headers or bodies: any of those may hold a secret. */

import type { FastifyReply, FastifyRequest } from 'fastify';
import { pino, stdTimeFunctions, type DestinationStream, type Logger } from 'pino';
import type { Refusal } from '../core/findings.ts';
import { actorOf } from '../core/grants.ts';
import { isIdleSpare } from '../core/rules/spares.ts';
import type { LogLevel } from '../config/setting-table.ts';

const SECRET_FIELDS = ['authorization', 'token', 'secret', 'password', 'csr', 'key'];

export const createLogger = (level: LogLevel, destination?: DestinationStream): Logger =>
  pino(
    {
      level,
      timestamp: stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
      // A second line of defence, for errors that carry their request with them.
      redact: SECRET_FIELDS.flatMap((field) => [field, `*.${field}`, `*.headers.${field}`]),
    },
    destination,
  );

const describe = ({ method, routeOptions, ip, grant }: FastifyRequest): object => ({
  method,
  route: routeOptions.url,
  from: ip,
  actor: grant ? actorOf(grant) : undefined,
});

export function logRefusal(request: FastifyRequest, { code, findings }: Refusal): void {
  // The messages of these two codes quote the request, which may hold a secret.
  const causes = findings.map(({ code: cause, member, field, message }) =>
    cause === 'INVALID_REQUEST' || cause === 'NOT_FOUND'
      ? { code: cause, field }
      : { code: cause, member, message },
  );
  // A spare asks every second for as long as it waits.
  const level = isIdleSpare(findings) ? 'debug' : 'info';
  request.log[level]({ ...describe(request), code, findings: causes }, `refused: ${code}`);
}

/** Reads come every few seconds from balancers and dashboards, so they show only when debugging. */
export function logAnswer(request: FastifyRequest, reply: FastifyReply): void {
  const isChange = request.method !== 'GET' && request.method !== 'HEAD' && reply.statusCode < 400;
  const fields = { status: reply.statusCode, elapsedMs: Math.round(reply.elapsedTime) };
  request.log[isChange ? 'info' : 'debug']({ ...describe(request), ...fields }, 'answered');
}
