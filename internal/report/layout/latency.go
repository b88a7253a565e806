package layout

import (
	"fmt"
	"strings"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/document"
	"github.com/gctriage/gctriage/internal/latency"
	"github.com/gctriage/gctriage/internal/report"
	"github.com/gctriage/gctriage/internal/rules"
	"github.com/gctriage/gctriage/internal/sites/blame"
	"github.com/gctriage/gctriage/internal/summary"
)

// CauseLabels name the causes of latency in tables and charts.
var CauseLabels = map[latency.Cause]string{
	latency.GC: "Collector", latency.Running: "Running", latency.Scheduler: "Waiting for a CPU",
	latency.Throttled: "Throttled", latency.Lock: "Lock or channel", latency.Network: "Network",
	latency.Syscall: "System call", latency.Sleep: "Sleep", latency.Unknown: "Unknown",
}

var gcPartLabels = map[latency.Part]string{
	latency.Pause: "pauses", latency.Assist: "GC assist", latency.Sweep: "sweeping",
	latency.Processors: "taking the processors", latency.LockHolder: "stalling a lock's holder",
}

// shownShare leaves tiny shares out of a table.
const shownShare = 0.01

// requestSentence gives the requests' figures; it is empty where they are too few for a p99.
func requestSentence(p *report.Process) string {
	l := p.Latency
	if !p.Summary.Has(summary.P99) || l == nil {
		return ""
	}
	return fmt.Sprintf("%s in the trace: p50 %s, p99 %s.", units.Plural(int(l.Requests.Value), "request"),
		units.Seconds(l.P50.Value), units.Seconds(l.P99.Value))
}

// LatencyTables show where the slow requests' time went, and that of groups of goroutines.
func LatencyTables(p *report.Process) (d document.Document) {
	l := p.Latency
	if l == nil {
		return nil
	}
	within := ", in " + p.Summary.Describe(summary.OfTrace) + " (measured)"
	if l.Requests != nil && !rules.TailIsShort(p.Summary) {
		d.Add(document.Section(fmt.Sprintf("Where the %d slowest requests' time went", l.Slow)+within,
			causeTable(l.Tail))...)
		d.Add(document.Paragraph(fmt.Sprintf("That is time in the handler (%s), whose p99 is %s. "+
			"With the wait before it, p99 is %s. Time before the process woke for a request does not show.",
			strings.Join(l.Servers, ", "), units.Seconds(l.P99.Value), units.Seconds(l.WithQueue.P99.Value))))
		if rules.JudgesQueue(p.Summary) {
			d.Add(document.Section("The same, with the wait before the handler", causeTable(l.WithQueue.Tail))...)
		}
	}
	groups := document.Table{Header: []string{"Time", "Goroutines", "Started in"}, Align: "rrl"}
	for _, g := range l.Groups[:min(shownSites, len(l.Groups))] {
		groups.Add(units.Seconds(g.Seconds), units.Count(int64(g.Goroutines)), blame.ShortName(g.Function))
		for _, row := range g.Split[:min(3, len(g.Split))] {
			if row.Share >= shownShare {
				text := units.Percent(row.Share) + " " + CauseLabels[row.Cause] + ": " + rowDetail(row)
				groups.Add("", "", strings.TrimSuffix(text, ": "))
			}
		}
	}
	return append(d, document.Section("Where goroutines' time went, except idle waiting"+within, groups)...)
}

func causeTable(rows []latency.Row) document.Table {
	table := document.Table{Header: []string{"Share", "Cause", "Where"}, Align: "rll"}
	for _, row := range rows {
		if row.Share >= shownShare {
			table.Add(units.Percent(row.Share), CauseLabels[row.Cause], rowDetail(row))
		}
	}
	return table
}

func rowDetail(row latency.Row) string {
	var details []string
	if row.Where != nil {
		details = append(details, *row.Where)
	}
	if row.ReleasedAt != nil {
		details = append(details, "released at "+*row.ReleasedAt)
	}
	for _, part := range row.Parts {
		if part.Share >= shownShare {
			details = append(details, gcPartLabels[part.Part]+" "+units.Percent(part.Share))
		}
	}
	return strings.Join(details, "; ")
}
