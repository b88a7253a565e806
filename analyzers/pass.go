package analyzers

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"
)

// A pass is one check's view of one package.
type pass struct {
	*analysis.Pass
	*index
	info  *types.Info
	taken map[ast.Node]set // identifiers in use, by top-level declaration; nil is the package

	// What is costly to work out again.
	effectsOf  map[cursor][]cursor
	movesStart map[fileImport]bool
	graph      *useGraph
}

func newPass(p *analysis.Pass) *pass {
	return &pass{
		Pass: p, index: p.ResultOf[indexer].(*index), info: p.TypesInfo,
		taken: map[ast.Node]set{}, effectsOf: map[cursor][]cursor{}, movesStart: map[fileImport]bool{},
	}
}

// A fix is a rewrite that preserves behaviour, or the reason why there is none.
type fix struct {
	title  string
	edits  []analysis.TextEdit
	reason string
}

func manual(format string, args ...any) fix { return fix{reason: fmt.Sprintf(format, args...)} }

// Reasons that several checks give.
var (
	shadowed = manual("a name that the rewrite needs means something else here, or in another build")
	jumps    = manual("the function uses goto")
	reorders = manual("another call in the statement could change an operand")
)

// report emits a diagnostic on the code that allocates; also lists other code
// that the same cure would spare.
func (p *pass) report(at cursor, message string, f fix, also ...ast.Node) {
	file := fileOf(at)
	if p.skips(file) || p.ignored(at) {
		return
	}
	if slices.ContainsFunc(f.edits, func(e analysis.TextEdit) bool { return hasComment(file, e.Pos, e.End) }) {
		f = manual("the rewrite would lose a comment")
	}
	d := analysis.Diagnostic{Pos: at.Node().Pos(), End: at.Node().End(), Message: message}
	if f.reason != "" {
		d.Message += " (not automatic: " + f.reason + ")"
	}
	if len(f.edits) > 0 {
		d.SuggestedFixes = []analysis.SuggestedFix{{Message: f.title, TextEdits: f.edits}}
	}
	for _, n := range also {
		d.Related = append(d.Related, analysis.RelatedInformation{Pos: n.Pos(), End: n.End(), Message: "also here"})
	}
	p.Report(d)
}

func (p *pass) skips(file *ast.File) bool {
	return isTest(p.Fset, file) || ast.IsGenerated(file)
}

const ignoreDirective = "//gctriage:ignore"

func (p *pass) ignored(at cursor) bool {
	line := p.line(at.Node().Pos())
	file := fileOf(at)
	for _, group := range commentsFrom(file, p.Fset.File(file.FileStart).LineStart(max(line-1, 1))) {
		if p.line(group.Pos()) > line {
			break
		}
		for _, c := range group.List {
			if strings.HasPrefix(c.Text, ignoreDirective) &&
				(p.line(c.Pos()) == line || p.line(c.Pos()) == line-1 && p.standsAlone(file, c)) {
				return true
			}
		}
	}
	return false
}

// standsAlone reports whether no code precedes a comment on its line.
func (p *pass) standsAlone(file *ast.File, c *ast.Comment) bool {
	start := p.Fset.File(c.Pos()).LineStart(p.line(c.Pos()))
	onLine := func(pos token.Pos) bool { return start <= pos && pos < c.Pos() }
	alone := true
	ast.Inspect(file, func(n ast.Node) bool {
		if n != nil && (onLine(n.Pos()) || onLine(n.End()-1)) {
			alone = false
		}
		return alone && n != nil && within(c.Pos(), n)
	})
	return alone
}

// line ignores //line directives.
func (p *pass) line(pos token.Pos) int { return p.Fset.PositionFor(pos, false).Line }

// commentsFrom returns the comments that end after pos.
func commentsFrom(file *ast.File, pos token.Pos) []*ast.CommentGroup {
	i, _ := slices.BinarySearchFunc(file.Comments, pos+1, func(g *ast.CommentGroup, pos token.Pos) int { return int(g.End() - pos) })
	return file.Comments[i:]
}

func hasComment(file *ast.File, from, to token.Pos) bool {
	comments := commentsFrom(file, from)
	return from < to && len(comments) > 0 && comments[0].Pos() < to
}

// borrow runs one of go fix's passes, which the calling analyzer must share
// its requirements with, and returns its diagnostics.
func (p *pass) borrow(a *analysis.Analyzer) (found []analysis.Diagnostic) {
	inner := *p.Pass
	inner.Report = func(d analysis.Diagnostic) { found = append(found, d) }
	if _, err := a.Run(&inner); err != nil {
		return nil // our own diagnostics stand, without their fixes
	}
	return found
}

func borrowedFix(d analysis.Diagnostic) fix {
	if len(d.SuggestedFixes) == 0 {
		return fix{}
	}
	return fix{title: d.SuggestedFixes[0].Message, edits: d.SuggestedFixes[0].TextEdits}
}

// importsUnsafe reports whether strings here might share memory with byte
// slices, so that a copy which looks needless is not.
func (p *pass) importsUnsafe() bool {
	return slices.Contains(p.Pkg.Imports(), types.Unsafe) || p.others().importsUnsafe()
}
