package stats

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestCompare(t *testing.T) {
	for _, c := range []struct {
		name            string
		before, after   []float64
		tested, differs bool
	}{
		{"one run a side", []float64{100}, []float64{1}, false, false},
		{"one run on one side", []float64{100, 101, 102}, []float64{1}, false, false},
		{"three runs, far apart", []float64{100, 101, 102}, []float64{50, 52, 51}, true, true},
		{"three runs, overlapping", []float64{100, 110, 90}, []float64{95, 105, 92}, true, false},
		{"five runs with an outlier", []float64{100, 101, 102, 103, 900}, []float64{50, 52, 51, 53, 54}, true, true},
		{"exact and equal", []float64{7, 7, 7, 7}, []float64{7, 7, 7, 7}, true, false},
		{"exact and unequal", []float64{7, 7}, []float64{3, 3}, true, true},
		{"exact and unequal, by rank", []float64{7, 7, 7, 7}, []float64{3, 3, 3, 3}, true, true},
	} {
		got := Compare(c.before, c.after)
		if (got.P != nil) != c.tested || got.Differs() != c.differs {
			t.Errorf("%s: tested %v, differs %v; want %v, %v", c.name, got.P != nil, got.Differs(), c.tested, c.differs)
		}
	}
}

func TestSpread(t *testing.T) {
	if got, want := Spread([]float64{9, 1, 4, 2}), (Interval{3, 1, 9}); got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestRatioCoversTheTruthDespiteDrift(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	const trials, truth = 1000, 0.8
	covered := 0
	for range trials {
		var before, after []float64
		for pair := range 5 {
			drift := float64(1 + pair)
			before = append(before, drift*math.Exp(0.05*random.NormFloat64()))
			after = append(after, truth*drift*math.Exp(0.05*random.NormFloat64()))
		}
		if r := Ratio(before, after, Alpha); r.Low <= truth && truth <= r.High && r.High < 1.1 {
			covered++
		}
	}
	if covered < 930 || covered > 970 {
		t.Errorf("%d of %d intervals held the truth, want about 950", covered, trials)
	}
}

func TestRatioOfFewOrEqualPairs(t *testing.T) {
	if got := Ratio([]float64{2}, []float64{2}, Alpha); got != (Interval{1, 0, math.Inf(1)}) {
		t.Errorf("one pair: got %v, want no bounds", got)
	}
	if got := Ratio([]float64{2, 3}, []float64{2, 3}, Alpha); got != (Interval{1, 1, 1}) {
		t.Errorf("equal pairs: got %v, want exactly 1", got)
	}
}
