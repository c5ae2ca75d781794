# Alerts on what `condor-tune status --prometheus` writes.
groups:
  - name: condor-tune
    rules:
      - alert: ScheddNotAnswering
        expr: condor_tune_schedd_state{state!="ok"} == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The schedd on {{ $labels.instance }} is {{ $labels.state }}"
      - alert: ScheddOverloaded
        expr: condor_tune_duty_cycle_ratio > 0.95
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: "The schedd on {{ $labels.instance }} is busy over 95% of the time. Run condor-tune advise"
      - alert: ScheddBusy
        expr: condor_tune_duty_cycle_ratio > 0.90
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "The schedd on {{ $labels.instance }} is busy over 90% of the time. Run condor-tune advise"
      - alert: ScheddSlowSyncs
        expr: condor_tune_fsync_busy_ratio > 0.40
        for: 15m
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
      - alert: ScheddMetricsStale
        expr: time() - condor_tune_sample_timestamp_seconds > 600
        labels: {severity: warning}
        annotations:
          summary: "condor-tune has written no metrics on {{ $labels.instance }} for 10 minutes"
