package analyzers

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"
)

var (
	// Given only plain values, these change nothing that a program can see,
	// and call none of its code.
	inertOwners = setOf("strings strconv unicode unicode/utf8 math path html net/url")
	inertCalls  = setOf(`len cap min max make new real imag complex fmt.Sprint fmt.Sprintf fmt.Sprintln fmt.Errorf errors.New
		net/url.URL.Query net/url.Values.Get net/url.Values.Has net/url.Values.Encode net/http.Header.Get
		strings.Builder.String strings.Builder.Len time.Now
		path/filepath.Base path/filepath.Dir path/filepath.Ext path/filepath.Join path/filepath.Clean`)
)

// inert reports whether a call leaves all variables as they were. It may panic.
func (p *pass) inert(at cursor) bool {
	call := at.Node().(*ast.CallExpr)
	if p.converted(call) != nil {
		return p.perBuild(at, onTypes, call.Fun) == ""
	}
	name := p.callee[call]
	owner, member := splitName(name)
	if !inertCalls[name] && (!inertOwners[owner] || strings.HasPrefix(member, "Append") || member == "EncodeRune") {
		return false
	}
	return p.perBuild(at, onTypes, call.Fun) == "" && (owner == "" || p.alwaysPlain(at))
}

// alwaysPlain reports whether the call at c has plain arguments in every build.
func (p *pass) alwaysPlain(c cursor) bool {
	call := c.Node().(*ast.CallExpr)
	return p.plainArguments(call) && p.perBuild(c, onTypes, call.Args...) == ""
}

// plainArguments reports whether no argument has a method or function that
// the callee could run.
func (p *pass) plainArguments(call *ast.CallExpr) bool {
	return !slices.ContainsFunc(call.Args, func(arg ast.Expr) bool { return !isPlain(p.info.TypeOf(arg)) })
}

// isPlain reports whether t is a predeclared basic type, or a slice of one.
// A named type without methods is not: a file for another platform may add some.
func isPlain(t types.Type) bool {
	if slice, ok := types.Unalias(t).(*types.Slice); ok {
		t = slice.Elem()
	}
	return is[*types.Basic](types.Unalias(t))
}

// effects returns the calls and receives under c that may change a variable.
func (p *pass) effects(c cursor) (found []cursor) {
	c.Inspect(nil, func(at cursor) bool {
		switch n := at.Node().(type) {
		case *ast.FuncLit:
			return false
		case *ast.CallExpr:
			if !p.inert(at) {
				found = append(found, at)
			}
		case *ast.UnaryExpr:
			if n.Op == token.ARROW {
				found = append(found, at)
			}
		}
		return true
	})
	return found
}

// mayFail reports whether the code under c may panic or block, other than in a
// call that has effects.
func (p *pass) mayFail(c cursor) bool {
	for at := range c.Preorder() {
		fails := false
		switch n := at.Node().(type) {
		case *ast.IndexExpr:
			fails = p.info.Types[n].IsValue() && !is[*types.Map](p.underlying(n.X))
		case *ast.SelectorExpr:
			selection := p.info.Selections[n]
			fails = selection != nil && selection.Kind() == types.FieldVal && selection.Indirect()
		case *ast.StarExpr:
			fails = p.info.Types[n].IsValue()
		case *ast.BinaryExpr:
			fails = p.operatorMayPanic(n.Op, n.Y)
		case *ast.AssignStmt:
			fails = p.operatorMayPanic(n.Tok, n.Rhs[0])
		case *ast.CallExpr:
			name := p.callee[n]
			fails = name == "strings.Repeat" || name == "make" && len(n.Args) > 1 && !p.isConstant(n.Args[1])
		case *ast.SliceExpr, *ast.TypeAssertExpr, *ast.SendStmt, *ast.SelectStmt:
			fails = true
		}
		if fails {
			return true
		}
	}
	return false
}

func (p *pass) operatorMayPanic(op token.Token, right ast.Expr) bool {
	switch op {
	case token.QUO, token.REM, token.SHL, token.SHR, token.QUO_ASSIGN, token.REM_ASSIGN, token.SHL_ASSIGN, token.SHR_ASSIGN:
		return !p.isConstant(right) && p.isBasic(right, types.IsInteger)
	}
	return false
}

// orderFree reports whether it cannot matter when, within its statement, the
// operands of the call at c are read. Go orders calls, but not the variables
// between them, so a rewrite that removes a call may move those reads.
func (p *pass) orderFree(c cursor) bool {
	settled := true
	for _, arg := range c.Node().(*ast.CallExpr).Args {
		settled = settled && p.settled(arg, c)
	}
	if settled {
		return true
	}
	whole := c
	for !is[ast.Stmt](whole.Parent().Node()) && !is[*ast.ValueSpec](whole.Node()) && !is[*ast.File](whole.Parent().Node()) {
		whole = whole.Parent()
	}
	switch whole.Parent().Node().(type) {
	case *ast.AssignStmt, *ast.ReturnStmt, *ast.SendStmt:
		whole = whole.Parent()
	}
	if _, known := p.effectsOf[whole]; !known {
		p.effectsOf[whole] = p.effects(whole) // a table may hold thousands of calls
	}
	return !slices.ContainsFunc(p.effectsOf[whole], func(e cursor) bool { return !e.Contains(c) })
}

// settled reports whether no call elsewhere in the statement can change the
// value of e.
func (p *pass) settled(e ast.Expr, c cursor) bool {
	if p.isConstant(e) {
		return true
	}
	if !is[*types.Basic](p.underlying(e)) {
		return false
	}
	if x := p.converted(e); x != nil {
		return p.settled(x, c)
	}
	switch e := ast.Unparen(e).(type) {
	case *ast.CallExpr:
		owner, _ := splitName(p.callee[e])
		return owner != "" || p.callee[e] == "" // unlike built-ins, calls keep their order
	case *ast.BinaryExpr:
		return neverPanics(e.Op) && p.settled(e.X, c) && p.settled(e.Y, c)
	}
	root, indirect := p.fieldPath(e)
	return !indirect && p.private(root, c)
}

func neverPanics(op token.Token) bool { return op == token.ADD || op == token.SUB || op == token.MUL }
