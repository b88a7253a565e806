// Package report joins a summary, its findings and the model's predictions
// into the result of an analysis. Its types are the JSON schema.
package report

import (
	"cmp"
	"slices"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/latency"
	"github.com/gctriage/gctriage/internal/model"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/rules"
	"github.com/gctriage/gctriage/internal/sites"
	"github.com/gctriage/gctriage/internal/summary"
)

// Schema is the version of every command's JSON. Keys may be added within it.
const Schema = 1

// A Report is the analysis of some processes, in order of first appearance.
type Report struct {
	Schema    int       `json:"schema"`
	Processes []Process `json:"processes"`
	// LeftOut is the files that were of no use.
	LeftOut []recording.LeftOut `json:"left_out"`
}

// A Process is the analysis of one process lifetime.
type Process struct {
	Name     string   `json:"name"`
	Files    []string `json:"files,omitempty"`
	Verdict  Verdict  `json:"verdict"`
	Headline string   `json:"headline"`
	// Period is nil where no source has the time of day.
	Period *summary.Period `json:"period"`
	Exits  []Exit          `json:"exits"`
	// Captures are oldest first.
	Captures []Capture `json:"captures"`
	// Cost is nil where no source gives GC's CPU.
	Cost    *rules.Cost      `json:"cost"`
	Summary *summary.Summary `json:"summary"`
	summary.Memory
	Findings []rules.Finding `json:"findings"`
	Skipped  []rules.Skip    `json:"skipped"`
	// Checked and Unchecked are the main questions that the sources did and did not answer.
	Checked        []rules.Question       `json:"checked"`
	Unchecked      []rules.Question       `json:"unchecked"`
	Recommendation *model.Prediction      `json:"recommendation"`
	Gain           *Gain                  `json:"gain"`
	Predictions    []model.Prediction     `json:"predictions"`
	Sites          []sites.Site           `json:"sites"`
	Largest        []sites.Site           `json:"largest_sites"`
	Holders        []sites.Site           `json:"live_sites"`
	Grown          []sites.Site           `json:"grown_sites"`
	Goroutines     []sites.GoroutineGroup `json:"goroutine_groups"`
	Benchmarks     []Benchmark            `json:"benchmarks"`
	Latency        *latency.Latency       `json:"latency"`
	MMU            []summary.MMU          `json:"mmu"`
	Assisted       []summary.Assisted     `json:"assists"`
	OtherPauses    []summary.OtherPause   `json:"other_pauses"`
	Notes          Notes                  `json:"notes"`

	// WhatIfAsked says that the user chose the predictions, and so waits for them.
	WhatIfAsked bool `json:"-"`
	// Model is nil where the sources allow no prediction.
	Model *model.Model `json:"-"`
}

// Options are the user's flags.
type Options struct {
	summary.Options
	// Goal is empty where the user gave none.
	Goal    model.Goal
	WhatIfs []WhatIf
}

// A WhatIf is a setting to predict. A nil knob keeps its recorded value.
type WhatIf struct {
	GOGC  *int
	Limit *units.Bytes
}

func (w WhatIf) over(recorded gc.Setting) gc.Setting {
	if w.GOGC != nil {
		recorded.GOGC = *w.GOGC
	}
	if w.Limit != nil {
		recorded.Limit = *w.Limit
	}
	return recorded
}

// Analyze reports on each recording. One that has nothing in the window is
// left out, unless that leaves none.
func Analyze(recordings []*recording.Recording, opts Options) (Report, error) {
	r := Report{Schema: Schema, Processes: []Process{}, LeftOut: []recording.LeftOut{}}
	var outside []error
	for _, rec := range recordings {
		s, err := summary.Build(rec, opts.Options)
		if err != nil {
			outside = append(outside, err)
			continue
		}
		p := Judge(s, opts)
		p.Files = rec.Files
		r.Processes = append(r.Processes, p)
	}
	if len(r.Processes) == 0 && len(outside) > 0 {
		return r, outside[0]
	}
	for i := range r.Processes {
		p := &r.Processes[i]
		if len(outside) > 0 {
			p.Notes.Add(OnInput, "Left out, with nothing in the window: %s.", units.Plural(len(outside), "other process"))
		}
		if len(r.Processes) > 1 && opts.Requests > 0 {
			p.Notes.Add(OnInput, "--requests is taken as the work of each process, not of all together.")
		}
	}
	return r, nil
}

// listedGroups bounds the groups of goroutines, as each list of sites is bounded.
const listedGroups = 100

// Judge runs the rules and the model over a summary.
func Judge(s *summary.Summary, opts Options) Process {
	m := model.New(s)
	result := rules.Evaluate(s, m)
	addEarlier(&result, s, opts)
	p := Process{
		Name: s.Name, Summary: s, Model: m, Latency: s.Latency, Period: s.Period, Exits: listExits(s.Exits.All),
		Cost: result.Cost, Findings: result.Findings, Skipped: result.Skipped,
		Checked: orEmpty(result.Checked), Unchecked: orEmpty(result.Unchecked), Goroutines: []sites.GoroutineGroup{},
		Predictions: []model.Prediction{}, Benchmarks: listBenchmarks(s.Benchmarks), Captures: listCaptures(s.Captures),
		Sites: orEmpty(s.Sites), Largest: orEmpty(s.Largest), Holders: orEmpty(s.Holders), Grown: orEmpty(s.Grown),
		MMU: orEmpty(s.MMU), Assisted: orEmpty(s.Assisted), OtherPauses: orEmpty(s.OtherPauses),
		Memory: summary.Memory{Rows: orEmpty(s.Memory.Rows), Total: s.Memory.Total}, Notes: Notes{},
	}
	if g := s.Goroutines; g != nil {
		p.Goroutines = orEmpty(g.Groups[:min(listedGroups, len(g.Groups))])
	}
	p.Notes.AddAll(OnInput, s.Notes)
	p.decide(cmp.Or(opts.Goal, model.GoalCPU))
	p.predict(opts.WhatIfs)
	p.recommend(opts.Goal)
	p.Notes.AddAll(OnAnalysis, result.Notes)
	return p
}

// Shows reports whether some finding is to be seen in an aspect of the recording.
func (p *Process) Shows(aspect rules.Aspect) bool {
	return slices.ContainsFunc(p.Findings, func(f rules.Finding) bool { return f.ShownBy == aspect })
}

// orEmpty keeps a list a list in JSON.
func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}
