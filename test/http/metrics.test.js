import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { parse, stringify } from 'yaml';
import { ROOT } from '../../scripts/lib/paths.js';
import { insist, startCluster } from '../support/cluster.js';
import { run } from '../support/processes.js';
import { needs } from '../support/programs.js';
import { tempDir } from '../support/sandbox.js';
import { until } from '../support/until.js';

const { promtool, skip } = needs('promtool');
const QUOTA = 2 * 1024 ** 3;
const RULES = join(ROOT, 'deploy/prometheus/alerts.yml');

const cluster = await startCluster(t);
const { ash, birch, cedar, gate } = cluster;
const token = gate.token({ role: 'viewer', ttlSeconds: 365 * 86_400 });
/** Real scrapes, for the alert rules to be tried on. */
const scrapes = {};

/** The first scrape that has `series` at `value`, as a map from series to value. */
const scrapeWith = (series, value) =>
  until(async () => {
    const { body } = await gate.call('GET', '/metrics', { token });
    const samples = [...body.matchAll(/^joingate_(.+) (\S+)$/gm)];
    const values = Object.fromEntries(samples.map(([, name, text]) => [name, Number(text)]));
    return values[series] === value && values;
  });
const of = ({ id, name }, more = '') => `{id="${id}",name="${name}"${more}}`;

t.test('metrics follow the cluster, and outlast it', async (t) => {
  await cluster.lead(ash);
  const minted = (await gate.call('POST', '/v1/tokens')).body;
  // The gate reads no quota for a database that is all but empty.
  await ash.client.put('filler', 'x'.repeat(256 * 1024));
  scrapes.healthy = await scrapeWith(`member_quota_bytes${of(ash)}`, QUOTA);
  t.match(scrapes.healthy, {
    voters: 3,
    fault_tolerance: 1,
    [`member_database_bytes${of(ash)}`]: Number,
    admitting: 1,
    [`member_state${of(cedar, ',role="voter",state="healthy"')}`]: 1,
    [`member_probe_seconds${of(cedar)}`]: Number,
    [`member_certificate_expiry_timestamp_seconds${of(cedar)}`]: Number,
    [`ca_expiry_timestamp_seconds{name="${join(cluster.dir, 'api-ca.crt')}"}`]: Number,
    [`token_expiry_timestamp_seconds{id="${minted.id}",role="join"}`]:
      Date.parse(minted.expiresAt) / 1000,
  });

  const { savedAt } = (await gate.call('POST', '/v1/snapshot/saved')).body;
  scrapes.backedUp = await scrapeWith(
    'last_snapshot_timestamp_seconds',
    Date.parse(savedAt) / 1000,
  );

  const maintenance = `/v1/members/${cedar.id}/maintenance`;
  await insist((longPoll) => gate.call('PUT', maintenance, { body: {}, ...longPoll }));
  await cedar.etcd.kill();
  scrapes.rebooting = await scrapeWith(
    `member_state${of(cedar, ',role="voter",state="unreachable"')}`,
    1,
  );
  t.match(scrapes.rebooting, {
    [`member_maintenance${of(cedar)}`]: 1,
    [`member_maintenance${of(ash)}`]: 0,
    'events_total{type="maintenance-began"}': 1,
  });
  await insist((longPoll) =>
    gate.call('PUT', maintenance, { body: { forSeconds: 1 }, ...longPoll }),
  );
  scrapes.overdue = await scrapeWith('findings{code="MAINTENANCE_OVERDUE"}', 1);
  cedar.etcd.start();
  await insist((longPoll) => gate.call('DELETE', maintenance, longPoll));

  const dune = await cluster.caughtUp('dune');
  await cedar.etcd.kill();
  await gate.join(await cluster.node('elm', cedar.address));
  scrapes.degraded = await scrapeWith('healthy_voters', 2);
  t.match(scrapes.degraded, {
    admitting: 0,
    fault_tolerance: 0,
    'findings{code="MEMBER_UNHEALTHY"}': 1,
    'refusals_total{code="ADDRESS_CONFLICT"}': 1,
    [`member_state${of(cedar, ',role="voter",state="unreachable"')}`]: 1,
  });
  t.ok(scrapes.degraded[`learner_age_seconds${of(dune.admission.member)}`] > 0);

  await insist((longPoll) => gate.remove(cedar.id, longPoll));
  await insist((longPoll) => gate.promote(dune, longPoll));
  const repaired = await scrapeWith('join_duration_seconds_count', 1);
  t.notMatch(Object.keys(repaired).join(), /cedar|learner/, 'what is gone has no series');
  t.equal(repaired['events_total{type="removed"}'], 1);

  await Promise.all([birch.etcd.kill(), dune.etcd.kill()]);
  scrapes.noQuorum = await scrapeWith('quorum_available', 0);
  await ash.etcd.kill();
  scrapes.gone = await scrapeWith('etcd_reachable', 0);
  t.equal(scrapes.gone.voters, undefined, 'what is not known is not zero');
});

