package layout

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/document"
	"github.com/gctriage/gctriage/internal/report"
	"github.com/gctriage/gctriage/internal/rules"
	"github.com/gctriage/gctriage/internal/summary"
)

// Verdict is the first screen on a process: a title, then the evidence and what to do, as fields.
func Verdict(p *report.Process) document.Document { return firstScreen(p, nil).document() }

// WholeVerdict is Verdict for a page, which has room for every line, and lists the notes itself.
func WholeVerdict(p *report.Process) document.Document { return allLines(p).document() }

func firstScreen(p *report.Process, below document.Document) *screen {
	s := allLines(p)
	s.below = below
	s.fit()
	s.addNotes(p)
	return s
}

func allLines(p *report.Process) *screen {
	s := &screen{title: document.Title{
		Subject: p.Name, Status: string(p.Verdict), Tone: VerdictTone(p.Verdict), Sentence: p.Headline,
	}}
	s.add("Ended", essential, endSentence(p))
	costShown := s.addEvidence(p)
	if !died(p) { // then nobody asks about its CPU or pauses
		s.add("Ruled out", useful, ruledOut(p)...)
	}
	s.addSteps(p)
	s.addOthers(p, costShown)
	s.add("Unchecked", needed, unchecked(p, costShown)...)
	if p.Period != nil {
		s.add("Recorded", extra, p.Period.String())
	}
	if f := lead(p); f != nil {
		s.add("Background", essential, "gctriage explain "+f.Rule)
	}
	return s
}

// lead is the finding that is the reason for the verdict, or else all that can be said. It may be nil.
func lead(p *report.Process) *rules.Finding {
	if len(p.Findings) == 0 {
		return nil
	}
	f := &p.Findings[0]
	allThereIs := p.Verdict == report.Unknown && p.Summary.Ended == summary.NotSeen &&
		(f.Problem == rules.Memory || p.Thin() && !p.Summary.Has(summary.LiveHeap))
	if f.Severity == rules.Info && !allThereIs {
		return nil
	}
	return f
}

func died(p *report.Process) bool { return lead(p) != nil && lead(p).Fatal }

// leakBeforeDeath is the finding that explains a kill, or nil.
func leakBeforeDeath(p *report.Process) *rules.Finding {
	i := slices.IndexFunc(p.Findings, func(f rules.Finding) bool {
		return f.Answers == rules.HeapGrowth || f.Answers == rules.GoroutineGrowth
	})
	if i < 0 || !died(p) {
		return nil
	}
	return &p.Findings[i]
}

func otherFindings(p *report.Process) []rules.Finding {
	if lead(p) != nil {
		return p.Findings[1:]
	}
	return p.Findings
}

// addEvidence reports whether it gave the collector's cost.
func (s *screen) addEvidence(p *report.Process) (costShown bool) {
	const label = "Evidence"
	f := lead(p)
	if f != nil {
		s.addProse(label, f.Message)
	}
	if leak := leakBeforeDeath(p); leak != nil {
		s.addProse(label, leak.Message)
	}
	aboutCollector := f == nil || f.Problem == rules.CPU || f.Setting == rules.Helps
	if costShown = aboutCollector && p.Cost != nil && !p.Clears(rules.CPUCost); costShown {
		s.add(label, needed, costSentence(p))
	}
	if !rules.TailIsShort(p.Summary) && (f == nil || f.Problem == rules.Latency && f.ShownBy != rules.Requests) {
		s.add(label, extra, requestSentence(p))
	}
	// Without a finding, what the rules could not decide is the nearest thing to an answer.
	switch undecided := p.Notes.On(report.OnAnalysis); {
	case f == nil && len(undecided) > 0:
		s.add(label, useful, append(undecided, cycleSentences(p.Summary)...)...)
	case f == nil:
		s.add(label, useful, append(cycleSentences(p.Summary), memorySentence(p.Memory))...)
	case f.Problem == rules.Outage || f.Problem == rules.Memory:
		s.add(label, useful, memorySentence(p.Memory))
	}
	return costShown
}

// toldOthers is how many more findings get their headline.
const toldOthers = 2

// addOthers names the other findings. Beside an outage, all else can wait.
func (s *screen) addOthers(p *report.Process, costShown bool) {
	const label = "Also"
	outage := lead(p) != nil && lead(p).Problem == rules.Outage
	leak := leakBeforeDeath(p)
	var later []string
	told := 0
	for _, f := range otherFindings(p) {
		canWait := outage && f.Problem != rules.Outage || told >= toldOthers
		switch {
		case f.Severity == rules.Info, f.Told, leak != nil && f.Rule == leak.Rule:
		case canWait && f.Severity != rules.Critical:
			later = append(later, f.Rule)
		default:
			s.add(label, needed, fmt.Sprintf("%s [%s]", sentences(f.Headline)[0], f.Rule))
			told++
		}
	}
	if !costShown && p.Cost != nil && p.Cost.Matters && !p.Cost.Vague() {
		s.add(label, useful, costSentence(p))
	}
	if later != nil {
		s.add(label, needed, "Less urgent: "+strings.Join(later, ", ")+".")
	}
}

// addSteps says what to do, and which setting to try or why none.
func (s *screen) addSteps(p *report.Process) {
	if f := lead(p); f != nil {
		s.addProse("Next", f.Advice)
	} else if next := nextStep(p); len(next.Lines) > 0 {
		s.addCode("Next", next.Code)
		s.addProse("Next", strings.Join(next.Lines, " "))
	}
	if leak := leakBeforeDeath(p); leak != nil {
		s.addProse("Next", leak.Advice)
	}
	caveats := p.Notes.On(report.OnAdvice)
	if p.Recommendation == nil {
		s.add("Setting", needed, caveats...)
		return
	}
	s.addCode("Try", p.Recommendation.Setting.String())
	s.add("Try", essential, gainSentences(p)...)
	// A setting without its caveats may be unsafe, so they are never left out.
	s.add("Try", essential, caveats...)
	s.add("Then", useful, fmt.Sprintf("Prove it: gctriage compare --goal %s BEFORE AFTER", p.Gain.Goal))
}

// shownNotes is the most that a screen has.
const shownNotes = 2

// addNotes gives the first doubts about the sources, as far as they fit, and says if there are more.
func (s *screen) addNotes(p *report.Process) {
	const label = "Notes"
	notes := p.Notes.On(report.OnInput)
	if p.Recommendation != nil && !p.Summary.Has(summary.GOGC) {
		notes = append(notes, p.Notes.On(report.OnPrediction)...)
	}
	kept := s.lines
	for shown := min(len(notes), shownNotes); len(notes) > 0 && shown >= 0; shown-- {
		s.lines = slices.Clone(kept)
		s.add(label, extra, notes[:shown]...)
		if left := len(notes) - shown; left > 0 && shown > 0 {
			s.add(label, extra, "The full report has "+units.Plural(left, "more note")+".")
		} else if left > 0 {
			s.add(label, extra, "The full report has "+units.Plural(left, "note")+" on these figures.")
		}
		if height := s.document().Height(); height <= shortScreen || shown <= 1 && height <= fullScreen {
			return
		}
	}
}

func (s *screen) says(text string) bool {
	return slices.ContainsFunc(s.lines, func(l line) bool { return l.text == text })
}
