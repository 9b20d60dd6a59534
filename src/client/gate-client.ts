import type {
  ClientList,
  ClientRenewRequest,
  ClientRequest,
  ClientRevocation,
  ClientStatus,
  IssuedClient,
} from '../contract/clients.ts';
import type { EventList, Reconciliation } from '../contract/events.ts';
import type { FoundedRequest, FoundRequest, FoundResult } from '../contract/founding.ts';
import type {
  Admissible,
  Admission,
  JoinRequest,
  JoinStatus,
  Promoted,
  RenewRequest,
} from '../contract/join.ts';
import type {
  MaintenanceEnd,
  MaintenanceRequest,
  MaintenanceResult,
} from '../contract/maintenance.ts';
import type { Member, MemberList, Removal } from '../contract/members.ts';
import type { RejoinRequest } from '../contract/rejoin.ts';
import type {
  RolloutAbort,
  RolloutStart,
  RolloutStatus,
  Turn,
  TurnRequest,
  TurnResult,
} from '../contract/rollout.ts';
import type { SnapshotInfo, SnapshotSaved } from '../contract/snapshot.ts';
import type { DesiredState } from '../contract/sync.ts';
import type { MintedToken, Revocation, TokenList, TokenRequest } from '../contract/tokens.ts';
import { SECOND_MS } from '../core/limits.ts';
import type { NodeReport } from '../core/node-report.ts';
import { errorOf, parseObject, resultOf } from './answers.ts';
import { snapshotOf, type Snapshot } from './snapshot.ts';
import type { GateRequest, Transport } from './transport.ts';

const WARM_UP_MS = 500;
const READ_TIMEOUT_MS = 10 * SECOND_MS;
/** The members may have to hash their databases twice. */
const DIAGNOSIS_TIMEOUT_MS = 30 * SECOND_MS;
/** A change may have to prove a member dead, and finish what another replica left open. */
const CHANGE_TIMEOUT_MS = 20 * SECOND_MS;
/** Longer than the gate waits for a silent member, so that it can turn to another. */
const SNAPSHOT_TIMEOUT_MS = 30 * SECOND_MS;

export interface CallOptions {
  signal?: AbortSignal;
  /** For each server, on top of `waitSeconds`. */
  timeoutMs?: number;
}

export interface WaitOptions extends CallOptions {
  /** Long poll: the gate waits up to this long, at most 25 s, for a retryable refusal to clear. */
  waitSeconds?: number;
}

type Query = Record<string, string | number | boolean | undefined>;

function withQuery(path: string, query: Query): string {
  const given = Object.entries(query).filter(([, value]) => value !== undefined && value !== false);
  const pairs = given.map(([key, value]) => `${key}=${encodeURIComponent(String(value))}`);
  return pairs.length > 0 ? `${path}?${pairs.join('&')}` : path;
}

const item = (collection: string, id: string): string =>
  `/v1/${collection}/${encodeURIComponent(id)}`;

/**
 * The gate's API. A method makes one request, and throws GateRefusal, GateUnreachable or
 * GateUntrusted.
 */
export class GateClient {
  readonly #transport: Transport;
  readonly #token: string;

  constructor(transport: Transport, token: string) {
    this.#transport = transport;
    this.#token = token;
  }

  /** The same connections under another token, such as an admission's promotion token. */
  withToken(token: string): GateClient {
    return new GateClient(this.#transport, token);
  }

  /** Verifies a server and opens a connection, so that the first real request need not. */
  async warmUp(): Promise<void> {
    await this.answers({ timeoutMs: WARM_UP_MS });
  }

  /** Whether a server is there, whatever the state of its cluster. */
  answers({ signal, timeoutMs = READ_TIMEOUT_MS }: CallOptions = {}): Promise<boolean> {
    const ping = { method: 'GET', path: '/ping', headers: {}, timeoutMs, signal } as const;
    return this.#transport.send(ping).then(
      () => true,
      () => false,
    );
  }

  join(request: JoinRequest, options?: WaitOptions): Promise<Admission> {
    return this.#call('POST', '/v1/join', request, options);
  }

  /** The dry run of a join. */
  check(request: JoinRequest, options?: WaitOptions): Promise<Admissible> {
    return this.#call('POST', '/v1/join?dryRun=true', request, options);
  }

  /** Under a founding token. */
  found(request: FoundRequest, options?: CallOptions): Promise<FoundResult> {
    return this.#call('POST', '/v1/found', request, options);
  }

