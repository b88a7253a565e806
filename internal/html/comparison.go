package html

import (
	"fmt"
	"io"

	"github.com/gctriage/gctriage/internal/command/compare"
	"github.com/gctriage/gctriage/internal/document"
	"github.com/gctriage/gctriage/internal/html/chart"
	"github.com/gctriage/gctriage/internal/render"
	"github.com/gctriage/gctriage/internal/report"
	"github.com/gctriage/gctriage/internal/summary"
)

// Comparison writes the page of compare.
func Comparison(w io.Writer, c *compare.Comparison) error {
	d := render.Comparison(c)
	return page{Title: titleOf(d), layout: "comparison", body: comparisonView{d, viewSides("side", c)}}.write(w)
}

type comparisonView struct {
	Document document.Document
	Sides    []sideView
}

// A sideView is the charts of one run, to set beside another's.
type sideView struct {
	Timeline  *timelineView
	Histogram histogramView
	Flame     *flameView
}

// viewSides charts the first run of each side.
func viewSides(id string, c *compare.Comparison) []sideView {
	titles := []string{"Before", "After"}
	for i, side := range []compare.Side{c.Before, c.After} {
		if len(side.Runs) > 1 {
			titles[i] += fmt.Sprintf(", the first of %d runs", len(side.Runs))
		}
	}
	return viewRuns(id, titles, []*report.Process{&c.Before.Runs[0], &c.After.Runs[0]})
}

// viewRuns charts runs to the same scales.
func viewRuns(id string, titles []string, runs []*report.Process) (sides []sideView) {
	var summaries []*summary.Summary
	var histograms []chart.Histogram
	for _, run := range runs {
		summaries = append(summaries, run.Summary)
		histograms = append(histograms, chart.NewHistogram(run.Summary))
	}
	timelines := chart.Alike(summaries, chart.FullDetail/len(runs))
	chart.Align(histograms)
	for i, run := range runs {
		prefix := fmt.Sprintf("%s%d", id, i+1)
		side := sideView{Timeline: viewTimeline(prefix, timelines[i]), Histogram: viewHistogram(histograms[i])}
		side.Timeline.Title, side.Timeline.Shared = titles[i], true
		side.Flame = viewFlame(prefix+"-stacks", chart.NewFlame(run.Summary))
		sides = append(sides, side)
	}
	return sides
}
