import { Counter, Histogram, Registry } from 'prom-client';
import { nullIfRefused } from '../core/findings.ts';
import type { Tokens } from '../services/tokens/tokens.ts';
import { REFUSAL_CODES, type RefusalCode } from '../core/codes.ts';
import type { Grant } from '../core/grants.ts';
import { SECOND_MS } from '../core/limits.ts';
import { EVENT_TYPES, type EventRecord } from '../core/records.ts';
import type { Components } from '../services/components.ts';
import { gaugesOf } from './gauges.ts';
import { examine, reportCluster } from '../services/members/report.ts';

const JOIN_SECONDS = [0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 1800];
const MAX_UNMEASURED_JOINS = 100;

/** What this replica has done, and the cluster as it stands at each scrape. */
export class Metrics {
  readonly #components: Components;
  readonly #tokens: Tokens;
  readonly #registry = new Registry();
  /** A join may have begun on another replica, so its start is looked up at the next scrape. */
  #promotions: EventRecord[] = [];

  readonly #refusals = new Counter({
    name: 'joingate_refusals_total',
    help: 'Requests that this replica refused.',
    labelNames: ['code'],
    registers: [this.#registry],
  });
  readonly #events = new Counter({
    name: 'joingate_events_total',
    help: 'Changes that this replica recorded.',
    labelNames: ['type'],
    registers: [this.#registry],
  });
  readonly #joinDuration = new Histogram({
    name: 'joingate_join_duration_seconds',
    help: 'From admission to promotion, for the joins that this replica finished.',
    buckets: JOIN_SECONDS,
    registers: [this.#registry],
  });

  constructor(components: Components, tokens: Tokens) {
    this.#components = components;
    this.#tokens = tokens;
    // Start every counter at 0, because Prometheus sees no increase in a series that first appears as 1.
    for (const code of REFUSAL_CODES) this.#refusals.inc({ code }, 0);
    for (const type of EVENT_TYPES) this.#events.inc({ type }, 0);
    components.events.onEvent((event) => {
      this.#events.inc({ type: event.type });
      if (event.type !== 'promoted') return;
      this.#promotions = [...this.#promotions, event].slice(-MAX_UNMEASURED_JOINS);
    });
  }

  countRefusal(code: RefusalCode): void {
    this.#refusals.inc({ code });
  }

  /** Prometheus text. It answers while etcd is down, which is when it is needed. */
  async render(caller: Grant): Promise<string> {
    const [report, tokens] = await Promise.all([
      reportCluster(this.#components, examine(this.#components, 'quotas')).catch(nullIfRefused),
      this.#tokens.list().catch(nullIfRefused),
    ]);
    for (const { time, admissionId } of report ? this.#promotions.splice(0) : []) {
      const admission = report?.cluster.records.admissions.find(({ id }) => id === admissionId);
      if (admission) this.#joinDuration.observe((time - admission.admittedAt) / SECOND_MS);
    }
    const gauges = gaugesOf({
      report,
      tokens,
      caller,
      authorities: this.#components.issuer.authorities,
    });
    return Registry.merge([gauges, this.#registry]).metrics();
  }
}
