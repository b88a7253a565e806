package tune

import (
	_ "embed"
	"fmt"
	"io"
	"slices"

	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/document"
	"github.com/gctriage/gctriage/internal/html/chart"
	"github.com/gctriage/gctriage/internal/summary"

	"github.com/gctriage/gctriage/internal/html"
)

//go:embed page.html
var pageText string

var pageTemplate = html.NewTemplate(pageText)

type tuningView struct {
	Opening document.Document
	Runs    *runsView
	Changes *changesView
	// Sections are the text report's. Snippets are those that are only code.
	Sections, Snippets []html.Section
}

// WritePage writes the page.
func WritePage(w io.Writer, r *Result) error {
	d := r.Document()
	sections := html.Sections(d)
	v := tuningView{Opening: sections[0].Blocks, Runs: viewTrials(r), Changes: viewChanges(r.Confirmation)}
	for _, s := range sections[1:] {
		if _, isCode := s.Blocks[0].(document.Code); isCode {
			v.Snippets = append(v.Snippets, s)
		} else {
			v.Sections = append(v.Sections, s)
		}
	}
	return html.Page{Title: html.TitleOf(d)}.Write(w, pageTemplate, v)
}

// A runsView sets the goal's metric against peak memory, for every run.
type runsView struct {
	html.Plot
	Metric  string
	Runs    []pinView
	Medians []pinView
	Budget  *html.Tick
}

// A pinView is the mark of one run, or of a setting's median.
type pinView struct {
	html.Spot
	Label, Title string
	// Role is "now" for the baseline, "best" for the winner, or empty.
	Role string
	// Below puts the label under the mark, where there is another above.
	Below bool
}

// viewTrials is nil where no run was measured.
func viewTrials(r *Result) *runsView {
	metric := r.Metric
	if metric == PeakRSS || metric == "" {
		metric = CPU // what the memory was paid for with
	}
	var runs []Run
	var sizes []float64
	highest := 0.0
	for _, run := range r.Runs {
		size, sized := run.Values[PeakRSS]
		if value, known := run.Values[metric]; known && sized && run.Failure == "" {
			runs, sizes, highest = append(runs, run), append(sizes, size), max(highest, value)
		}
	}
	if runs == nil {
		return nil
	}
	if r.Memory > 0 {
		sizes = append(sizes, float64(r.Memory))
	}
	v := &runsView{Plot: html.Plot{X: chart.MemoryAxis(sizes), Y: chart.FromZero(quantity.Seconds, 1.1*highest, 5)}, Metric: metric.Label()}
	if r.Memory > 0 {
		v.Budget = &html.Tick{At: v.X.Place(float64(r.Memory)), Label: r.Memory.String()}
	}
	pin := func(what string, size, value float64) pinView {
		return pinView{Spot: v.Spot(size, value), Title: fmt.Sprintf("%s: %s, %v", what, metric.Format(value), units.Bytes(size))}
	}
	for _, run := range runs {
		v.Runs = append(v.Runs, pin(fmt.Sprintf("%v, %s run", run.Setting, run.Phase), run.Values[PeakRSS], run.Values[metric]))
	}
	for i, c := range append([]Candidate{r.Baseline}, r.Candidates...) {
		size, sized := c.Measured[PeakRSS]
		value, known := c.Measured[metric]
		if !sized || !known {
			continue
		}
		median := pin(fmt.Sprintf("%v, median of %s", c.Setting, units.Plural(c.Runs, "run")), size.Value, value.Value)
		median.Label = summary.GOGC.Format(float64(c.Setting.GOGC))
		if i == 0 {
			median.Label, median.Role = "baseline", "now"
		} else if c.Status == StatusWinner {
			median.Role = "best"
		}
		median.Below = slices.ContainsFunc(v.Medians, func(other pinView) bool { return !other.Below && other.Near(median.Spot) })
		v.Medians = append(v.Medians, median)
	}
	return v
}

// A changesView draws each confirmed change with its interval.
type changesView struct {
	Confidence float64
	Ticks      []html.Tick
	Rows       []changeView
}

type changeView struct {
	Label            string
	At, From, To     float64
	Certain, Clipped bool
}

// viewChanges is nil where no change has an interval.
func viewChanges(c *Confirmation) *changesView {
	if c == nil {
		return nil
	}
	changes := slices.DeleteFunc(slices.Clone(c.Changes), func(c Change) bool { return c.Ratio == nil })
	if len(changes) == 0 {
		return nil
	}
	var ratios []float64
	for _, change := range changes {
		// An interval that says nothing may be a hundred times as wide as the others.
		if ratios = append(ratios, change.Ratio.Value); change.Certain {
			ratios = append(ratios, change.Ratio.Low, change.Ratio.High)
		}
	}
	axis := chart.RatioAxis(ratios)
	v := &changesView{Confidence: c.Confidence, Ticks: html.Ticks(axis, func(ratio float64) string {
		switch {
		case ratio < 1:
			return "÷" + units.Number(1/ratio)
		case ratio > 1:
			return "×" + units.Number(ratio)
		}
		return "same"
	})}
	for _, change := range changes {
		q := change.Ratio
		v.Rows = append(v.Rows, changeView{
			change.Metric.Label(), axis.Place(q.Value), axis.Place(q.Low), axis.Place(q.High), change.Certain, q.Low < axis.Min || q.High > axis.Max,
		})
	}
	return v
}
