/** Answers in the forms that a stock k3s or rke2 server reads. */

import type { FastifyReply } from 'fastify';
import { PROBLEM_TYPES } from '../contract/problem-types.ts';
import type { Status } from '../contract/supervisor.ts';
import type { Member } from '../core/cluster.ts';
import type { Refusal } from '../core/findings.ts';

const REASONS: Partial<Record<number, string>> = {
  400: 'BadRequest',
  401: 'Unauthorized',
  403: 'Forbidden',
  404: 'NotFound',
  429: 'TooManyRequests',
  500: 'InternalError',
};

export function sendStatus(reply: FastifyReply, code: number, text: string): FastifyReply {
  const status: Status = {
    kind: 'Status',
    apiVersion: 'v1',
    metadata: {},
    status: 'Failure',
    message: `joingate: ${text}`,
    reason: REASONS[code] ?? 'ServiceUnavailable',
    code,
  };
  return reply.code(code).send(status);
}

/** One line, for the caller's log. Whatever is wrong with the cluster is a 503 to it. */
export function sendRefusalAsStatus(reply: FastifyReply, refusal: Refusal): FastifyReply {
  const { status } = PROBLEM_TYPES[refusal.code];
  const causes = refusal.findings.map(
    ({ code, message, remedy }) => `${code}: ${message} ${remedy}`,
  );
  return sendStatus(reply, status in REASONS ? status : 503, causes.join(' | '));
}

/** As Go marshals etcd's members: empty fields are left out, and the ID is a bare uint64. */
export function dbInfoText(members: readonly Member[]): string {
  const entries = members.map(({ id, name, peerUrls, clientUrls, role }) => {
    const fields = JSON.stringify({
      name: name || undefined,
      peerURLs: peerUrls,
      clientURLs: clientUrls.length > 0 ? clientUrls : undefined,
      isLearner: role === 'learner' || undefined,
    });
    return `{"ID":${BigInt(`0x${id}`).toString()},${fields.slice(1)}`;
  });
  return `{"members":[${entries.join(',')}]}`;
}
