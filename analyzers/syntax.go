package analyzers

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"iter"
	"strings"

	"golang.org/x/tools/go/ast/edge"
)

func is[T any](v any) bool {
	_, ok := v.(T)
	return ok
}

func fileOf(c cursor) *ast.File { return declOf(c).Parent().Node().(*ast.File) }

// declOf returns the top-level declaration that holds c.
func declOf(c cursor) cursor {
	for !is[*ast.File](c.Parent().Node()) {
		c = c.Parent()
	}
	return c
}

// funcOf returns the innermost function around c or, outside any, its
// top-level declaration.
func funcOf(c cursor) cursor {
	for fn := range c.Parent().Enclosing((*ast.FuncDecl)(nil), (*ast.FuncLit)(nil)) {
		return fn
	}
	return declOf(c)
}

// ancestors yields each node from c up to, but not including, its function.
func ancestors(c cursor) iter.Seq[cursor] {
	return func(yield func(cursor) bool) {
		for at, fn := c, funcOf(c); at != fn && yield(at); {
			at = at.Parent()
		}
	}
}

func inStatementList(c cursor) bool {
	switch c.ParentEdgeKind() {
	case edge.BlockStmt_List:
		return !is[*ast.CaseClause](c.Node()) && !is[*ast.CommClause](c.Node())
	case edge.CaseClause_Body, edge.CommClause_Body:
		return true
	}
	return false
}

// statementOf returns the innermost statement around c that another can be
// put in front of, labels included. Outside a function it is the declaration.
func statementOf(c cursor) cursor {
	for at := range ancestors(c) {
		if inStatementList(at) {
			return at
		}
	}
	return funcOf(c)
}

// repeatingLoops returns the loops of c's function that may evaluate c more
// than once, innermost first.
func (p *pass) repeatingLoops(c cursor) (loops []cursor) {
	leaves := false // control leaves the innermost loop soon after c
	for at := range ancestors(c) {
		if inStatementList(at) {
			last, _ := at.Parent().LastChild()
			if p.endsFunction(last.Node()) {
				break
			}
			leaves = leaves || breaksLoop(last)
		}
		switch at.ParentEdgeKind() {
		case edge.ForStmt_Body, edge.ForStmt_Cond, edge.ForStmt_Post, edge.RangeStmt_Body:
			if !leaves {
				loops = append(loops, at.Parent())
			}
			leaves = false
		}
	}
	return loops
}

var neverReturns = setOf("panic os.Exit log.Fatal log.Fatalf log.Fatalln log.Panic log.Panicf log.Panicln")

// endsFunction reports whether control leaves the function in stmt, as far as
// its last statements show.
func (p *pass) endsFunction(stmt ast.Node) bool {
	ends := func(list []ast.Stmt) bool { return len(list) > 0 && p.endsFunction(list[len(list)-1]) }
	switch stmt := stmt.(type) {
	case *ast.ExprStmt:
		return neverReturns[p.calleeOf(stmt.X)]
	case *ast.BlockStmt:
		return ends(stmt.List)
	case *ast.IfStmt:
		return stmt.Else != nil && ends(stmt.Body.List) && p.endsFunction(stmt.Else)
	case *ast.SwitchStmt:
		hasDefault := false
		for _, clause := range stmt.Body.List {
			clause := clause.(*ast.CaseClause)
			if hasDefault = hasDefault || clause.List == nil; !ends(clause.Body) {
				return false
			}
		}
		return hasDefault
	}
	return is[*ast.ReturnStmt](stmt)
}

func breaksLoop(stmt cursor) bool {
	branch, ok := stmt.Node().(*ast.BranchStmt)
	if !ok || branch.Tok != token.BREAK {
		return false
	}
	for at := range ancestors(stmt) {
		switch at.Node().(type) {
		case *ast.ForStmt, *ast.RangeStmt:
			return true
		case *ast.SwitchStmt, *ast.TypeSwitchStmt, *ast.SelectStmt:
			return branch.Label != nil
		}
	}
	return false
}

