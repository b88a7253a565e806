package html

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/document"
	"github.com/gctriage/gctriage/internal/html/chart"
	"github.com/gctriage/gctriage/internal/render"
	"github.com/gctriage/gctriage/internal/report"
	"github.com/gctriage/gctriage/internal/rules"
	"github.com/gctriage/gctriage/internal/summary"
)

// A page shows only the worst few processes whole, and lists no more than
// anyone would read, so that a crash loop's log still gives a small file.
const wholeProcesses, listedProcesses = 4, 500

type analysisView struct {
	Count     int
	Listed    []listedProcess
	Processes []*processView
}

type listedProcess struct {
	*report.Process
	// ID is empty where the process is not shown whole.
	ID string
}

func (p listedProcess) Tone() document.Tone { return render.VerdictTone(p.Verdict) }
func (p listedProcess) Collections() string { return p.Summary.Text(summary.Cycles) }

// Analysis writes the page of analyze.
func Analysis(w io.Writer, r report.Report) error {
	order := make([]int, len(r.Processes))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int {
		return cmp.Compare(render.VerdictTone(r.Processes[b].Verdict), render.VerdictTone(r.Processes[a].Verdict))
	})
	whole := slices.Clone(order[:min(wholeProcesses, len(order))])
	v := analysisView{Count: len(order)}
	for _, i := range slices.Sorted(slices.Values(order[:min(listedProcesses, len(order))])) {
		listed := listedProcess{Process: &r.Processes[i]}
		if slices.Contains(whole, i) {
			listed.ID = fmt.Sprintf("p%d", i+1)
			timeline := viewTimeline(listed.ID+"-time", chart.NewTimeline(listed.Summary, chart.FullDetail/len(whole)))
			v.Processes = append(v.Processes, viewProcess(listed.ID, listed.Process, chart.NewWhatIf(listed.Process), timeline))
		}
		v.Listed = append(v.Listed, listed)
	}
	title := units.Plural(v.Count, "process")
	if v.Count == 1 {
		title = v.Listed[0].Name + ": " + string(v.Listed[0].Verdict)
	}
	return page{Title: title, layout: "analysis", body: v}.write(w)
}

type processView struct {
	listedProcess
	Costs, Unknown []string
	Gain           string
	Figures        []figure
	Found          []findingView
	Timeline       *timelineView
	Explorer       *explorerView
	Histogram      histogramView
	Utilization    *mmuView
	Flame          *flameView
	SiteTables     []siteTable
	// The tables that the text report has too.
	WhatIfs, Traced, Measurements []section
}

// A figure is one of the few numbers under the verdict.
type figure struct{ Label, Value, Basis string }

type findingView struct {
	rules.Finding
	Number int
	Tone   document.Tone
	// Target is the element that shows the finding, and Zoom the stretch of it.
	Target, Link string
	Zoom         *rules.Span
}

func viewProcess(id string, p *report.Process, whatIf *chart.WhatIf, timeline *timelineView) *processView {
	s := p.Summary
	v := &processView{
		listedProcess: listedProcess{p, id},
		Costs:         render.CostSentences(p), Unknown: render.UnknownSentences(p), Figures: keyFigures(s),
		Timeline:  timeline,
		Explorer:  viewExplorer(id+"-explorer", p, whatIf),
		Histogram: viewHistogram(chart.NewHistogram(s)), Utilization: viewMMU(p.MMU),
		Flame:      viewFlame(id+"-stacks", chart.NewFlame(s)),
		SiteTables: viewSites(id+"-sites", "Allocation sites", p.Sites),
		WhatIfs:    sections(render.WhatIfs(p)), Traced: sections(append(render.ProfileSplit(s), render.TraceTables(p)...)),
		Measurements: sections(halved(render.Measurements(s))),
	}
	if p.Recommendation != nil {
		v.Gain = render.GainSentence(p, p.Recommendation)
	}
	if s.Busy != nil && v.Timeline.FromCycles {
		v.Timeline.Busy = &rules.Span{FromSeconds: s.Busy.FromSeconds, ToSeconds: s.Busy.ToSeconds}
	}
	if p.Shows(rules.LiveObjects) {
		v.SiteTables = append(v.SiteTables, viewSites(id+"-holders", "Live objects, by where they were allocated", p.Holders)...)
	}
	v.SiteTables = append(v.SiteTables, viewSites(id+"-grown", "Growth in live bytes, by where it was allocated", p.Grown)...)
	for i, f := range p.Findings {
		v.Found = append(v.Found, v.link(i+1, f))
	}
	return v
}

func keyFigures(s *summary.Summary) (figures []figure) {
	for _, key := range []summary.Key{summary.GOGC, summary.MemoryLimit, summary.LiveHeap, summary.PeakRSS, summary.AllocationRate, summary.PauseMax} {
		f := figure{Label: key.Info().Label, Value: s.Text(key)}
		if q, ok := s.Lookup(key); ok {
			f.Basis = string(q.Basis)
		}
		figures = append(figures, f)
	}
	return figures
}

// shownIn names the chart of each aspect.
var shownIn = map[rules.Aspect]chart.Subject{
	rules.Heap:        chart.Heap,
	rules.Allocation:  chart.Allocation,
	rules.Marking:     chart.CPU,
	rules.LiveObjects: chart.CPU,
	rules.Pauses:      chart.Pauses,
}

var severityTones = map[rules.Severity]document.Tone{rules.Warning: document.Doubtful, rules.Critical: document.Bad}

// link points a finding at the best thing on the page that shows it.
func (v *processView) link(number int, f rules.Finding) findingView {
	found := findingView{Finding: f, Number: number, Tone: severityTones[f.Severity]}
	t, subject := v.Timeline, shownIn[f.ShownBy]
	if subject == chart.CPU && !t.Draws(subject) {
		subject = chart.Pauses
	}
	switch {
	case subject == chart.Allocation && len(v.Sites) > 0:
		found.Target, found.Link = v.ID+"-sites", "See the lines"
	case t.Draws(subject):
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
