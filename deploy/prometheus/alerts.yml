# Example alert rules for Fairmark. Every node reports the same fleet, hence `max` and `min` by job.
groups:
  - name: fairmark-service
    rules:
      - alert: FairmarkDown
        expr: max by (job) (up{job="fairmark"}) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No node can be scraped. The store may be down, and clients may be admitting agents unchecked.
      - alert: FairmarkCommitsFailing
        expr: increase(fairmark_commit_failures_total[5m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot write to the store. Check the disk or the database."
      - alert: FairmarkRequestsFailing
        expr: >-
          sum by (job) (rate(fairmark_requests_total{status=~"429|5.."}[5m]))
          / sum by (job) (rate(fairmark_requests_total[5m])) > 0.05
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Over 5% of requests are refused for overload or failing. Read the server's log.
      - alert: FairmarkFollowerBehind
        expr: max by (job, follower) (fairmark_follower_lag_seconds) > 600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.follower }} is over 10 minutes behind. See `fairmark webhook list`."

  - name: fairmark-fleet
    rules:
      - alert: FairmarkCriticalAlert
        expr: max by (job, kind) (fairmark_alerts{severity="critical"}) > 0
        labels: {severity: critical}
        annotations:
          summary: "Fairmark raised {{ $labels.kind }}. `fairmark alerts` says what to do."
      - alert: FairmarkWarning
        expr: max by (job, kind) (fairmark_alerts{severity="warning"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Fairmark raised {{ $labels.kind }}. `fairmark alerts` says what to do."
      - alert: FairmarkAgentSuspended
        expr: max by (job, agent) (fairmark_agent_level) == 6
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.agent }} is suspended until a person decides."
      - alert: FairmarkAimMissed
        expr: >-
          min by (job, figure) (fairmark_fairness_aim_met) == 0
          and max by (job, figure) (fairmark_fairness_cases) >= 20
        for: 6h
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.figure }} misses its aim. See `fairmark penalty fairness`."
