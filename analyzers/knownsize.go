package analyzers

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/edge"
)

// KnownSize reports an empty slice or map that a loop of known length fills.
var KnownSize = newAnalyzer("knownsize", `report a slice or map that is grown although its final size is known

Each time it fills up it is copied, and the old copy is garbage.

	names := make([]string, 0, len(users))
	byID := make(map[int]User, len(users))`, checkKnownSize)

// smallMap is how many entries a map holds before it first grows.
const smallMap = 8

// A growth is a loop that adds to an empty collection on every iteration.
type growth struct {
	v     *types.Var
	start ast.Expr // its empty value, or nil
	add   cursor   // the assignment
	loop  cursor
	trips
}

// trips is the number of iterations of a loop.
type trips struct {
	bound ast.Expr
	isLen bool // len(bound), not bound itself
}

func checkKnownSize(p *pass) {
	for c := range p.root.Preorder((*ast.AssignStmt)(nil)) {
		g, ok := p.findGrowth(c)
		if !ok {
			continue
		}
		size := brief(g.bound)
		if g.isLen {
			size = "len(" + size + ")"
		}
		message := fmt.Sprintf("slice %s is grown by append although it will hold %s elements; make it with that capacity", g.v.Name(), size)
		if is[*types.Map](g.v.Type().Underlying()) {
			message = fmt.Sprintf("map %s is grown entry by entry although it gets up to %s entries; make it with that size", g.v.Name(), size)
		}
		p.report(c, message, p.presize(g))
	}
}

func (p *pass) findGrowth(add cursor) (g growth, ok bool) {
	g = growth{add: add, v: p.grown(add.Node().(*ast.AssignStmt))}
	if kind := add.Parent().ParentEdgeKind(); !isLocal(g.v) || kind != edge.RangeStmt_Body && kind != edge.ForStmt_Body {
		return g, false
	}
	g.loop = add.Parent().Parent()
	if g.start, ok = p.initializer(g.v); !ok || !p.isEmpty(g.start) {
		return g, false
	}
	if g.trips, ok = p.tripsOf(g.loop); !ok || !p.firstFilledBy(g) || maySkip(add, g.loop) {
		return g, false
	}
	limit := int64(1)
	if is[*types.Map](g.v.Type().Underlying()) {
		limit = smallMap
		if !p.manyKeys(g) {
			return g, false
		}
	}
	n, fixed := p.fixedTrips(g.trips)
	return g, !fixed || n > limit
}

// grown returns v of "v = append(v, x)" or "v[key] = x", or nil.
func (p *pass) grown(assign *ast.AssignStmt) *types.Var {
	if assign.Tok != token.ASSIGN || len(assign.Lhs) != 1 {
		return nil
	}
	if index, ok := assign.Lhs[0].(*ast.IndexExpr); ok && is[*types.Map](p.underlying(index.X)) {
		return p.variable(index.X)
	}
	call, _ := assign.Rhs[0].(*ast.CallExpr)
	if v := p.variable(assign.Lhs[0]); p.callee[call] == "append" && len(call.Args) == 2 && !call.Ellipsis.IsValid() && p.variable(call.Args[0]) == v {
		return v
	}
	return nil
}

func (p *pass) isEmpty(e ast.Expr) bool {
	switch e := e.(type) {
	case nil:
		return true
	case *ast.CompositeLit:
		return len(e.Elts) == 0
	case *ast.CallExpr:
		if p.callee[e] != "make" || len(e.Args) > 2 {
			return false
		}
		n, ok := p.intConstant(e.Args[len(e.Args)-1])
		return len(e.Args) == 1 || ok && n == 0
	}
	return false
}

// firstFilledBy reports whether the collection is declared in the loop's
// block, and the one assignment is all that mentions it until the loop ends.
func (p *pass) firstFilledBy(g growth) bool {
	decl, loop := statementOf(p.defs[g.v]), statementOf(g.loop)
	if g.v.Kind() == types.ResultVar {
		if loop.Parent().Parent() != funcOf(p.defs[g.v]) {
			return false
		}
	} else if decl.Parent() != loop.Parent() || decl == loop {
		return false
	}
	allowed := 2 // v = append(v, x)
	if is[*types.Map](g.v.Type().Underlying()) {
		allowed = 1
	}
	uses := p.uses[g.v]
	return g.add.Contains(uses[0]) && (len(uses) == allowed || uses[allowed].Node().Pos() >= g.loop.Node().End())
}

