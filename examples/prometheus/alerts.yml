# Alerts on the metrics of `lagtrace serve`. List this file under `rule_files` in prometheus.yml.
groups:
  - name: lagtrace
    rules:
      - alert: EventLoopHung
        expr: lagtrace_ongoing_stall_seconds > 5
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} has hung for {{ $value | humanizeDuration }} in {{ $labels.culprit }}"

      - alert: EventLoopDelayHigh
        expr: |
          histogram_quantile(0.99, sum by (job, program, thread, le) (rate(lagtrace_loop_delay_seconds_bucket[5m]))) > 0.1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "The p99 loop delay of {{ $labels.program }} is {{ $value | humanizeDuration }}"

      - alert: EventLoopBlockedByCulprit
        expr: rate(lagtrace_blocked_seconds_total[5m]) > 0.05
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.culprit }} blocks {{ $labels.instance }} {{ $value | humanizePercentage }} of the time"

      - alert: RouteWaitsForTheLoop
        expr: |
          histogram_quantile(0.99, sum by (job, route, le) (rate(lagtrace_request_loop_wait_seconds_bucket[5m]))) > 0.1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.route }} waits {{ $value | humanizeDuration }} for the loop at p99"

      - alert: EventLoopNotRecorded
        expr: lagtrace_recording == 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "lagtrace records nothing on {{ $labels.instance }}, so its other alerts cannot fire"
