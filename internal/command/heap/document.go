package heap

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/document"
	"github.com/gctriage/gctriage/internal/rules"
)

// A layout is how much of a result a document shows.
type layout struct {
	holders, types, findings int
	// width is that of a line, in characters.
	width int
	// indent sets a row under another.
	indent string
	// oneTree shows either what changed or what is large.
	oneTree bool
}

var (
	screen  = layout{holders: 10, types: 4, findings: 3, width: 80, indent: "  ", oneTree: true}
	details = layout{holders: 60, types: 25, findings: 100, width: 80, indent: "  "}
	// Markdown and HTML drop ordinary spaces, and wrap lines themselves.
	page = layout{holders: 60, types: 25, findings: 100, width: longestPath, indent: "\u2003"}
)

// To fit in screenLines, rows of holders go down to fewRows, and then findings down to one.
const screenLines, fewRows = 40, 6

// Screen is the text report: what fits on one screen.
func (r *Result) Screen() document.Document {
	for l := screen; ; {
		switch d := r.document(l); {
		case d.Height() <= screenLines || l.findings == 1:
			return d
		case l.holders > fewRows:
			l.holders--
		default:
			l.findings--
		}
	}
}

// Details is the text report with every finding, and longer tables.
func (r *Result) Details() document.Document { return r.document(details) }

// Document is the whole report, for Markdown.
func (r *Result) Document() document.Document { return r.document(page) }

// Growth is a section on what grew, for a larger document. The result must have a base.
func (r *Result) Growth(heading string) document.Document {
	text := r.Headline
	if r.leaks() {
		text = r.Findings[0].Message + " " + r.Findings[0].Advice
	}
	return document.Section(heading, document.Paragraph(text), r.changesTable(screen))
}

func (r *Result) document(l layout) document.Document {
	return slices.Concat(r.opening(), r.findingsSection(l), r.holdersSection(l), r.typesSection(l), r.notesSection())
}

func (r *Result) title() document.Title {
	t := document.Title{Subject: r.Program.Name, Sentence: r.Headline}
	if r.Program.PID != 0 {
		t.Subject += fmt.Sprintf(" (PID %d)", r.Program.PID)
	}
	if slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Severity == rules.Warning }) {
		t.Status, t.Tone = "attention", document.Doubtful
	}
	return t
}

func (r *Result) opening() (d document.Document) {
	d.Add(r.title(), document.Field{Label: "Heap", Lines: r.heapLines()},
		document.Field{Label: "Holder", Lines: r.leadLines()}, document.Field{Label: "Next", Lines: r.nextLines()})
	return d
}

func (r *Result) heapLines() []string {
	t := r.totals
	live := fmt.Sprintf("%v live in %s", t.Live.Bytes, units.Plural(int(t.Live.Objects), "object"))
	if pools := r.poolGrowth(); pools >= leastGrowth {
		live += fmt.Sprintf(" (%s; pools %s)", signed(r.growth()), signed(pools))
	} else if r.base != nil {
		live += fmt.Sprintf(" (%s)", signed(r.growth()))
	}
	lines := []string{
		fmt.Sprintf("%s, and %v of garbage.", live, t.Garbage),
		fmt.Sprintf("Stacks %v, in %s.", t.Stacks, units.Plural(t.Goroutines, "goroutine")),
	}
	if r.base != nil && t.Goroutines != r.base.Totals.Goroutines {
		lines[1] = fmt.Sprintf("%s (%+d).", strings.TrimSuffix(lines[1], "."), t.Goroutines-r.base.Totals.Goroutines)
	}
	if t.RSS != nil {
		lines[1] += fmt.Sprintf(" RSS %v.", *t.RSS)
	}
	if stopped := r.Summary.Stopped; stopped != nil {
		lines[1] += fmt.Sprintf(" Stopped for %s.", units.Seconds(stopped.Value))
	}
	return lines
}

// leadLines add what helps to find the headline's holder in the source.
func (r *Result) leadLines() []string {
	h := r.lead
	if h == nil || r.base != nil {
		return nil
	}
	var text string
	if h.typed() {
		text = fmt.Sprintf("Its type is %s, and it keeps %s.", shorten(h.Type), units.Plural(int(h.Objects), "object"))
	}
	if h.Owners != nil {
		text += fmt.Sprintf(" Shared by %s: it is freed only when all let go.", h.owners(3))
	}
	if g := h.top().Goroutines; g != nil && g.At.File != "" {
		text += fmt.Sprintf(" Held by %s at %s.", units.Plural(g.Count, "goroutine"), placeText(g.At))
	}
	if text = strings.TrimSpace(text + h.origin()); text == "" {
		return nil
	}
	return []string{text}
}

// littleOfRSS is the share of RSS below which the heap, garbage and stacks are not
// the answer. At the default GOGC they are at least about half of a Go program's.
const littleOfRSS = 0.25

func (r *Result) nextLines() []string {
	t := r.totals
	switch explained := t.Live.Bytes + t.Garbage + t.Stacks; {
	case r.leaks():
		return nil
	case t.RSS != nil && *t.RSS-explained >= muchBytes && share(explained, *t.RSS) < littleOfRSS:
		return []string{fmt.Sprintf("Most of RSS is not the heap. See: gctriage analyze --pid %d", r.Program.PID)}
	case r.base != nil:
		return []string{"A slow leak needs longer: use --save now, and --base in an hour."}
	case t.RSS != nil:
		return []string{fmt.Sprintf("See what grows: gctriage heap --duration 1m %d", r.Program.PID)}
	}
	return nil
}

func (r *Result) findingsSection(l layout) document.Document {
	var list document.Bullets
	for _, f := range r.Findings[:min(l.findings, len(r.Findings))] {
		if rest, ok := strings.CutPrefix(f.Message, f.Path); ok && f.holder == r.lead && len(list) == 0 {
			f.Message = "It" + rest // The headline has just given the path.
		}
		list = append(list, fmt.Sprintf("%s: %s %s", f.Rule, f.Message, f.Advice))
	}
	var rest []string
	for _, f := range r.Findings[len(list):] {
		if !slices.Contains(rest, f.Rule) {
			rest = append(rest, f.Rule)
		}
	}
	if rest != nil {
		more := len(r.Findings) - len(list)
		list = append(list, fmt.Sprintf("%d more, with --details: %s.", more, strings.Join(rest, ", ")))
	}
	return document.Section("Findings", list)
}

func (r *Result) notesSection() document.Document {
	return document.Section("Notes", document.Bullets(r.Notes))
}

// signed prints a change of size.
func signed(b units.Bytes) string {
	if b > 0 {
		return "+" + b.String()
	}
	return b.String()
}
