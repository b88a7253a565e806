package check

import (
	"fmt"
	"math"
	"slices"

	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/report"
	"github.com/gctriage/gctriage/internal/rules"
	"github.com/gctriage/gctriage/internal/summary"
)

// A Result is a budget held against every process of a report.
type Result struct {
	Schema    int                 `json:"schema"`
	Passed    bool                `json:"passed"`
	Processes []Process           `json:"processes"`
	Notes     []string            `json:"notes"`
	LeftOut   []recording.LeftOut `json:"left_out"`
}

// A Process is the result for one process.
type Process struct {
	Name   string  `json:"name"`
	Passed bool    `json:"passed"`
	Checks []Check `json:"checks"`
	// Findings are those at or above the budget's severity.
	Findings []rules.Finding `json:"findings"`
	// Undecided says why the findings could not be held against the budget.
	Undecided string `json:"undecided,omitempty"`
	summary.Memory
}

// A Check is one limit, held against its quantity.
type Check struct {
	Limit
	// Package and Procs are those of the benchmark, where one was found.
	Package string             `json:"package,omitempty"`
	Procs   int                `json:"gomaxprocs,omitempty"`
	Actual  *quantity.Quantity `json:"actual"`
	Passed  bool               `json:"passed"`
	// Reason says why there is no quantity, or why the result is in doubt.
	Reason string `json:"reason,omitempty"`
}

// Check holds each process to the budget. What cannot be measured fails, since
// a pass would say that it was checked.
func (b Budget) Check(r report.Report) *Result {
	result := &Result{Schema: report.Schema, Passed: true, Notes: append([]string{}, report.InputNotes(r.Processes)...)}
	result.LeftOut = r.LeftOut
	onProcesses, onBenchmarks := b.split(r)
	// The output of go test is no process, so beside one it answers only for its benchmarks.
	recorded := slices.ContainsFunc(r.Processes, func(p report.Process) bool { return !p.OnlyBenchmarks() })
	absent := unmatched(onBenchmarks, r)
	absentFrom := max(0, slices.IndexFunc(r.Processes, func(p report.Process) bool { return len(p.Benchmarks) > 0 }))
	for i, p := range r.Processes {
		own := Budget{onProcesses, b.FailOn}
		if recorded && p.OnlyBenchmarks() {
			own = Budget{}
		}
		checked := own.checkProcess(p)
		checked.Checks = append(checked.Checks, checkBenchmarks(onBenchmarks, p.Summary.Benchmarks)...)
		if i == absentFrom {
			checked.Checks = append(checked.Checks, absent...)
		}
		if len(onBenchmarks) > 0 && p.Died() {
			checked.Undecided = "The run crashed or was killed, so some benchmarks may not have run."
		} else if len(checked.Checks) == 0 && own.FailOn == "" {
			continue
		}
		checked.Passed = len(checked.Findings) == 0 && checked.Undecided == "" &&
			!slices.ContainsFunc(checked.Checks, func(c Check) bool { return !c.Passed })
		result.Passed = result.Passed && checked.Passed
		result.Processes = append(result.Processes, checked)
	}
	return result
}

// checkProcess holds a process's summary and findings to the budget. It leaves Passed unset.
func (b Budget) checkProcess(p report.Process) Process {
	checked := Process{Name: p.Name, Checks: []Check{}, Findings: []rules.Finding{}, Memory: p.Memory}
	for _, limit := range b.Limits {
		checked.Checks = append(checked.Checks, limit.check(p.Summary))
	}
	if b.FailOn == "" {
		return checked
	}
	for _, f := range p.Findings {
		if f.Severity.AtLeast(b.FailOn) {
			checked.Findings = append(checked.Findings, f)
		}
	}
	if p.OnlyBenchmarks() {
		checked.Undecided = "Benchmarks alone give no findings. Limit their B/op or allocs/op, or put go test after --."
	} else if p.Verdict == report.Unknown && len(checked.Findings) == 0 {
		checked.Undecided = p.Headline + " Record for longer, or add a GC log."
	}
	return checked
}

func (l Limit) holds(value float64) bool {
	if value < 0 && (l.Key == summary.GOGC || l.Key == summary.MemoryLimit) {
		value = math.Inf(1) // off, or no limit
	}
	// Sums of printed decimals may miss an equal limit by a rounding error.
	slack := 1e-9 * l.Value
	return l.Bound == Max && value <= l.Value+slack || l.Bound == Min && value >= l.Value-slack
}

// check holds one limit against a summary. A pass may still carry a doubt as its
// Reason.
func (l Limit) check(s *summary.Summary) Check {
	c := Check{Limit: l, Actual: s.Get(l.Key)}
	if bound := s.Get(summary.PauseBound); l.Key == summary.PauseMax && l.Bound == Max && bound.AtMost(l.Value) {
		c.Actual, c.Passed, c.Reason = bound, true, "this is an upper bound; the longest pause itself is unknown"
		return c
	}
	if c.Actual == nil {
		hint := l.Key.Info().Hint
		if l.Key == summary.BytesPerRequest && s.Has(summary.Requests) {
			hint = summary.Allocated.Info().Hint
		} else if l.Key == summary.RequestsPerCycle && s.Has(summary.Requests) {
			hint = "no cycle was seen; record for longer"
		}
		c.Reason = "cannot be measured from this source: " + hint
		return c
	}
	c.Passed = l.holds(c.Actual.Value)
	if c.Actual.Basis != quantity.Measured && l.holds(c.Actual.Low) != l.holds(c.Actual.High) {
		c.Reason = "not certain, because the limit is within the range of the estimate"
	}
	// These are not scaled up over a log's gaps, so a pass is of what was read.
	partial := quantity.Ratio(s.Get(summary.CyclesRead), s.Get(summary.Cycles)).Below(1) &&
		slices.Contains([]summary.Key{summary.PauseMax, summary.ForcedCycles, summary.LivePeak, summary.HeapPeak},
			l.Key)
	if partial && c.Passed && l.Bound == Max {
		c.Reason = fmt.Sprintf("the log holds only %s of its %s cycles, and the rest may break the limit",
			s.Text(summary.CyclesRead), s.Text(summary.Cycles))
	}
	return c
}
