package html

import (
	"fmt"

	"github.com/gctriage/gctriage/internal/html/chart"
	"github.com/gctriage/gctriage/internal/report"
	"github.com/gctriage/gctriage/internal/summary"
)

// A RunView is the charts of one run, to set beside another's.
type RunView struct {
	Timeline  *TimelineView
	Histogram histogramView
	Flame     *FlameView
}

// ViewRuns charts runs to the same scales.
func ViewRuns(id string, titles []string, runs []*report.Process) (sides []RunView) {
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
		side := RunView{Timeline: ViewTimeline(prefix, timelines[i]), Histogram: viewHistogram(histograms[i])}
		side.Timeline.Title, side.Timeline.Shared = titles[i], true
		side.Flame = viewFlame(prefix+"-stacks", chart.NewFlame(run.Summary))
		sides = append(sides, side)
	}
	return sides
}
