package compare

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/report"
)

// conclude gives the verdict, its reason and the next step.
func (c *Comparison) conclude() {
	c.Verdict = c.verdictOfFigures()
	sentences := c.describeTrade()
	c.Next = c.nextStep()
	switch d, doubt := c.danger(), c.loadDoubt(); {
	case d == nil && c.Verdict == Worse && c.Before.died():
		c.Verdict, c.Next = Inconclusive, "Compare with a run that did all its work."
		sentences = []string{"Only the after side ran to its end, so it may have done more work."}
	case d == nil && doubt != "":
		sentences = append(sentences, doubt)
		c.Verdict, c.Next = Inconclusive, sameLoad
	case d == nil:
	case d.died() && d.New:
		c.Verdict, sentences, c.Next = Worse, []string{d.Message}, seeWhy
	default:
		if c.Verdict == Better {
			c.Verdict, sentences = Mixed, append(sentences, "It is not safe.")
		} else if d.New && c.Verdict != Mixed {
			c.Verdict = Worse
		}
		sentences, c.Next = append(sentences, d.Message), seeWhy
	}
	c.Headline = strings.Join(sentences, " ")
}

const (
	seeWhy   = "Run gctriage analyze on the after side, to see why and what to change."
	sameLoad = "Put the same load on both sides, or pass --requests with the work that each did."
)

// danger is the worst of those that bar a success, or nil.
func (c *Comparison) danger() *Danger {
	if len(c.Dangers) == 0 || !c.Dangers[0].bars() {
		return nil
	}
	return &c.Dangers[0]
}

func (s Side) died() bool {
	return slices.ContainsFunc(s.Runs, func(run report.Process) bool { return run.Died() })
}

// judged are the rows that decide: the goal's, or without one all.
func (c *Comparison) judged() []Row {
	if aim, _ := c.goal(); aim != nil {
		return c.leads(aim)
	}
	return c.Rows
}

func (c *Comparison) verdictOfFigures() Result {
	aim, _ := c.goal()
	rows := c.judged()
	better := len(having(Better, rows)) > 0 || (aim == nil || aim == memory) && c.leakGone()
	switch worse := len(having(Worse, rows)) > 0; {
	case better && worse:
		return Mixed
	case better:
		return Better
	case worse:
		return Worse
	case len(rows) == 0 || len(having(Inconclusive, rows)) > 0:
		return Inconclusive
	case len(c.changes(Worse)) > 0:
		return Worse // a price was paid for nothing
	}
	return Same
}

// nextStep says how to measure or confirm what the verdict lacks.
func (c *Comparison) nextStep() string {
	aim, price := c.goal()
	runs := min(len(c.Before.processes().Runs), len(c.After.processes().Runs))
	switch {
	case !c.OfProcesses():
		// The notes say where -count or -benchmem is lacking.
		if c.Verdict == Inconclusive && slices.ContainsFunc(having(Inconclusive, c.judged()), Row.tested) {
			return "Run both sides with a higher -count, on a quiet machine."
		}
		return ""
	case aim != nil && len(c.judged()) == 0 && c.Verdict != Better:
		return fmt.Sprintf("To measure %s, %s", aim.name, aim.record)
	case aim != nil && c.Verdict == Better && len(c.leads(price)) == 0:
		return fmt.Sprintf("To measure %s, %s", price.name, price.record)
	case c.Verdict != Inconclusive && c.suspect() == nil:
		return ""
	case slices.ContainsFunc(c.judged(), func(r Row) bool { return r.byChance }):
		return "Record both sides for longer, over ten collections or more."
	case c.workUnknown:
		return sameLoad
	case runs < enoughRuns:
		return "Record five runs a side, and give them as patterns, such as 'old-*.zip' 'new-*.zip'."
	}
	return "The runs vary too much. Make them longer, or use a quieter machine."
}

func (r Row) tested() bool { return r.P != nil }

// Regression says why a gate must fail, and is empty where it passes. Without a goal, that is
// any worse row. With one, worse rows are its price, if it was reached safely.
func (c *Comparison) Regression() string {
	// namedRows is above the number that two processes have.
	const namedRows = 20
	worse := c.With(Worse)
	if aim, _ := c.goal(); aim != nil {
		switch worse = having(Worse, c.Rows); {
		case c.Verdict == Better:
			return ""
		case c.danger() != nil:
			return "the after side is not safe: " + c.danger().Kind
		case len(c.judged()) == 0:
			return "these sources do not measure " + aim.name
		}
	}
	if len(worse) == 0 {
		return ""
	}
	var names []string
	for _, row := range worse {
		names = append(names, strings.TrimSpace(row.Benchmark+" "+string(row.Key)))
	}
	return "regression in " + units.Some(names, namedRows)
}
