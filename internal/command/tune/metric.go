package tune

import (
	"slices"

	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/summary"
)

// A Metric is a figure that each run gives once. For a server, all but peak
// RSS cover the measured requests alone.
type Metric string

// The metrics. Those that a summary has too share its keys.
const (
	CPU        = Metric(summary.ProcessCPU)
	Duration   = Metric(summary.Duration)
	PeakRSS    = Metric(summary.PeakRSS)
	Cycles     = Metric(summary.Cycles)
	MarkCPU    = Metric(summary.MarkCPU)
	PauseMax   = Metric(summary.PauseMax)
	Throughput = Metric(summary.RequestRate)

	Errors     Metric = "errors"
	LatencyP50 Metric = "latency_p50_seconds"
	LatencyP99 Metric = "latency_p99_seconds"
	LatencyMax Metric = "latency_max_seconds"
)

type metricInfo struct {
	metric Metric
	label  string
	unit   quantity.Unit
}

var metrics = []metricInfo{
	{CPU, "CPU time", quantity.Seconds},
	{Duration, "Wall time", quantity.Seconds},
	{PeakRSS, "Peak RSS", quantity.Bytes},
	{Cycles, "Collections", quantity.Count},
	{MarkCPU, "Mark CPU", quantity.Seconds},
	{PauseMax, "Longest pause", quantity.Seconds},
	{Throughput, "Requests/s", quantity.Count},
	{Errors, "Errors", quantity.Count},
	{LatencyP50, "Latency p50", quantity.Seconds},
	{LatencyP99, "Latency p99", quantity.Seconds},
	{LatencyMax, "Latency max", quantity.Seconds},
}

func (m Metric) info() metricInfo {
	return metrics[slices.IndexFunc(metrics, func(info metricInfo) bool { return info.metric == m })]
}

// Label names the metric for a reader.
func (m Metric) Label() string { return m.info().label }

// Format prints one of the metric's values for a reader.
func (m Metric) Format(value float64) string { return m.info().unit.Format(value) }

// isCount reports whether the metric is a count, which noise hardly moves.
func (m Metric) isCount() bool { return m == Cycles || m == Errors }