/** A promtool test: with this scrape repeated for 20 minutes, exactly these alerts fire. */
function situation(name, scrape, alerts, { daysLater = 0, others = [] } = {}) {
  // promtool's clock starts at zero.
  const now = Date.now() / 1000 + daysLater * 86_400;
  const steady = Object.entries(scrape).map(([series, value]) => ({
    series: `joingate_${series.replace(/\{|$/, (brace) => (brace ? '{job="joingate",' : '{job="joingate"}'))}`,
    values: `${series.includes('_timestamp_') ? Math.round(value - now) : value}+0x20`,
  }));
  const firing = alerts.map((alert) => ({ labels: `{alertname="Joingate${alert}"}`, value: 1 }));
  const expr = 'group by (alertname) (ALERTS{alertstate="firing"})';
  return {
    name,
    interval: '1m',
    input_series: [...steady, ...others],
    promql_expr_test: [{ expr, eval_time: '20m', exp_samples: firing }],
  };
}

t.test('the alert rules fire on those scrapes, and only when they should', { skip }, async (t) => {
  const { healthy, backedUp, degraded, noQuorum, gone } = scrapes;
  const failing = [
    {
      series: 'joingate_refusals_total{job="joingate",instance="b",code="INTERNAL"}',
      values: '0+1x20',
    },
    { series: 'up{job="joingate",instance="c"}', values: '0+0x20' },
  ];
  const tests = [
    situation('healthy', healthy, []),
    situation('degraded', degraded, ['VoterDown', 'NoFaultTolerance', 'JoinStuck']),
    situation('in maintenance', scrapes.rebooting, []),
    situation('overdue', scrapes.overdue, ['MaintenanceOverdue']),
    situation('no quorum', noQuorum, ['NoQuorum', 'VoterDown']),
    situation('gone', gone, ['EtcdUnreachable']),
    situation('alarm', { ...healthy, 'findings{code="ALARM_ACTIVE"}': 1 }, ['ClusterBroken']),
    situation(
      'near the quota',
      { ...healthy, [`member_database_bytes${of(ash)}`]: QUOTA * 0.875 },
      ['DatabaseNearQuota'],
    ),
    situation('plain peers', { ...healthy, 'findings{code="PEER_UNUSABLE"}': 3 }, [
      'JoinsImpossible',
    ]),
    situation('halted', { ...healthy, 'findings{code="ROLLOUT_HALTED"}': 1 }, ['RolloutHalted']),
    situation('no sync', { ...healthy, 'findings{code="REVOCATION_NOT_ENFORCED"}': 3 }, [
      'RevocationNotEnforced',
    ]),
    situation('hours after a snapshot', backedUp, [], { daysLater: 0.9 }),
    situation('a day after a snapshot', backedUp, ['SnapshotOld'], { daysLater: 1 }),
    situation('months on', healthy, [], { daysLater: 330 }),
    situation('a year on', healthy, ['CertificateExpiring', 'ScrapeTokenExpiring'], {
      daysLater: 355,
    }),
    situation(
      'nine years on',
      healthy,
      ['CaExpiring', 'CertificateExpiring', 'ScrapeTokenExpiring'],
      {
        daysLater: 3290,
      },
    ),
    situation('sick replicas', healthy, ['InternalErrors', 'ReplicaDown'], { others: failing }),
  ];
  const file = join(tempDir('alerts'), 'tests.yml');
  writeFileSync(file, stringify({ rule_files: [RULES], tests }));
  t.match(await run(promtool, ['check', 'rules', RULES]), { code: 0 });
  t.match(await run(promtool, ['test', 'rules', file]), { code: 0, stderr: /^\s*$/ });

  const { rules } = parse(readFileSync(RULES, 'utf8')).groups[0];
  const untried = rules.filter(({ alert }) => !JSON.stringify(tests).includes(alert));
  t.same(untried, []);
  const input = (await gate.call('GET', '/metrics')).body;
  t.match(await run(promtool, ['check', 'metrics'], { input }), { code: 0, stderr: /^$/ });
});
