groups:
  - name: workers
    rules:
      # The responsibility in ../atlas.yaml waits for this name.
      - alert: WorkerUnhealthy
        expr: up{job="workers"} == 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.service }} does not serve its metrics"
