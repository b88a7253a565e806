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
func (p *pass) inert(call *ast.CallExpr) bool {
	if p.converted(call) != nil {
		return true
	}
	name := p.callee[call]
	owner, member := splitName(name)
	if !inertCalls[name] && (!inertOwners[owner] || strings.HasPrefix(member, "Append") || member == "EncodeRune") {
		return false
	}
	return owner == "" || p.plainArguments(call)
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
			if !p.inert(n) {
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
