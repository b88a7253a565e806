package expose

import (
	"math"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gctriage/gctriage/governor/internal/probe"
)

// Prefixes of the runtime's metrics: those that the Go client exports by
// default, and those that it does not.
var (
	defaultMetrics = selectMetrics("/gc/gogc:", "/gc/gomemlimit:", "/sched/gomaxprocs:")
	extraMetrics   = selectMetrics(
		"/cpu/classes/", "/gc/cycles/", "/gc/heap/allocs:", "/gc/heap/frees:", "/gc/heap/goal:",
		"/gc/heap/live:", "/gc/heap/objects:", "/gc/heap/tiny/", "/gc/limiter/", "/gc/scan/",
		"/memory/classes/", "/sched/goroutines:", "/sched/latencies:", "/sched/pauses/stopping/gc:",
		"/sched/pauses/total/gc:", "/sync/mutex/wait/total:",
	)
)

func selectMetrics(prefixes ...string) func() []metrics.Description {
	return sync.OnceValue(func() []metrics.Description {
		var selected []metrics.Description
		for _, d := range metrics.All() {
			if slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(d.Name, prefix) }) {
				selected = append(selected, d)
			}
		}
		return selected
	})
}

// Runtime adds the series that the Go client's default collectors lack.
func (p *Page) Runtime() { p.runtimeMetrics(extraMetrics()) }

// Defaults adds those of the default collectors' series that a diagnosis needs.
func (p *Page) Defaults() {
	p.Family("go_info", "gauge", "The version of Go that built the program.")
	p.Labelled("go_info", "version", runtime.Version(), 1)
	p.Gauge("go_goroutines", "Goroutines that exist now.", float64(runtime.NumGoroutine()))
	p.runtimeMetrics(defaultMetrics())

	stats := debug.GCStats{PauseQuantiles: make([]time.Duration, 5)}
	debug.ReadGCStats(&stats)
	const pauses = "go_gc_duration_seconds"
	p.Family(pauses, "summary", "Both pauses of a cycle, added; quantiles are over the last 256 cycles.")
	for i, pause := range stats.PauseQuantiles {
		p.Labelled(pauses, "quantile", number(float64(i)/4), pause.Seconds())
	}
	p.series(pauses+"_sum", stats.PauseTotal.Seconds())
	p.series(pauses+"_count", float64(stats.NumGC))
	p.Gauge("go_memstats_last_gc_time_seconds", "When the last cycle ended, in Unix time.", unixSeconds(stats.LastGC))

	if cpu, ok := probe.CPU(); ok {
		p.Counter("process_cpu_seconds_total", "User and system CPU time used.", cpu.Seconds())
	}
	if rss, ok := probe.RSS(); ok {
		p.Gauge("process_resident_memory_bytes", "Resident memory.", float64(rss))
	}
	if started, ok := probe.Started(); ok {
		p.Gauge("process_start_time_seconds", "When the process began, in Unix time.", unixSeconds(started))
	}
}

func unixSeconds(t time.Time) float64 { return float64(t.UnixMicro()) / 1e6 }

func (p *Page) runtimeMetrics(descriptions []metrics.Description) {
	samples := make([]metrics.Sample, len(descriptions))
	for i, d := range descriptions {
		samples[i].Name = d.Name
	}
	metrics.Read(samples)
	for i, d := range descriptions {
		name := "go" + nameSeparators.Replace(d.Name)
		help := "The runtime's " + d.Name + "."
		add := p.Gauge
		if d.Cumulative && d.Kind != metrics.KindFloat64Histogram {
			name, add = name+"_total", p.Counter
		}
		switch value := samples[i].Value; value.Kind() {
		case metrics.KindUint64:
			add(name, help, float64(value.Uint64()))
		case metrics.KindFloat64:
			add(name, help, value.Float64())
		case metrics.KindFloat64Histogram:
			p.histogram(name, help, value.Float64Histogram())
		}
	}
}

var nameSeparators = strings.NewReplacer("/", "_", "-", "_", ":", "_")

// The bounds of a histogram's buckets are the powers of two, in nanoseconds,
// from 8 µs to 8.6 s. The runtime's finer buckets nest in them exactly.
const firstBound, lastBound = 1 << 13, 1 << 33

// histogram adds a histogram of times. The runtime keeps no sum, so each time
// counts as the lower edge of its bucket, as in the Go client.
func (p *Page) histogram(name, help string, h *metrics.Float64Histogram) {
	p.Family(name, "histogram", help)
	var count, sum float64
	bound := float64(firstBound)
	for i, n := range h.Counts {
		count += float64(n)
		sum += float64(n) * max(0, h.Buckets[i])
		if bound <= lastBound && math.Round(h.Buckets[i+1]*1e9) >= bound {
			p.Labelled(name+"_bucket", "le", number(bound/1e9), count)
			bound *= 2
		}
	}
	p.Labelled(name+"_bucket", "le", "+Inf", count)
	p.series(name+"_sum", sum)
	p.series(name+"_count", count)
}
