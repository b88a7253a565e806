package vet

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/sites/blame"
)

// minorCallee is the share of a line below which a callee is not worth a mention.
const minorCallee = 0.1

// hotLines explains sites that no analyzer knows.
func (w *workspace) hotLines(ctx context.Context, sites []*site, outlines map[string]*outline, by Measure) (findings []*Finding, notes []string) {
	compiler := &escapeCache{ctx: ctx, workspace: w, outlines: outlines, byPackage: map[string]map[Line][]escape{}}
	for _, s := range sites {
		f := &Finding{
			Rule: hotLineRule, File: w.display(s.outline.path), Line: s.line, Column: 1,
			Message: s.explain(compiler, by), path: s.outline.path, lines: []Line{{s.outline.path, s.line}},
		}
		if facts := s.outline.lines[s.line]; facts != nil {
			f.Source = facts.text
		}
		findings = append(findings, f)
	}
	slices.Sort(compiler.notes)
	return findings, compiler.notes
}

// explain says why a line allocates, by itself or through its main callees.
func (s *site) explain(compiler *escapeCache, by Measure) string {
	if s.lost {
		return "this function allocates, but has changed since the profile was taken, so the line is not known"
	}
	var causes []string
	callees := topCallees(s.callees, by)
	for i, callee := range callees {
		if i > 0 && callee.Share < minorCallee {
			break
		}
		cause := "the call of " + blame.ShortName(callee.Function) + " allocates"
		if callee.Function == "" {
			cause = s.explainOwn(compiler, by)
		}
		if callees[0].Share < 1-minorCallee {
			cause += " (" + units.Percent(callee.Share) + " of the line)"
		}
		causes = append(causes, cause)
	}
	return strings.Join(causes, "; ")
}

// explainOwn says why the line itself allocates.
func (s *site) explainOwn(compiler *escapeCache, by Measure) string {
	const shown = 2
	var causes []string
	escapes := compiler.at(Line{s.outline.path, s.line})
	caller, inlined := s.mainCaller(by)
	for _, e := range escapes {
		where := ""
		if inlined {
			// A copy that is inlined escapes, or not, for its caller's reasons.
			outer := compiler.at(caller)
			if i := slices.IndexFunc(outer, func(o escape) bool { return o.value == e.value }); i >= 0 {
				e, where = outer[i], fmt.Sprintf(" (inlined at %s:%d)", compiler.workspace.display(caller.File), caller.Line)
			}
		}
		causes = append(causes, e.sentence()+where)
	}
	if facts := s.outline.lines[s.line]; facts != nil {
		if len(causes) == 0 {
			causes = slices.Clone(facts.guesses)
		}
		causes = append(causes, facts.growth...)
	}
	if len(causes) == 0 {
		compiler.notes = append(compiler.notes, fmt.Sprintf("The source may not match the profile: nothing at %s:%d is known to allocate.",
			compiler.workspace.display(s.outline.path), s.line))
		return "the profile has allocations here, but the compiler gives no reason for any"
	}
	return strings.Join(causes[:min(shown, len(causes))], "; ")
}

// mainCaller returns where most of the line's own allocations were inlined.
func (s *site) mainCaller(by Measure) (Line, bool) {
	for at, c := range s.inlinedAt {
		if 2*c.by(by) > s.callees[""].by(by) {
			return at, true
		}
	}
	return Line{}, false
}
