package vet

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/gctriage/gctriage/internal/base/safetext"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/document"
	"github.com/gctriage/gctriage/internal/sites/blame"
)

// Markdown writes the whole report, with its notes.
func (r *Report) Markdown(w io.Writer) error {
	d := r.opening()
	if r.Profile != nil {
		d.Add(r.ranked(r.Findings)...)
	} else {
		table := document.Table{Header: []string{"Where", "Rule", "Finding"}, Align: "lll"}
		for _, f := range r.Findings {
			table.Add(f.place(), f.tag(), f.Message)
		}
		d.Add(table)
	}
	d.Add(r.examples()...)
	if r.Diff != "" {
		d.Add(document.Heading("Fixes"), document.Code{Language: "diff", Lines: codeLines(r.Diff)})
	}
	return append(d, document.Section("Notes", document.Bullets(r.Notes))...).Markdown(w)
}

// Text writes a ranked report as a page. An unranked one has a line for every
// finding, as editors expect of a linter, and ends with its summary.
func (r *Report) Text(w io.Writer, styled, details bool) error {
	switch {
	case r.Profile != nil && details:
		return slices.Concat(r.opening(), r.ranked(r.Findings), r.examples()).Text(w, styled)
	case r.Profile != nil:
		return r.screen().Text(w, styled)
	}
	var list strings.Builder
	for _, f := range r.Findings {
		fmt.Fprintln(&list, safetext.Terminal(fmt.Sprintf("%s:%d: %s [%s]", f.place(), f.Column, f.Message, f.tag())))
	}
	if len(r.Findings) > 0 {
		list.WriteString("\n")
	}
	if _, err := io.WriteString(w, list.String()); err != nil {
		return err
	}
	d := r.opening()
	if examples := r.examples(); details {
		d = append(examples, d...)
	} else if len(examples) > 0 {
		d.Add(document.Paragraph("Add --details for examples of the fixes to make by hand."))
	}
	return d.Text(w, styled)
}

// opening says how much was found, what it is worth, and what to do next.
func (r *Report) opening() (d document.Document) {
	d.Add(r.title(), document.NewField("Fixes", r.Outcome(), r.worth()))
	switch p := r.Profile; {
	case p != nil:
		d.Add(document.NewField("Left out", p.outside(), p.small()))
	case len(r.Findings) > 0 && r.mode == List && !r.profiled:
		d.Add(document.NewField("Next", "A finding matters only if its code runs often. To rank them:",
			"gctriage vet --profile FILE_OR_URL"))
	}
	return d
}

// title counts the findings, and says what of the profile they cover.
func (r *Report) title() document.Title {
	count := "No findings"
	if len(r.Findings) > 0 {
		count = units.Plural(len(r.Findings), "finding")
	}
	title := document.Title{Subject: count + " in " + units.Plural(r.Packages, "package")}
	switch p := r.Profile; {
	case p == nil:
	case len(r.Findings) == 0:
		title.Sentence = fmt.Sprintf("No line has %s of %s (measured).", units.Percent(p.MinShare), p.whole())
	default:
		title.Sentence = fmt.Sprintf("Their lines have %s of %s (measured).", units.Percent(p.FindingsShare), p.whole())
	}
	return title
}

// worth is an upper bound: a fix removes only some of what its line allocates. That
// is garbage, so it says nothing of live memory.
func (r *Report) worth() string {
	if p := r.Profile; p != nil && p.Sort != ByLive && p.fixableShare > 0 && r.mode == List {
		return fmt.Sprintf("That saves at most %s, the share of those lines.", units.Percent(p.fixableShare))
	}
	return ""
}

// muchOutside is the share of a profile from which other packages deserve a look.
const muchOutside = 0.1

func (p *Coverage) outside() string {
	if 1-p.PackagesShare < muchOutside {
		return ""
	}
	return units.Percent(1-p.PackagesShare) + " of the profile is outside these packages."
}

func (p *Coverage) small() string {
	if p.Hidden == 0 {
		return ""
	}
	return fmt.Sprintf("%s below %s. Add --all to see every finding.",
		units.Plural(p.Hidden, "finding"), units.Percent(p.MinShare))
}

