// Package vet runs the analyzers over packages, ranks what they find by a heap
// profile, explains the hot lines that they do not know, and applies their fixes.
//
// A run has four steps. The go command lists and compiles the packages (load.go).
// Each is then type-checked and analysed on its own, and only its findings and an
// outline of its lines are kept (survey.go, outline.go). A profile's frames are
// placed on those lines, which ranks the findings (match.go, rank.go). Fixes are
// made in memory, and written only once all of them compile (fix.go, write.go).
package vet

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"golang.org/x/tools/go/analysis"

	"github.com/gctriage/gctriage/analyzers"
	"github.com/gctriage/gctriage/internal/base/units"
)

// Options say what to examine. The zero value is every package under the
// current directory, unranked.
type Options struct {
	Dir      string
	Patterns []string
	Tags     string
	// LongLived reports collections of pointers without asking a profile.
	LongLived bool

	Profile *Profile
	Sort    Measure
	// MinShare is the share of the profile below which a finding is cold.
	MinShare float64

	Mode Mode

	// Progress, if set, gets the present step. Any goroutine may call it.
	Progress func(status string)
}

// A Mode says what becomes of the automatic fixes.
type Mode int

// The modes.
const (
	List Mode = iota
	Diff
	Fix
)

// A Measure is what findings are ranked by.
type Measure string

// The measures.
const (
	ByBytes   Measure = "bytes"
	ByObjects Measure = "objects"
	ByLive    Measure = "live"
)

// A Report is the result of a run. Lines are those of the source before any fix.
type Report struct {
	Schema   int        `json:"schema"`
	Packages int        `json:"packages"`
	Profile  *Coverage  `json:"profile"`
	Findings []*Finding `json:"findings"`
	// Changed lists the files that were rewritten or, with Diff, would be.
	Changed []string `json:"changed,omitempty"`
	Diff    string   `json:"diff,omitempty"`
	Notes   []string `json:"notes"`

	mode Mode
	// profiled means that a profile was given, even if it ranks nothing.
	profiled bool
}

// Coverage says how much of a profile the findings stand for.
type Coverage struct {
	Sort Measure `json:"sort"`
	// Total is in the unit of Sort, without the profiler's own allocations. The
	// shares divide by it, and count each line once.
	Total         int64   `json:"total"`
	PackagesShare float64 `json:"packages_share"`
	FindingsShare float64 `json:"findings_share"`
	MinShare      float64 `json:"min_share"`
	Hidden        int     `json:"hidden"`
	// Stale lists the files that do not match the profile.
	Stale []string `json:"stale"`

	fixableShare float64
}

// A Finding is one cause of allocation. Its measurements are of whole lines,
// so findings on one line share them; without a profile they are nil.
type Finding struct {
	Rule    string `json:"rule"`
	File    string `json:"file"`
	Line    int    `json:"line"`
	Column  int    `json:"column"`
	Message string `json:"message"`
	Source  string `json:"source"`
	// Also lists the other lines that the measurements include.
	Also []Line `json:"also,omitempty"`

	Bytes       *units.Bytes `json:"bytes"`
	Objects     *int64       `json:"objects"`
	LiveBytes   *units.Bytes `json:"live_bytes"`
	LiveObjects *int64       `json:"live_objects"`
	Share       *float64     `json:"share"`
	Callees     []Callee     `json:"callees,omitempty"`

	Fixable bool   `json:"fixable"`
	Fixed   bool   `json:"fixed"`
	Example string `json:"example,omitempty"`

	path   string // absolute
	offset int
	lines  []Line // all of its lines, by absolute path
	record string // what a collection of pointers holds
}

// A Line is a place in a file.
type Line struct {
	File string `json:"file"`
	Line int    `json:"line"`
}

// A Callee is a function through which a finding's lines allocate, with its
// share of them. An empty name stands for the lines themselves.
type Callee struct {
	Function string  `json:"function"`
	Share    float64 `json:"share"`
}

// hotLineRule marks a line that the profile found and no analyzer did.
const hotLineRule = "hotline"

// Run examines the packages. Unless all of them compile, before and after any
// fixes, it fails and changes nothing.
func Run(ctx context.Context, opts Options) (*Report, error) {
	progress := opts.Progress
	if progress == nil {
		progress = func(string) {}
	}
	progress("loading and compiling the packages")
	w, err := load(ctx, opts.Dir, opts.Tags, opts.Patterns)
	if err != nil {
		return nil, err
	}
	suite := analyzers.Suite()
	if opts.LongLived || opts.Profile != nil {
		suite = append(suite, analyzers.PointerHeavy)
	}
	s, err := w.survey(ctx, suite, opts.Profile.fileNames(), func(done int) {
		progress(fmt.Sprintf("checking packages: %d of %d done", done, len(w.packages)))
	})
	if err != nil {
		return nil, err
	}
	r := &Report{
		Schema: 1, Packages: len(w.packages), Findings: s.findings, Notes: s.notes,
		mode: opts.Mode, profiled: opts.Profile != nil,
	}
	if opts.Profile != nil {
		r.Notes = append(r.Notes, opts.Profile.notes...)
		progress("asking the compiler why the largest lines allocate")
		w.rank(ctx, r, s, opts)
	}
	if opts.Mode != List {
		progress("making and compiling the fixes")
		if err := w.fix(ctx, r, opts); err != nil {
			return nil, err
		}
	}
	// JSON has [] for none.
	r.Findings, r.Notes = append([]*Finding{}, r.Findings...), append([]string{}, r.Notes...)
	return r, nil
}

// ruleOrder is the order in which findings on one line are listed and fixed:
// that of the suite, which starts with those that save the most.
func ruleOrder(rule string) int {
	suite := analyzers.Suite()
	if i := slices.IndexFunc(suite, func(a *analysis.Analyzer) bool { return a.Name == rule }); i >= 0 {
		return i
	}
	return len(suite)
}

func bySourceOrder(a, b *Finding) int {
	if order := cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line)); order != 0 {
		return order
	}
	return cmp.Or(cmp.Compare(ruleOrder(a.Rule), ruleOrder(b.Rule)), cmp.Compare(a.Column, b.Column))
}
