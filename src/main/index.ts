/** The package's library. */

import type { FastifyInstance } from 'fastify';
import type { GateOptions } from './open.ts';

export * from '../client/index.ts';
export type {
  ClientInfo,
  ClientList,
  ClientRenewRequest,
  ClientRequest,
  ClientRevocation,
  ClientStatus,
  IssuedClient,
} from '../contract/clients.ts';
export type { Finding, MemberRef } from '../contract/common.ts';
export type { Event, EventList, Reconciliation } from '../contract/events.ts';
export type {
  Admissible,
  Admission,
  Credentials,
  JoinRequest,
  JoinStatus,
  Promoted,
  RenewRequest,
} from '../contract/join.ts';
export type { Member, MemberList, Quorum, Removal } from '../contract/members.ts';
export type { Problem } from '../contract/problem.ts';
export type { SnapshotInfo, SnapshotSaved } from '../contract/snapshot.ts';
export type {
  MintedToken,
  Revocation,
  TokenInfo,
  TokenList,
  TokenRequest,
} from '../contract/tokens.ts';
export { UsageError } from '../core/input.ts';
export type { GateOptions };

/**
 * The gate as a Fastify app, with TLS unless `plainHttp` is set. Call `listen` or `inject`, and
 * `close`. Its reconcile timer runs only while it listens.
 */
export async function createApp(options: GateOptions): Promise<FastifyInstance> {
  // A program that wants only the client does not load the server.
  const { openGate } = await import('./open.ts');
  return (await openGate(options, { listens: true })).app;
}
