package analyzers

import (
	"fmt"
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/ast/edge"
)

// LoopInvariant reports an allocating pure call that a loop repeats with
// unchanged arguments.
var LoopInvariant = newAnalyzer("loopinvariant", `report an allocating call that a loop repeats with the same arguments

Make the call once, before the loop:

	lowerTerm := strings.ToLower(term)
	for _, item := range items {
		if strings.Contains(item.Text, lowerTerm) { ... }
	}`, checkLoopInvariant)

// hoistable are the pure calls that return an immutable string and cannot
// panic, so that making one early, or for a loop that never runs, is harmless.
// Each has the word that names its result.
var hoistable = map[string]string{
	"strings.ToLower": "lower", "strings.ToUpper": "upper", "strings.ToTitle": "title", "strings.Title": "title",
	"strings.Replace": "replaced", "strings.ReplaceAll": "replaced", "strings.ToValidUTF8": "valid",
	"strconv.Itoa": "formatted", "strconv.Quote": "quoted",
	"fmt.Sprint": "formatted", "fmt.Sprintf": "formatted", "fmt.Sprintln": "formatted",
	"path.Join": "joined", "path/filepath.Join": "joined",
	"net/url.QueryEscape": "escaped", "net/url.PathEscape": "escaped",
	"html.EscapeString": "escaped", "html.UnescapeString": "unescaped", "regexp.QuoteMeta": "quoted",
}

var (
	// These are pure, but may panic, or return something that can be changed.
	hoistableByHand = setOf(`strings.Repeat strings.Split strings.SplitN strings.SplitAfter strings.Fields strings.Join
		strings.NewReplacer strconv.FormatInt strconv.FormatUint strconv.FormatFloat
		bytes.ToLower bytes.ToUpper encoding/hex.EncodeToString
		regexp.Compile regexp.MustCompile time.LoadLocation`)
	// These allocate nothing, and may appear among the arguments.
	trims = setOf("strings.TrimSpace strings.Trim strings.TrimLeft strings.TrimRight strings.TrimPrefix strings.TrimSuffix")
)

// An invariance says how sure it is that a loop leaves a value alone.
type invariance int

const (
	varies   invariance = iota
	probable            // the loop does not name it, but other code can reach it
	certain
)

// A repetition is every occurrence of one call in one loop.
type repetition struct {
	loop  cursor
	sure  invariance
	calls []call
}

func checkLoopInvariant(p *pass) {
	type key struct {
		loop cursor
		text string
		sure invariance
	}
	var found []*repetition
	byKey := map[key]*repetition{}
	var outer call
	for _, c := range p.calls {
		if hoistable[c.name] == "" && !hoistableByHand[c.name] || isStatement(c.at) || p.rebuilds(c) || p.ignored(c.at) {
			continue
		}
		loop, sure := p.outermostInvariantLoop(c)
		if sure == varies || outer.CallExpr != nil && outer.at.Contains(c.at) {
			continue
		}
		outer = c
		k := key{loop, p.source(c.CallExpr), sure}
		if byKey[k] == nil {
			byKey[k] = &repetition{loop: loop, sure: sure}
			found = append(found, byKey[k])
		}
		byKey[k].calls = append(byKey[k].calls, c)
	}
	for _, r := range found {
		first := r.calls[0]
		message := fmt.Sprintf("%s is computed again on each iteration from the same arguments; compute it once, before the loop", brief(first.CallExpr))
		p.report(first.at, message, p.hoist(r), nodesOf(r.calls[1:])...)
	}
}

func isStatement(c cursor) bool {
	switch c.UnparenEnclosing().ParentEdgeKind() {
	case edge.ExprStmt_X, edge.GoStmt_Call, edge.DeferStmt_Call:
		return true
	}
	return false
}

func nodesOf(calls []call) (nodes []ast.Node) {
	for _, c := range calls {
		nodes = append(nodes, c.CallExpr)
	}
	return nodes
}

// outermostInvariantLoop goes outward as long as it stays as sure as it is in
// the innermost loop, and no branch decides whether the inner loop runs.
func (p *pass) outermostInvariantLoop(c call) (loop cursor, sure invariance) {
	for i, next := range p.repeatingLoops(c.at) {
		now := p.argumentsInvariance(c.CallExpr, next)
		if now == varies || i > 0 && (now < sure || inBranch(loop, next)) {
			break
		}
		loop, sure = next, now
	}
	return loop, sure
}

