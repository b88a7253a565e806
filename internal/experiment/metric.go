package experiment

import (
	"slices"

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
	unit   summary.Unit
}

var metrics = []metricInfo{
	{CPU, "CPU time", summary.UnitSeconds},
	{Duration, "Wall time", summary.UnitSeconds},
	{PeakRSS, "Peak RSS", summary.UnitBytes},
	{Cycles, "Collections", summary.UnitCount},
	{MarkCPU, "Mark CPU", summary.UnitSeconds},
	{PauseMax, "Longest pause", summary.UnitSeconds},
	{Throughput, "Requests/s", summary.UnitCount},
	{Errors, "Errors", summary.UnitCount},
	{LatencyP50, "Latency p50", summary.UnitSeconds},
	{LatencyP99, "Latency p99", summary.UnitSeconds},
	{LatencyMax, "Latency max", summary.UnitSeconds},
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
