package compare

import (
	"math"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/document"
	"github.com/gctriage/gctriage/internal/model"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/summary"
)

var cell = regexp.MustCompile(`^≈?([+×÷-]?)([\d,.]+) ?(.*)$`)

// read takes a cell as a reader would. step is the size of its last digit.
func read(t *testing.T, text string) (sign string, value, step float64) {
	t.Helper()
	parts := cell.FindStringSubmatch(text)
	if parts == nil || unitSizes[parts[3]] == 0 {
		t.Fatalf("cannot read %q", text)
	}
	value, _ = strconv.ParseFloat(strings.ReplaceAll(parts[2], ",", ""), 64)
	_, decimals, _ := strings.Cut(parts[2], ".")
	return parts[1], value * unitSizes[parts[3]], math.Pow10(-len(decimals)) * unitSizes[parts[3]]
}

// agrees reports whether a change is what a reader works out from the two values beside it.
func agrees(t *testing.T, before, after, change string) bool {
	_, b, _ := read(t, before)
	_, a, _ := read(t, after)
	if change == "from 0" || change == "0%" || b == 0 || a == b {
		return change == "from 0" && b == 0 && a > 0 || change == "0%" && a == b
	}
	sign, value, step := read(t, change)
	want := map[string]float64{"+": a/b - 1, "-": 1 - a/b, "×": a / b, "÷": b / a}[sign]
	return value > 0 && math.Abs(value-want) <= 0.5001*step
}

func TestPrintedChangesAgreeWithPrintedValues(t *testing.T) {
	random := rand.New(rand.NewPCG(20, 20))
	// Small changes meet the rounding, and large ones a change of unit.
	vary := func(value float64) float64 {
		if random.IntN(30) == 0 {
			return 0
		}
		return value * math.Exp([]float64{0, 0.002, 0.02, 0.3, 3}[random.IntN(5)]*random.NormFloat64())
	}
	checked := 0
	for trial := range 300 {
		usual := figures{}
		for _, m := range measures {
			usual[m.key] = math.Pow(10, map[quantity.Unit]float64{
				quantity.Share: -4 * random.Float64(), quantity.Seconds: 11*random.Float64() - 6,
				quantity.Bytes: 11 * random.Float64(), quantity.Count: 6 * random.Float64(),
			}[m.key.Info().Unit])
		}
		var sides [2]Side
		for i := range sides {
			all := make([]figures, 1+random.IntN(4))
			for run := range all {
				all[run] = figures{}
				for _, m := range measures {
					all[run][m.key] = vary(usual[m.key])
				}
				if trial%3 > 0 {
					all[run][summary.Requests] = 1 + math.Round(1e4*math.Pow(vary(1), float64(trial%3-1)))
				}
			}
			sides[i] = side(all...)
			if trial%2 == 0 {
				sides[i].Runs[0].Summary.Benchmarks = []recording.Benchmark{{
					Name: "Benchmark", BytesPerOp: runs{math.Round(vary(1e4))},
					AllocationsPerOp: runs{math.Round(vary(900))},
					SecondsPerOp:     runs{vary(1e-6), vary(1e-6)},
				}}
			}
		}
		goal := []model.Goal{"", model.GoalCPU, model.GoalMemory, model.GoalLatency}[random.IntN(4)]
		c := judged(t, goal, sides[0], sides[1])
		for _, block := range c.Document().Whole() {
			table, _ := block.(document.Table)
			for _, row := range table.Rows {
				if cells := row[len(row)-4:]; cells[2] != "" {
					if checked++; !agrees(t, cells[0], cells[1], cells[2]) {
						t.Errorf("trial %d: %q", trial, row)
					}
				}
			}
		}
		if strings.Contains(c.Headline, "Inf") || strings.Contains(c.Headline, "NaN") {
			t.Errorf("trial %d: %q", trial, c.Headline)
		}
	}
	if checked < 3000 {
		t.Errorf("only %d rows had a change", checked)
	}
}

func TestTotalsArePrintedPerRequestWhereTheChangeIs(t *testing.T) {
	before := side(figures{summary.Duration: 18.1, summary.Requests: 1100})
	after := side(figures{summary.Duration: 18.1, summary.Requests: 1000})
	text := strings.Join(strings.Fields(judged(t, "", before, after).Document().String()), " ")
	if want := "Duration per request 16.5 ms 18.1 ms +10%"; !strings.Contains(text, want) {
		t.Errorf("got %q, want %q in it", text, want)
	}
}
