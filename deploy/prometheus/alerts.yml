# For one scrape job per cluster. Every replica reports the same cluster, so most rules ask
# whether all of them agree: one replica's broken network is its own alert.
groups:
  - name: joingate
    rules:
      - alert: JoingateNoQuorum
        expr: max by (job) (joingate_quorum_available) == 0
        for: 30s
        labels: { severity: critical }
        annotations:
          summary: etcd has no leader, and takes no writes.
          remedy: Restart the dead members first. joingate doctor names them.

      - alert: JoingateEtcdUnreachable
        expr: joingate_etcd_reachable == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: No etcd member answers the replica {{ $labels.instance }}.
          remedy: joingate doctor lists each endpoint that was tried, and how it failed.

      - alert: JoingateClusterBroken
        expr: max by (job, code) (joingate_findings{code=~"CLUSTER_SPLIT|ALARM_ACTIVE"}) > 0
        for: 30s
        labels: { severity: critical }
        annotations:
          summary: The cluster has the finding {{ $labels.code }}.
          remedy: joingate doctor gives the steps.

      - alert: JoingateDatabaseNearQuota
        expr: >-
          max by (job, name, id) (joingate_member_database_bytes / joingate_member_quota_bytes) >= 0.8
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: The database on {{ $labels.name }} is near its quota, where etcd stops all writes.
          remedy: joingate doctor prints the commands that reclaim space.

      - alert: JoingateJoinsImpossible
        expr: min by (job, code) (joingate_findings{code=~"PEER_UNUSABLE|DATABASE_TOO_LARGE"}) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: No node could join, not even to replace a dead voter, because of {{ $labels.code }}.
          remedy: joingate doctor names the member and the fix.

      - alert: JoingateVoterDown
        expr: >-
          count by (job, name, id) (joingate_member_state{role="voter", state!="healthy"})
          unless count by (job, name, id) (joingate_member_state{state="healthy"})
          unless count by (job, name, id) (joingate_member_maintenance == 1)
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: The voter {{ $labels.name }} is not healthy, and no node can join.
          remedy: 'joingate doctor says why. If it is gone for good, run: joingate members remove {{ $labels.id }}'

      - alert: JoingateMaintenanceOverdue
        expr: >-
          count by (job, name, id) (joingate_member_maintenance == 1)
          and on (job) joingate_findings{code="MAINTENANCE_OVERDUE"} > 0
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: The maintenance of {{ $labels.name }} is overdue. No node can join, and no other member can begin one.
          remedy: 'If nobody is working on it, run: joingate maintenance end --member {{ $labels.id }}'

      - alert: JoingateNoFaultTolerance
        expr: >-
          max by (job) (joingate_fault_tolerance) == 0
          and max by (job) (joingate_voters) > 1
          and max by (job) (joingate_quorum_available) == 1
          unless max by (job) (joingate_member_maintenance) == 1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: One more failure stops etcd.
          remedy: Bring the cluster to at least three healthy voters.

      - alert: JoingateJoinStuck
        expr: >-
          count by (job, name, id) (joingate_member_state{role="learner"})
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.name }} is still a learner, and no other node can join.'
          remedy: 'To end its join, run: joingate members remove {{ $labels.id }}'

      - alert: JoingateRolloutHalted
        expr: min by (job) (joingate_findings{code="ROLLOUT_HALTED"}) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: A rollout has halted, so the members may run with different settings.
          remedy: joingate doctor names the member and the cause. Fix it and run the rollout again, or abort it.

      - alert: JoingateRevocationNotEnforced
        expr: min by (job) (joingate_findings{code="REVOCATION_NOT_ENFORCED"}) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: etcd may still accept the certificate of a removed member or a revoked client.
          remedy: joingate doctor says why, and gives the fix.

      - alert: JoingateCertificateExpiring
        expr: >-
          min by (job, name) (
            {__name__=~"joingate_(ca|member_certificate|client_certificate)_expiry_timestamp_seconds"}
          ) - time() < 30 * 86400
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: The certificate of {{ $labels.name }} expires within 30 days.
          remedy: joingate doctor says how to renew it.

      - alert: JoingateCaExpiring
        expr: min by (job, name) (joingate_ca_expiry_timestamp_seconds) - time() < 365 * 86400
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: The CA {{ $labels.name }} expires within a year.
          remedy: joingate doctor says how to replace it.

      - alert: JoingateSnapshotOld
        expr: time() - max by (job) (joingate_last_snapshot_timestamp_seconds) > 86400
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: No snapshot of etcd has been saved for over a day.
          remedy: 'On the host that saves them, run: journalctl -u joingate-snapshot'

      - alert: JoingateScrapeTokenExpiring
        expr: min by (job) (joingate_scrape_token_expiry_timestamp_seconds) - time() < 14 * 86400
        labels: { severity: warning }
        annotations:
          summary: Prometheus's own token expires within 14 days. These alerts will then stop.
          remedy: 'For a new one, run: joingate token create --role viewer --ttl 365d'

      - alert: JoingateInternalErrors
        expr: increase(joingate_refusals_total{code="INTERNAL"}[10m]) > 0
        labels: { severity: warning }
        annotations:
          summary: The replica {{ $labels.instance }} failed a request.
          remedy: Its log has the cause. Report it as a bug.

      - alert: JoingateReplicaDown
        expr: up{job=~".*joingate.*"} == 0
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: Prometheus cannot scrape {{ $labels.instance }}.
          remedy: Check that the replica runs, and that the scrape's token has not expired.
