rule_files:
  - alerts.yml
evaluation_interval: 5m

tests:
  - name: a quick sawtooth
    interval: 1m
    input_series:
      - series: 'go_memstats_next_gc_bytes{job="quick", instance="a"}'
        values: >-
          1e8+2e7x19 1e8+2e7x19 1e8+2e7x19 1e8+2e7x19 1e8+2e7x19 1e8+2e7x19 1e8+2e7x19 1e8+2e7x19
          1e8+2e7x19 1e8+2e7x19 1e8+2e7x19 1e8+2e7x19 1e8+2e7x19 1e8+2e7x19 1e8+2e7x19 1e8+2e7x19
          1e8+2e7x19 1e8+2e7x19 1e8+2e7x19 1e8+2e7x19 1e8+2e7x19 1e8+2e7x19 1e8+2e7x19 1e8+2e7x19
          1e8+2e7x19 1e8+2e7x19 1e8+2e7x19 1e8+2e7x19 1e8+2e7x19 1e8+2e7x19 1e8+2e7x19 1e8+2e7x19
          1e8+2e7x19 1e8+2e7x19 1e8+2e7x19 1e8+2e7x19 1e8+2e7x19 1e8+2e7x19 1e8+2e7x19 1e8+2e7x19
      - series: 'go_gc_duration_seconds_count{job="quick", instance="a"}'
        values: >-
          0+60x19 0+60x19 0+60x19 0+60x19 0+60x19 0+60x19 0+60x19 0+60x19
          0+60x19 0+60x19 0+60x19 0+60x19 0+60x19 0+60x19 0+60x19 0+60x19
          0+60x19 0+60x19 0+60x19 0+60x19 0+60x19 0+60x19 0+60x19 0+60x19
          0+60x19 0+60x19 0+60x19 0+60x19 0+60x19 0+60x19 0+60x19 0+60x19
          0+60x19 0+60x19 0+60x19 0+60x19 0+60x19 0+60x19 0+60x19 0+60x19
    alert_rule_test:
      - eval_time: 13h
        alertname: GoHeapLeak
        exp_alerts:
          - exp_labels: {severity: warning, job: quick, instance: a}
            exp_annotations:
              summary: quick on a leaks memory
              description: "To see what holds it, run gctriage heap PID. See: gctriage explain heap-growth"

  - name: a leak under a daily wave
    interval: 5m
    input_series:
      - series: 'go_memstats_next_gc_bytes{job="leak", instance="a"}'
        values: 10e7+2e6x143 39e7-13e5x143 20e7+2e6x143 49e7-13e5x143 30e7+2e6x143 59e7-13e5x143 40e7+2e6x143 69e7-13e5x143
      - series: 'go_gc_duration_seconds_count{job="leak", instance="a"}'
        values: 0+60x1151
      - series: 'go_memstats_next_gc_bytes{job="wave", instance="a"}'
        values: 1e8+2e6x143 388e6-2e6x143 1e8+2e6x143 388e6-2e6x143 1e8+2e6x143 388e6-2e6x143 1e8+2e6x143 388e6-2e6x143
      - series: 'go_gc_duration_seconds_count{job="wave", instance="a"}'
        values: 0+60x1151
    alert_rule_test:
      - eval_time: 80h
        alertname: GoHeapLeak
        exp_alerts:
          - exp_labels: {severity: warning, job: leak, instance: a}
            exp_annotations:
              summary: leak on a leaks memory
              description: "To see what holds it, run gctriage heap PID. See: gctriage explain heap-growth"
