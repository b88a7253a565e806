// Package compare sets two recordings, or two groups of runs, side by side.
package compare

import (
	"errors"
	"slices"

	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/stats"
	"github.com/gctriage/gctriage/internal/report"
	"github.com/gctriage/gctriage/internal/summary"
)

// A Side is one or more runs of the same thing.
type Side struct {
	Name string           `json:"name"`
	Runs []report.Process `json:"-"`
}

// A Comparison is the before and after table.
type Comparison struct {
	Schema int          `json:"schema"`
	Before Side         `json:"before"`
	After  Side         `json:"after"`
	Rows   []Row        `json:"rows"`
	Sites  []SiteChange `json:"sites"`
	Notes  []string     `json:"notes"`
}

// A Row compares one summary key. With several runs, a side's value is their
// median and its range spans them all.
type Row struct {
	Key    summary.Key        `json:"key"`
	Before *quantity.Quantity `json:"before"`
	After  *quantity.Quantity `json:"after"`
	Result Result             `json:"result"`
	// Change is after ÷ before − 1; for a total, per request where those are known.
	Change *float64 `json:"change"`
	// P is absent unless both sides have several runs.
	P *float64 `json:"p_value,omitempty"`
	// Suspect marks an inconclusive row that looks at least twice as bad.
	Suspect bool `json:"-"`
}

// A Result says what a row shows.
type Result string

// The results.
const (
	Better       Result = "better"
	Worse        Result = "worse"
	Same         Result = "same"
	Inconclusive Result = "inconclusive"
)

// Compare judges every key that a side has. It fails where the sides share none.
func Compare(before, after Side) (*Comparison, error) {
	c := &Comparison{Schema: report.Schema, Before: before, After: after, Rows: []Row{}}
	j := newJudge(before, after)
	for _, m := range measures {
		row := Row{Key: m.key, Before: before.quantity(m.key), After: after.quantity(m.key), Result: Inconclusive}
		if row.Before != nil && row.After != nil {
			j.decide(m, &row)
			row.Suspect = row.Result == Inconclusive && m.noise == times && !m.moreIsBetter && row.Change != nil && *row.Change >= 1
		}
		if row.Before != nil || row.After != nil {
			c.Rows = append(c.Rows, row)
		}
	}
	if !slices.ContainsFunc(c.Rows, func(r Row) bool { return r.Before != nil && r.After != nil }) {
		return nil, errors.New("the two sides measure nothing in common; give sources of the same kind, such as two GC logs")
	}
	c.Sites = changedSites(before, after, j.perRequest)
	c.Notes = append(j.notes(), report.InputNotes(slices.Concat(before.Runs, after.Runs))...)
	return c, nil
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

// ranToItsEnd reports whether the side's runs were timed from start to exit.
func (s Side) ranToItsEnd() bool {
	return !slices.ContainsFunc(s.Runs, func(run report.Process) bool { return run.Summary.Timeline.TailSeconds == nil })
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
