package tune

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/model"
)

// formats gives a result in every format, each on one line. Of text it has the first screen,
// and of JSON the recommendation.
func formats(t *testing.T, r *Result) map[string]string {
	t.Helper()
	var text, markdown, page strings.Builder
	encoded, err := json.Marshal(r.Recommendation)
	d := r.Document()
	if err := errors.Join(err, d.Brief().Text(&text, false), d.Markdown(&markdown), WritePage(&page, r)); err != nil {
		t.Fatal(err)
	}
	line := func(b *strings.Builder) string { return strings.Join(strings.Fields(b.String()), " ") }
	return map[string]string{
		"text": line(&text), "Markdown": line(&markdown), "HTML": line(&page), "JSON": string(encoded),
	}
}

func TestEveryRecommendationStatesItsCosts(t *testing.T) {
	type figures = map[Metric]float64
	slower := [2]figures{{Duration: 1}, {Duration: 1.5}}
	server := [2]figures{{Duration: 1, Throughput: 900, LatencyP99: 1}, {Duration: 1.5, Throughput: 600, LatencyP99: 2}}
	for name, test := range map[string]struct {
		goal model.Goal
		// figures are the baseline's and every candidate's. From its run number overFrom,
		// if set, the baseline goes over the budget.
		figures  [2]figures
		overFrom int
		costs    []Metric
		says     string
	}{
		"a command":      {model.GoalCPU, slower, 0, []Metric{Duration}, "Wall time gets worse, from 1 s to 1.5 s"},
		"less memory":    {model.GoalMemory, slower, 0, []Metric{CPU, Duration}, "Wall time gets worse"},
		"throughput":     {model.GoalCPU, server, 0, []Metric{Throughput, LatencyP99}, "worse, from 900 to 600"},
		"latency":        {model.GoalCPU, server, 0, []Metric{Throughput, LatencyP99}, "Latency p99 gets worse"},
		"a late fit":     {model.GoalCPU, slower, 3, []Metric{Duration}, "Wall time gets worse, from 1 s to 1.5 s."},
		"a fit":          {model.GoalCPU, slower, 1, nil, "wall time is unknown: a run takes 1.5 s"},
		"a server's fit": {model.GoalCPU, server, 1, nil, "latency is unknown: it answers 600 requests"},
	} {
		p, opts, baselineRuns := typical(), usualOptions, 0
		if opts.Goal = test.goal; test.goal == model.GoalMemory {
			p.live, p.allocated, p.work = 100, 2000, 2
		}
		p.noise = 0.01
		p.adjust = func(s gc.Setting, values figures) {
			if s != unchanged {
				maps.Copy(values, test.figures[1])
				return
			}
			maps.Copy(values, test.figures[0])
			if baselineRuns++; baselineRuns == test.overFrom {
				values[PeakRSS] = float64(units.GiB)
			}
		}
		r := p.tune(t, 1, opts)
		var costs []Metric
		for _, c := range r.Costs {
			costs = append(costs, c.Metric)
		}
		if !slices.Equal(costs, test.costs) || !strings.Contains(r.Headline, test.says) {
			t.Errorf("%s: got the costs %v and %q, want %v and %q", name, costs, r.Headline, test.costs, test.says)
		}
		for format, output := range formats(t, r) {
			if !strings.Contains(output, test.says) {
				t.Errorf("%s: the %s lacks %q", name, format, test.says)
			}
		}
	}
}

func TestWhichLossesAreStated(t *testing.T) {
	for _, test := range []struct {
		metric  Metric
		after   float64
		certain bool
		want    string
	}{
		{Duration, 1.01, true, "Wall time gets worse, from 1 s to 1.01 s (+0.5% to +20%)."},
		{Duration, 1.04, false, "Wall time may get worse"},
		{Duration, 1.02, false, ""},
		{Duration, 0.5, true, ""},
		{Throughput, 0.96, false, "Throughput in requests/s may get worse"},
		{Throughput, 2, true, ""},
		{PauseMax, 2, true, ""},
	} {
		change := Change{
			Metric: test.metric, Before: quantity.Exact(1, ""), After: quantity.Exact(test.after, ""),
			Ratio: &quantity.Quantity{Low: 1.005, High: 1.2}, Certain: test.certain,
		}
		got := strings.Join(costSentences(costsIn([]Change{change})), " ")
		if !strings.HasPrefix(got, test.want) || (got == "") != (test.want == "") {
			t.Errorf("%+v: got %q", test, got)
		}
	}
}
