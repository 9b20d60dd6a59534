import { GateClient } from '../client/gate-client.ts';
import type { Transport } from '../client/transport.ts';
import type { Admission, Credentials, JoinRequest, Promotion } from '../contract/join.ts';
import type { MintedToken, TokenRequest } from '../contract/tokens.ts';
import type { FoundingTokenRequest } from '../core/founding.ts';
import type { OfflineRenewFields } from '../core/joiner.ts';
import type { ClusterKind } from '../core/names.ts';
import type { KnownMember, SignsOfLife } from '../core/plans/recover.ts';
import type { FormerCluster } from '../core/plans/recovered-voter.ts';
import { parseToken } from '../core/token-text.ts';
import type { GateContact } from './node-record.ts';

export interface ReissueRequest extends OfflineRenewFields {
  /** The node's current promotion token, expired or not, whose limits the new one keeps. */
  promotionToken: string | null;
}

/**
 * The gate, run inside a command from its folder (`--dir`). It listens nowhere.
 * Its methods throw a Refusal where the API would answer with a problem.
 */
export interface LocalGate {
  readonly kind: ClusterKind;
  readonly endpoints: readonly string[];
  /** Names the CA of the members' server certificates, and then those from before a rotation. */
  readonly caIds: readonly string[];
  /** Reaches the routes. Closing it closes the gate. */
  readonly transport: Transport;
  /** A token for `transport` that names this host's user in events. */
  operatorToken(): string;

  /** The configured endpoints at which anything accepts a connection. */
  answeringEndpoints(): Promise<string[]>;
  /** Who answers, at the endpoints and among `known`. It needs no quorum, and no member at all. */
  probeForLife(known: readonly KnownMember[]): Promise<SignsOfLife>;
  /** Records the running first member as an admission. May be repeated. */
  recordFounder(request: JoinRequest): Promise<Admission>;
  /**
   * Records the running etcd of this node as the only voter of a recovered cluster. May be repeated,
   * and its refusal is retryable while etcd starts. A new key first needs `prepareFounder`.
   *
   * `former` names each cluster that this one replaces: that of the node's old data, and the one that
   * answered last, with its voters. A snapshot alone knows nothing of what happened after it.
   */
  recordRecovery(request: JoinRequest, former?: readonly FormerCluster[]): Promise<Admission>;

  // These need no etcd.
  createFoundingToken(request: FoundingTokenRequest, options: { pin: boolean }): MintedToken;
  createToken(request: TokenRequest, options: { pin: boolean }): MintedToken;
  prepareFounder(
    request: JoinRequest,
  ): Promise<Pick<Admission, 'etcdConfig' | 'listeners' | 'credentials'>>;
  reissue(request: ReissueRequest): Promise<{ credentials: Credentials; promotion: Promotion }>;
}

export const operatorClient = (gate: LocalGate): GateClient =>
  new GateClient(gate.transport, gate.operatorToken());

/** The gate's folder knows no URL. With the pin, one that is given later can be verified. */
export function contactOf(gate: LocalGate): GateContact {
  const { pin } = parseToken(gate.createToken({ ttlSeconds: 1 }, { pin: true }).token);
  return { servers: [], ca: null, pin };
}
