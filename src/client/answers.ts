/** From a gate's HTTP answer to a result or an error. */
import { Problem } from '../contract/problem.ts';
import { parseJson } from '../core/input.ts';
import { SECOND_MS } from '../core/limits.ts';
import { GateRefusal, GateUnreachable } from './errors.ts';
import type { GateResponse } from './transport.ts';

export const isProblem = ({ headers }: GateResponse): boolean =>
  String(headers['content-type']).startsWith('application/problem+json');

export function parseObject(text: string): object | null {
  const value = parseJson(text);
  return typeof value === 'object' ? value : null;
}

export const isUnconfirmed = ({ body }: GateResponse): boolean =>
  (parseObject(body) as Partial<Problem> | null)?.code === 'CHANGE_UNCONFIRMED';

export function errorOf(response: GateResponse): Error {
  const body = parseObject(response.body);
  if (body && isProblem(response) && 'findings' in body && Array.isArray(body.findings)) {
    const retryAfterMs = Number(response.headers['retry-after']) * SECOND_MS;
    return new GateRefusal(body as Problem, Number.isNaN(retryAfterMs) ? undefined : retryAfterMs);
  }
  return new GateUnreachable([`the server answered HTTP ${response.status}, but not as a gate`]);
}

export function resultOf(response: GateResponse): unknown {
  if (response.status === 204) return undefined;
  const body = parseObject(response.body);
  if (body && response.status < 300) return body;
  throw errorOf(response);
}