  /** Once the founder's etcd runs, under the callback token that `found` gave. */
  founded(id: string, request: FoundedRequest, options?: WaitOptions): Promise<Admission> {
    return this.#call('POST', `${item('join', id)}/founded`, request, options);
  }

  joinStatus(id: string, options?: CallOptions): Promise<JoinStatus> {
    return this.#call('GET', item('join', id), null, options);
  }

  promote(id: string, options?: WaitOptions): Promise<Promoted> {
    return this.#call('POST', `${item('join', id)}/promote`, null, options);
  }

  renew(id: string, request: RenewRequest, options?: CallOptions): Promise<Admission> {
    return this.#call('POST', `${item('join', id)}/renew`, request, options);
  }

  /** With `waitSeconds`, the answer is held back while its tag would be `known`. */
  desiredState(id: string, options: WaitOptions & { known?: string } = {}): Promise<DesiredState> {
    const path = withQuery(`${item('join', id)}/desired-state`, { known: options.known });
    return this.#call('GET', path, null, options);
  }

  reportNode(id: string, report: NodeReport, options?: CallOptions): Promise<void> {
    return this.#call('POST', `${item('join', id)}/report`, report, options);
  }

  /** For certificates that were signed offline, or before serials were kept. */
  recordCertificates(id: string, certificates: string[], options?: CallOptions): Promise<void> {
    return this.#call('POST', `${item('join', id)}/certificates`, { certificates }, options);
  }

  /** After a recovery, under the promotion token of the node's old admission. */
  rejoin(id: string, request: RejoinRequest, options?: WaitOptions): Promise<Admission> {
    return this.#call('POST', `${item('join', id)}/rejoin`, request, options);
  }

  /** The dry run of a rejoin. */
  checkRejoin(id: string, request: RejoinRequest, options?: WaitOptions): Promise<Admissible> {
    return this.#call('POST', `${item('join', id)}/rejoin?dryRun=true`, request, options);
  }

  withdraw(id: string, options?: CallOptions): Promise<void> {
    return this.#call('DELETE', item('join', id), null, options);
  }

  /** Removes the node's own member, under its promotion token. */
  leave(id: string, options: WaitOptions & { dryRun?: boolean } = {}): Promise<Removal> {
    const path = withQuery(`${item('join', id)}/leave`, { dryRun: options.dryRun });
    return this.#call('POST', path, null, options);
  }

  members(options?: CallOptions): Promise<MemberList> {
    return this.#call('GET', '/v1/members', null, options);
  }

  /** As `members`, but the gate also reads each voter's metrics and compares their data. */
  diagnose(options?: CallOptions): Promise<MemberList> {
    const timeoutMs = options?.timeoutMs ?? DIAGNOSIS_TIMEOUT_MS;
    return this.#call('GET', '/v1/members?thorough=true', null, { ...options, timeoutMs });
  }

  member(id: string, options?: CallOptions): Promise<Member> {
    return this.#call('GET', item('members', id), null, options);
  }

  removeMember(
    id: string,
    options: WaitOptions & { dryRun?: boolean; force?: boolean } = {},
  ): Promise<Removal> {
    const { dryRun, force } = options;
    return this.#call('DELETE', withQuery(item('members', id), { dryRun, force }), null, options);
  }

  /** With a node's own token, `id` may be `self`. */
  beginMaintenance(
    id: string,
    request: MaintenanceRequest = {},
    options?: WaitOptions,
  ): Promise<MaintenanceResult> {
    return this.#call('PUT', `${item('members', id)}/maintenance`, request, options);
  }

  endMaintenance(
    id: string,
    request: MaintenanceEnd = {},
    options?: WaitOptions,
  ): Promise<MaintenanceResult> {
    const path = withQuery(`${item('members', id)}/maintenance`, { ...request });
    return this.#call('DELETE', path, null, options);
  }

  rollout(options?: CallOptions): Promise<RolloutStatus> {
    return this.#call('GET', '/v1/rollout', null, options);
  }

  startRollout(
    options: CallOptions & { dryRun?: boolean; force?: boolean } = {},
  ): Promise<RolloutStart> {
    const { dryRun, force } = options;
    return this.#call('POST', withQuery('/v1/rollout', { dryRun, force }), null, options);
  }

  abortRollout(options?: CallOptions): Promise<RolloutAbort> {
    return this.#call('DELETE', '/v1/rollout', null, options);
  }

  /** A node's part in a rollout, under its own token. */
  takeTurn(id: string, request: TurnRequest, options?: WaitOptions): Promise<Turn> {
    return this.#call('POST', `${item('join', id)}/turn`, request, options);
  }

