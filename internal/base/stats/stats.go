// Package stats takes medians, and decides whether repeated runs differ, with
// benchmath. A sample holds one value for each run: the cycles within a run
// are not independent, and must not be passed as one.
package stats

import (
	"math"
	"slices"

	"golang.org/x/perf/benchmath"
)

// Alpha is the accepted chance of calling noise a difference.
const Alpha = 0.05

// An Interval is a central value with bounds.
type Interval struct {
	Center, Low, High float64
}

func sample(values []float64) *benchmath.Sample {
	return benchmath.NewSample(slices.Clone(values), &benchmath.DefaultThresholds)
}

// Median is the middle of at least one value. It leaves them in their order.
func Median(values []float64) float64 {
	sorted := slices.Clone(values)
	slices.Sort(sorted)
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// Spread is the median of at least one value, with the lowest and highest.
func Spread(values []float64) Interval {
	return Interval{Center: Median(values), Low: slices.Min(values), High: slices.Max(values)}
}

// A Comparison is the outcome of Compare.
type Comparison struct {
	// Before and After are as from Spread.
	Before, After Interval
	// P is the chance of so large a difference between samples of one kind. It
	// is nil where a side has a single run.
	P *float64
}

// Differs reports whether the difference is more than noise.
func (c Comparison) Differs() bool { return c.P != nil && *c.P < Alpha }

// RankRuns is the least number of runs a side with which a rank test can reach Alpha.
const RankRuns = 4

// CanRank reports whether samples of these sizes can reach Alpha in a rank test.
func CanRank(before, after int) bool {
	// Two of all the ways to interleave them keep the samples apart.
	ways := 1.0
	for i := range min(before, after, RankRuns) {
		ways *= float64(before+after-i) / float64(i+1)
	}
	return min(before, after) > 1 && 2/ways < Alpha
}

// Ranks is the p-value of the Mann-Whitney U test, which is benchstat's. It is nil where
// the samples are too small for it.
func Ranks(before, after []float64) *float64 {
	if !CanRank(len(before), len(after)) {
		return nil
	}
	return new(benchmath.AssumeNothing.Compare(sample(before), sample(after)).P)
}

// Compare tests two independent samples of at least one value each. It uses
// the Mann-Whitney U test, as benchstat does, and Welch's t-test for samples
// that are too small for it.
func Compare(before, after []float64) Comparison {
	c := Comparison{Before: Spread(before), After: Spread(after)}
	runs := min(len(before), len(after))
	steady := c.Before.Low == c.Before.High && c.After.Low == c.After.High
	switch {
	case runs < 2:
	case steady && c.Before == c.After:
		c.P = new(1.0)
	case runs >= RankRuns:
		c.P = Ranks(before, after)
	case steady:
		c.P = new(0.0) // counts that repeat exactly leave no noise to test against
	default:
		c.P = new(benchmath.AssumeNormal.Compare(sample(before), sample(after)).P)
	}
	return c
}

// Ratio is the geometric mean of after[i]/before[i], with a confidence interval
// that misses the truth with chance alpha. Pairing runs that were made close
// together cancels a machine's drift. There must be at least one pair, and all
// values must be positive; a single pair has the bounds 0 and +Inf.
func Ratio(before, after []float64, alpha float64) Interval {
	logs := make([]float64, len(before))
	for i := range logs {
		logs[i] = math.Log(after[i] / before[i])
	}
	if len(logs) == 1 {
		return Interval{Center: math.Exp(logs[0]), High: math.Inf(1)}
	}
	s := benchmath.AssumeNormal.Summary(sample(logs), 1-alpha)
	return Interval{Center: math.Exp(s.Center), Low: math.Exp(s.Lo), High: math.Exp(s.Hi)}
}
