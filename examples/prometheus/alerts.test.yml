# Run with `promtool test rules alerts.test.yml`.
rule_files: [alerts.yml]
tests:
  - interval: 1m
    input_series:
      - series: lagtrace_ongoing_stall_seconds{instance="a", culprit="timeout app.js:2"}
        values: 1 30
      - series: lagtrace_loop_delay_seconds_bucket{job="api", program="app.js", le="0.1"}
        values: 0+980x20
      - series: lagtrace_loop_delay_seconds_bucket{job="api", program="app.js", le="0.5"}
        values: 0+1000x20
      - series: lagtrace_loop_delay_seconds_bucket{job="api", program="app.js", le="+Inf"}
        values: 0+1000x20
      - series: lagtrace_blocked_seconds_total{instance="a", culprit="timeout app.js:2"}
        values: 0+6x20
      - series: lagtrace_blocked_seconds_total{instance="a", culprit="gc"}
        values: 0+1x20
      - series: lagtrace_request_loop_wait_seconds_bucket{job="api", route="GET /health", le="0.1"}
        values: 0+980x20
      - series: lagtrace_request_loop_wait_seconds_bucket{job="api", route="GET /health", le="0.5"}
        values: 0+1000x20
      - series: lagtrace_request_loop_wait_seconds_bucket{job="api", route="GET /health", le="+Inf"}
        values: 0+1000x20
      - series: lagtrace_recording{instance="a"}
        values: 1 0x20
    alert_rule_test:
      - { alertname: EventLoopHung, eval_time: 0m, exp_alerts: [] }
      - alertname: EventLoopHung
        eval_time: 1m
        exp_alerts:
          - exp_labels: { severity: critical, instance: a, culprit: "timeout app.js:2" }
            exp_annotations: { summary: "a has hung for 30s in timeout app.js:2" }
      - alertname: EventLoopDelayHigh
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: warning, job: api, program: app.js }
            exp_annotations: { summary: "The p99 loop delay of app.js is 300ms" }
      - alertname: EventLoopBlockedByCulprit
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: warning, instance: a, culprit: "timeout app.js:2" }
            exp_annotations: { summary: "timeout app.js:2 blocks a 10% of the time" }
      - alertname: RouteWaitsForTheLoop
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: warning, job: api, route: "GET /health" }
            exp_annotations: { summary: "GET /health waits 300ms for the loop at p99" }
      - alertname: EventLoopNotRecorded
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: warning, instance: a }
            exp_annotations: { summary: "lagtrace records nothing on a, so its other alerts cannot fire" }
