package html

import (
	"slices"
	"time"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/html/chart"
	"github.com/gctriage/gctriage/internal/latency"
	"github.com/gctriage/gctriage/internal/report"
	"github.com/gctriage/gctriage/internal/report/layout"
	"github.com/gctriage/gctriage/internal/rules"
)

// A latencyView is the requests of a trace. It has no bars where none were found.
type latencyView struct {
	Caption string
	Causes  []latency.Cause // those that the bars have
	Bars    []chart.LatencyBar
	Lanes   []chart.RequestLane
	Tables  []Section
}

func (*latencyView) Label(cause latency.Cause) string { return layout.CauseLabels[cause] }
func (*latencyView) Seconds(s float64) string         { return units.Seconds(s) }
func (*latencyView) Time(d time.Duration) string      { return units.Seconds(d.Seconds()) }

// viewLatency is nil where there is nothing to show.
func viewLatency(p *report.Process) *latencyView {
	l := p.Latency
	if l == nil || l.Requests == nil && len(l.Groups) == 0 {
		return nil
	}
	v := &latencyView{Tables: Sections(layout.LatencyTables(p)), Caption: "time in the handler"}
	t := &l.Timing
	if rules.JudgesQueue(p.Summary) {
		t, v.Caption = l.WithQueue, "time in the handler and before it"
	}
	v.Bars, v.Lanes = chart.LatencyBars(t), chart.RequestLanes(t)
	v.Causes = slices.DeleteFunc(slices.Clone(latency.Causes), func(cause latency.Cause) bool {
		return !slices.ContainsFunc(t.Bars, func(b latency.Bar) bool { return b.Shares[cause] > 0 })
	})
	return v
}
