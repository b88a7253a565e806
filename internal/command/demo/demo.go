// Package demo reproduces classic GC problems in real child processes,
// diagnoses them as analyze would, and fixes them. Every figure is from that run.
package demo

import (
	"context"

	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/command/compare"
	"github.com/gctriage/gctriage/internal/model"
	"github.com/gctriage/gctriage/internal/report"
	"github.com/gctriage/gctriage/internal/summary"
)

// A Demo is one problem and its fix.
type Demo struct {
	Name  string `json:"name"`
	Title string `json:"title"`
	Story string `json:"story"`
	// Goal is what the fix is judged by.
	Goal model.Goal `json:"goal"`
	run  func(context.Context, *lab, *Result) error
}

// All lists the demos. The first is the one that runs without a name.
func All() []Demo { return []Demo{leak, quick, tails, allocations, objects, smallHeap, redis, spikes} }

// Options say how to run a demo.
type Options struct {
	// Command starts the service package: a spec in JSON is appended to it.
	Command []string
	// Redis is a real server's host:port; empty for the embedded responder.
	Redis    string
	Progress func(status string)
}

// A Result is what a demo measured.
type Result struct {
	Schema int `json:"schema"`
	Demo
	// Diagnosis is the analysis of the faulty version.
	Diagnosis *report.Process `json:"diagnosis"`
	// Contrast is that of a service with the same symptom and another cause, in the demo that has one.
	Contrast *report.Process `json:"contrast,omitempty"`
	Stages   []*Stage        `json:"stages"`
	// Figures has a value for each stage.
	Figures []Figure `json:"figures"`
	// Fix says what was changed, and is empty if nothing was.
	Fix string `json:"fix"`
	// Comparison is of the faulty version and the fixed one, where their times can be compared.
	Comparison *compare.Comparison `json:"comparison"`
	// Outcome says what the figures show.
	Outcome []string `json:"outcome"`
	// Verdict and Headline are those of compare, for the demo's goal.
	Verdict  compare.Result `json:"verdict"`
	Headline string         `json:"headline"`

	// proof is nil where no fix was tried.
	proof *compare.Comparison
	// noHolder says why the heap could not be read, in the demo that tries.
	noHolder string
}

// A Figure is one row of the table of stages. An unknown value is nil.
type Figure struct {
	Key    summary.Key          `json:"key"`
	Label  string               `json:"label"`
	Unit   quantity.Unit        `json:"-"`
	Values []*quantity.Quantity `json:"values"`
	// Predicted is what the model expected of the last stage, if it was asked.
	Predicted *quantity.Quantity `json:"predicted,omitempty"`
}

// Run carries the demo out.
func (d Demo) Run(ctx context.Context, opts Options) (*Result, error) {
	r := &Result{Schema: report.Schema, Demo: d}
	if err := d.run(ctx, &lab{Options: opts}, r); err != nil {
		return nil, err
	}
	return r, nil
}

// judge sets the fixed version against the faulty one, by the demo's goal.
func (r *Result) judge(faulty, fixed report.Process) (err error) {
	r.proof, err = compare.Compare(
		compare.Side{Name: faulty.Name, Runs: []report.Process{faulty}},
		compare.Side{Name: fixed.Name, Runs: []report.Process{fixed}})
	if err != nil {
		return err
	}
	r.proof.JudgeBy(r.Goal)
	r.Verdict, r.Headline = r.proof.Verdict, r.proof.Headline
	return nil
}

// conclude judges, and keeps the whole comparison in the result.
func (r *Result) conclude(faulty, fixed *Stage) error {
	err := r.judge(faulty.Process, fixed.Process)
	r.Diagnosis, r.Comparison = &faulty.Process, r.proof
	return err
}

// withoutAdvice ends a demo that follows the analysis, where that recommends no setting.
func (r *Result) withoutAdvice(faulty *Stage) {
	r.Diagnosis, r.Verdict = &faulty.Process, compare.Inconclusive
	r.Headline = "No setting was recommended on this machine, so there is nothing to prove."
	r.Outcome = []string{}
}

// addFigure adds a row that value works out for each stage.
func (r *Result) addFigure(key summary.Key, label string, unit quantity.Unit, value func(*Stage) *quantity.Quantity) {
	figure := Figure{Key: key, Label: label, Unit: unit}
	for _, stage := range r.Stages {
		figure.Values = append(figure.Values, value(stage))
	}
	r.Figures = append(r.Figures, figure)
}

// addKeys adds rows from the stages' summaries.
func (r *Result) addKeys(keys ...summary.Key) {
	for _, key := range keys {
		r.addFigure(key, key.Info().Label, key.Info().Unit, func(s *Stage) *quantity.Quantity {
			return s.Process.Summary.Get(key)
		})
	}
}

func measured(value float64, from string) *quantity.Quantity { return new(quantity.Exact(value, from)) }

// ratio prints one stage's figure divided by another's.
func ratio(key summary.Key, a, b *Stage) string {
	if q := quantity.Ratio(a.Process.Summary.Get(key), b.Process.Summary.Get(key)); q != nil {
		return units.Number(q.Value)
	}
	return "(unknown)"
}
