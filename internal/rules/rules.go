// Package rules decides what is wrong, a file per finding. A rule sees the
// summary and the model, never a source format. False alarms cost more than
// silence, so each threshold sits well clear of what healthy programs do.
package rules

import (
	"cmp"
	"slices"

	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/model"
	"github.com/gctriage/gctriage/internal/summary"
)

// All lists the rules. Among findings of equal threat this is the order of
// work: causes before effects, and waste before settings. A rule comes before those that
// it explains.
func All() []*Rule {
	return []*Rule{
		&outOfMemory, &goroutineLeak, &heapGrowth, &limitThrash, &oomRisk, &worseRollout, &largeHeap,
		&otherLatency, &gcLatency,
		&forcedCycles, &costlyMark, &bigStacks, &allocationHotspot, &smallHeapChurn, &assistPressure, &longPause,
		&cpuSpikes, &goalOvershoot, &unexplainedRSS, &cpuContention, &oldRuntime, &spareMemory,
	}
}

// A Rule is one kind of trouble, with its own documentation.
type Rule struct {
	ID string
	// Headline is the verdict's sentence where this is the main finding.
	Headline        string
	When, Why, Cure string
	Traits

	// needs are what check cannot do without, and may take to be known.
	needs []need
	// explains are the rules whose findings this one's would cause. They are
	// left out beside it.
	explains []*Rule
	// follows are the rules whose warnings name this one's cause, and so are listed before it.
	follows []*Rule
	// capsCost, if set, says that this finding is why the collector costs so
	// much: no later one is rated above this by the cost.
	capsCost Severity
	// check returns nil where the rule does not fire. It may give a Headline of its own
	// and, for that case alone, either WhyNoSetting, which rules a setting out, or the Setting Helps.
	check func(in *input) *Finding
	// otherwise, if set, may give a note where the rule did not fire or was skipped.
	otherwise func(in *input) string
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

func (s Severity) atMost(other Severity) Severity { return Severities[min(s.rank(), other.rank())] }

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
	// Told says that an earlier finding says the same, so that a short report can leave this one out.
	Told   bool `json:"-"`
	Traits `json:"-"`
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
	Findings []Finding // most threatening first
	Skipped  []Skip
	Cost     *Cost // nil where unknown
	// Checked are the questions that had their input, and Unchecked the rest.
	Checked, Unchecked []Question
	Notes              []string
}

func (r *Result) ask(q Question, answered bool) {
	if q != "" && answered {
		r.Checked = append(r.Checked, q)
	} else if q != "" {
		r.Unchecked = append(r.Unchecked, q)
	}
}

// Evaluate runs every rule whose input is there. The model may be nil.
func Evaluate(s *summary.Summary, m *model.Model) Result {
	in := &input{Summary: s, model: m, cost: assess(s, m)}
	result := Result{Findings: []Finding{}, Skipped: []Skip{}, Cost: in.cost}
	result.ask(CPUCost, in.cost != nil && !in.cost.Unsure || s.Get(summary.Cycles).AtMost(0))
	for _, rule := range All() {
		explained := slices.ContainsFunc(in.fired, func(r *Rule) bool { return slices.Contains(r.explains, rule) })
		var finding *Finding
		lacking := slices.IndexFunc(rule.needs, func(n need) bool { return !n.met(in) })
		result.ask(rule.Answers, lacking < 0)
		if lacking >= 0 {
			result.Skipped = append(result.Skipped, Skip{rule.ID, rule.needs[lacking].hint})
		} else if !explained {
			finding = rule.check(in)
		}
		if finding != nil {
			why, helps := finding.WhyNoSetting, finding.Setting == Helps
			finding.Rule, finding.Headline, finding.Traits = rule.ID, cmp.Or(finding.Headline, rule.Headline), rule.Traits
			if why != "" {
				finding.Setting, finding.WhyNoSetting = RuledOut, why
			} else if helps {
				finding.Setting = Helps
			}
			result.Findings, in.fired = append(result.Findings, *finding), append(in.fired, rule)
		} else if rule.otherwise != nil {
			result.Notes = append(result.Notes, rule.otherwise(in))
		}
	}
	result.Notes = slices.DeleteFunc(result.Notes, func(note string) bool { return note == "" })
	result.rank()
	return result
}

// rank puts the greatest threat first, but a cause before its effect.
func (r *Result) rank() {
	slices.SortStableFunc(r.Findings, func(a, b Finding) int { return b.threat() - a.threat() })
	place := func(rule *Rule) int {
		return slices.IndexFunc(r.Findings, func(f Finding) bool { return f.Rule == rule.ID && f.Severity != Info })
	}
	for _, rule := range All() {
		for _, other := range rule.follows {
			if effect, cause := place(rule), place(other); effect >= 0 && cause > effect {
				moved := r.Findings[cause]
				r.Findings = slices.Insert(slices.Delete(r.Findings, cause, cause+1), effect, moved)
			}
		}
	}
}

// threat ranks an outage above all else, and what was seen to slow requests next. Then it goes by
// severity, and puts what is slow before what is only costly.
func (f Finding) threat() int {
	threat := 2 * f.Severity.rank()
	switch {
	case f.Severity == Info:
	case f.Problem == Outage:
		threat += 4 * len(Severities)
	case f.Leads:
		threat += 2 * len(Severities)
	case f.Problem == Latency:
		threat++
	}
	return threat
}

// Worst is the highest severity among findings; Info where there are none.
func Worst(findings []Finding) Severity {
	worst := Info
	for _, f := range findings {
		if f.Severity.AtLeast(worst) {
			worst = f.Severity
		}
	}
	return worst
}
