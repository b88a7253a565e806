// Package rules decides what is wrong, a file per finding. A rule sees the
// summary and the model, never a source format. False alarms cost more than
// silence, so each threshold sits well clear of what healthy programs do.
package rules

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/model"
	"github.com/gctriage/gctriage/internal/summary"
)

// All lists the rules. Among findings of one severity this is the order of
// work: dangers first, then waste, then knobs.
func All() []*Rule {
	return []*Rule{
		&limitThrash, &oomRisk, &heapGrowth, &forcedCycles, &costlyMark, &bigStacks, &allocationHotspot,
		&smallHeapChurn, &assistPressure, &longPause, &cpuSpikes, &goalOvershoot, &unexplainedRSS, &cpuContention,
		&oldRuntime,
	}
}

// A Rule is one kind of trouble, with its own documentation.
type Rule struct {
	ID string
	// Headline is the verdict's sentence where this is the main finding.
	Headline        string
	When, Why, Cure string
	Traits

	needs []need
	// check returns nil where the rule does not fire.
	check func(in *input) *Finding
}

// Severity is how much a finding matters.
type Severity string

// The severities.
const (
	Info     Severity = "info"
	Warning  Severity = "warning"
	Critical Severity = "critical"
)

// Severities lists them, least first.
var Severities = []Severity{Info, Warning, Critical}

// AtLeast reports whether s is as severe as other.
func (s Severity) AtLeast(other Severity) bool { return s.rank() >= other.rank() }

func (s Severity) rank() int { return slices.Index(Severities, s) }

// A Finding is a rule that fired.
type Finding struct {
	Rule     string   `json:"rule"`
	Severity Severity `json:"severity"`
	Message  string   `json:"message"`
	Evidence Evidence `json:"evidence"`
	Advice   string   `json:"advice"`
	// Span is the stretch of the timeline that shows it, if there is one.
	Span     *Span  `json:"span,omitempty"`
	Headline string `json:"-"`
	Traits   `json:"-"`
}

// Evidence is the quantities behind a finding, by name.
type Evidence map[summary.Key]quantity.Quantity

// A Span is a stretch of the timeline's clock.
type Span struct {
	FromSeconds float64 `json:"from_seconds"`
	ToSeconds   float64 `json:"to_seconds"`
}

// A Skip is a rule that lacked its input.
type Skip struct {
	Rule string `json:"rule"`
	Hint string `json:"hint"`
}

// A Result is what the rules make of a summary.
type Result struct {
	Findings []Finding // most severe first
	Skipped  []Skip
	Cost     *Cost // nil where unknown
}

// Evaluate runs every rule whose input is there. The model may be nil.
func Evaluate(s *summary.Summary, model *model.Model) Result {
	in := &input{Summary: s, model: model, cost: assess(s, model)}
	result := Result{Skipped: []Skip{}, Cost: in.cost}
	in.found = []Finding{}
	for _, rule := range All() {
		if i := slices.IndexFunc(rule.needs, func(n need) bool { return !n.met(in) }); i >= 0 {
			result.Skipped = append(result.Skipped, Skip{rule.ID, rule.needs[i].hint})
		} else if finding := rule.check(in); finding != nil {
			finding.Rule, finding.Headline, finding.Traits = rule.ID, rule.Headline, rule.Traits
			in.found = append(in.found, *finding)
		}
	}
	result.Findings = in.found
	slices.SortStableFunc(result.Findings, func(a, b Finding) int { return cmp.Compare(b.Severity.rank(), a.Severity.rank()) })
	return result
}

// input is what a rule sees.
type input struct {
	*summary.Summary
	model *model.Model
	cost  *Cost
	found []Finding // by the rules listed earlier
}

func (in *input) fired(id string) bool {
	return slices.ContainsFunc(in.found, func(f Finding) bool { return f.Rule == id })
}

// evidence gathers those of the keys that are known.
func (in *input) evidence(keys ...summary.Key) Evidence {
	evidence := Evidence{}
	for _, key := range keys {
		if q, ok := in.Lookup(key); ok {
			evidence[key] = q
		}
	}
	return evidence
}

// with adds a figure that a rule worked out itself.
func (e Evidence) with(name summary.Key, value float64, basis quantity.Basis, from string) Evidence {
	e[name] = quantity.Between(value, value, value, basis, from)
	return e
}

func spanOf(first, last *gc.Cycle) *Span {
	if !first.Gives(gc.HasStart) {
		return nil
	}
	return &Span{first.Start.Seconds(), last.End().Seconds()}
}

// name identifies a cycle. A trace does not have the runtime's numbers.
func (in *input) name(c *gc.Cycle) string {
	if in.Timeline.Uptime {
		return fmt.Sprintf("cycle %d", c.Number)
	}
	return fmt.Sprintf("the cycle %s into the %s", units.Seconds(max(0, c.Start.Seconds())), in.Timeline.From)
}

// whole is the span of all the timeline.
func (in *input) whole() *Span {
	if len(in.Timeline.Cycles) == 0 {
		return nil
	}
	return spanOf(&in.Timeline.Cycles[0], in.Timeline.Last())
}

// A need is an input that a rule cannot do without.
type need struct {
	met  func(*input) bool
	hint string
}

// anyOf needs one of the keys. The hint is for the first.
func anyOf(keys ...summary.Key) need {
	return need{
		met:  func(in *input) bool { return slices.ContainsFunc(keys, func(k summary.Key) bool { return in.Has(k) }) },
		hint: keys[0].Info().Hint,
	}
}

// fewestCycles is the least that shows a habit, not an accident.
const fewestCycles = 3

// cyclesWith needs a timeline of a few cycles that have the fields.
func cyclesWith(fields gc.Fields) need {
	return need{
		met:  func(in *input) bool { return in.Timeline.Gives(fields) && len(in.Timeline.Cycles) >= fewestCycles },
		hint: "add a GODEBUG=gctrace=1 log or an execution trace, of three or more cycles",
	}
}