func (p *pass) argumentsInvariance(call *ast.CallExpr, loop cursor) invariance {
	if !p.plainArguments(call) {
		return varies // a String method may answer differently each time
	}
	sure := certain
	for _, arg := range call.Args {
		sure = min(sure, p.invariance(arg, loop))
	}
	return sure
}

func (p *pass) invariance(e ast.Expr, loop cursor) invariance {
	if p.isConstant(e) {
		return certain
	}
	if x := p.converted(e); x != nil && is[*types.Basic](p.underlying(e)) {
		return p.invariance(x, loop)
	}
	switch e := ast.Unparen(e).(type) {
	case *ast.BinaryExpr:
		if neverPanics(e.Op) {
			return min(p.invariance(e.X, loop), p.invariance(e.Y, loop))
		}
	case *ast.CallExpr:
		if name := p.callee[e]; hoistable[name] != "" || trims[name] {
			return p.argumentsInvariance(e, loop)
		}
	}
	root, indirect := p.fieldPath(e)
	if root == nil || p.assignedIn(root, loop) || isLocal(root) && !p.private(root, loop) {
		return varies
	}
	if isLocal(root) && !indirect && is[*types.Basic](p.underlying(e)) {
		return certain
	}
	if p.mayModify(loop, root, e) {
		return varies
	}
	return probable
}

// mayModify reports whether a loop shows any sign of changing e, which is
// shared with other code: it assigns something of that name, or hands e or its
// root to other code.
func (p *pass) mayModify(loop cursor, root *types.Var, e ast.Expr) bool {
	name, text := lastName(e), types.ExprString(e)
	for id := range loop.Preorder((*ast.Ident)(nil)) {
		n := id.Node().(*ast.Ident)
		if n.Name != name && p.info.Uses[n] != root {
			continue
		}
		use := id
		for is[*ast.SelectorExpr](use.Parent().Node()) && use.Parent().ParentEdgeKind() != edge.CallExpr_Fun {
			use = use.Parent()
		}
		expr := use.Node().(ast.Expr)
		if p.accessOf(use) != reads && lastName(expr) == name {
			return true
		}
		consumer, _ := use.Parent().Node().(*ast.CallExpr)
		onlyRead := is[*types.Basic](p.underlying(expr)) || consumer != nil && (p.inert(use.Parent()) || hoistableByHand[p.callee[consumer]])
		if !onlyRead && strings.HasPrefix(text+".", types.ExprString(expr)+".") {
			return true
		}
	}
	return false
}

// lastName returns b of a.b, and is empty for anything but a name.
func lastName(e ast.Expr) string {
	switch e := ast.Unparen(e).(type) {
	case *ast.Ident:
		return e.Name
	case *ast.SelectorExpr:
		return e.Sel.Name
	}
	return ""
}

func (p *pass) hoist(r *repetition) fix {
	first, before := r.calls[0], statementOf(r.loop)
	switch {
	case r.sure != certain:
		return manual("other code can reach an argument, and might change it during the loop")
	case hoistable[first.name] == "":
		return manual("the call may fail, or its result may be modified")
	case !slices.ContainsFunc(r.calls, func(c call) bool { return !inBranch(c.at, r.loop) }):
		return manual("only some iterations make the call, perhaps none")
	case usesGoto(r.loop):
		return jumps
	case slices.ContainsFunc(r.calls, func(c call) bool { return !p.movable(c.CallExpr, before.Node().Pos()) }):
		return shadowed
	}
	if name := p.perBuild(first.at, onTypes, operands(first.CallExpr)...); name != "" {
		return differs(name)
	}
	name := p.freshLocal(r.loop, hoistable[first.name]+p.subject(first.CallExpr))
	edits := []analysis.TextEdit{p.prepend(before, name+" := "+p.source(first.CallExpr))}
	for _, c := range r.calls {
		edits = append(edits, replace(c.CallExpr, name))
	}
	return fix{title: "Compute it before the loop", edits: edits}
}

// operands returns the arguments of a call, and of each call within them.
func operands(call *ast.CallExpr) (all []ast.Expr) {
	for n := range ast.Preorder(call) {
		if inner, ok := n.(*ast.CallExpr); ok {
			all = append(all, inner.Args...)
		}
	}
	return all
}

// subject names, in upper camel case, the first variable that a call works on.
func (p *pass) subject(call *ast.CallExpr) string {
	for _, arg := range call.Args {
		if inner, ok := ast.Unparen(arg).(*ast.CallExpr); ok {
			return p.subject(inner)
		}
		if name := lastName(arg); name != "" && !p.isConstant(arg) {
			return upperFirst(name)
		}
	}
	return "Text"
}
