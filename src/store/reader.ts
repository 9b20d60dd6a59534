import { awaitedFounders } from './awaited-founders.ts';
import type { EtcdAccess, Seed } from './endpoints.ts';
import { otherCluster, unreachable } from './faults.ts';
import { EtcdFault, orFault, type Query, type RangeAnswer } from './etcd.ts';

/** The member that answered last gets this long before all the others are asked too. */
const HEAD_START_MS = 50;
/** How long a read waits for a linearizable answer before it takes the newest stale one. */
const CURRENT_TIMEOUT_MS = 120;

export interface ReadResult extends RangeAnswer {
  url: string;
  linearizable: boolean;
}

interface Heard {
  faults: Map<string, EtcdFault>;
  /** From any cluster. */
  answers: ReadResult[];
}

const bestFrom = (clusterId: string | null, { answers }: Heard): ReadResult | undefined =>
  answers
    .filter((answer) => answer.clusterId === clusterId)
    .sort((a, b) => Number(b.linearizable) - Number(a.linearizable) || b.revision - a.revision)[0];

/** The first answer, or undefined once every read has come back empty. */
const firstAnswer = (reads: Promise<ReadResult | undefined>[]): Promise<ReadResult | undefined> =>
  new Promise((resolve, reject) => {
    const passOn = (result: ReadResult | undefined): void => result && resolve(result);
    Promise.all(reads.map((read) => read.then(passOn))).then(() => resolve(undefined), reject);
  });

/** Reads for callers that have not observed the cluster first. No single member can delay them. */
export class Reader {
  readonly #access: EtcdAccess;
  readonly #observe: () => Promise<unknown>;

  /** `observe` decides which cluster to follow. It is called only when more than one may be meant. */
  constructor(access: EtcdAccess, observe: () => Promise<unknown>) {
    this.#access = access;
    this.#observe = observe;
  }

  /** Linearizable while there is a quorum; without one, the newest copy that any member has. */
  async read(query: Query, currentTimeoutMs = CURRENT_TIMEOUT_MS): Promise<ReadResult> {
    const { clock, endpoints } = this.#access;
    const heard: Heard = { faults: new Map(), answers: [] };
    const { preferred } = endpoints;
    const quick =
      preferred && (await clock.within(HEAD_START_MS, this.#ask(preferred, query, heard)));
    if (quick) return quick;

    const seeds = endpoints.seeds();
    const found = await this.#race(seeds, query, currentTimeoutMs, heard);
    const expected = endpoints.clusterId ?? found?.clusterId;
    const isSettled = endpoints.clusterId !== null && found !== undefined;
    const isInDoubt = !isSettled && heard.answers.some(({ clusterId }) => clusterId !== expected);
    if (isInDoubt) await this.#observe();
    const result = isInDoubt ? bestFrom(endpoints.clusterId, heard) : found;
    if (!result) {
      const awaited = await awaitedFounders(this.#access, heard.faults);
      throw awaited ?? unreachable(await Promise.all(seeds), heard.faults);
    }
    if (result.linearizable) endpoints.preferred = result.url;
    return result;
  }

  async #race(
    seeds: Promise<Seed>[],
    query: Query,
    currentTimeoutMs: number,
    heard: Heard,
  ): Promise<ReadResult | undefined> {
    const { clock, endpoints } = this.#access;
    const copies: Promise<unknown>[] = [];
    const current = this.#askAll(seeds, (url) => this.#ask(url, query, heard));
    const anyCopy = this.#askAll(seeds, (url) => {
      const copy = this.#ask(url, { ...query, serializable: true }, heard);
      copies.push(copy);
      return copy;
    });
    const found =
      (await clock.within(currentTimeoutMs, current)) ??
      bestFrom(endpoints.clusterId ?? heard.answers[0]?.clusterId ?? null, heard) ??
      (await firstAnswer([current, anyCopy]));
    // A replica that has just started must not take the quickest cluster for the right one.
    if (endpoints.clusterId === null) await clock.within(CURRENT_TIMEOUT_MS, Promise.all(copies));
    return found;
  }

  #askAll(
    seeds: Promise<Seed>[],
    ask: (url: string) => Promise<ReadResult | undefined>,
  ): Promise<ReadResult | undefined> {
    const { endpoints } = this.#access;
    const learned = [...endpoints.learned, ...(endpoints.joiner ? [endpoints.joiner] : [])];
    const askSeed = async (seed: Promise<Seed>): Promise<ReadResult | undefined> =>
      firstAnswer((await seed).urls.filter((url) => !learned.includes(url)).map(ask));
    return firstAnswer([...learned.map(ask), ...seeds.map(askSeed)]);
  }

  async #ask(url: string, query: Query, heard: Heard): Promise<ReadResult | undefined> {
    const { etcd, endpoints, timeoutMs } = this.#access;
    const answer = await orFault(etcd.range(url, query, timeoutMs));
    if (answer instanceof EtcdFault) {
      heard.faults.set(url, answer);
      return undefined;
    }
    const result = { ...answer, url, linearizable: query.serializable !== true };
    heard.answers.push(result);
    if (answer.clusterId === (endpoints.clusterId ?? answer.clusterId)) return result;
    heard.faults.set(url, otherCluster(answer.clusterId));
    return undefined;
  }
}
