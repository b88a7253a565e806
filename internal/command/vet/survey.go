package vet

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/analysis/checker"
	"golang.org/x/tools/go/packages"

	"github.com/gctriage/gctriage/analyzers"
	"github.com/gctriage/gctriage/internal/base/safetext"
)

// A survey is what is kept of packages once their syntax is dropped.
type survey struct {
	findings []*Finding
	outlines map[string]*outline // by absolute path
	notes    []string
}

// survey runs the analyzers, and outlines the files that have one of the names.
// progress gets the number of packages that are done, from any goroutine.
func (w *workspace) survey(ctx context.Context, suite []*analysis.Analyzer, names map[string]bool,
	progress func(done int),
) (*survey, error) {
	var done atomic.Int64
	progress(0)
	parts, err := inParallel(ctx, w.packages, func(p *packages.Package) (*survey, error) {
		defer func() { progress(int(done.Add(1))) }()
		content, err := readSources(p)
		if err != nil {
			return nil, err
		}
		u, err := w.check(p, content)
		if err != nil {
			return nil, fmt.Errorf("cannot type-check %s: %w; if it builds, install gctriage with the same Go release", p.PkgPath, err)
		}
		return w.surveyUnit(u, suite, names), nil
	})
	if err != nil {
		return nil, err
	}
	all := &survey{outlines: map[string]*outline{}}
	for _, part := range parts {
		all.findings = append(all.findings, part.findings...)
		all.notes = append(all.notes, part.notes...)
		maps.Copy(all.outlines, part.outlines)
	}
	slices.SortStableFunc(all.findings, bySourceOrder)
	return all, nil
}

// surveyUnit analyses one package. An analyzer's failure becomes a note.
func (w *workspace) surveyUnit(u *unit, suite []*analysis.Analyzer, names map[string]bool) *survey {
	s := &survey{outlines: map[string]*outline{}}
	actions, err := u.analyze(suite)
	if err != nil {
		s.notes = append(s.notes, fmt.Sprintf("%s was not analysed, because of a bug in gctriage: %v.", u.PkgPath, err))
	}
	for _, action := range actions {
		records, _ := action.Result.(map[token.Pos]*types.TypeName)
		for _, d := range action.Diagnostics {
			f := w.newFinding(u, action.Analyzer, d)
			if record := records[d.Pos]; record != nil {
				f.record = recordName(record)
			}
			s.findings = append(s.findings, f)
		}
	}
	for _, file := range u.Syntax {
		path := u.position(file.Package).Filename
		if names[filepath.Base(path)] && !ast.IsGenerated(file) {
			s.outlines[path] = newOutline(u, file)
		}
	}
	return s
}

// analyze turns an analyzer's panic into an error, so that one odd package
// does not cost the report on all the others.
func (u *unit) analyze(suite []*analysis.Analyzer) (actions []*checker.Action, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			actions, err = nil, fmt.Errorf("panic: %v", cause)
		}
	}()
	graph, err := checker.Analyze(suite, []*packages.Package{u.Package}, &checker.Options{Sequential: true})
	if err != nil {
		return nil, err
	}
	for _, action := range graph.Roots {
		if action.Err != nil {
			return nil, action.Err
		}
	}
	return graph.Roots, nil
}

// newFinding copies all that it needs from the syntax, which is about to be dropped.
func (w *workspace) newFinding(u *unit, a *analysis.Analyzer, d analysis.Diagnostic) *Finding {
	start := u.position(d.Pos)
	f := &Finding{
		Rule: a.Name, File: w.display(start.Filename), Line: start.Line, Column: start.Column, Message: d.Message,
		Source: lineAround(u.content[start.Filename], start.Offset), Fixable: len(d.SuggestedFixes) > 0,
		path: start.Filename, offset: start.Offset, lines: u.linesOf(a, d),
	}
	if !f.Fixable {
		f.Example = example(a)
	}
	for _, related := range d.Related {
		at := u.position(related.Pos)
		if also := (Line{w.display(at.Filename), at.Line}); also != (Line{f.File, f.Line}) && !slices.Contains(f.Also, also) {
			f.Also = append(f.Also, also)
		}
	}
	return f
}

// linesOf returns the lines on which a profile would show a diagnostic's cost.
func (u *unit) linesOf(a *analysis.Analyzer, d analysis.Diagnostic) (lines []Line) {
	// A call's operands count as the call, unless they are as long as a function
	// literal. What a collection is given is not the collection's cost.
	extra := 8
	if a == analyzers.KnownSize || a == analyzers.PointerHeavy {
		extra = 0
	}
	add := func(pos, end token.Pos) {
		from, to := u.position(pos), u.position(end)
		if to.Line > from.Line+extra {
			to = from
		}
		for n := from.Line; n <= to.Line; n++ {
			if line := (Line{from.Filename, n}); !slices.Contains(lines, line) {
				lines = append(lines, line)
			}
		}
	}
	add(d.Pos, d.End)
	for _, related := range d.Related {
		add(related.Pos, related.End)
	}
	return lines
}

// lineAround returns the line that holds an offset, trimmed and kept short.
func lineAround(content []byte, offset int) string {
	const limit = 200
	line, _, _ := bytes.Cut(content[bytes.LastIndexByte(content[:offset], '\n')+1:], []byte("\n"))
	return safetext.Clip(string(bytes.TrimSpace(line)), limit)
}

// example returns the indented lines of an analyzer's documentation.
func example(a *analysis.Analyzer) string {
	_, code, _ := strings.Cut(a.Doc, "\n\n\t")
	return strings.ReplaceAll(code, "\n\t", "\n")
}

// inParallel returns do's results in order, or the first error in that order.
func inParallel[In, Out any](ctx context.Context, inputs []In, do func(In) (Out, error)) ([]Out, error) {
	results, errs := make([]Out, len(inputs)), make([]error, len(inputs))
	slots := make(chan struct{}, runtime.GOMAXPROCS(0))
	var group sync.WaitGroup
	for i, input := range inputs {
		slots <- struct{}{}
		group.Go(func() {
			defer func() { <-slots }()
			if errs[i] = ctx.Err(); errs[i] == nil {
				results[i], errs[i] = do(input)
			}
		})
	}
	group.Wait()
	return results, cmp.Or(errs...)
}
