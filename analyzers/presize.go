package analyzers

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"go/version"
	"math"
	"slices"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/ast/edge"
)

// presize is KnownSize's fix.
func (p *pass) presize(g growth) fix {
	f := p.makeAtSize(g)
	if !is[*types.Map](g.v.Type().Underlying()) {
		f = p.withHiddenCapacity(f, g.add, g.v)
	}
	// A fixed size needs no guard here, but may be zero or negative elsewhere.
	if _, fixed := p.fixedTrips(g.trips); fixed {
		f = p.inEveryBuild(f, g.add, onValues, g.bound)
	}
	if start, ok := g.start.(*ast.CallExpr); ok {
		f = p.inEveryBuild(f, g.add, onValues, start.Args[1:]...)
	}
	add := g.add.Node().(*ast.AssignStmt)
	code := []ast.Expr{g.bound, p.defs[g.v].Node().(ast.Expr)}
	if call, ok := add.Rhs[0].(*ast.CallExpr); ok && p.callee[call] == "append" {
		code = append(code, call.Fun)
	}
	if loop, ok := g.loop.Node().(*ast.ForStmt); ok {
		f = p.inEveryBuild(f, g.add, onValues, loop.Init.(*ast.AssignStmt).Rhs...)
		code = append(code, loop.Cond)
	}
	return p.inEveryBuild(f, g.add, onTypes, code...)
}

func (p *pass) makeAtSize(g growth) fix {
	count, _ := p.intConstant(g.bound)
	root, _ := p.fieldPath(g.bound)
	isMap := is[*types.Map](g.v.Type().Underlying())
	switch {
	case root == nil && !p.isConstant(g.bound):
		return manual("%s would be evaluated twice", brief(g.bound))
	case usesGoto(g.loop):
		return jumps
	case p.mayStopEarly(g):
		return manual("the loop may stop early, and leave most of the memory unused")
	case count > math.MaxInt32:
		return manual("the size is too large for a 32-bit platform")
	case isMap && p.keysMayRepeat(g):
		return manual("if keys repeat, most of the memory would go unused")
	}
	size := p.source(g.bound)
	if g.isLen {
		size = "len(" + size + ")"
	}
	if g.start == nil {
		return p.presizeNil(g, size)
	}
	return p.presizeEmpty(g, size)
}

// mayStopEarly reports whether the loop can end before its bound. A count,
// unlike a length, may come from input and be of any size, so there even a
// call that could panic or block counts.
func (p *pass) mayStopEarly(g growth) bool {
	for c := range g.loop.Preorder((*ast.ReturnStmt)(nil), (*ast.ExprStmt)(nil)) {
		if funcOf(c) == funcOf(g.loop) && p.endsFunction(c.Node()) {
			return true
		}
	}
	const modest = 1 << 16
	if n, ok := p.intConstant(g.bound); ok && n <= modest {
		return false
	}
	effects := slices.DeleteFunc(p.effects(g.loop), func(c cursor) bool { return p.calleeOf(c.Node()) == "append" })
	if root, indirect := p.fieldPath(g.bound); is[*ast.ForStmt](g.loop.Node()) && (indirect || !p.private(root, g.loop)) && len(effects) > 0 {
		return true // the bound itself may shrink
	}
	if is[*types.Map](p.underlying(g.bound)) {
		return slices.ContainsFunc(effects, func(c cursor) bool { name := p.calleeOf(c.Node()); return name == "delete" || name == "clear" })
	}
	return !g.isLen && (len(effects) > 0 || p.mayFail(g.add.Parent()))
}

// keysMayRepeat reports whether a map with an entry for each iteration could
// be a costly overestimate. The keys of a range statement are distinct. Others
// are trusted only where the waste is in proportion to what is ranged over,
// and the map is not a set, whose very purpose is to drop repeats.
func (p *pass) keysMayRepeat(g growth) bool {
	const maxRatio = 3
	assign := g.add.Node().(*ast.AssignStmt)
	key := p.variable(assign.Lhs[0].(*ast.IndexExpr).Index)
	if def, ok := p.defs[key]; ok && (def.ParentEdgeKind() == edge.RangeStmt_Key || def.Parent().ParentEdgeKind() == edge.ForStmt_Init) {
		return false
	}
	m := g.v.Type().Underlying().(*types.Map)
	source, ok := p.underlying(g.bound).(interface{ Elem() types.Type })
	if !ok || p.isConstant(assign.Rhs[0]) {
		return true
	}
	for _, t := range []types.Type{m.Key(), m.Elem(), source.Elem()} {
		if holds(t, func(t types.Type) bool { return is[*types.TypeParam](types.Unalias(t)) }) {
			return true // it has no size yet
		}
	}
	size := p.TypesSizes.Sizeof
	return size(m.Elem()) == 0 || size(m.Key())+size(m.Elem()) > maxRatio*size(source.Elem())
}

