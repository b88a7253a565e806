# Prometheus alerts for Go's garbage collector. They need client_golang's default
# metrics or OpenTelemetry's; the OOM alerts also need kube-state-metrics or cAdvisor.
# Test a change with: promtool test rules deploy/alerts_test.yml
groups:
  - name: go-garbage-collector
    rules:
      # At GOGC=100 a program allocates half of the heap goal between cycles.
      # Under a tenth, something other than GOGC is starting them. The last
      # clause needs the runtime's optional series.
      - alert: GoGCThrashing
        expr: |
          (
              rate(go_gc_duration_seconds_count[5m]) > 0.5
            and
              rate(go_memstats_alloc_bytes_total[5m]) / rate(go_gc_duration_seconds_count[5m])
                < 0.1 * go_memstats_next_gc_bytes
            unless
              go_memstats_sys_bytes - go_memstats_heap_released_bytes < 0.8 * go_gc_gomemlimit_bytes
          )
          or
            rate(go_gc_duration_seconds_count[5m]) and changes(go_gc_limiter_last_enabled_gc_cycle[5m]) > 1
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.job }} on {{ $labels.instance }} collects garbage back to back"
          description: >-
            {{ $value | humanize }} cycles a second each free almost nothing: the live heap has reached GOMEMLIMIT.
            Raise the limit or keep less in memory. See: gctriage explain limit-thrash

      # The summary's own quantiles cover the last 256 cycles, however long ago
      # those were, so the mean is what shows the present.
      - alert: GoGCLongPauses
        expr: |
          rate(go_gc_duration_seconds_sum[10m]) / rate(go_gc_duration_seconds_count[10m]) > 0.01
          or
          max without (otel_scope_name, otel_scope_version, otel_scope_schema_url) (
            rate(process_runtime_go_gc_pause_total_ns_total[10m]) / 1e9 / rate(process_runtime_go_gc_count_total[10m])
          ) > 0.01
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.job }} on {{ $labels.instance }} has long GC pauses"
          description: >-
            Each cycle stops the program for {{ $value | humanizeDuration }} on average; under 1ms is usual.
            Look for CPU throttling or swapping. See: gctriage explain long-pause

      # A pod that is made anew under its old name has two series for a while, of which the newer counts.
      - record: namespace_pod_container:gctriage_memory_limit_bytes:min
        expr: |
          min by (cluster, namespace, pod, container) (
              kube_pod_container_resource_limits{resource="memory"} > 0
            and
              timestamp(kube_pod_container_resource_limits{resource="memory"})
                == on (cluster, namespace, pod, container) group_left ()
              max by (cluster, namespace, pod, container) (timestamp(kube_pod_container_resource_limits{resource="memory"}))
          )
          or
          min by (cluster, namespace, pod, container) (container_spec_memory_limit_bytes{container!="", container!="POD"} > 0 < 1e18)

      # The kernel drops mapped files before it kills.
      - record: instance:gctriage_resident_bytes
        expr: |
          process_resident_memory_bytes - process_resident_memory_file_bytes
          or
          process_resident_memory_bytes{container!~"istio-proxy|linkerd-proxy|envoy(-sidecar)?|kube-rbac-proxy.*|oauth2?-proxy|consul-dataplane"}
            - on (cluster, namespace, pod, container) group_left ()
          max by (cluster, namespace, pod, container) (container_memory_mapped_file{container!="", container!="POD"})
          or
          process_resident_memory_bytes{container=~"istio-proxy|linkerd-proxy|envoy(-sidecar)?|kube-rbac-proxy.*|oauth2?-proxy|consul-dataplane"}
            - on (cluster, namespace, pod) group_left ()
          max by (cluster, namespace, pod) (container_memory_mapped_file{container!~"|POD|istio-proxy|linkerd-proxy|envoy(-sidecar)?|kube-rbac-proxy.*|oauth2?-proxy|consul-dataplane"})
          or
          process_resident_memory_bytes
          or
          sum without (go_memory_type, otel_scope_name, otel_scope_version, otel_scope_schema_url) (go_memory_used_bytes)

      # GOGC=off has a goal that means nothing.
      - record: instance:gctriage_heap_goal_bytes
        expr: |
          (
            go_memstats_next_gc_bytes or go_gc_heap_goal_bytes
            or max without (otel_scope_name, otel_scope_version, otel_scope_schema_url) (go_memory_gc_goal_bytes)
          ) < 1e18

      # The heap will grow to its goal before the next cycle, so this warns ahead of RSS.
      - record: instance:gctriage_memory_need_bytes
        expr: |
          instance:gctriage_heap_goal_bytes > instance:gctriage_resident_bytes or instance:gctriage_resident_bytes

      # A proxy serves another container's metrics. That is taken to be the smallest that could hold the process.
      - record: namespace_pod:gctriage_proxied_limit_bytes:min
        expr: |
          min by (cluster, namespace, pod) (
            namespace_pod_container:gctriage_memory_limit_bytes:min{
              container!~"istio-proxy|linkerd-proxy|envoy(-sidecar)?|kube-rbac-proxy.*|oauth2?-proxy|consul-dataplane",
              container!~"istio-.+|linkerd-.+|vault-agent|cloud-?sql-proxy|config-reloader|fluent-?(bit|d)"
            }
              >= on (cluster, namespace, pod) group_left ()
            0.8 * max by (cluster, namespace, pod) (
              instance:gctriage_resident_bytes{container=~"istio-proxy|linkerd-proxy|envoy(-sidecar)?|kube-rbac-proxy.*|oauth2?-proxy|consul-dataplane"}
            )
          )

      - alert: GoOOMRisk
        expr: |
          (
              instance:gctriage_memory_need_bytes{container!~"istio-proxy|linkerd-proxy|envoy(-sidecar)?|kube-rbac-proxy.*|oauth2?-proxy|consul-dataplane"}
                / on (cluster, namespace, pod, container) group_left ()
              namespace_pod_container:gctriage_memory_limit_bytes:min
            or
              instance:gctriage_memory_need_bytes{container=~"istio-proxy|linkerd-proxy|envoy(-sidecar)?|kube-rbac-proxy.*|oauth2?-proxy|consul-dataplane"}
                / on (cluster, namespace, pod) group_left ()
              namespace_pod:gctriage_proxied_limit_bytes:min
          )
          > 0.95
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.job }} in {{ $labels.namespace }}/{{ $labels.pod }} may be killed for memory"
          description: >-
            Its heap goal or RSS is {{ $value | humanizePercentage }} of the container's limit.
            Set GOMEMLIMIT below that limit, or raise the limit. See: gctriage explain oom-risk

      # The reason stays until the container's next end, so only a restart shows that the kill is new.
      - record: namespace_pod_container:gctriage_oom_restarts:increase30m
        expr: |
          max by (cluster, namespace, pod, container) (
              increase(kube_pod_container_status_restarts_total{container!~"istio-proxy|linkerd-proxy|envoy(-sidecar)?|kube-rbac-proxy.*|oauth2?-proxy|consul-dataplane"}[30m]) > 0
            and ignoring (reason)
              kube_pod_container_status_last_terminated_reason{reason="OOMKilled"} == 1
          )

      # A sidecar's kill is not the Go process's. But a proxy's target, or one with no container, may stand for any.
      - alert: GoOOMKilled
        expr: |
          namespace_pod_container:gctriage_oom_restarts:increase30m
          and on (cluster, namespace, pod, container)
            (last_over_time(instance:gctriage_heap_goal_bytes[1h]) or last_over_time(go_goroutines[1h]))
          or
          namespace_pod_container:gctriage_oom_restarts:increase30m
          and on (cluster, namespace, pod) (
            last_over_time(instance:gctriage_heap_goal_bytes{
              container=~"|istio-proxy|linkerd-proxy|envoy(-sidecar)?|kube-rbac-proxy.*|oauth2?-proxy|consul-dataplane"
            }[1h])
            or last_over_time(go_goroutines{
              container=~"|istio-proxy|linkerd-proxy|envoy(-sidecar)?|kube-rbac-proxy.*|oauth2?-proxy|consul-dataplane"
            }[1h])
          )
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.container }} in {{ $labels.namespace }}/{{ $labels.pod }} was killed for memory"
          description: "To see why, run gctriage fleet. See: gctriage explain out-of-memory"

  - name: go-leaks
    interval: 5m
    rules:
      # First a sawtooth: restarts, between which the heap rises most of the time. A cache that fills does so only
      # at first. Then a process whose lowest point of the day has risen twice in a row, as a daily wave's does not.
      # The rise is taken over three spans: the shortest fits in a run of 20 minutes, and the longest clears the noise.
      - alert: GoHeapLeak
        expr: |
          (
              (
                avg_over_time(
                  (instance:gctriage_heap_goal_bytes > bool 1.01 * instance:gctriage_heap_goal_bytes offset 10m)[12h:5m]
                ) > 0.7
              or
                avg_over_time(
                  (instance:gctriage_heap_goal_bytes > bool 1.05 * instance:gctriage_heap_goal_bytes offset 3m)[12h:5m]
                ) > 0.7
              or
                avg_over_time((
                  avg_over_time(instance:gctriage_heap_goal_bytes[30m])
                    > bool 1.02 * avg_over_time(instance:gctriage_heap_goal_bytes[30m] offset 30m)
                )[1d:10m]) > 0.75
              )
            and
              (
                resets(go_gc_duration_seconds_count[18h])
                or max without (otel_scope_name, otel_scope_version, otel_scope_schema_url) (
                  resets(go_memory_allocated_bytes_total[18h])
                )
              ) >= 2
            and
              min_over_time(instance:gctriage_heap_goal_bytes[6h]) < 0.6 * max_over_time(instance:gctriage_heap_goal_bytes[6h] offset 6h)
          )
          or
          (
              min_over_time(instance:gctriage_heap_goal_bytes[1d]) > 1.1 * min_over_time(instance:gctriage_heap_goal_bytes[1d] offset 1d)
            and
              min_over_time(instance:gctriage_heap_goal_bytes[1d] offset 1d) > 1.1 * min_over_time(instance:gctriage_heap_goal_bytes[1d] offset 2d)
            and
              instance:gctriage_heap_goal_bytes offset 3d
          )
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.job }} on {{ $labels.instance }} leaks memory"
          description: "To see what holds it, run gctriage heap PID. See: gctriage explain heap-growth"
