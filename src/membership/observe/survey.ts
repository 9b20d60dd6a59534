import { canonicalIp, canonicalUrl, hostAndPort } from '../../core/addresses.ts';
import type { Endpoints, Seed } from '../../state/endpoints.ts';
import { TURN_KEY } from '../../state/keys.ts';
import {
  EtcdFault,
  orFault,
  timedOut,
  type Clock,
  type Etcd,
  type ListedMember,
  type PeerAnswer,
  type Status,
} from '../../state/ports.ts';

/** For a URL that has just been waited for in vain: enough for it to answer if it has recovered. */
const SECOND_CHANCE_MS = 100;

/** What one client URL said. */
export interface Report {
  url: string;
  status: Status;
  latencyMs: number;
  /** Null from a learner, which lists nobody. */
  members: ListedMember[] | null;
  /** Null if it served a linearizable read, which proves that it is in touch with a quorum. */
  outOfTouch: EtcdFault | null;
}

export interface SurveyDependencies {
  etcd: Etcd;
  clock: Clock;
  endpoints: Endpoints;
  timeoutMs: number;
}

/**
 * Probes every URL that leads to the cluster, all at once, each against its own deadline. A member
 * is probed as soon as any list names it, so no silent endpoint delays the discovery of another.
 */
export class Survey {
  readonly seeds: Seed[] = [];
  readonly reports = new Map<string, Report | EtcdFault>();
  readonly peers = new Map<string, PeerAnswer | EtcdFault>();
  readonly addresses = new Map<string, string[]>();

  readonly #dependencies: SurveyDependencies;
  readonly #knownSilent: ReadonlySet<string>;
  readonly #started = new Set<string>();
  readonly #awaitedInVain = new Set<string>();
  #pending: Promise<unknown>[] = [];

  constructor(dependencies: SurveyDependencies, knownSilent: ReadonlySet<string>) {
    this.#dependencies = dependencies;
    this.#knownSilent = knownSilent;
  }

  /** The URLs that used up their deadline, failed only after a wait, or stayed behind. */
  silentUrls(): string[] {
    const isTimeout = (outcome: unknown): boolean =>
      outcome instanceof EtcdFault && outcome.kind === 'timeout';
    return [...this.reports, ...this.peers]
      .filter(([url, outcome]) => isTimeout(outcome) || this.#awaitedInVain.has(url))
      .map(([url]) => url);
  }

  timeoutFor(url: string): number {
    const { timeoutMs } = this.#dependencies;
    return this.#knownSilent.has(url) ? Math.min(SECOND_CHANCE_MS, timeoutMs) : timeoutMs;
  }

  giveUpOn(url: string): void {
    this.#awaitedInVain.add(url);
  }

  isSeed(url: string): boolean {
    return this.seeds.some(({ urls }) => urls.includes(url));
  }

  async run(): Promise<void> {
    const { endpoints } = this.#dependencies;
    for (const seed of endpoints.seeds()) this.#track(this.#visitSeed(seed));
    for (const url of endpoints.learned) this.#visit(url, endpoints.clusterId);
    // If no member lists them now, they would be probed only after the rest had timed out.
    if (endpoints.clusterId !== null) this.#visitMembers(endpoints.members, endpoints.clusterId);
    await this.#settled();
  }

  /** Probes whichever URLs of these members have not been probed yet. */
  async cover(members: readonly ListedMember[], clusterId: string): Promise<void> {
    this.#visitMembers(members, clusterId);
    await this.#settled();
  }

  /** A second look at one URL. Silence leaves the first report standing, for its caller to judge. */
  async probeAgain(url: string, timeoutMs: number): Promise<void> {
    const report = await this.#probe(url, timeoutMs, () => undefined);
    if (report instanceof EtcdFault && report.kind === 'timeout') return;
    this.reports.set(url, report);
  }

  #track(work: Promise<unknown>): void {
    // #settled reports a failure; this only keeps Node from calling it unhandled in the meantime.
    work.catch(() => undefined);
    this.#pending.push(work);
  }

  async #settled(): Promise<void> {
    while (this.#pending.length > 0) await Promise.all(this.#pending.splice(0));
  }

  #once(name: string, work: () => Promise<unknown>): void {
    if (this.#started.has(name)) return;
    this.#started.add(name);
    this.#track(work());
  }

  async #timed<T>(url: string, call: Promise<T>): Promise<T | EtcdFault> {
    const { clock } = this.#dependencies;
    const startedAt = clock.now();
    const outcome = await orFault(call);
    const isSlow = clock.now() - startedAt > SECOND_CHANCE_MS;
    if (outcome instanceof EtcdFault && isSlow) this.giveUpOn(url);
    return outcome;
  }

  async #visitSeed(resolving: Promise<Seed>): Promise<void> {
    const seed = await resolving;
    this.seeds.push(seed);
    for (const url of seed.urls) this.#visit(url, null);
  }

  /** A list is followed only within the cluster that led here, or from a configured endpoint. */
  #visit(url: string, clusterId: string | null): void {
    this.#once(`client ${url}`, async () => {
      const report = await this.#probe(url, this.timeoutFor(url), (status, members) => {
        if (status.clusterId !== clusterId && !this.isSeed(url)) return;
        this.#visitMembers(members, status.clusterId);
      });
      this.reports.set(url, report);
    });
  }

  #visitMembers(members: readonly ListedMember[], clusterId: string): void {
    const { etcd, timeoutMs } = this.#dependencies;
    for (const { clientUrls, peerUrls } of members) {
      for (const url of clientUrls) this.#visit(canonicalUrl(url), clusterId);
      for (const url of peerUrls.map(canonicalUrl)) {
        this.#once(`peer ${url}`, async () => {
          this.peers.set(url, await this.#timed(url, etcd.probePeer(url, this.timeoutFor(url))));
        });
      }
      for (const url of [...peerUrls, ...clientUrls]) {
        const host = hostAndPort(url)?.host;
        if (host === undefined || canonicalIp(host) !== null) continue;
        this.#once(`name ${host}`, async () => {
          this.addresses.set(host, await etcd.resolve(host, timeoutMs));
        });
      }
    }
  }

  async #probe(
    url: string,
    timeoutMs: number,
    onList: (status: Status, members: ListedMember[]) => void,
  ): Promise<Report | EtcdFault> {
    const { etcd, clock } = this.#dependencies;
    const startedAt = clock.now();
    const status = await this.#timed(url, etcd.status(url, timeoutMs));
    if (status instanceof EtcdFault) return status;
    const latencyMs = clock.now() - startedAt;
    const report = { url, status, latencyMs, members: null, outOfTouch: timedOut() };
    if (status.isLearner) return report;

    const leftMs = Math.max(timeoutMs - latencyMs, SECOND_CHANCE_MS);
    const reading =
      status.leaderId === null
        ? timedOut()
        : orFault(etcd.range(url, { key: TURN_KEY, only: 'count' }, leftMs));
    const members = await orFault(etcd.listMembers(url, leftMs));
    // The first call may have paid for a connection, which says nothing of the member.
    const listedMs = clock.now() - startedAt - latencyMs;
    if (!(members instanceof EtcdFault)) {
      report.latencyMs = Math.min(latencyMs, listedMs);
      onList(status, members);
    }
    const read = await reading;
    return {
      ...report,
      members: members instanceof EtcdFault ? null : members,
      outOfTouch: read instanceof EtcdFault ? read : null,
    };
  }
}
