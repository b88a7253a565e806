package fleet

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/document"
	"github.com/gctriage/gctriage/internal/report"
	"github.com/gctriage/gctriage/internal/rules"
)

// A standing is the most urgent thing that is known of a service.
type standing int

// The standings, most urgent first. Those before healthy get a line on the first screen.
const (
	atRisk standing = iota
	worseSinceRollout
	toTune
	toCheck
	oversized
	healthy
	unclear
	notJudged
)

var statusWords = map[standing]string{
	atRisk: "at risk", worseSinceRollout: "worse", toTune: "tune", toCheck: "check", oversized: "shrink",
}

func (s *Service) standing() standing {
	switch {
	case s.AtRisk():
		return atRisk
	case s.Rollout.MadeItWorse():
		return worseSinceRollout
	case s.ToTune():
		return toTune
	case s.unjudged != "":
		return notJudged
	case s.Verdict == report.Critical, s.Verdict == report.Attention:
		return toCheck
	case s.Spare != nil:
		return oversized
	case s.Verdict == report.Healthy:
		return healthy
	}
	return unclear
}

// needing are the services that get a line, most urgent first. A critical verdict
// comes before all but a risk, whatever else the service needs.
func (r Result) needing() []*Service {
	services := r.where(func(s *Service) bool { return s.standing() < healthy })
	rank := func(s *Service) standing {
		if s.Verdict == report.Critical {
			return min(s.standing(), worseSinceRollout)
		}
		return s.standing()
	}
	slices.SortStableFunc(services, func(a, b *Service) int {
		if a.standing() == oversized && b.standing() == oversized {
			return moreSpare(a, b)
		}
		return cmp.Compare(rank(a), rank(b))
	})
	return services
}

// overview is the counts, a line for each listed service, and what holds for them all.
func (r Result) overview(listed []*Service) document.Document {
	d := document.Document{document.Title{Subject: r.Server, Sentence: r.headline()}}
	d.Add(overviewTable(listed), document.Field{Label: "Not listed", Lines: r.notListed(len(listed))})
	notes, _ := r.firstNotes()
	d.Add(document.Field{Label: "Total", Lines: r.totalGain()}, notes)
	return d
}

// Of a line's 80 columns, three gaps and the status leave this many to the name and the reason.
const lineWidth, reasonWidth = 67, 42

func overviewTable(services []*Service) document.Table {
	table := document.Table{Header: []string{"Service", "Status", "Why (gains are predicted)"}, Align: "lll"}
	nameWidth := lineWidth
	for _, s := range services {
		reason := shorten(s.reason(), reasonWidth)
		nameWidth = min(nameWidth, lineWidth-utf8.RuneCountInString(reason))
		table.Add(s.Name, statusWords[s.standing()], reason)
	}
	for _, row := range table.Rows {
		row[0] = shorten(row[0], nameWidth)
	}
	return table
}

// shorten cuts out the middle, since the names of a fleet often differ only at their end.
func shorten(text string, cells int) string {
	if document.Clip(text, cells) == document.Clip(text, cells+2) { // a character has at most two
		return text
	}
	head, runes := (cells-1)/2, []rune(text)
	tail := cells - 1 - head
	return document.Clip(text, head) + "…" + document.Clip(string(runes[max(0, len(runes)-tail):]), tail)
}

// riskWords are by rule. One that is missing goes by its ID.
var riskWords = map[string]string{
	"oom-risk": "close to its memory limit", "heap-growth": "the live heap keeps growing",
	"goroutine-leak": "the number of goroutines keeps growing", "limit-thrash": "too little room under GOMEMLIMIT",
}

// reason is a few words on a service that gets a line.
func (s *Service) reason() string {
	switch is := s.standing(); {
	case is == atRisk && s.kills() > 0:
		return "killed " + units.Plural(s.kills(), "time") + " for lack of memory"
	case is == atRisk && s.timeLeft() != nil:
		return "reaches its limit in about " + units.Seconds(s.timeLeft().Value)
	case is == atRisk:
		return cmp.Or(riskWords[s.Risks[0]], s.Risks[0])
	case is == worseSinceRollout:
		return strings.ToLower(rises(s)[0]) + " since a rollout"
	case is == toTune:
		return s.shortGain()
	case is == oversized:
		return fmt.Sprintf("a smaller limit frees about %v", units.Bytes(s.Spare.Bytes.Value))
	}
	var found []string
	for _, f := range s.Findings {
		if f.Severity != rules.Info {
			found = append(found, f.Rule)
		}
	}
	return cmp.Or(units.Some(found, 1), "GC uses much CPU; the cause is unknown")
}

// notListed counts every service that has no line.
func (r Result) notListed(listed int) []string {
	count := func(of standing) int { return len(r.where(func(s *Service) bool { return s.standing() == of })) }
	more := "more to look at"
	if risks := count(atRisk) - listed; risks > 0 {
		more += ", " + units.Count(int64(risks)) + " of them at risk"
	}
	var parts []string
	for _, group := range []struct {
		n    int
		what string
	}{
		{len(r.needing()) - listed, more + " (--top 0 lists them)"}, {count(healthy), "healthy"},
		{count(unclear), "with no clear verdict"}, {count(notJudged), "not judged"},
	} {
		if group.n > 0 {
			parts = append(parts, units.Count(int64(group.n))+" "+group.what)
		}
	}
	if parts == nil {
		return nil
	}
	return []string{strings.Join(parts, "; ") + "."}
}

// noteLines bounds the notes on the first screen: a server's warnings can have any length.
const noteLines = 6

// firstNotes gives the notes that fit, and counts the rest.
func (r Result) firstNotes() (field document.Field, shown int) {
	for n := min(len(r.Notes), noteLines); ; n-- {
		field = document.Field{Label: "Notes", Lines: slices.Clone(r.Notes[:n])}
		if more := len(r.Notes) - n; more > 0 {
			field.Lines = append(field.Lines, "The full report has "+units.Plural(more, "more note")+".")
		}
		if n == 0 || (document.Document{field}).Height() <= noteLines {
			return field, n
		}
	}
}
