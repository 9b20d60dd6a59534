import type { Executor } from '../../change/executor.ts';
import { FieldReader, refuseIfAny } from '../../core/findings.ts';
import { actorOf, type AccessGrant, type Grant } from '../../core/grants.ts';
import { InvalidValue } from '../../core/input.ts';
import { MAX_TOKEN_ANCESTORS, MAX_TOKENS_PER_PAGE } from '../../core/limits.ts';
import { planCreateToken, planRevokeToken } from '../../core/plans/tokens.ts';
import type { TokenRecord } from '../../core/records.ts';
import { newRecord, TOKEN_ID_DIGITS, wellFormedId } from '../../core/rules/tokens.ts';
import { minterOf } from '../../core/token-lineage.ts';
import { formatToken } from '../../core/token-text.ts';
import type { Etcd } from '../../store/etcd.ts';
import type { EventLog } from '../../store/events.ts';
import type { Reader } from '../../store/reader.ts';
import { Session } from '../../store/session.ts';
import type { Clock, RandomHex } from '../../store/system.ts';
import type { TokenPage, TokenRecords } from '../../store/token-records.ts';
import { parsePageSize } from '../page-size.ts';
import type { Authenticator } from './authenticator.ts';
import { revokeDescendants } from './descendants.ts';
import { newGrant, type TokenFields } from './new-grant.ts';
import { keepServerTokenRevoked } from './server-token.ts';
import type { ClusterTokens, TokenCodec } from './token-codec.ts';

export interface TokenDependencies {
  codec: TokenCodec;
  clusterTokens: ClusterTokens | null;
  /** Null where a platform ends TLS, so that the gate's own CA is not what callers see. */
  pin: string | null;
  reader: Reader;
  etcd: Etcd;
  tokenRecords: TokenRecords;
  events: EventLog;
  executor: Executor;
  clock: Clock;
  randomHex: RandomHex;
  authenticator: Authenticator;
}

export interface Minted {
  record: TokenRecord;
  token: string;
}

export interface Revoked {
  id: string;
  changed: boolean;
  /** Whether the gate knows of such a token. If not, the ID may have been mistyped. */
  seen: boolean;
  alsoRevoked: string[];
}

function parseAfter(text: string): string {
  if (wellFormedId(text).length === 0) return text;
  throw new InvalidValue("is not a token's ID", 'Give the "next" of the page before.');
}

export class Tokens {
  readonly #dependencies: TokenDependencies;

  constructor(dependencies: TokenDependencies) {
    this.#dependencies = dependencies;
  }

  /** Needs no etcd. The token gets its record when it is first used or revoked. */
  mintOffline(fields: TokenFields, withPin: boolean, notAfter = Infinity): Minted {
    const { clock, randomHex } = this.#dependencies;
    const now = clock.now();
    const grant = newGrant(fields, randomHex(TOKEN_ID_DIGITS), now, notAfter);
    return { record: { ...newRecord(grant), createdAt: now }, token: this.textOf(grant, withPin) };
  }

  textOf(grant: Grant, withPin: boolean): string {
    const { codec, pin } = this.#dependencies;
    return formatToken({ pin: withPin ? pin : null, credential: codec.sign(grant) });
  }

  async mint(fields: TokenFields, caller: AccessGrant): Promise<Minted> {
    const minted = this.mintOffline(fields, true, caller.expiresAt);
    const record = { ...minted.record, createdBy: actorOf(caller) };
    const ancestors = await this.#ancestorsOf(caller);
    await this.#dependencies.executor.record({
      plan: (observation) => planCreateToken(observation, { record, caller, ancestors }),
      grant: caller,
      records: [record.id, ...ancestors].map((id) => ({ kind: 'token', id })),
    });
    return { ...minted, record };
  }

  /** Also revokes every token that was minted through this one. */
  async revoke(id: string, caller: AccessGrant): Promise<Revoked> {
    refuseIfAny(wellFormedId(id));
    const { etcd, events, executor, authenticator, clock } = this.#dependencies;
    const builtIn = this.#builtIn().find((record) => record.id === id);
    const { result: before, observation } = await executor.record({
      plan: (observed) => planRevokeToken(observed, { id, caller, builtIn }),
      grant: caller,
      records: [{ kind: 'token', id }],
    });
    authenticator.forget(id);
    // The token is revoked either way, and its next use or a replica's next start tries this again.
    if (builtIn) await this.keepServerTokenRevoked().catch(() => undefined);

    const session = new Session(etcd, observation.origin.url);
    const mayHaveMinted = !before.grant || before.grant.role === 'operator';
    const { hasAny, revoked } = mayHaveMinted
      ? await revokeDescendants({ session, events, id, actor: actorOf(caller), now: clock.now() })
      : { hasAny: false, revoked: [] };
    for (const descendant of revoked) authenticator.forget(descendant);
    return {
      id,
      changed: before.revokedAt === null || revoked.length > 0,
      seen: before.grant !== null || hasAny,
      alsoRevoked: revoked,
    };
  }

  keepServerTokenRevoked(): Promise<void> {
    return keepServerTokenRevoked(this.#dependencies);
  }

  /** The tokens that have a record and could still be presented, oldest first. */
  async list(): Promise<TokenRecord[]> {
    const stored = await this.#dependencies.tokenRecords.all();
    return this.#current(stored, this.#builtIn()).sort(
      (a, b) => (a.createdAt ?? 0) - (b.createdAt ?? 0),
    );
  }

  /** A part of the list, in the order of the IDs. Expired tokens are left out, so it may be short. */
  async page(query: { limit?: string; after?: string }): Promise<TokenPage> {
    const reader = new FieldReader();
    const parseLimit = parsePageSize(MAX_TOKENS_PER_PAGE);
    const limit = reader.readOptional('limit', query.limit, parseLimit) ?? MAX_TOKENS_PER_PAGE;
    const after = reader.readOptional('after', query.after, parseAfter);
    reader.finish();
    const { records, next } = await this.#dependencies.tokenRecords.page(limit, after);
    const builtIn = this.#builtIn().filter(({ id }) => id > (after ?? '') && id <= (next ?? id));
    const all = this.#current(records, builtIn).sort((a, b) => (a.id < b.id ? -1 : 1));
    const page = all.slice(0, limit);
    return { records: page, next: all.length > limit ? (page.at(-1)?.id ?? null) : next };
  }

  #current(stored: readonly TokenRecord[], builtIn: TokenRecord[]): TokenRecord[] {
    const now = this.#dependencies.clock.now();
    const unstored = builtIn.filter(({ id }) => !stored.some((record) => record.id === id));
    return [...unstored, ...stored].filter(({ keepUntil }) => keepUntil > now);
  }

  /** The IDs of the token that minted this one, of the one that minted that, and so on. */
  async #ancestorsOf({ id }: AccessGrant): Promise<string[]> {
    const ancestors: string[] = [];
    while (ancestors.length < MAX_TOKEN_ANCESTORS) {
      const record = await this.#dependencies.tokenRecords.get(ancestors.at(-1) ?? id);
      const minter = record && minterOf(record);
      if (minter === null) break;
      ancestors.push(minter);
    }
    return ancestors;
  }

  /** An adopted cluster's server token. A stock server's join leaves no record of it. */
  #builtIn(): TokenRecord[] {
    const grant = this.#dependencies.clusterTokens?.serverGrant();
    return grant ? [{ ...newRecord(grant), createdBy: grant.holder }] : [];
  }
}
