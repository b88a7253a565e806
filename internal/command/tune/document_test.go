package tune

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/model"
)

func TestDocument(t *testing.T) {
	exact := func(value float64) quantity.Quantity { return quantity.Exact(value, "") }
	figures := func(cycles, cpu float64) map[Metric]quantity.Quantity {
		return map[Metric]quantity.Quantity{
			Cycles: exact(cycles), CPU: exact(cpu), Throughput: exact(2500),
		}
	}
	setting := gc.Setting{GOGC: 400, Limit: 460 * units.MiB}
	r := &Result{
		Name: "api", Outcome: Confirmed, Headline: "It is better.",
		Recommendation: &model.Prediction{Setting: setting},
		Confirmation: &Confirmation{Setting: setting, Pairs: 4, Confidence: 0.95, Changes: []Change{
			{Metric: CPU, Before: exact(2), After: exact(1.8), Ratio: &quantity.Quantity{Value: 0.9, Low: 0.7, High: 1.2}},
			{Metric: Cycles, Before: exact(40), After: exact(0), Certain: true},
		}},
		Baseline: Candidate{Setting: gc.Setting{GOGC: 100, Limit: gc.NoLimit}, Runs: 5, Measured: figures(40, 2)},
		Candidates: []Candidate{
			{Setting: setting, Status: StatusWinner, Runs: 5, Predicted: figures(9, 1.7), Measured: figures(10, 1.8)},
			{Setting: gc.Setting{GOGC: 800, Limit: setting.Limit}, Status: StatusDisqualified, Reason: "hung\x1b[2J", Runs: 1},
		},
		Rollout: []Stage{{Setting: setting, Spacing: new(4.0), MarkShare: new(0.25), RSS: exact(1 << 27)}},
	}
	var text strings.Builder
	if err := r.Document().Text(&text, false); err != nil {
		t.Fatal(err)
	}
	words := strings.Join(strings.Fields(text.String()), " ")
	for _, want := range []string{
		"CPU time 2 s 1.8 s -10% -30% to +20% not certain", "Collections 40 0 certain",
		"400 460 MiB 5 9 / 10 1.7 / 1.8 s - / -", "baseline 2,500", `GOGC=800: disqualified, hung\x1b[2J.`,
		"export GOGC=400 GOMEMLIMIT=460MiB", "ENV GOGC=400 GOMEMLIMIT=460MiB", `- name: GOMEMLIMIT value: "460MiB"`,
		"debug.SetGCPercent(400) debug.SetMemoryLimit(460 << 20)", "1 400 4.0 × baseline -75% 128 MiB",
	} {
		if !strings.Contains(words, want) {
			t.Errorf("no %q in:\n%s", want, &text)
		}
	}
	for line := range strings.SplitSeq(text.String(), "\n") {
		if utf8.RuneCountInString(line) > 80 {
			t.Errorf("line too wide: %s", line)
		}
	}
}
