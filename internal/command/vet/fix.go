package vet

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/packages"

	"github.com/gctriage/gctriage/analyzers"
)

// maxRounds is far more than fixes that enable one another ever need.
const maxRounds = 500

// A fixer rewrites one package in memory. A round applies one rule's fixes to
// each file, then checks and analyses the result afresh, so that no fix rests
// on facts that a fix of another kind has changed.
type fixer struct {
	workspace *workspace
	pkg       *packages.Package
	suite     []*analysis.Analyzer
	original  map[string][]byte
	history   map[string]history
	// wanted reports whether a line of the original source may be fixed.
	wanted func(Line) bool

	applied, refused, remaining map[fixID]bool
	changes                     []change
	notes                       []string
}

func (w *workspace) newFixer(p *packages.Package, suite []*analysis.Analyzer, wanted func(Line) bool) *fixer {
	return &fixer{
		workspace: w, pkg: p, suite: suite, wanted: wanted,
		history: map[string]history{}, applied: map[fixID]bool{}, refused: map[fixID]bool{},
	}
}

// A fixID is a rule at an offset in the original source.
type fixID struct {
	rule, path string
	offset     int
}

// A candidate is a fix that a round may apply.
type candidate struct {
	fixID
	edits []edit
}

// fix applies the fixes of the report's findings, and those that they expose.
func (w *workspace) fix(ctx context.Context, r *Report, opts Options) error {
	wanted := w.selection(r, opts)
	var pending []*packages.Package
	for _, p := range w.packages {
		if slices.ContainsFunc(r.Findings, func(f *Finding) bool {
			return f.Fixable && slices.Contains(p.GoFiles, f.path) && slices.ContainsFunc(f.lines, wanted)
		}) {
			pending = append(pending, p)
		}
	}
	results, err := inParallel(ctx, pending, func(p *packages.Package) (*fixer, error) {
		x := w.newFixer(p, analyzers.Suite(), wanted)
		return x, x.run()
	})
	if err != nil {
		return err
	}
	var changes []change
	for _, x := range results {
		changes, r.Notes = append(changes, x.changes...), append(r.Notes, x.notes...)
		for _, f := range r.Findings {
			if x.fixed(f) {
				f.Fixable, f.Fixed, f.Example = true, opts.Mode == Fix, ""
			} else if x.refused[fixID{f.Rule, f.path, f.offset}] {
				f.Fixable, f.Message = false, f.Message+" (not automatic: the rewrite would not compile)"
			}
		}
	}
	for _, c := range changes {
		r.Changed = append(r.Changed, w.display(c.path))
	}
	if opts.Mode == Diff {
		r.Diff = w.diff(changes)
		return nil
	}
	return w.write(ctx, changes)
}

// selection says which lines may be fixed: with a profile, only those of the
// findings shown, and none in a file that the profile does not match.
func (w *workspace) selection(r *Report, opts Options) func(Line) bool {
	if opts.Profile == nil {
		return everyLine
	}
	lines, withheld := map[Line]bool{}, false
	for _, f := range r.Findings {
		if r.Profile == nil || slices.Contains(r.Profile.Stale, f.File) {
			withheld = withheld || f.Fixable
			continue
		}
		for _, line := range f.lines {
			lines[line] = true
		}
	}
	if withheld {
		r.Notes = append(r.Notes,
			"Nothing is fixed where the profile does not match the source; leave out --profile to fix everything.")
	}
	return func(line Line) bool { return lines[line] }
}

func everyLine(Line) bool { return true }

// fixed reports whether a finding's fix was applied, or went with another's.
func (x *fixer) fixed(f *Finding) bool {
	id := fixID{f.Rule, f.path, f.offset}
	return x.applied[id] || f.Fixable && len(x.history[f.path]) > 0 && !x.remaining[id] && slices.ContainsFunc(f.lines, x.wanted)
}

// run applies rounds of fixes until none is left. It writes no file.
func (x *fixer) run() (err error) {
	if x.original, err = readSources(x.pkg); err != nil {
		return err
	}
	u, err := x.workspace.check(x.pkg, x.original)
	if err != nil {
		return fmt.Errorf("%s changed while it was examined: %w", x.pkg.PkgPath, err)
	}
	for range maxRounds {
		candidates, err := x.candidates(u)
		if err != nil {
			return fmt.Errorf("cannot fix %s, because of a bug in gctriage: %w", x.pkg.PkgPath, err)
		}
		if len(candidates) == 0 {
			return x.finish(u)
		}
		u = x.apply(u, candidates)
	}
	return fmt.Errorf("the fixes to %s do not end, which is a bug in gctriage; no file was changed", x.pkg.PkgPath)
}