// maySkip reports whether a continue or break may keep an iteration from add.
func maySkip(add, loop cursor) bool {
	for c := range loop.Preorder((*ast.BranchStmt)(nil)) {
		branch := c.Node().(*ast.BranchStmt)
		if funcOf(c) != funcOf(loop) || branch.Tok == token.FALLTHROUGH {
			continue
		}
		if branch.Label != nil || branchTarget(c) == loop && (branch.Tok == token.BREAK || branch.Pos() < add.Node().Pos()) {
			return true
		}
	}
	return false
}

// branchTarget returns the statement that an unlabelled branch applies to.
func branchTarget(c cursor) cursor {
	breaks := c.Node().(*ast.BranchStmt).Tok == token.BREAK
	for at := range ancestors(c) {
		switch at.Node().(type) {
		case *ast.ForStmt, *ast.RangeStmt:
			return at
		case *ast.SwitchStmt, *ast.TypeSwitchStmt, *ast.SelectStmt:
			if breaks {
				return at
			}
		}
	}
	return cursor{}
}

// tripsOf understands range loops, and "for i := 0; i < n; i++".
func (p *pass) tripsOf(loop cursor) (trips, bool) {
	if r, ok := loop.Node().(*ast.RangeStmt); ok {
		switch p.underlying(r.X).(type) {
		case *types.Slice, *types.Map, *types.Array:
			return trips{r.X, true}, true
		}
		return trips{bound: r.X}, p.isBasic(r.X, types.IsInteger)
	}
	f := loop.Node().(*ast.ForStmt)
	init, _ := f.Init.(*ast.AssignStmt)
	cond, _ := f.Cond.(*ast.BinaryExpr)
	post, _ := f.Post.(*ast.IncDecStmt)
	if init == nil || cond == nil || post == nil || init.Tok != token.DEFINE || len(init.Lhs) != 1 || cond.Op != token.LSS || post.Tok != token.INC {
		return trips{}, false
	}
	i := p.variable(init.Lhs[0])
	if from, ok := p.intConstant(init.Rhs[0]); !ok || from != 0 || p.variable(cond.X) != i || p.variable(post.X) != i ||
		!p.isBasic(cond.X, types.IsInteger) || p.assignedIn(i, loop.ChildAt(edge.ForStmt_Body, -1)) {
		return trips{}, false
	}
	t := trips{bound: ast.Unparen(cond.Y)}
	if p.calleeOf(t.bound) == "len" {
		t = trips{t.bound.(*ast.CallExpr).Args[0], true}
	}
	root, _ := p.fieldPath(t.bound)
	return t, p.isConstant(t.bound) || root != nil && !p.assignedIn(root, loop) && !is[*types.Chan](p.underlying(t.bound))
}

func (p *pass) fixedTrips(t trips) (int64, bool) {
	if array, ok := p.underlying(t.bound).(*types.Array); ok {
		return array.Len(), true
	}
	if literal, ok := t.bound.(*ast.CompositeLit); ok {
		return int64(len(literal.Elts)), true
	}
	return p.intConstant(t.bound)
}

// manyKeys reports whether the iterations can have different keys: the key is
// computed in the loop, and its type has many values.
func (p *pass) manyKeys(g growth) bool {
	key := g.add.ChildAt(edge.AssignStmt_Lhs, 0).ChildAt(edge.IndexExpr_Index, -1)
	if t, ok := p.underlying(key.Node().(ast.Expr)).(*types.Basic); ok && (t.Info()&types.IsUntyped != 0 || p.TypesSizes.Sizeof(t) == 1) {
		return false
	}
	if binary, ok := key.Node().(*ast.BinaryExpr); ok && slices.Contains([]token.Token{token.REM, token.AND, token.QUO}, binary.Op) {
		return false
	}
	for id := range key.Preorder((*ast.Ident)(nil)) {
		if v := p.variable(id.Node().(ast.Expr)); v != nil && within(v.Pos(), g.loop.Node()) {
			return true
		}
	}
	return false
}
