// Package compare sets two recordings, or two groups of runs, side by side.
package compare

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/stats"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/model"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/report"
	"github.com/gctriage/gctriage/internal/summary"
)

// A Side is one or more runs of the same thing.
type Side struct {
	Name string           `json:"name"`
	Runs []report.Process `json:"-"`
	// GOGC and Limit are filled in by Compare, and are nil unless all runs have the same.
	GOGC  *quantity.Quantity `json:"gogc"`
	Limit *quantity.Quantity `json:"memory_limit_bytes"`
}

// A Comparison is the before and after table.
type Comparison struct {
	Schema int `json:"schema"`
	// Goal is nil where the user gave none.
	Goal *model.Goal `json:"goal"`
	// Verdict is the result of the whole, and Headline says why.
	Verdict  Result   `json:"verdict"`
	Headline string   `json:"headline"`
	Dangers  []Danger `json:"dangers"`
	// Next says how to learn what these runs leave open, and is empty where nothing is.
	Next   string       `json:"next"`
	Before Side         `json:"before"`
	After  Side         `json:"after"`
	Rows   []Row        `json:"rows"`
	Sites  []SiteChange `json:"sites"`
	// OnlyBefore and OnlyAfter are the benchmarks that the other side has no result of.
	OnlyBefore []Name   `json:"only_before,omitempty"`
	OnlyAfter  []Name   `json:"only_after,omitempty"`
	Notes      []string `json:"notes"`
	// Benchmarks counts those that both sides have.
	Benchmarks int `json:"-"`

	// method has the notes that only explain how the rows were judged.
	method []string
	// workUnknown says that nothing shows whether the sides did the same work.
	workUnknown bool
	// perRequest says that totals are compared for each request.
	perRequest bool
}

// A Row compares one summary key, or one figure of a benchmark. With several runs, a
// side's value is their median and its range spans them all.
type Row struct {
	Name
	Key    summary.Key        `json:"key"`
	Before *quantity.Quantity `json:"before"`
	After  *quantity.Quantity `json:"after"`
	Result Result             `json:"result"`
	// Change is after ÷ before − 1; for a total, per request where those are known.
	Change *float64 `json:"change"`
	// BeforePerRequest and AfterPerRequest are what Change is of, where the counts of requests differ.
	BeforePerRequest *float64 `json:"before_per_request,omitempty"`
	AfterPerRequest  *float64 `json:"after_per_request,omitempty"`
	// P is absent unless both sides have several runs.
	P *float64 `json:"p_value,omitempty"`
	// Suspect marks an inconclusive row that looks at least twice as bad.
	Suspect bool `json:"-"`

	// perSecond is the change in a total's rate, where the work is unknown and the sides differ in length.
	perSecond *float64
	// byChance marks a figure of the collector that rests on a cycle more or less.
	byChance bool
}

// A Result says what a row shows.
type Result string

// The results.
const (
	Better       Result = "better"
	Worse        Result = "worse"
	Same         Result = "same"
	Inconclusive Result = "inconclusive"
	// Mixed is only for a whole comparison.
	Mixed Result = "mixed"
)

// Compare judges every benchmark and key that a side has, without a goal. It fails where the sides share none.
func Compare(before, after Side) (*Comparison, error) {
	for _, side := range []*Side{&before, &after} {
		side.GOGC, side.Limit = side.setting(summary.GOGC), side.setting(summary.MemoryLimit)
	}
	c := &Comparison{
		Schema: report.Schema, Before: before, After: after, Rows: []Row{}, Sites: []SiteChange{}, Notes: []string{},
	}
	benchmarks := [2][]recording.Benchmark{before.benchmarks(), after.benchmarks()}
	c.addBenchmarks(pairUp(benchmarks[0], benchmarks[1]))
	// Where the user has counted the requests, totals mean something even for benchmarks.
	switch j := newJudge(before.processes(), after.processes()); {
	case len(j.before.Runs) == 0 || len(j.after.Runs) == 0:
	case benchmarks[0] == nil && benchmarks[1] == nil, j.perRequest:
		c.addProcesses(j)
	case c.Benchmarks > 0:
		c.Notes, c.method = append(c.Notes, noTotals), []string{noTotals}
	default:
		c.addUnjudged(j)
	}
	if !slices.ContainsFunc(c.Rows, func(r Row) bool { return r.Before != nil && r.After != nil }) {
		return nil, c.nothingShared()
	}
	runs := slices.Concat(before.Runs, after.Runs)
	if !c.OfProcesses() {
		runs = slices.DeleteFunc(runs, func(run report.Process) bool { return len(run.Benchmarks) == 0 && !run.Died() })
	}
	c.Notes = append(c.Notes, report.InputNotes(runs)...)
	c.Dangers = dangers(before, after)
	c.conclude()
	return c, nil
}

