package heap

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/document"
	"github.com/gctriage/gctriage/internal/rules"
)

// opening is the verdict, its evidence, and what to do next.
func (r *Result) opening() (d document.Document) {
	heap := document.NewField("Heap", r.heapLines()...)
	if r.leaks() {
		f := r.Findings[0]
		d.Add(r.title(), document.NewField("Evidence", cmp.Or(f.evidence, r.message(f))), heap,
			document.NewField("Next", f.Advice))
		return d
	}
	d.Add(r.title(), document.NewField("Holder", r.leadText()), heap)
	if len(r.Findings) > 0 {
		f, label := r.Findings[r.mainFinding()], "Finding"
		if f.isWarning() {
			label = "Warning"
		}
		d.Add(document.NewField(label, fmt.Sprintf("%s [%s]", r.message(f), f.Rule)), document.NewField("Fix", r.fix(f)))
	}
	d.Add(document.NewField("Next", r.nextLines()...))
	return d
}

func (r *Result) title() document.Title {
	t := document.Title{Subject: r.Program.Name, Sentence: r.Headline}
	if r.Program.PID != 0 {
		t.Subject += fmt.Sprintf(" (PID %d)", r.Program.PID)
	}
	if slices.ContainsFunc(r.Findings, Finding.isWarning) {
		t.Status, t.Tone = "attention", document.Doubtful
	}
	return t
}

func (f Finding) isWarning() bool { return f.Severity == rules.Warning }

// mainFinding is the index of the one in the opening. It is a warning if any is, so that it explains the status.
func (r *Result) mainFinding() int { return max(0, slices.IndexFunc(r.Findings, Finding.isWarning)) }

// otherFindings are those that the opening lacks.
func (r *Result) otherFindings() []Finding {
	if len(r.Findings) == 0 {
		return nil
	}
	main := r.mainFinding()
	return slices.Concat(r.Findings[:main], r.Findings[main+1:])
}

// message does not repeat a path that the headline has given.
func (r *Result) message(f Finding) string {
	rest, ok := strings.CutPrefix(f.Message, f.Path)
	if ok && f.holder == r.lead && (r.base == nil || r.leaks()) {
		return "It" + rest
	}
	return f.Message
}

// fix is a finding's advice, with what it is worth where a heap can show that.
func (r *Result) fix(f Finding) string {
	switch {
	case f.isLeak() || f.Rule == markRule:
		return f.Advice
	case f.Rule == parkedGoroutinesRule.ID:
		return fmt.Sprintf("%s Saves up to %v.", f.Advice, f.Bytes) // Stacks are no share of the heap.
	}
	return fmt.Sprintf("%s Saves up to %v, %s of the live heap.", f.Advice, f.Bytes, units.Percent(r.ofHeap(f.Bytes)))
}

func (r *Result) heapLines() []string {
	t := r.totals
	var grown, more string
	if pools := r.poolGrowth(); pools >= leastGrowth {
		grown = fmt.Sprintf(" (%s; pools %s)", signed(r.growth()), signed(pools))
	} else if r.base != nil && r.growth() != 0 {
		grown = fmt.Sprintf(" (%s)", signed(r.growth()))
	}
	if r.base != nil && t.Goroutines != r.base.Totals.Goroutines {
		more = fmt.Sprintf(" (%s before)", units.Count(int64(r.base.Totals.Goroutines)))
	}
	lines := []string{
		fmt.Sprintf("%v live%s in %s, and %v of garbage.",
			t.Live.Bytes, grown, units.Plural(int(t.Live.Objects), "object"), t.Garbage),
		fmt.Sprintf("%s%s, with %v of stacks.", units.Plural(t.Goroutines, "goroutine"), more, t.Stacks),
	}
	if t.RSS != nil {
		lines[1] += fmt.Sprintf(" RSS is %v.", *t.RSS)
	}
	return lines
}

// leadText adds what helps to find the headline's holder in the source.
func (r *Result) leadText() (text string) {
	h := r.lead
	if h == nil || r.base != nil {
		return ""
	}
	if h.typed() {
		text = fmt.Sprintf("Its type is %s, and it keeps %s.", shorten(h.Type), units.Plural(int(h.Objects), "object"))
	}
	if h.Owners != nil {
		text += fmt.Sprintf(" Shared by %s: it is freed only when all of them release it.", h.owners(3))
	} else if top := h.top(); top.Owners != nil {
		text += fmt.Sprintf(" The path starts at memory that is shared by %s.", top.owners(2))
	}
	if g := h.top().Goroutines; g != nil && g.At.File != "" {
		text += fmt.Sprintf(" Held by %s at %s.", units.Plural(g.Count, "goroutine"), placeText(g.At))
	}
	if len(r.Findings) == 0 || !strings.HasSuffix(r.Findings[r.mainFinding()].Message, h.origin()) {
		text += h.origin()
	}
	return strings.TrimSpace(text)
}

const (
	// littleOfRSS is the share of RSS below which the heap, garbage and stacks are not
	// the answer. At the default GOGC they are at least about half of a Go program's.
	littleOfRSS = 0.25
	// longInterval, in seconds, is the hour that the advice on a slow leak asks for.
	longInterval = 3600
)

// nextLines are for a result without a leak.
func (r *Result) nextLines() []string {
	t, pid := r.totals, r.Program.PID
	running := t.RSS != nil && !r.unreadable // A core has no RSS.
	switch explained := t.Live.Bytes + t.Garbage + t.Stacks; {
	case running && *t.RSS-explained >= muchBytes && share(explained, *t.RSS) < littleOfRSS:
		return []string{"Most of RSS is not the heap. See what it is:", fmt.Sprintf("gctriage analyze --pid %d", pid)}
	case r.base != nil && r.Summary.Interval.Or(0) >= longInterval:
		return nil
	case r.base != nil && running:
		return []string{"A slow leak needs more time to show:", fmt.Sprintf("gctriage heap --duration 1h %d", pid)}
	case r.base != nil:
		return []string{"A slow leak needs more time to show: take the two an hour apart."}
	case running:
		return []string{
			"One snapshot cannot show a leak. See what grows:", fmt.Sprintf("gctriage heap --duration 1m %d", pid),
		}
	case r.lead != nil:
		return []string{"One snapshot cannot show a leak. If the holder is larger than you expect, find the code " +
			"that adds to it. To see what grew, give an earlier snapshot as --base."}
	}
	return nil
}
