import { Gauge, Registry } from 'prom-client';
import { learnersOf, type Member } from '../core/cluster.ts';
import { FINDING_CODES } from '../core/codes.ts';
import type { Grant } from '../core/grants.ts';
import { SECOND_MS } from '../core/limits.ts';
import { admissionOf } from '../core/ownership.ts';
import type { TokenRecord } from '../core/records.ts';
import { quotaOf } from '../core/rules/quota.ts';
import type { CaExpiry } from '../core/rules/warnings.ts';
import type { ClusterReport } from '../core/report.ts';

/** Keeps the number of Prometheus series bounded. */
const MAX_TOKENS_SHOWN = 100;

export interface Scrape {
  /** Null, like `tokens`, while no member answers. */
  report: ClusterReport | null;
  tokens: TokenRecord[] | null;
  caller: Grant;
  authorities: readonly CaExpiry[];
}

/** A value that is not known has no series. */
type Series = [labels: Record<string, string>, value: number | null];
type GaugeValues = [name: string, help: string, series: Series[]];

const single = (value: number | boolean): Series[] => [[{}, Number(value)]];

const seconds = (durationMs: number | null): number | null =>
  durationMs === null ? null : durationMs / SECOND_MS;

const named = ({ id, name }: Member): Series[0] => ({ id, name });

function clusterGauges({
  cluster,
  quorum,
  admitting,
  findings,
  snapshotSavedAt,
}: ClusterReport): GaugeValues[] {
  const eachMember = (value: (member: Member) => number | null): Series[] =>
    cluster.members.map((member) => [named(member), value(member)]);
  const ageMs = ({ id }: Member): number | null => {
    const admission = admissionOf(cluster, id);
    return admission ? cluster.observedAt - admission.admittedAt : null;
  };
  return [
    ['quorum_available', '1 while the cluster has a leader.', single(quorum.available)],
    ['admitting', '1 while a node could join at once.', single(admitting)],
    ['voters', 'Voting members.', single(quorum.voters)],
    [
      'healthy_voters',
      "Voters that pass the gate's probe, and are not in maintenance.",
      single(quorum.healthy),
    ],
    ['fault_tolerance', 'How many more voters may fail.', single(quorum.faultTolerance)],
    [
      'member_state',
      '1 for the role and state that each member has.',
      cluster.members.map((m) => [{ ...named(m), role: m.role, state: m.state }, 1]),
    ],
    [
      'member_maintenance',
      '1 while it holds the maintenance lock.',
      eachMember((m) => Number(m.maintenance !== undefined)),
    ],
    [
      'member_probe_seconds',
      'How long it took to answer.',
      eachMember((m) => seconds(m.latencyMs)),
    ],
    ['member_lag_entries', 'How far it is behind the leader.', eachMember((m) => m.lagEntries)],
    ['member_database_bytes', 'The size of its database.', eachMember((m) => m.dbSizeBytes)],
    [
      'member_quota_bytes',
      'The size at which it stops all writes.',
      eachMember((m) => quotaOf(cluster, m)),
    ],
    [
      'member_certificate_expiry_timestamp_seconds',
      'When its peer certificate expires.',
      eachMember((m) => seconds(m.certificateExpiresAt)),
    ],
    [
      'learner_age_seconds',
      'How long ago the gate admitted a learner that is still pending.',
      learnersOf(cluster).map((learner) => [named(learner), seconds(ageMs(learner))]),
    ],
    [
      'last_snapshot_timestamp_seconds',
      'When a snapshot was last saved.',
      snapshotSavedAt === null ? [] : single(snapshotSavedAt / SECOND_MS),
    ],
    [
      'findings',
      'What is wrong now, by code.',
      FINDING_CODES.map((code): Series => {
        const count = findings.filter((finding) => finding.code === code).length;
        return [{ code }, count || null];
      }),
    ],
  ];
}

const tokenSeries = (tokens: TokenRecord[]): Series[] =>
  tokens
    .flatMap(({ grant, revokedAt }) => (grant && revokedAt === null ? grant : []))
    .sort((a, b) => a.expiresAt - b.expiresAt)
    .slice(0, MAX_TOKENS_SHOWN)
    .map(({ id, role, expiresAt }) => [{ id, role }, seconds(expiresAt)]);

/** Made anew for each scrape, so that a removed member's series go with it. */
export function gaugesOf({ report, tokens, caller, authorities }: Scrape): Registry {
  const gauges: GaugeValues[] = [
    ['etcd_reachable', '1 while any member answers this replica.', single(report !== null)],
    ...(report ? clusterGauges(report) : []),
    [
      'ca_expiry_timestamp_seconds',
      'When each CA expires.',
      authorities.map(({ name, expiresAt }) => [{ name }, seconds(expiresAt)]),
    ],
    [
      'client_certificate_expiry_timestamp_seconds',
      'When the newest certificate of a client expires, unless it is revoked.',
      (report?.clients ?? [])
        .filter(({ revokedAt }) => revokedAt === null)
        .map(({ name, expiresAt }) => [{ name }, seconds(expiresAt)]),
    ],
    [
      'token_expiry_timestamp_seconds',
      `When a token expires, for the ${MAX_TOKENS_SHOWN} that expire first.`,
      tokenSeries(tokens ?? []),
    ],
    [
      'scrape_token_expiry_timestamp_seconds',
      'When the token of this scrape expires.',
      single(caller.expiresAt / SECOND_MS),
    ],
    ['resident_memory_bytes', "This replica's memory.", single(process.memoryUsage.rss())],
  ];
  const registry = new Registry();
  for (const [name, help, series] of gauges) {
    const [first] = series;
    if (!first) continue;
    const labelNames = Object.keys(first[0]);
    const gauge = new Gauge({ name: `joingate_${name}`, help, labelNames, registers: [registry] });
    for (const [labels, value] of series) if (value !== null) gauge.set(labels, value);
  }
  return registry;
}