const noTotals = "Figures of the whole process, such as bytes allocated, collections and CPU, are not judged: " +
	"they depend on how many iterations each benchmark ran."

// addProcesses judges the summaries, and finds the sites that changed.
func (c *Comparison) addProcesses(j *judge) {
	for _, m := range measures {
		row := j.row(m)
		if row.Before != nil && row.After != nil {
			j.decide(m, &row)
			row.Suspect = row.Result == Inconclusive && m.noise == times && !m.moreIsBetter &&
				row.Change != nil && *row.Change >= 1
			row.byChance = m.ofCycles && j.fewCycles()
		}
		if row.Before != nil || row.After != nil {
			c.Rows = append(c.Rows, row)
		}
	}
	c.Sites, c.method = changedSites(j.before, j.after, j.perRequest), j.notes()
	c.Notes, c.workUnknown = append(c.Notes, c.method...), !j.perRequest && !j.sameWork
	c.perRequest = j.perRequest
	if j.fewCycles() {
		c.Notes = append(c.Notes, fmt.Sprintf("There were only %s and %s collections, so the verdict leaves out "+
			"the rows about the collector. Without --goal, --fail-on-regression still counts them.",
			units.Number(j.before.quantity(summary.Cycles).Value),
			units.Number(j.after.quantity(summary.Cycles).Value)))
	}
}

// addUnjudged shows the summaries of runs that have no benchmark in common.
func (c *Comparison) addUnjudged(j *judge) {
	for _, m := range measures {
		if row := j.row(m); row.Before != nil || row.After != nil {
			c.Rows = append(c.Rows, row)
		}
	}
	c.Notes = append(c.Notes, "No benchmark has results on both sides. "+noTotals)
}

func (c *Comparison) nothingShared() error {
	const sameKind = "give sources of the same kind, such as two GC logs or two outputs of go test -bench"
	switch {
	case c.OnlyBefore != nil && c.OnlyAfter != nil:
		return fmt.Errorf("the two sides have no benchmark in common: before has %s, and after has %s; "+
			"give runs of the same ones", some(c.OnlyBefore, shownNames), some(c.OnlyAfter, shownNames))
	case c.OnlyBefore != nil:
		return fmt.Errorf("%s has benchmark results, and %s has none; %s", c.Before.Name, c.After.Name, sameKind)
	case c.OnlyAfter != nil:
		return fmt.Errorf("%s has benchmark results, and %s has none; %s", c.After.Name, c.Before.Name, sameKind)
	}
	return errors.New("the two sides measure nothing in common; " + sameKind)
}

// processes is the side without its outputs of go test.
func (s Side) processes() Side {
	s.Runs = slices.DeleteFunc(slices.Clone(s.Runs), func(run report.Process) bool { return run.OnlyBenchmarks() })
	return s
}

// OfProcesses reports whether some row is of whole processes, and not of a benchmark.
func (c *Comparison) OfProcesses() bool {
	return slices.ContainsFunc(c.Rows, func(r Row) bool { return r.Benchmark == "" })
}

// With lists the rows that have a result.
func (c *Comparison) With(result Result) (rows []Row) {
	for _, row := range c.Rows {
		if row.Result == result {
			rows = append(rows, row)
		}
	}
	return rows
}

// setting is a key's quantity where every run has the same value.
func (s Side) setting(key summary.Key) *quantity.Quantity {
	if s = s.processes(); len(slices.Compact(s.values(key, ""))) != 1 {
		return nil
	}
	return s.quantity(key)
}

// ranToItsEnd reports whether the side's runs were timed from start to exit.
func (s Side) ranToItsEnd() bool {
	return !slices.ContainsFunc(s.Runs, func(run report.Process) bool {
		return run.Summary.Timeline.TailSeconds == nil
	})
}

// values gives a key for each run, divided by another where one is named; nil
// unless every run has both.
func (s Side) values(key, per summary.Key) (values []float64) {
	for _, run := range s.Runs {
		q := run.Summary.Get(key)
		if per != "" {
			q = quantity.Ratio(q, run.Summary.Get(per))
		}
		if q == nil {
			return nil
		}
		values = append(values, q.Value)
	}
	return values
}

// quantity is the median of a key over the runs, with a range that spans them all. It
// is nil unless every run has it.
func (s Side) quantity(key summary.Key) *quantity.Quantity {
	values := s.values(key, "")
	if values == nil {
		return nil
	}
	q := s.Runs[0].Summary.Get(key)
	q.Value = stats.Median(values)
	for _, run := range s.Runs[1:] {
		other := run.Summary.Get(key)
		q.Low, q.High = min(q.Low, other.Low), max(q.High, other.High)
		if other.Basis != quantity.Measured {
			q.Basis = other.Basis
		}
	}
	return q
}
