package analyzers

import (
	"fmt"
	"go/ast"
	"go/token"
	"slices"

	"golang.org/x/tools/go/ast/edge"
)

// CaseFold reports case conversion that is done only to compare or search.
var CaseFold = newAnalyzer("casefold", `report case conversion done only to compare or search

ToLower and ToUpper copy any text that has a letter to change. EqualFold does
not, but it differs on a few letters ("ſ" equals "s", "İ" does not equal "i"),
so this is never fixed automatically.

	if strings.EqualFold(name, want) { ... }

	item.lowerText = strings.ToLower(item.Text) // once, when it is stored
	if strings.Contains(item.lowerText, lowerTerm) { ... }`, checkCaseFold)

var (
	folds     = setOf("strings.ToLower strings.ToUpper bytes.ToLower bytes.ToUpper")
	foldCures = map[string]string{
		"Equal":     "use %s.EqualFold, if Unicode's case folding is what you need",
		"EqualFold": "%s.EqualFold ignores case by itself",
		"HasPrefix": "for an ASCII prefix, give %s.EqualFold that many leading bytes",
		"HasSuffix": "for an ASCII suffix, give %s.EqualFold that many trailing bytes",
	}
	searches = setOf("Contains Index LastIndex Count")
)

func checkCaseFold(p *pass) {
	reported := map[cursor]bool{}
	for _, c := range p.calls {
		if !folds[c.name] || p.isConstant(c.Args[0]) || p.runsOnce(c.at) {
			continue
		}
		if _, sure := p.outermostInvariantLoop(c); sure != varies {
			continue // LoopInvariant has the simpler cure
		}
		if use, ok := p.comparedIn(c.at); ok && !reported[use.Parent()] {
			reported[use.Parent()] = true
			p.report(c.at, p.foldMessage(c, use), fix{})
		}
	}
}

// comparedIn returns a use of the value at c, if every use compares or searches.
func (p *pass) comparedIn(c cursor) (use cursor, ok bool) {
	uses := []cursor{c}
	if v := p.declaredWith(c); v != nil {
		uses = p.uses[v]
	}
	// A value converted once for a whole loop is the cure, not the mistake.
	depth := len(p.repeatingLoops(c))
	if len(uses) == 0 || slices.ContainsFunc(uses, func(use cursor) bool {
		return p.comparison(use) == "" || len(p.repeatingLoops(use)) > depth || funcOf(use) != funcOf(c)
	}) {
		return cursor{}, false
	}
	return uses[0].UnparenEnclosing(), true
}

// comparison names the test that the value at c takes part in, if any.
func (p *pass) comparison(c cursor) string {
	c = c.UnparenEnclosing()
	if binary, ok := c.Parent().Node().(*ast.BinaryExpr); ok && (binary.Op == token.EQL || binary.Op == token.NEQ) {
		return "Equal"
	}
	owner, member := splitName(p.calleeOf(c.Parent().Node()))
	if c.ParentEdgeKind() == edge.CallExpr_Args && (owner == "strings" || owner == "bytes") &&
		(foldCures[member] != "" || searches[member]) {
		return member
	}
	return ""
}

func (p *pass) foldMessage(c call, use cursor) string {
	cure := foldCures[p.comparison(use)]
	if cure == "" {
		return brief(c.CallExpr) + " copies the text only to search it; if the text is searched more than once, convert it when it is stored"
	}
	owner, _ := splitName(c.name)
	return brief(c.CallExpr) + " copies the text only to compare it; " + fmt.Sprintf(cure, owner)
}