  endTurn(id: string, result: TurnResult, options?: WaitOptions): Promise<void> {
    return this.#call('POST', `${item('join', id)}/turn/result`, result, options);
  }

  events(options: CallOptions & { limit?: number; before?: string } = {}): Promise<EventList> {
    const { limit, before } = options;
    return this.#call('GET', withQuery('/v1/events', { limit, before }), null, options);
  }

  reconcile(options?: CallOptions): Promise<Reconciliation> {
    return this.#call('POST', '/v1/reconcile', null, options);
  }

  createToken(request: TokenRequest = {}, options?: CallOptions): Promise<MintedToken> {
    return this.#call('POST', '/v1/tokens', request, options);
  }

  /** All of them, or one page with `limit` or `after`. */
  tokens(options: CallOptions & { limit?: number; after?: string } = {}): Promise<TokenList> {
    const { limit, after } = options;
    return this.#call('GET', withQuery('/v1/tokens', { limit, after }), null, options);
  }

  async revokeToken(id: string, options?: CallOptions): Promise<void> {
    await this.#call('DELETE', item('tokens', id), null, options);
  }

  issueClient(request: ClientRequest, options?: CallOptions): Promise<IssuedClient> {
    return this.#call('POST', '/v1/clients', request, options);
  }

  /** The dry run of `issueClient`. */
  async checkClient(request: ClientRequest, options?: CallOptions): Promise<void> {
    await this.#call('POST', '/v1/clients?dryRun=true', request, options);
  }

  clients(options?: CallOptions): Promise<ClientList> {
    return this.#call('GET', '/v1/clients', null, options);
  }

  client(name: string, options?: CallOptions): Promise<ClientStatus> {
    return this.#call('GET', item('clients', name), null, options);
  }

  /** Under the token that came with the client's last certificate, or an operator's. */
  renewClient(
    name: string,
    request: ClientRenewRequest,
    options?: CallOptions,
  ): Promise<IssuedClient> {
    return this.#call('POST', `${item('clients', name)}/renew`, request, options);
  }

  revokeClient(name: string, options?: CallOptions): Promise<ClientRevocation> {
    return this.#call('DELETE', item('clients', name), null, options);
  }

  /**
   * Resolves as the snapshot begins. `timeoutMs` limits each silence, not the whole. With
   * `record: false` it does not count as saved until `recordSnapshot` is called.
   */
  async snapshot(options: CallOptions & { record?: boolean } = {}): Promise<Snapshot> {
    const { signal, timeoutMs = SNAPSHOT_TIMEOUT_MS, record = true } = options;
    const response = await this.#transport.send({
      method: 'GET',
      path: record ? '/v1/snapshot' : '/v1/snapshot?record=false',
      headers: { authorization: `Bearer ${this.#token}` },
      streams: true,
      timeoutMs,
      signal,
    });
    const info = parseObject(String(response.headers['joingate-snapshot'])) as SnapshotInfo | null;
    if (response.stream && info) return snapshotOf(info, response.stream, timeoutMs, signal);
    response.stream?.on('error', () => undefined).destroy();
    throw errorOf(response);
  }

  recordSnapshot(options?: CallOptions): Promise<SnapshotSaved> {
    return this.#call('POST', '/v1/snapshot/saved', null, options);
  }

  /** Revokes, and says what ended. Undefined from a gate of version 0.1, which does not say. */
  revokeTokenWithReport(id: string, options?: CallOptions): Promise<Revocation | undefined> {
    const prefer = 'return=representation';
    return this.#call('DELETE', item('tokens', id), null, { ...options, prefer });
  }

  close(): Promise<void> {
    return this.#transport.close();
  }

  async #call<T>(
    method: GateRequest['method'],
    path: string,
    body: object | null,
    { signal, timeoutMs, waitSeconds = 0, prefer }: WaitOptions & { prefer?: string } = {},
  ): Promise<T> {
    const workMs = timeoutMs ?? (method === 'GET' ? READ_TIMEOUT_MS : CHANGE_TIMEOUT_MS);
    const response = await this.#transport.send({
      method,
      path,
      headers: {
        authorization: `Bearer ${this.#token}`,
        ...(body && { 'content-type': 'application/json' }),
        ...(prefer !== undefined && { prefer }),
        ...(waitSeconds > 0 && { prefer: `wait=${waitSeconds}` }),
      },
      ...(body && { body: JSON.stringify(body) }),
      timeoutMs: workMs + waitSeconds * SECOND_MS,
      signal,
    });
    return resultOf(response) as T;
  }
}
