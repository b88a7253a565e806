package tune

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/document"
)

// outcomeTone is the colour of an experiment's outcome.
func outcomeTone(o Outcome) document.Tone {
	switch o {
	case Confirmed, Fits:
		return document.Good
	case Failed:
		return document.Bad
	case Inconclusive, NoEffect:
		return document.Doubtful
	}
	return document.Plain
}

// firstScreen is all but the notes. It leaves room for some, whatever the result.
func (r *Result) firstScreen() document.Document {
	d := document.Document{document.Title{
		Subject: r.Name, Status: strings.ReplaceAll(string(r.Outcome), "-", " "),
		Tone: outcomeTone(r.Outcome), Sentence: cmp.Or(r.verdict.headline, r.Headline),
	}}
	if r.Recommendation != nil {
		d.Add(document.Field{Label: "Set", Code: r.Recommendation.Setting.String()})
	}
	d.Add(document.Field{Label: "Cost", Lines: r.verdict.warnings},
		document.Field{Label: "Evidence", Lines: r.evidence()},
		document.Field{Label: "Tried", Lines: r.tried()},
		document.Field{Label: "Next", Lines: r.nextSteps()})
	return d
}

// evidence gives the figures behind the title, except those that the costs give.
func (r *Result) evidence() (lines []string) {
	c := r.Confirmation
	if r.Outcome == Fits {
		return []string{fmt.Sprintf("Peak RSS was %s. Without this setting, the program %s.",
			PeakRSS.Format(r.Recommendation.PeakRSS.Value), r.Baseline.Reason)}
	} else if c == nil {
		return nil
	}
	went := func(c Change) string {
		m := c.Metric
		return fmt.Sprintf("%s went from %s to %s", m.Label(), m.Format(c.Before.Value), m.Format(c.After.Value))
	}
	if goal, ok := changeOf(c.Changes, r.Metric); ok && goal.Ratio != nil {
		line := went(goal)
		if r.Recommendation == nil {
			line += fmt.Sprintf(" with GOGC=%d,", c.Setting.GOGC)
		}
		lines = append(lines, fmt.Sprintf("%s in %s of runs: %s, with %s confidence.",
			line, units.Plural(c.Pairs, "pair"), interval(goal.Ratio), units.Percent(c.Confidence)))
	}
	price, ok := changeOf(c.Changes, priceOf(r.Metric))
	switch {
	case !ok || r.Recommendation == nil || slices.Contains(r.Costs, price):
	case price.Metric == PeakRSS:
		lines = append(lines, fmt.Sprintf("%s. The budget is %v.", went(price), r.Memory))
	default:
		lines = append(lines, went(price)+".")
	}
	return lines
}

// tried names the settings that ran. Without a winner, it also says why the first failed.
func (r *Result) tried() []string {
	var gogcs, failures []string
	for _, c := range r.Candidates {
		if c.Runs > 0 {
			gogcs = append(gogcs, strconv.Itoa(c.Setting.GOGC))
		}
		if c.Status == StatusDisqualified {
			failures = append(failures, fmt.Sprintf("GOGC=%d %s.", c.Setting.GOGC, strings.TrimSuffix(c.Reason, ".")))
		}
	}
	if gogcs == nil {
		return nil
	}
	lines := []string{fmt.Sprintf("GOGC=%s: %s in %s.", strings.Join(slices.Compact(gogcs), ", "),
		units.Plural(len(r.Runs), "run"), units.Seconds(r.Elapsed))}
	if failures == nil || r.Recommendation != nil {
		return lines
	}
	if more := len(failures) - 1; more > 0 {
		failures[0] += fmt.Sprintf(" %d more failed too.", more)
	}
	return append(lines, failures[0])
}

func (r *Result) nextSteps() []string {
	switch {
	case r.verdict.next != "":
		return []string{r.verdict.next}
	case len(r.Rollout) > 1:
		var gogcs []string
		for _, stage := range r.Rollout {
			gogcs = append(gogcs, strconv.Itoa(stage.Setting.GOGC))
		}
		return []string{"In production, set GOMEMLIMIT and raise GOGC in stages: " + strings.Join(gogcs, ", ") +
			". Keep each stage until it has run under your heaviest load."}
	case r.Recommendation != nil:
		return []string{"Set both variables in the program's environment."}
	}
	return nil
}

// notesField gives the first n notes, and counts the rest.
func notesField(notes []string, n int) document.Field {
	field := document.Field{Label: "Notes", Lines: slices.Clone(notes[:n])}
	if more := len(notes) - n; more > 0 {
		field.Lines = append(field.Lines, "The full report has "+units.Plural(more, "more note")+".")
	}
	return field
}
