rule_files:
  - alerts.yml
evaluation_interval: 1m

tests:
  - name: thrashing
    interval: 1m
    input_series:
      # 10 cycles a second, 2 MB each, under a limit of 100 MB.
      - series: 'go_gc_duration_seconds_count{job="at-limit", instance="a"}'
        values: 0+600x30
      - series: 'go_memstats_alloc_bytes_total{job="at-limit", instance="a"}'
        values: 0+12e8x30
      - series: 'go_memstats_next_gc_bytes{job="at-limit", instance="a"}'
        values: 9e7+0x30
      - series: 'go_memstats_sys_bytes{job="at-limit", instance="a"}'
        values: 1e8+0x30
      - series: 'go_memstats_heap_released_bytes{job="at-limit", instance="a"}'
        values: 0+0x30
      - series: 'go_gc_gomemlimit_bytes{job="at-limit", instance="a"}'
        values: 1e8+0x30
      # The same, from a client that does not export the limit.
      - series: 'go_gc_duration_seconds_count{job="old-client", instance="a"}'
        values: 0+600x30
      - series: 'go_memstats_alloc_bytes_total{job="old-client", instance="a"}'
        values: 0+12e8x30
      - series: 'go_memstats_next_gc_bytes{job="old-client", instance="a"}'
        values: 9e7+0x30
      # The runtime's CPU limiter keeps coming on.
      - series: 'go_gc_duration_seconds_count{job="limiter", instance="a"}'
        values: 0+120x30
      - series: 'go_memstats_alloc_bytes_total{job="limiter", instance="a"}'
        values: 0+6e9x30
      - series: 'go_memstats_next_gc_bytes{job="limiter", instance="a"}'
        values: 9e7+0x30
      - series: 'go_gc_limiter_last_enabled_gc_cycle{job="limiter", instance="a"}'
        values: 0+120x30
      # As many cycles, but each frees half of the heap.
      - series: 'go_gc_duration_seconds_count{job="churning", instance="a"}'
        values: 0+600x30
      - series: 'go_memstats_alloc_bytes_total{job="churning", instance="a"}'
        values: 0+27e9x30
      - series: 'go_memstats_next_gc_bytes{job="churning", instance="a"}'
        values: 9e7+0x30
      - series: 'go_memstats_sys_bytes{job="churning", instance="a"}'
        values: 1e8+0x30
      - series: 'go_memstats_heap_released_bytes{job="churning", instance="a"}'
        values: 0+0x30
      - series: 'go_gc_gomemlimit_bytes{job="churning", instance="a"}'
        values: 1e8+0x30
      # Explicit collections, with no limit.
      - series: 'go_gc_duration_seconds_count{job="no-limit", instance="a"}'
        values: 0+600x30
      - series: 'go_memstats_alloc_bytes_total{job="no-limit", instance="a"}'
        values: 0+12e8x30
      - series: 'go_memstats_next_gc_bytes{job="no-limit", instance="a"}'
        values: 9e7+0x30
      - series: 'go_memstats_sys_bytes{job="no-limit", instance="a"}'
        values: 1e8+0x30
      - series: 'go_memstats_heap_released_bytes{job="no-limit", instance="a"}'
        values: 0+0x30
      - series: 'go_gc_gomemlimit_bytes{job="no-limit", instance="a"}'
        values: 9.223372036854776e18+0x30
    alert_rule_test:
      - eval_time: 8m
        alertname: GoGCThrashing
      - eval_time: 20m
        alertname: GoGCThrashing
        exp_alerts:
          - exp_labels: {severity: critical, job: at-limit, instance: a}
            exp_annotations:
              summary: at-limit on a collects garbage back to back
              description: >-
                10 cycles a second each free almost nothing: the live heap has reached GOMEMLIMIT.
                Raise the limit or keep less in memory. See: gctriage explain limit-thrash
          - exp_labels: {severity: critical, job: old-client, instance: a}
            exp_annotations:
              summary: old-client on a collects garbage back to back
              description: >-
                10 cycles a second each free almost nothing: the live heap has reached GOMEMLIMIT.
                Raise the limit or keep less in memory. See: gctriage explain limit-thrash
          - exp_labels: {severity: critical, job: limiter, instance: a}
            exp_annotations:
              summary: limiter on a collects garbage back to back
              description: >-
                2 cycles a second each free almost nothing: the live heap has reached GOMEMLIMIT.
                Raise the limit or keep less in memory. See: gctriage explain limit-thrash

  - name: long pauses
    interval: 1m
    input_series:
      - series: 'go_gc_duration_seconds_count{job="slow", instance="a"}'
        values: 0+60x40
      - series: 'go_gc_duration_seconds_sum{job="slow", instance="a"}'
        values: 0+1.5x40
      - series: 'go_gc_duration_seconds_count{job="quick", instance="a"}'
        values: 0+60x40
      - series: 'go_gc_duration_seconds_sum{job="quick", instance="a"}'
        values: 0+0.3x40
      - series: 'go_gc_duration_seconds_count{job="idle", instance="a"}'
        values: 5+0x40
      - series: 'go_gc_duration_seconds_sum{job="idle", instance="a"}'
        values: 1+0x40
      - series: 'go_gc_duration_seconds_count{job="restarted", instance="a"}'
        values: 0+60x20 0+60x19
      - series: 'go_gc_duration_seconds_sum{job="restarted", instance="a"}'
        values: 0+0.3x20 0+0.3x19
    alert_rule_test:
      - eval_time: 10m
        alertname: GoGCLongPauses
      - eval_time: 30m
        alertname: GoGCLongPauses
        exp_alerts:
          - exp_labels: {severity: warning, job: slow, instance: a}
            exp_annotations:
              summary: slow on a has long GC pauses
              description: >-
                Each cycle stops the program for 25ms on average; under 1ms is usual.
                Look for CPU throttling or swapping. See: gctriage explain long-pause

  - name: OOM risk
    interval: 1m
    input_series:
      # The goal is past the limit, though RSS is not yet.
      - series: 'go_memstats_next_gc_bytes{job="api", namespace="shop", pod="goal", container="app"}'
        values: 12e8+0x10
      - series: 'process_resident_memory_bytes{job="api", namespace="shop", pod="goal", container="app"}'
        values: 7e8+0x10
      - series: 'kube_pod_container_resource_limits{namespace="shop", pod="goal", container="app", resource="memory"}'
        values: 1e9+0x10
      # RSS is at the limit, which only cAdvisor gives.
      - series: 'go_memstats_next_gc_bytes{job="api", namespace="shop", pod="rss", container="app"}'
        values: 2e8+0x10
      - series: 'process_resident_memory_bytes{job="api", namespace="shop", pod="rss", container="app"}'
        values: 98e7+0x10
      - series: 'container_spec_memory_limit_bytes{namespace="shop", pod="rss", container="app"}'
        values: 1e9+0x10
      # GOMEMLIMIT holds it at nine tenths.
      - series: 'go_memstats_next_gc_bytes{job="api", namespace="shop", pod="guarded", container="app"}'
        values: 85e7+0x10
      - series: 'process_resident_memory_bytes{job="api", namespace="shop", pod="guarded", container="app"}'
        values: 9e8+0x10
      - series: 'kube_pod_container_resource_limits{namespace="shop", pod="guarded", container="app", resource="memory"}'
        values: 1e9+0x10
      # GOGC=off has a goal that means nothing.
      - series: 'go_memstats_next_gc_bytes{job="api", namespace="shop", pod="off", container="app"}'
        values: 9.2e18+0x10
      - series: 'process_resident_memory_bytes{job="api", namespace="shop", pod="off", container="app"}'
        values: 1e8+0x10
      - series: 'kube_pod_container_resource_limits{namespace="shop", pod="off", container="app", resource="memory"}'
        values: 1e9+0x10
      # cAdvisor writes 0 for no limit.
      - series: 'go_memstats_next_gc_bytes{job="api", namespace="shop", pod="unlimited", container="app"}'
        values: 2e9+0x10
      - series: 'process_resident_memory_bytes{job="api", namespace="shop", pod="unlimited", container="app"}'
        values: 2e9+0x10
      - series: 'container_spec_memory_limit_bytes{namespace="shop", pod="unlimited", container="app"}'
        values: 0+0x10
    alert_rule_test:
      - eval_time: 3m
        alertname: GoOOMRisk
      - eval_time: 8m
        alertname: GoOOMRisk
        exp_alerts:
          - exp_labels: {severity: critical, job: api, namespace: shop, pod: goal, container: app}
            exp_annotations:
              summary: api in shop/goal may be killed for memory
              description: >-
                Its heap goal or RSS is 120% of the container's limit.
                Set GOMEMLIMIT below that limit, or raise the limit. See: gctriage explain oom-risk
          - exp_labels: {severity: critical, job: api, namespace: shop, pod: rss, container: app}
            exp_annotations:
              summary: api in shop/rss may be killed for memory
              description: >-
                Its heap goal or RSS is 98% of the container's limit.
                Set GOMEMLIMIT below that limit, or raise the limit. See: gctriage explain oom-risk
