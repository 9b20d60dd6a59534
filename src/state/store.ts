import type { Policy } from '../core/policy.ts';
import { unreachable, type Endpoints } from './endpoints.ts';
import {
  EtcdFault,
  orFault,
  type Clock,
  type Etcd,
  type Query,
  type RangeAnswer,
} from './ports.ts';

/** How long the member that answered last may keep the question to itself. */
const HEAD_START_MS = 50;
/** How long a read waits for a current answer before it takes the newest copy. */
const CURRENT_PATIENCE_MS = 120;

export interface Reading extends RangeAnswer {
  url: string;
  linearizable: boolean;
}

/** The first answer, or undefined once every attempt has come back empty. */
const firstAnswer = (attempts: Promise<Reading | undefined>[]): Promise<Reading | undefined> =>
  new Promise((resolve, reject) => {
    const passOn = (reading: Reading | undefined): void => reading && resolve(reading);
    Promise.all(attempts.map((attempt) => attempt.then(passOn))).then(
      () => resolve(undefined),
      reject,
    );
  });

/** Reads for callers that have not looked at the members first. No one member can hold them up. */
export class Store {
  readonly #etcd: Etcd;
  readonly #clock: Clock;
  readonly #endpoints: Endpoints;
  readonly #timeoutMs: number;

  constructor(etcd: Etcd, clock: Clock, endpoints: Endpoints, policy: Policy) {
    this.#etcd = etcd;
    this.#clock = clock;
    this.#endpoints = endpoints;
    this.#timeoutMs = policy.probeTimeoutMs;
  }

  /** Linearizable while there is a quorum; without one, the newest copy that any member has. */
  async read(query: Query, patienceMs = CURRENT_PATIENCE_MS): Promise<Reading> {
    const tried = new Map<string, EtcdFault | null>();
    const { preferred } = this.#endpoints;
    const quick =
      preferred && (await this.#clock.within(HEAD_START_MS, this.#ask(preferred, query, tried)));
    if (quick) return quick;

    const copies: Reading[] = [];
    const current = this.#askAll(tried, (url) => this.#ask(url, query, tried));
    const anyCopy = this.#askAll(tried, async (url) => {
      const copy = await this.#ask(url, { ...query, serializable: true }, tried);
      if (copy) copies.push(copy);
      return copy;
    });
    const reading =
      (await this.#clock.within(patienceMs, current)) ??
      copies.sort((a, b) => b.revision - a.revision)[0] ??
      (await firstAnswer([current, anyCopy]));
    if (!reading) throw unreachable(tried);
    if (reading.linearizable) this.#endpoints.preferred = reading.url;
    return reading;
  }

  #askAll(
    tried: Map<string, EtcdFault | null>,
    ask: (url: string) => Promise<Reading | undefined>,
  ): Promise<Reading | undefined> {
    const { learned } = this.#endpoints;
    const seeds = this.#endpoints.seeds().map(async (seed) => {
      const { endpoint, urls } = await seed;
      if (urls.length === 0) tried.set(endpoint, null);
      return firstAnswer(urls.filter((url) => !learned.includes(url)).map(ask));
    });
    return firstAnswer([...learned.map(ask), ...seeds]);
  }

  async #ask(
    url: string,
    query: Query,
    tried: Map<string, EtcdFault | null>,
  ): Promise<Reading | undefined> {
    const answer = await orFault(this.#etcd.range(url, query, this.#timeoutMs));
    if (answer instanceof EtcdFault) {
      tried.set(url, answer);
      return undefined;
    }
    const { clusterId } = this.#endpoints;
    if (clusterId !== null && answer.clusterId !== clusterId) {
      tried.set(
        url,
        new EtcdFault('unavailable', `it is in the other cluster ${answer.clusterId}`),
      );
      return undefined;
    }
    return { ...answer, url, linearizable: query.serializable !== true };
  }
}
