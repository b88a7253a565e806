package analyzers

import (
	"fmt"
	"go/ast"
	"go/token"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/ast/edge"
)

// Rebuilt reports a regular expression, replacer or template that is built
// from constants on each call.
var Rebuilt = newAnalyzer("rebuilt", `report a regexp, replacer or template built from constants on each call

All three are safe for concurrent use. Build them once:

	var wordPattern = regexp.MustCompile("[a-z]+")
	var page = template.Must(template.New("page").Parse(pageText))`, checkRebuilt)

var (
	compilers     = setOf("regexp.MustCompile regexp.MustCompilePOSIX regexp.Compile regexp.CompilePOSIX")
	oneShotMatch  = setOf("regexp.MatchString regexp.Match regexp.MatchReader")
	templateSteps = setOf("New Must Parse ParseFiles ParseGlob ParseFS Funcs Option Delims")
)

func checkRebuilt(p *pass) {
	var outer call
	for _, c := range p.calls {
		if !p.rebuilds(c) || outer.CallExpr != nil && outer.at.Contains(c.at) {
			continue
		}
		outer = c
		if p.runsOnce(c.at) || p.cached(c.at) {
			continue
		}
		what, f := "compiles the same regular expression", fix{}
		switch {
		case c.name == "strings.NewReplacer":
			what, f = "builds the same replacer", p.moveToPackage(c, "Replacer")
		case strings.HasPrefix(c.name, "regexp.Must"):
			f = p.moveToPackage(c, "Pattern")
		case !strings.HasPrefix(c.name, "regexp."):
			what = "parses the same template"
		}
		p.report(c.at, fmt.Sprintf("%s %s on each call; build it once, in a package-level variable", brief(c.CallExpr), what), f)
	}
}

// rebuilds reports whether c builds something costly from constants alone.
func (p *pass) rebuilds(c call) bool {
	if compilers[c.name] || oneShotMatch[c.name] {
		return p.isConstant(c.Args[0])
	}
	if c.name == "strings.NewReplacer" {
		return len(c.Args) > 0 && !slices.ContainsFunc(c.Args, func(arg ast.Expr) bool { return !p.isConstant(arg) })
	}
	parses, constant := p.templateChain(c.CallExpr)
	return parses && constant
}

// templateChain examines an expression such as template.New(a).Parse(b).
func (p *pass) templateChain(e ast.Expr) (parses, constant bool) {
	owner, step := splitName(p.calleeOf(e))
	pkg, isMethod := strings.CutSuffix(owner, ".Template")
	if pkg != "text/template" && pkg != "html/template" || !templateSteps[step] {
		return false, false
	}
	call := ast.Unparen(e).(*ast.CallExpr)
	if step == "Must" {
		return p.templateChain(call.Args[0])
	}
	constant = true
	if isMethod {
		parses, constant = p.templateChain(receiver(call))
	}
	for _, arg := range call.Args {
		// Function maps and file systems cannot be constants.
		root, _ := p.fieldPath(arg)
		constant = constant && (p.isConstant(arg) || root != nil && !isLocal(root) && (step == "Funcs" || step == "ParseFS"))
	}
	return parses || strings.HasPrefix(step, "Parse"), constant
}

// cached reports whether the value at c is stored for later calls: in a
// package-level variable, a field or a literal.
func (p *pass) cached(c cursor) bool {
	stores := func(c cursor) bool {
		if target := assignedTo(c); target != nil {
			return lastName(target) != "_" && !isLocal(p.variable(target))
		}
		return c.ParentEdgeKind() == edge.KeyValueExpr_Value || c.ParentEdgeKind() == edge.CompositeLit_Elts
	}
	return !oneShotMatch[p.calleeOf(c.Node())] && !p.everyUse(c, func(use cursor) bool { return !stores(use) })
}

func (p *pass) moveToPackage(c call, suffix string) fix {
	decl := declOf(c.at)
	switch {
	case !p.builds(c):
		return manual("it panics, and would then do so at start-up")
	case !p.everyUse(c.at, onlyMatches):
		return manual("the value is modified or passed to other code")
	case p.neededEarlier(c.at, decl):
		return manual("the function may be used while package variables are initialised")
	case !p.movable(c.CallExpr, fileOf(c.at).Name.Pos()):
		return manual("it uses a local constant")
	}
	if name := p.perBuild(c.at, onValues, c.Args...); name != "" {
		return differs(name) // and be invalid there
	}
	name := p.freshGlobal(lowerFirst(declaredNames(declarationAround(c.at))[0].Name) + suffix)
	return fix{title: "Build it once", edits: []analysis.TextEdit{
		insert(startWithDirectives(decl), fmt.Sprintf("var %s = %s\n\n", name, p.source(c.CallExpr))),
		replace(c.CallExpr, name),
	}}
}

// builds reports whether a constant call returns, and does not panic.
func (p *pass) builds(c call) bool {
	if c.name == "strings.NewReplacer" {
		return len(c.Args)%2 == 0
	}
	compile := regexp.Compile
	if strings.HasSuffix(c.name, "POSIX") {
		compile = regexp.CompilePOSIX
	}
	pattern, _ := p.stringConstant(c.Args[0])
	_, err := compile(pattern)
	return err == nil
}

// onlyMatches reports whether a use calls a method that neither changes its
// receiver nor returns a part of it.
func onlyMatches(use cursor) bool {
	_, method := methodCalledOn(use)
	return method != "" && method != "Longest" && method != "UnmarshalText" && method != "SubexpNames"
}

// startWithDirectives returns where a declaration begins, counting a //go:
// directive that blank lines separate from it.
func startWithDirectives(decl cursor) token.Pos {
	start := startWithDoc(decl.Node())
	previous, _ := decl.PrevSibling() // at least the package's name
	for _, group := range commentsFrom(fileOf(decl), previous.Node().End()) {
		if group.Pos() >= start {
			break
		}
		if slices.ContainsFunc(group.List, func(c *ast.Comment) bool { return strings.HasPrefix(c.Text, "//go:") }) {
			return group.Pos()
		}
	}
	return start
}
