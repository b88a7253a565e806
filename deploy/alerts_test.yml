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

  - name: sidecars
    interval: 1m
    input_series:
      # The app is at its own limit, which is a quarter of the proxy's.
      - series: 'process_resident_memory_bytes{job="api", cluster="us", namespace="shop", pod="full", container="istio-proxy"}'
        values: 245e6+0x20
      - series: 'kube_pod_container_resource_limits{cluster="us", namespace="shop", pod="full", container="app", resource="memory"}'
        values: 25e7+0x20
      - series: 'kube_pod_container_resource_limits{cluster="us", namespace="shop", pod="full", container="istio-proxy", resource="memory"}'
        values: 1e9+0x20
      # It is past the limits of the proxy and of a helper, and far from its own.
      - series: 'process_resident_memory_bytes{job="api", cluster="us", namespace="shop", pod="roomy", container="istio-proxy"}'
        values: 3e8+0x20
      - series: 'kube_pod_container_resource_limits{cluster="us", namespace="shop", pod="roomy", container="app", resource="memory"}'
        values: 1e9+0x20
      - series: 'kube_pod_container_resource_limits{cluster="us", namespace="shop", pod="roomy", container="istio-proxy", resource="memory"}'
        values: 1e8+0x20
      - series: 'kube_pod_container_resource_limits{cluster="us", namespace="shop", pod="roomy", container="helper", resource="memory"}'
        values: 2e7+0x20
      # This sidecar's metrics are its own.
      - series: 'process_resident_memory_bytes{job="api", cluster="us", namespace="shop", pod="own", container="config-reloader"}'
        values: 49e6+0x20
      - series: 'kube_pod_container_resource_limits{cluster="us", namespace="shop", pod="own", container="config-reloader", resource="memory"}'
        values: 5e7+0x20
      - series: 'kube_pod_container_resource_limits{cluster="us", namespace="shop", pod="own", container="server", resource="memory"}'
        values: 4e9+0x20
    alert_rule_test:
      - eval_time: 10m
        alertname: GoOOMRisk
        exp_alerts:
          - exp_labels: {severity: critical, job: api, cluster: us, namespace: shop, pod: full, container: istio-proxy}
            exp_annotations:
              summary: api in shop/full may be killed for memory
              description: >-
                Its heap goal or RSS is 98% of the container's limit.
                Set GOMEMLIMIT below that limit, or raise the limit. See: gctriage explain oom-risk
          - exp_labels: {severity: critical, job: api, cluster: us, namespace: shop, pod: own, container: config-reloader}
            exp_annotations:
              summary: api in shop/own may be killed for memory
              description: >-
                Its heap goal or RSS is 98% of the container's limit.
                Set GOMEMLIMIT below that limit, or raise the limit. See: gctriage explain oom-risk

  - name: two clusters
    interval: 1m
    input_series:
      - series: 'process_resident_memory_bytes{job="api", cluster="us", namespace="shop", pod="db-0", container="db"}'
        values: 6e8+0x20
      - series: 'kube_pod_container_resource_limits{cluster="us", namespace="shop", pod="db-0", container="db", resource="memory"}'
        values: 2e9+0x20
      - series: 'process_resident_memory_bytes{job="api", cluster="eu", namespace="shop", pod="db-0", container="db"}'
        values: 245e6+0x20
      - series: 'kube_pod_container_resource_limits{cluster="eu", namespace="shop", pod="db-0", container="db", resource="memory"}'
        values: 25e7+0x20
      # This one has only cAdvisor.
      - series: 'process_resident_memory_bytes{job="api", cluster="ap", namespace="shop", pod="db-0", container="db"}'
        values: 3e8+0x20
      - series: 'container_spec_memory_limit_bytes{cluster="ap", namespace="shop", pod="db-0", container="db"}'
        values: 4e8+0x20
    alert_rule_test:
      - eval_time: 10m
        alertname: GoOOMRisk
        exp_alerts:
          - exp_labels: {severity: critical, job: api, cluster: eu, namespace: shop, pod: db-0, container: db}
            exp_annotations:
              summary: api in shop/db-0 may be killed for memory
              description: >-
                Its heap goal or RSS is 98% of the container's limit.
                Set GOMEMLIMIT below that limit, or raise the limit. See: gctriage explain oom-risk

  - name: a raised limit, mapped files and OpenTelemetry
    interval: 1m
    input_series:
      - series: 'process_resident_memory_bytes{job="api", cluster="us", namespace="shop", pod="raised", container="app"}'
        values: 245e6+0x20
      - series: 'kube_pod_container_resource_limits{cluster="us", namespace="shop", pod="raised", container="app", resource="memory", uid="1"}'
        values: 25e7+0x2
      - series: 'kube_pod_container_resource_limits{cluster="us", namespace="shop", pod="raised", container="app", resource="memory", uid="2"}'
        values: _x3 1e9+0x10
      - series: 'process_resident_memory_bytes{job="api", cluster="us", namespace="shop", pod="mapped", container="app"}'
        values: 245e6+0x20
      - series: 'kube_pod_container_resource_limits{cluster="us", namespace="shop", pod="mapped", container="app", resource="memory"}'
        values: 25e7+0x20
      - series: 'container_memory_mapped_file{cluster="us", namespace="shop", pod="mapped", container="app"}'
        values: 2e8+0x20
      - series: 'go_memory_used_bytes{job="api", cluster="us", namespace="shop", pod="otel", container="app", go_memory_type="other", otel_scope_name="runtime"}'
        values: 245e6+0x20
      - series: 'kube_pod_container_resource_limits{cluster="us", namespace="shop", pod="otel", container="app", resource="memory"}'
        values: 25e7+0x20
    alert_rule_test:
      - eval_time: 6m
        alertname: GoOOMRisk
        exp_alerts:
          - exp_labels: {severity: critical, job: api, cluster: us, namespace: shop, pod: otel, container: app}
            exp_annotations:
              summary: api in shop/otel may be killed for memory
              description: >-
                Its heap goal or RSS is 98% of the container's limit.
                Set GOMEMLIMIT below that limit, or raise the limit. See: gctriage explain oom-risk

  - name: kills
    interval: 1m
    input_series:
      - series: 'go_goroutines{job="api", cluster="us", namespace="shop", pod="now", container="app"}'
        values: 9+0x20
      - series: 'kube_pod_container_status_restarts_total{cluster="us", namespace="shop", pod="now", container="app"}'
        values: 3+0x10 4+0x9
      - series: 'kube_pod_container_status_last_terminated_reason{cluster="us", namespace="shop", pod="now", container="app", reason="OOMKilled"}'
        values: 1+0x20
      - series: >-
          kube_pod_container_status_restarts_total{cluster="us", namespace="shop", pod="now", container="logs"}
        values: 3+0x10 4+0x9
      - series: >-
          kube_pod_container_status_last_terminated_reason{cluster="us", namespace="shop", pod="now", container="logs",
          reason="OOMKilled"}
        values: 1+0x20
      - series: 'go_goroutines{job="api", cluster="us", namespace="shop", pod="long-ago", container="app"}'
        values: 9+0x20
      - series: 'kube_pod_container_status_restarts_total{cluster="us", namespace="shop", pod="long-ago", container="app"}'
        values: 3+0x20
      - series: 'kube_pod_container_status_last_terminated_reason{cluster="us", namespace="shop", pod="long-ago", container="app", reason="OOMKilled"}'
        values: 1+0x20
    alert_rule_test:
      - eval_time: 15m
        alertname: GoOOMKilled
        exp_alerts:
          - exp_labels: {severity: critical, cluster: us, namespace: shop, pod: now, container: app}
            exp_annotations:
              summary: app in shop/now was killed for memory
              description: "To see why, run gctriage fleet. See: gctriage explain out-of-memory"

  - name: a sawtooth
    interval: 5m
    input_series:
      # Each is started again every three hours.
      - series: 'go_memstats_next_gc_bytes{job="sawtooth", instance="a"}'
        values: 1e8+1e7x35 1e8+1e7x35 1e8+1e7x35 1e8+1e7x35 1e8+1e7x35
      - series: 'go_gc_duration_seconds_count{job="sawtooth", instance="a"}'
        values: 0+60x35 0+60x35 0+60x35 0+60x35 0+60x35
      - series: 'go_memstats_next_gc_bytes{job="cache", instance="a"}'
        values: 1e8+3e7x11 46e7+0x23 1e8+3e7x11 46e7+0x23 1e8+3e7x11 46e7+0x23 1e8+3e7x11 46e7+0x23 1e8+3e7x11 46e7+0x23
      - series: 'go_gc_duration_seconds_count{job="cache", instance="a"}'
        values: 0+60x35 0+60x35 0+60x35 0+60x35 0+60x35
      # The rising half of a daily wave, with restarts that change nothing.
      - series: 'go_memstats_next_gc_bytes{job="wave", instance="a"}'
        values: 1e8+2e6x179
      - series: 'go_gc_duration_seconds_count{job="wave", instance="a"}'
        values: 0+60x35 0+60x35 0+60x35 0+60x35 0+60x35
    alert_rule_test:
      - eval_time: 14h
        alertname: GoHeapLeak
        exp_alerts:
          - exp_labels: {severity: warning, job: sawtooth, instance: a}
            exp_annotations:
              summary: sawtooth on a leaks memory
              description: "To see what holds it, run gctriage heap PID. See: gctriage explain heap-growth"
