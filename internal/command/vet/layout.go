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

// document lays the report out for text and Markdown, without its notes.
func (r *Report) document() (d document.Document) {
	d.Add(r.title())
	switch {
	case r.Profile != nil:
		r.addRanked(&d)
	case len(r.Findings) > 0:
		table := document.Table{Header: []string{"Where", "Rule", "Finding"}, Align: "lll"}
		for _, f := range r.Findings {
			table.Add(fmt.Sprintf("%s:%d", f.File, f.Line), f.tag(), f.Message)
		}
		d.Add(table)
	}
	r.addExamples(&d)
	if r.Diff != "" {
		d.Add(document.Heading("Fixes"), document.Code{Language: "diff", Lines: codeLines(r.Diff)})
	}
	if steps := r.nextSteps(); steps != "" {
		d.Add(document.Paragraph(steps))
	}
	return d
}

// Markdown writes the report with its notes.
func (r *Report) Markdown(w io.Writer) error {
	return append(r.document(), document.Section("Notes", document.Bullets(r.Notes))...).Markdown(w)
}

// Text writes a ranked report as a page. An unranked one has a line for each
// finding, as editors expect of a linter.
func (r *Report) Text(w io.Writer, styled bool) error {
	if r.Profile != nil {
		return r.document().Text(w, styled)
	}
	var list strings.Builder
	for _, f := range r.Findings {
		fmt.Fprintln(&list, safetext.Terminal(fmt.Sprintf("%s:%d:%d: %s [%s]", f.File, f.Line, f.Column, f.Message, f.tag())))
	}
	if len(r.Findings) > 0 {
		list.WriteString("\n")
	}
	if _, err := io.WriteString(w, list.String()); err != nil {
		return err
	}
	var d document.Document
	r.addExamples(&d)
	d.Add(document.Paragraph(strings.TrimSpace(r.title().Subject + ". " + r.nextSteps())))
	return d.Text(w, styled)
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
		title.Sentence = fmt.Sprintf("No line has %s of %s (measured); all lines together have %s.",
			units.Percent(p.MinShare), p.whole(), units.Percent(p.PackagesShare))
	default:
		title.Sentence = fmt.Sprintf("Their lines have %s of %s (measured); all lines examined have %s.",
			units.Percent(p.FindingsShare), p.whole(), units.Percent(p.PackagesShare))
	}
	return title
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

// addRanked puts findings that share their lines under one heading.
func (r *Report) addRanked(d *document.Document) {
	for rest := r.Findings; len(rest) > 0; {
		first := rest[0]
		var items document.Bullets
		for ; len(rest) > 0 && rest[0].File == first.File && rest[0].Line == first.Line && slices.Equal(rest[0].Also, first.Also); rest = rest[1:] {
			items = append(items, fmt.Sprintf("%s [%s]", rest[0].Message, rest[0].tag()))
		}
		if first.Rule != hotLineRule && first.record == "" && len(first.Callees) > 1 {
			items = append(items, "measured in: "+describeCallees(first.Callees))
		}
		if len(first.Also) > 0 {
			items = append(items, "the figures include "+describeLines(first))
		}
		d.Add(document.Heading(fmt.Sprintf("%s:%d  %s", first.File, first.Line, first.figures(r.Profile.Sort))),
			document.Code{Language: "go", Lines: []string{first.Source}}, items)
	}
}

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

// addExamples shows the cure once for each rule that needs work by hand.
func (r *Report) addExamples(d *document.Document) {
	shown := map[string]bool{}
	for _, f := range r.Findings {
		if f.Example != "" && !shown[f.Rule] {
			shown[f.Rule] = true
			d.Add(document.Heading("Example for "+f.Rule), document.Code{Language: "go", Lines: codeLines(f.Example)})
		}
	}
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
		return fmt.Sprintf("Fixed %d in %s; the lines above are those from before.", fixed, files)
	case r.mode == Diff:
		return fmt.Sprintf("This would change %s; --fix applies it.", files)
	case fixable > 0:
		return fmt.Sprintf("%d can be fixed automatically: --diff previews, --fix applies.", fixable)
	}
	return ""
}

func (r *Report) nextSteps() string {
	steps := r.Outcome()
	switch {
	case r.Profile != nil && r.Profile.Hidden > 0:
		steps += fmt.Sprintf(" Hidden: %s below %s; --all shows them.", units.Plural(r.Profile.Hidden, "cold finding"), units.Percent(r.Profile.MinShare))
	case r.Profile == nil && len(r.Findings) > 0 && r.mode == List && len(r.Notes) == 0:
		steps += " Most code is cold: --profile shows which findings matter."
	}
	return strings.TrimSpace(steps)
}