// candidates returns, for each file, the fixes of its first rule that has any.
func (x *fixer) candidates(u *unit) (found []candidate, err error) {
	actions, err := u.analyze(x.suite)
	ruleOf := map[string]string{}
	x.remaining = map[fixID]bool{}
	for _, action := range actions {
		for _, d := range action.Diagnostics {
			at := u.position(d.Pos)
			offset, _ := x.history[at.Filename].origin(at.Offset)
			id := fixID{action.Analyzer.Name, at.Filename, offset}
			x.remaining[id] = true
			if rule := ruleOf[id.path]; len(d.SuggestedFixes) == 0 || x.refused[id] || rule != "" && rule != id.rule || !x.selected(u, d) {
				continue
			}
			c := candidate{id, u.edits(d.SuggestedFixes[0].TextEdits)}
			if !slices.ContainsFunc(found, func(other candidate) bool { return other.path == c.path && overlap(other.edits, c.edits) }) {
				found, ruleOf[id.path] = append(found, c), id.rule
			}
		}
	}
	return found, err
}

// selected reports whether a diagnostic is on a wanted line, or in code that
// an earlier fix wrote.
func (x *fixer) selected(u *unit, d analysis.Diagnostic) bool {
	spans := append([]analysis.RelatedInformation{{Pos: d.Pos}}, d.Related...)
	return slices.ContainsFunc(spans, func(span analysis.RelatedInformation) bool {
		at := u.position(span.Pos)
		offset, written := x.history[at.Filename].origin(at.Offset)
		return written || x.wanted(Line{at.Filename, x.originalLine(at.Filename, offset)})
	})
}

func (x *fixer) originalLine(path string, offset int) int {
	return 1 + bytes.Count(x.original[path][:offset], []byte("\n"))
}

// apply returns the package with the fixes, or with as many of the first as
// type-check. A fix that fails on its own is refused from then on.
func (x *fixer) apply(u *unit, candidates []candidate) *unit {
	edits := map[string][]edit{}
	for _, c := range candidates {
		edits[c.path] = merge(edits[c.path], c.edits, u.endOfImports(c.path))
	}
	content := maps.Clone(u.content)
	for path := range edits {
		content[path] = splice(content[path], edits[path])
	}
	next, err := x.workspace.check(x.pkg, content)
	switch first := candidates[0]; {
	case err != nil && len(candidates) > 1:
		return x.apply(u, candidates[:len(candidates)/2])
	case err != nil:
		x.refused[first.fixID] = true
		x.notes = append(x.notes, fmt.Sprintf("The %s fix at %s:%d would not compile, and was left out.",
			first.rule, x.workspace.display(first.path), x.originalLine(first.path, first.offset)))
		return u
	}
	for path := range edits {
		x.history[path] = append(x.history[path], edits[path])
	}
	for _, c := range candidates {
		x.applied[c.fixID] = true
	}
	return next
}

// finish tidies the files that changed, and checks them once more.
func (x *fixer) finish(u *unit) error {
	content := maps.Clone(u.content)
	for _, file := range u.Syntax {
		path := u.position(file.Package).Filename
		if len(x.history[path]) == 0 {
			continue
		}
		tidy, err := reformat(splice(content[path], u.removeUnusedImports(file)), x.original[path])
		if err != nil {
			return fmt.Errorf("cannot format the fixed %s, so no file was changed: %w", x.workspace.display(path), err)
		}
		content[path] = tidy
		x.changes = append(x.changes, change{x.pkg, path, x.original[path], tidy})
	}
	final, err := x.workspace.check(x.pkg, content)
	if err == nil && len(final.unusedImports) > 0 {
		err = fmt.Errorf("%s: unused import", final.position(final.unusedImports[0]))
	}
	if err != nil {
		return fmt.Errorf("the fixed %s would not compile, so no file was changed: %w", x.pkg.PkgPath, err)
	}
	return nil
}