// inBranch reports whether a branch of an if, switch or select lies between c
// and outer.
func inBranch(c, outer cursor) bool {
	for ; c != outer; c = c.Parent() {
		switch c.ParentEdgeKind() {
		case edge.IfStmt_Body, edge.CaseClause_Body, edge.CommClause_Body:
			return true
		case edge.IfStmt_Else:
			if is[*ast.BlockStmt](c.Node()) {
				return true
			}
		}
	}
	return false
}

func usesGoto(c cursor) bool {
	for branch := range funcOf(c).Preorder((*ast.BranchStmt)(nil)) {
		if branch.Node().(*ast.BranchStmt).Tok == token.GOTO {
			return true
		}
	}
	return false
}

// runsOnce reports whether c is start-up code: outside loops, and in main,
// init, a variable's initializer or a function given to sync.Once.
func (p *pass) runsOnce(c cursor) bool {
	if len(p.repeatingLoops(c)) > 0 {
		return false
	}
	fn := funcOf(c)
	switch n := fn.Node().(type) {
	case *ast.FuncDecl:
		return n.Recv == nil && (n.Name.Name == "init" || n.Name.Name == "main" && p.Pkg.Name() == "main")
	case *ast.FuncLit:
		if fn = fn.UnparenEnclosing(); fn.ParentEdgeKind() == edge.CallExpr_Fun {
			return p.runsOnce(fn.Parent())
		}
		return strings.HasPrefix(p.calleeOf(fn.Parent().Node()), "sync.Once")
	}
	return true
}

// methodCalledOn returns the call c.Method(...), if c is used so.
func methodCalledOn(c cursor) (call cursor, method string) {
	c = c.UnparenEnclosing()
	if c.ParentEdgeKind() != edge.SelectorExpr_X || c.Parent().ParentEdgeKind() != edge.CallExpr_Fun {
		return cursor{}, ""
	}
	return c.Parent().Parent(), c.Parent().Node().(*ast.SelectorExpr).Sel.Name
}

// receiver returns x of x.f(...), or nil.
func receiver(call *ast.CallExpr) ast.Expr {
	if sel, ok := ast.Unparen(call.Fun).(*ast.SelectorExpr); ok {
		return sel.X
	}
	return nil
}

// converted returns x if e is the conversion T(x), or nil.
func (p *pass) converted(e ast.Expr) ast.Expr {
	if call, ok := ast.Unparen(e).(*ast.CallExpr); ok && p.info.Types[call.Fun].IsType() {
		return call.Args[0]
	}
	return nil
}

func (p *pass) isConstant(e ast.Expr) bool { return p.info.Types[e].Value != nil }

func (p *pass) stringConstant(e ast.Expr) (string, bool) {
	if v := p.info.Types[e].Value; v != nil && v.Kind() == constant.String {
		return constant.StringVal(v), true
	}
	return "", false
}

func (p *pass) intConstant(e ast.Expr) (int64, bool) {
	if v := p.info.Types[e].Value; v != nil {
		return constant.Int64Val(constant.ToInt(v))
	}
	return 0, false
}

// underlying is nil for an expression without a type, such as the blank name.
func (p *pass) underlying(e ast.Expr) types.Type {
	if t := p.info.TypeOf(e); t != nil {
		return t.Underlying()
	}
	return nil
}

func (p *pass) isBasic(e ast.Expr, kind types.BasicInfo) bool {
	basic, ok := p.underlying(e).(*types.Basic)
	return ok && basic.Info()&kind != 0
}

var (
	stringType = types.Typ[types.String]
	bytesType  = types.NewSlice(types.Typ[types.Byte])
)

func (p *pass) hasType(e ast.Expr, want types.Type) bool {
	t := p.info.TypeOf(e)
	return t != nil && types.Identical(types.Default(t), want)
}

// brief prints an expression for a message.
func brief(e ast.Expr) string {
	const limit = 60
	text := []rune(strings.Join(strings.Fields(types.ExprString(e)), " "))
	if len(text) <= limit {
		return string(text)
	}
	if call, ok := e.(*ast.CallExpr); ok {
		return brief(call.Fun) + "(…)"
	}
	return string(text[:limit]) + "…"
}
