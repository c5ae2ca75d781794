# Alerts on what `condor-tune status --prometheus` writes.
groups:
  - name: condor-tune
    rules:
      # Means over time, since a swamped schedd answers now and then, and has no figures in between.
      - alert: ScheddNotAnswering
        expr: avg_over_time(condor_tune_schedd_state{state="ok"}[10m]) < 0.7
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The schedd on {{ $labels.instance }} is down, or often does not answer"
      - alert: ScheddOverloaded
        expr: avg_over_time(condor_tune_duty_cycle_ratio[5m]) > 0.95
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "The schedd on {{ $labels.instance }} is busy over 95% of the time. Run condor-tune advise"
      - alert: ScheddBusy
        expr: avg_over_time(condor_tune_duty_cycle_ratio[5m]) > 0.90
        for: 25m
        labels: {severity: warning}
        annotations:
          summary: "The schedd on {{ $labels.instance }} is busy over 90% of the time. Run condor-tune advise"
      - alert: ScheddSlowSyncs
        expr: avg_over_time(condor_tune_fsync_busy_ratio[5m]) > 0.40
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The schedd on {{ $labels.instance }} spends over 40% of its time in fsync"
      - alert: ScheddQueueDiskNearlyFull
        expr: condor_tune_storage_free_bytes{class=~"queue-log|spool"} / condor_tune_storage_size_bytes < 0.05
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.mount }} on {{ $labels.instance }} has under 5% free, and a full disk kills the schedd"
      - alert: ScheddJobsAtRisk
        expr: condor_tune_jobs_at_risk > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "A power cut on {{ $labels.instance }} would lose about {{ $value }} jobs"
      - alert: ScheddLimitReached
        expr: avg_over_time(condor_tune_limit_reached[15m]) > 0.8
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.knob }} on {{ $labels.instance }} holds jobs back. Run condor-tune advise"
      - alert: ScheddNearALimit
        expr: >-
          condor_tune_limit_used{limit=~"queued.*|running.*|scheduler.*|local.*"}
          / condor_tune_limit_allowed > 0.8 and condor_tune_limit_reached == 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Over 80% of {{ $labels.knob }} is in use on {{ $labels.instance }}"
      - alert: ScheddManyAutoclusters
        expr: condor_tune_autoclusters >= 10000
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "The schedd on {{ $labels.instance }} has {{ $value }} autoclusters. Run condor-tune advise"
      - alert: ScheddMetricsStale
        expr: time() - condor_tune_sample_timestamp_seconds > 600
        labels: {severity: warning}
        annotations:
          summary: "condor-tune has written no metrics on {{ $labels.instance }} for 10 minutes"
