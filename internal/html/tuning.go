package html

import (
	"fmt"
	"io"
	"slices"

	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/command/tune"
	"github.com/gctriage/gctriage/internal/document"
	"github.com/gctriage/gctriage/internal/html/chart"
	"github.com/gctriage/gctriage/internal/render"
	"github.com/gctriage/gctriage/internal/summary"
)

type tuningView struct {
	Title   document.Document
	Setting string
	Runs    *runsView
	Changes *changesView
	// Sections are the text report's. Snippets are those that are only code.
	Sections, Snippets []section
}

// Tuning writes the page of tune.
func Tuning(w io.Writer, r *tune.Result) error {
	d := render.Tuning(r)
	v := tuningView{Title: d[:1], Runs: viewTrials(r), Changes: viewChanges(r.Confirmation)}
	if r.Recommendation != nil {
		v.Setting = r.Recommendation.Setting.String()
	}
	for _, s := range sections(d[1:]) {
		if len(s.Blocks) == 1 && kindOf(s.Blocks[0]) == "code" {
			v.Snippets = append(v.Snippets, s)
		} else {
			v.Sections = append(v.Sections, s)
		}
	}
	return page{Title: titleOf(d), layout: "tuning", body: v}.write(w)
}

// A runsView sets the goal's metric against peak memory, for every run.
type runsView struct {
	plot
	Metric  string
	Runs    []pinView
	Medians []pinView
	Budget  *tick
}

type pinView struct {
	spot
	Label, Title string
	// Role is "now" for the baseline, "best" for the winner, or empty.
	Role string
	// Below puts the label under the mark, where there is another above.
	Below bool
}

// viewTrials is nil where no run was measured.
func viewTrials(r *tune.Result) *runsView {
	metric := r.Metric
	if metric == tune.PeakRSS || metric == "" {
		metric = tune.CPU // what the memory was paid for with
	}
	var runs []tune.Run
	var sizes []float64
	highest := 0.0
	for _, run := range r.Runs {
		size, sized := run.Values[tune.PeakRSS]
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
	v := &runsView{plot: plot{chart.MemoryAxis(sizes), chart.FromZero(quantity.Seconds, 1.1*highest, 5)}, Metric: metric.Label()}
	if r.Memory > 0 {
		v.Budget = &tick{v.x.Place(float64(r.Memory)), r.Memory.String()}
	}
	pin := func(what string, size, value float64) pinView {
		return pinView{spot: v.spot(size, value), Title: fmt.Sprintf("%s: %s, %v", what, metric.Format(value), units.Bytes(size))}
	}
	for _, run := range runs {
		v.Runs = append(v.Runs, pin(fmt.Sprintf("%v, %s run", run.Setting, run.Phase), run.Values[tune.PeakRSS], run.Values[metric]))
	}
	for i, c := range append([]tune.Candidate{r.Baseline}, r.Candidates...) {
		size, sized := c.Measured[tune.PeakRSS]
		value, known := c.Measured[metric]
		if !sized || !known {
			continue
		}
		median := pin(fmt.Sprintf("%v, median of %s", c.Setting, units.Plural(c.Runs, "run")), size.Value, value.Value)
		median.Label = summary.GOGC.Format(float64(c.Setting.GOGC))
		if i == 0 {
			median.Label, median.Role = "baseline", "now"
		} else if c.Status == tune.StatusWinner {
			median.Role = "best"
		}
		median.Below = slices.ContainsFunc(v.Medians, func(other pinView) bool { return !other.Below && other.near(median.spot) })
		v.Medians = append(v.Medians, median)
	}
	return v
}

// A changesView draws each confirmed change with its interval.
type changesView struct {
	Confidence float64
	Ticks      []tick
	Rows       []changeView
}

type changeView struct {
	Label            string
	At, From, To     float64
	Certain, Clipped bool
}

func viewChanges(c *tune.Confirmation) *changesView {
	if c == nil {
		return nil
	}
	changes := slices.DeleteFunc(slices.Clone(c.Changes), func(c tune.Change) bool { return c.Ratio == nil })
	if len(changes) == 0 {
		return nil
	}
	var ratios []float64
	for _, change := range changes {
		ratios = append(ratios, change.Ratio.Low, change.Ratio.High)
	}
	axis := chart.RatioAxis(ratios)
	v := &changesView{Confidence: c.Confidence, Ticks: ticks(axis, func(ratio float64) string {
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
