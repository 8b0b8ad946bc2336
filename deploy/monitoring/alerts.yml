groups:
  - name: numinfo
    rules:
      - alert: NumInfoDown
        expr: up{job="numinfo"} == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: '{{ $labels.instance }} cannot be scraped'
          description: The process is down, or the scraper has the wrong API key.

      - alert: NumInfoDatabaseDown
        expr: numinfo_database_up == 0
        for: 30s
        labels: { severity: critical }
        annotations:
          summary: '{{ $labels.instance }} cannot read the database'
          description: It answers 503 until the database is back. Its log has the cause.

      - alert: NumInfoFailingRequests
        expr: sum without (code) (rate(numinfo_problems_total{code=~"unavailable|not_applied|outcome_unknown"}[5m])) > 0.1
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: '{{ $labels.instance }} keeps answering 503'
          description: The log names the cause. Look at the database and at numinfo_shed_total.

      - alert: NumInfoInternalErrors
        expr: increase(numinfo_problems_total{code="internal"}[10m]) > 0
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.instance }} answered 500'
          description: The log has the stack under the request id.

      - alert: NumInfoShedding
        expr: rate(numinfo_shed_total[2m]) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.instance }} is overloaded ({{ $labels.limit }})'
          description: For cpu or connections, add instances. For a queue, the database is the limit.

      - alert: NumInfoRedisDown
        expr: numinfo_redis_configured == 1 and (numinfo_redis_up == 0 or numinfo_redis_breaker_open == 1)
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.instance }} is serving without Redis'
          description: Counters stay right, but reads wait for the database and tallies fail.

      - alert: NumInfoNoLease
        expr: avg_over_time(numinfo_leased[5m]) < 0.5 and numinfo_redis_up == 1 and numinfo_database_up == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.instance }} cannot keep its lease'
          description: Hits cost a poll. Check that Redis carries pub/sub and that the process has CPU.

      - alert: NumInfoSlowCommits
        expr: histogram_quantile(0.99, rate(numinfo_commit_duration_seconds_bucket[5m])) > 0.5
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: 'Commits from {{ $labels.instance }} are slow'
          description: Look at the database's disk, and for outside transactions that hold rows.

      - alert: NumInfoSlowAcknowledgements
        expr: histogram_quantile(0.5, rate(numinfo_acknowledgement_duration_seconds_bucket[5m])) > 0.5
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: 'Writes on {{ $labels.instance }} are waiting out leases'
          description: A lease holder is not answering over Redis, or instances use different Redis servers.
