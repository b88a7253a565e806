package html

import (
	"slices"

	"github.com/gctriage/gctriage/internal/document"
	"github.com/gctriage/gctriage/internal/html/chart"
	"github.com/gctriage/gctriage/internal/report"
	"github.com/gctriage/gctriage/internal/report/layout"
	"github.com/gctriage/gctriage/internal/rules"
	"github.com/gctriage/gctriage/internal/summary"
)

// A Listed process is a row of a page's overview.
type Listed struct {
	*report.Process
	// ID is empty where the process is not shown whole.
	ID string
}

func (p Listed) Tone() document.Tone { return layout.VerdictTone(p.Verdict) }
func (p Listed) Collections() string { return p.Summary.Text(summary.Cycles) }

// A ProcessView is one process with all its charts, for the template "process".
type ProcessView struct {
	Listed
	Opening
	Unknown     []string
	Found       []findingView
	Captures    []Section
	Timeline    *TimelineView
	Parts       *memoryView
	Requests    *latencyView
	WhatIf      whatIfView
	Histogram   histogramView
	Utilization *mmuView
	Flame       *FlameView
	SiteTables  []siteTable
	// The tables that the text report has too.
	Traced, Measurements []Section
}

// A findingView is a finding, with a link to where the page shows it.
type findingView struct {
	rules.Finding
	Number int
	Tone   document.Tone
	// Target is the element that shows the finding, and Zoom the stretch of it.
	Target, Link string
	Zoom         *rules.Span
	// Folded says that the verdict has given the finding already.
	Folded bool
}

// ViewProcess lays a process out. id begins the ids of its elements; whatIf may be nil.
func ViewProcess(id string, p *report.Process, whatIf *chart.WhatIf, timeline *TimelineView) *ProcessView {
	s := p.Summary
	v := &ProcessView{
		Listed:  Listed{p, id},
		Opening: open(p), Unknown: layout.UnknownSentences(p),
		Captures:  Sections(layout.CaptureList(p)),
		Timeline:  timeline,
		Parts:     viewMemory(s),
		Requests:  viewLatency(p),
		WhatIf:    viewWhatIf(id+"-explorer", p, whatIf),
		Histogram: viewHistogram(chart.NewHistogram(s)), Utilization: viewMMU(p.MMU),
		Flame: viewFlame(id+"-stacks", chart.NewFlame(s)),
		Traced: Sections(slices.Concat(layout.BenchmarkTable(p), layout.GoroutineTable(p),
			layout.ProfileSplit(s), layout.TraceTables(p))),
		Measurements: Sections(halved(layout.Measurements(s))),
	}
	if s.Busy != nil && v.Timeline.FromCycles {
		v.Timeline.Busy = &rules.Span{FromSeconds: s.Busy.FromSeconds, ToSeconds: s.Busy.ToSeconds}
	}
	for _, list := range layout.SiteLists(p) {
		v.SiteTables = append(v.SiteTables, viewSites(id, list))
	}
	for i, f := range p.Findings {
		v.Found = append(v.Found, v.link(i+1, f))
	}
	return v
}

// RequestsLead reports whether the requests come before the charts, as they do when a finding is about them.
func (v *ProcessView) RequestsLead() bool { return v.Requests != nil && v.Shows(rules.Requests) }

// shownIn names the chart of each aspect.
var shownIn = map[rules.Aspect]chart.Subject{
	rules.Heap:        chart.Heap,
	rules.MemoryParts: chart.Heap,
	rules.Goroutines:  chart.Heap,
	rules.Allocation:  chart.Allocation,
	rules.Marking:     chart.CPU,
	rules.LiveObjects: chart.CPU,
	rules.Pauses:      chart.Pauses,
}

// link points a finding at the best thing on the page that shows it.
func (v *ProcessView) link(number int, f rules.Finding) findingView {
	found := findingView{Finding: f, Number: number, Tone: layout.SeverityTone(f.Severity)}
	found.Folded = number == 1 && (f.Severity != rules.Info || v.says(f.Message))
	t, subject := v.Timeline, shownIn[f.ShownBy]
	if subject == chart.CPU && !t.Draws(subject) {
		subject = chart.Pauses
	}
	switch {
	case f.ShownBy == rules.Goroutines && len(v.Goroutines) > 0:
		found.Target, found.Link = v.ID+"-traced", "See where they wait"
	case f.ShownBy == rules.Requests && v.Requests != nil:
		found.Target, found.Link = v.ID+"-requests", "See the requests"
	case f.ShownBy == rules.MemoryParts && v.Parts != nil:
		found.Target, found.Link = v.ID+"-memory", "See where it goes"
	case f.ShownBy == rules.LiveBytes && len(v.Largest) > 0:
		found.Target, found.Link = v.ID+"-largest", "See the lines"
	case subject == chart.Allocation && len(v.Sites) > 0:
		found.Target, found.Link = v.ID+"-sites", "See the lines"
	case t.Draws(subject) && !v.Thin():
		found.Target, found.Link = t.ID+"-"+string(subject), "See the chart"
		if f.Span != nil && t.FromCycles {
			found.Zoom = f.Span
			t.mark(subject, number, f.Span.FromSeconds, f.Span.ToSeconds)
		}
	default:
		found.Target, found.Link = v.ID+"-figures", "See the figures"
	}
	return found
}
