# Prometheus alerts for Go's garbage collector. They need only client_golang's
# default metrics; the OOM alerts also need kube-state-metrics or cAdvisor.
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
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.job }} on {{ $labels.instance }} has long GC pauses"
          description: >-
            Each cycle stops the program for {{ $value | humanizeDuration }} on average; under 1ms is usual.
            Look for CPU throttling or swapping. See: gctriage explain long-pause

      - record: namespace_pod_container:gctriage_memory_limit_bytes:min
        expr: |
          min by (namespace, pod, container) (kube_pod_container_resource_limits{resource="memory"} > 0)
          or
          min by (namespace, pod, container) (container_spec_memory_limit_bytes{container!="", container!="POD"} > 0 < 1e18)

      # The heap will grow to its goal before the next cycle, so this warns ahead of RSS.
      - alert: GoOOMRisk
        expr: |
          (
              go_memstats_next_gc_bytes > process_resident_memory_bytes < 1e18
            or
              process_resident_memory_bytes
          )
          / on (namespace, pod, container) group_left ()
            namespace_pod_container:gctriage_memory_limit_bytes:min
          > 0.95
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.job }} in {{ $labels.namespace }}/{{ $labels.pod }} may be killed for memory"
          description: >-
            Its heap goal or RSS is {{ $value | humanizePercentage }} of the container's limit.
            Set GOMEMLIMIT below that limit, or raise the limit. See: gctriage explain oom-risk
