package endpoint

import (
	"bytes"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// Only the series of the runtime, the process and the governor become evidence,
// with counts of requests. Programs also export their flags and configuration.
var (
	ownSeries = regexp.MustCompile(`^(go|process|gctriage)_|` + runtimeSeries.String())
	// These are client_golang's, then OpenTelemetry's, which may have a namespace before them.
	runtimeSeries = regexp.MustCompile(`^go_(memstats|gc)_|` +
		`(^|_)(go_(memory_|config_gogc|goroutine_count|processor_limit|cpu_time)|runtime_(go_|uptime))`)
	requestSeries = regexp.MustCompile(`(requests|handled)_total$|request_duration_seconds_count$`)
	labelPair     = regexp.MustCompile(`(\w+)="((?:[^"\\]|\\.)*)"`)
	commandLabel  = regexp.MustCompile(`(?i)cmd|command|arg[sv]|flags`)
)

// cleanMetrics keeps those series, and blanks the labels that may hold secrets. It
// fails where none is the Go runtime's.
func cleanMetrics(body []byte, redact func(string) string) ([]byte, error) {
	var kept bytes.Buffer
	var series []byte
	var isOwn, isRuntime, isRequests, isGo bool
	for line := range bytes.Lines(body) {
		sample, isType := bytes.CutPrefix(line, []byte("# TYPE "))
		end := bytes.IndexAny(sample, "{ \t")
		if end < 0 {
			continue
		}
		if name := sample[:end]; !bytes.Equal(name, series) {
			series, isOwn, isRequests = name, ownSeries.Match(name), requestSeries.Match(name)
			isRuntime = isOwn && runtimeSeries.Match(name)
		}
		if !isOwn && !isRequests {
			continue
		}
		isGo = isGo || !isType && isRuntime
		kept.Write(labelPair.ReplaceAllFunc(line, func(pair []byte) []byte {
			name, value, _ := strings.Cut(string(pair), "=")
			// Requests are only summed, by handler at most, and their labels can
			// hold callers' paths and keys.
			if commandLabel.MatchString(name) || isRequests && name != "handler" {
				value = `"REDACTED"`
			}
			return []byte(name + "=" + redact(value))
		}))
	}
	if !isGo {
		return nil, errNoMetrics
	}
	return kept.Bytes(), nil
}

// has reports whether a scrape has a series.
func (r *reply) has(series string) bool {
	return bytes.HasPrefix(r.body, []byte(series)) || bytes.Contains(r.body, []byte("\n"+series))
}

// stopsTheWorld reports whether a reading of counters comes from
// runtime.ReadMemStats. So do the metrics of client_golang before 1.12, known
// by a series that went when it moved to runtime/metrics.
func (r *reply) stopsTheWorld() bool {
	return r.source != metrics || r.has("go_memstats_gc_cpu_fraction")
}

var (
	startTime = regexp.MustCompile(`(?m)^process_start_time_seconds(?:\{.*\})? (\S+)`)
	counters  = []*regexp.Regexp{
		regexp.MustCompile(`(?m)(?:^(?:go_gc_duration_seconds_count|process_runtime_go_gc_count_total)(?:\{.*\})? ` +
			`|"NumGC": ?|^# NumGC = )([0-9.e+]+)`),
		regexp.MustCompile(`(?m)(?:^go_(?:memstats_alloc|gc_heap_allocs|memory_allocated)_bytes_total(?:\{.*\})? ` +
			`|"TotalAlloc": ?|^# TotalAlloc = )([0-9.e+]+)`),
	}
)

// number is NaN where the reply lacks it, which makes every comparison false.
func (r *reply) number(pattern *regexp.Regexp) float64 {
	if match := pattern.FindSubmatch(r.body); match != nil {
		if value, err := strconv.ParseFloat(string(match[1]), 64); err == nil {
			return value
		}
	}
	return math.NaN()
}

// restarted reports whether two readings of one source are of different processes.
func restarted(before, after *reply) bool {
	// The start time is derived from the boot time, which wobbles by a second.
	if math.Abs(after.number(startTime)-before.number(startTime)) > 1 {
		return true
	}
	for _, counter := range counters {
		if after.number(counter) < before.number(counter) {
			return true
		}
	}
	return false
}