const presizeTitle = "Make it at its final size"

// presizeNil keeps a nil slice nil when the loop runs zero times.
func (p *pass) presizeNil(g growth, size string) fix {
	before := statementOf(g.loop)
	pos := before.Node().Pos()
	var typ ast.Expr
	switch decl := p.defs[g.v].Parent().Node().(type) {
	case *ast.ValueSpec:
		typ = decl.Type
	case *ast.Field:
		typ = decl.Type
		for range funcOf(g.loop).Preorder((*ast.DeferStmt)(nil)) {
			return manual("after a recovered panic, the result would be empty and not nil")
		}
	}
	if is[*types.Map](g.v.Type().Underlying()) {
		return manual("the map is nil")
	}
	if !p.movable(typ, pos) || !p.movable(g.bound, pos) || !p.predeclared(pos, "make", "len") || p.lookup(g.v.Name(), pos) != g.v {
		return shadowed
	}
	text := fmt.Sprintf("%s = make(%s, 0, %s)", g.v.Name(), p.source(typ), size)
	if _, fixed := p.fixedTrips(g.trips); !fixed {
		text = fmt.Sprintf("if %s > 0 {\n%s\n}", size, text)
	}
	return fix{title: presizeTitle, edits: []analysis.TextEdit{p.prepend(before, text)}}
}

// presizeEmpty changes the declaration, where the size is already known there.
func (p *pass) presizeEmpty(g growth, size string) fix {
	pos := g.start.Pos()
	if !p.movable(g.bound, pos) || !p.sameBoundAtDeclaration(g) {
		return manual("the size is not yet known where %s is declared", g.v.Name())
	}
	if !p.predeclared(pos, "make", "len") {
		return shadowed
	}
	var typ ast.Expr
	switch start := g.start.(type) {
	case *ast.CompositeLit:
		typ = start.Type
	case *ast.CallExpr:
		typ = start.Args[0]
	}
	if is[*types.Map](g.v.Type().Underlying()) {
		// A negative size is allowed for a map, and means none.
		return fix{title: presizeTitle, edits: []analysis.TextEdit{replace(g.start, fmt.Sprintf("make(%s, %s)", p.source(typ), size))}}
	}
	if !g.isLen && !p.isConstant(g.bound) && !p.isBasic(g.bound, types.IsUnsigned) {
		if !p.predeclared(pos, "max") || !p.atLeastGo(g.loop, "go1.21") {
			return manual("make panics on a negative count")
		}
		size = "max(" + size + ", 0)"
	}
	return fix{title: presizeTitle, edits: []analysis.TextEdit{replace(g.start, fmt.Sprintf("make(%s, 0, %s)", p.source(typ), size))}}
}

// sameBoundAtDeclaration reports whether the bound can be read at the
// declaration with the same value, and no new panic or data race. Nothing in
// between may return either, since that may be a check of the bound.
func (p *pass) sameBoundAtDeclaration(g growth) bool {
	root, indirect := p.fieldPath(g.bound)
	own := p.isConstant(g.bound) || !indirect && p.private(root, g.loop) && !is[*types.Map](p.underlying(g.bound))
	loop := statementOf(g.loop)
	for stmt := statementOf(p.defs[g.v]); stmt != loop; stmt, _ = stmt.NextSibling() {
		if root != nil && p.assignedIn(root, stmt) {
			return false
		}
		if declaresOnly(stmt.Node()) && len(p.effects(stmt)) == 0 && (own && g.isLen || !p.mayFail(stmt)) {
			continue
		}
		if !own || !g.isLen && !p.isConstant(g.bound) {
			return false
		}
		for range stmt.Preorder((*ast.ReturnStmt)(nil), (*ast.BranchStmt)(nil)) {
			return false
		}
	}
	return true
}

func declaresOnly(stmt ast.Node) bool {
	if assign, ok := stmt.(*ast.AssignStmt); ok {
		return assign.Tok == token.DEFINE
	}
	return is[*ast.DeclStmt](stmt)
}

// atLeastGo reports whether the file at c may use a version's features.
func (p *pass) atLeastGo(c cursor, want string) bool {
	have := p.info.FileVersions[fileOf(c)]
	return have == "" || version.Compare(have, want) >= 0
}
