// Package heap turns a snapshot, or two, into the report of gctriage heap: what
// holds the memory, what grew, and what is wasted.
package heap

import (
	"slices"
	"time"

	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/heap/snapshot"
	"github.com/gctriage/gctriage/internal/report"
)

// A Result is the report, and its JSON.
type Result struct {
	Schema   int              `json:"schema"`
	Program  snapshot.Program `json:"program"`
	Taken    time.Time        `json:"taken"`
	Headline string           `json:"headline"`
	Summary  Summary          `json:"summary"`
	Holders  []*Holder        `json:"holders"`
	Types    []TypeTotal      `json:"types"`
	Findings []Finding        `json:"findings"`
	Notes    []string         `json:"notes"`

	totals snapshot.Totals
	base   *snapshot.Snapshot // nil with one snapshot
	lead   *Holder            // the one to look at first; nil in an empty heap
	// unreadable is set once the process has ended, or a second reading has failed.
	unreadable bool
}

// A Summary describes the whole heap. What is unknown is nil.
type Summary struct {
	Live       *quantity.Quantity `json:"live_heap_bytes"`
	Objects    *quantity.Quantity `json:"heap_objects"`
	TypedShare *quantity.Quantity `json:"typed_share"`
	Stopped    *quantity.Quantity `json:"stopped_seconds"`
	Scan       *quantity.Quantity `json:"scan_bytes"`
	Garbage    *quantity.Quantity `json:"garbage_bytes"`
	Stacks     *quantity.Quantity `json:"stack_bytes"`
	Goroutines *quantity.Quantity `json:"goroutines"`
	RSS        *quantity.Quantity `json:"rss_bytes"`
	// Growth is of the live heap, in the Interval since the base.
	Growth   *quantity.Quantity `json:"growth_bytes"`
	Interval *quantity.Quantity `json:"interval_seconds"`
}

// A TypeTotal is the live objects of one type.
type TypeTotal struct {
	snapshot.TypeTotal
	Growth *units.Bytes `json:"growth_bytes"`
}

// New reports on one snapshot. The notes go before the snapshot's own.
func New(s *snapshot.Snapshot, notes ...string) *Result {
	r := describe(s, notes)
	r.conclude()
	return r
}

func describe(s *snapshot.Snapshot, notes []string) *Result {
	r := &Result{
		Schema: report.Schema, Program: s.Program, Taken: s.Taken, Summary: summarize(s), totals: s.Totals,
		Holders: newHolders(s.Holders, nil), Types: []TypeTotal{},
		Notes: append([]string{}, slices.Concat(notes, s.Notes)...),
	}
	for _, total := range s.Types {
		r.Types = append(r.Types, TypeTotal{TypeTotal: total})
	}
	if rss := s.Totals.RSS; rss != nil && *rss < s.Totals.Live.Bytes {
		r.Notes = append(r.Notes, "The heap is larger than RSS, because part of it was never written to, or is "+
			"in swap.")
	}
	switch s.Program.Names {
	case snapshot.Stripped:
		r.Notes = append(r.Notes, "The binary is stripped, so variables and many types have no name. "+betterNames)
	case snapshot.FromSymbols:
		r.Notes = append(r.Notes,
			"The binary has no debug information, so many fields and types have no name. "+betterNames)
	}
	return r
}

const betterNames = "For names, add --exe with an unstripped copy: the same build, linked without -s and -w."

func (r *Result) conclude() {
	r.Findings = r.find()
	r.lead = r.findLead()
	r.Headline = r.headline()
}

func summarize(s *snapshot.Snapshot) Summary {
	t := s.Totals
	sum := Summary{
		Live: measured(t.Live.Bytes), Objects: measured(t.Live.Objects), Scan: measured(t.Live.Scan),
		Garbage: measured(t.Garbage), Stacks: measured(t.Stacks), Goroutines: measured(t.Goroutines),
	}
	sum.TypedShare = quantity.Ratio(measured(t.Typed), sum.Live)
	if s.Stopped != nil {
		sum.Stopped = measured(s.Stopped.Seconds())
	}
	if t.RSS != nil {
		sum.RSS = measured(*t.RSS)
	}
	return sum
}

func measured[T ~int | ~int64 | ~float64](value T) *quantity.Quantity {
	return new(quantity.Exact(float64(value), "heap snapshot"))
}

// share is 0 of an empty whole.
func share[T ~int | ~int64](part, whole T) float64 {
	if whole <= 0 {
		return 0
	}
	return float64(part) / float64(whole)
}

func (r *Result) ofHeap(b units.Bytes) float64 { return share(b, r.totals.Live.Bytes) }