func (p *Coverage) whole() string {
	switch p.Sort {
	case ByObjects:
		return "the " + units.Count(p.Total) + " objects allocated"
	case ByLive:
		return "the " + units.Bytes(p.Total).String() + " live"
	}
	return "the " + units.Bytes(p.Total).String() + " allocated"
}

// ranked puts findings that share their lines under one heading.
func (r *Report) ranked(findings []*Finding) (d document.Document) {
	for rest := findings; len(rest) > 0; {
		first := rest[0]
		var items document.Bullets
		for ; len(rest) > 0 && rest[0].sharesLines(first); rest = rest[1:] {
			items = append(items, fmt.Sprintf("%s [%s]", rest[0].Message, rest[0].tag()))
		}
		if first.Rule != hotLineRule && first.record == "" && len(first.Callees) > 1 {
			items = append(items, "allocated in: "+describeCallees(first.Callees))
		}
		if len(first.Also) > 0 {
			items = append(items, "the figures include "+describeLines(first))
		}
		d.Add(document.Heading(first.place()+"  "+first.figures(r.Profile.Sort)),
			document.Code{Language: "go", Lines: []string{first.Source}}, items)
	}
	return d
}

func (f *Finding) sharesLines(other *Finding) bool {
	return f.File == other.File && f.Line == other.Line && slices.Equal(f.Also, other.Also)
}

func (f *Finding) place() string { return fmt.Sprintf("%s:%d", f.File, f.Line) }

func (f *Finding) figures(by Measure) string {
	var parts []string
	if f.Bytes != nil && by != ByLive {
		parts = append(parts, fmt.Sprintf("%v in %s", *f.Bytes, units.Plural(int(*f.Objects), "object")))
	}
	if f.LiveBytes != nil && (by == ByLive || f.record != "") {
		parts = append(parts, fmt.Sprintf("%v live in %s", *f.LiveBytes, units.Plural(int(*f.LiveObjects), "object")))
	}
	return units.Percent(*f.Share) + ", " + strings.Join(parts, "; ")
}

func (f *Finding) tag() string {
	switch {
	case f.Fixed:
		return f.Rule + ", fixed"
	case f.Fixable:
		return f.Rule + ", fixable"
	}
	return f.Rule
}

func describeCallees(callees []Callee) string {
	var parts []string
	for _, c := range callees {
		name := "the line itself"
		if c.Function != "" {
			name = blame.ShortName(c.Function)
		}
		parts = append(parts, name+" "+units.Percent(c.Share))
	}
	return strings.Join(parts, ", ")
}

func describeLines(f *Finding) string {
	const shown = 6
	var parts []string
	for _, line := range f.Also {
		parts = append(parts, fmt.Sprintf("%s:%d", line.File, line.Line))
	}
	return units.Some(parts, shown)
}

// examples shows the fix once for each rule that needs work by hand.
func (r *Report) examples() (d document.Document) {
	shown := map[string]bool{}
	for _, f := range r.Findings {
		if f.Example != "" && !shown[f.Rule] {
			shown[f.Rule] = true
			d.Add(document.Heading("Example for "+f.Rule), document.Code{Language: "go", Lines: codeLines(f.Example)})
		}
	}
	return d
}

func codeLines(code string) []string {
	return strings.Split(strings.NewReplacer("\t", "    ", "\r\n", "\n").Replace(strings.TrimSuffix(code, "\n")), "\n")
}

// Outcome says what --diff or --fix did, or could do.
func (r *Report) Outcome() string {
	fixable, fixed := 0, 0
	for _, f := range r.Findings {
		if f.Fixable {
			fixable++
		}
		if f.Fixed {
			fixed++
		}
	}
	files := units.Plural(len(r.Changed), "file")
	switch {
	case r.mode != List && len(r.Changed) == 0:
		return "There is nothing to fix automatically."
	case r.mode == Fix:
		return fmt.Sprintf("Fixed %s in %s. Line numbers are from before the fixes.",
			units.Plural(fixed, "finding"), files)
	case r.mode == Diff:
		return fmt.Sprintf("This would change %s; --fix applies it.", files)
	case fixable > 0:
		return fmt.Sprintf("%d can be fixed automatically: --diff shows how, and --fix does it.", fixable)
	}
	return ""
}
