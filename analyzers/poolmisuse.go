package analyzers

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"strings"
)

// PoolMisuse reports a sync.Pool that is given non-pointers, or that keeps
// buffers of any size.
var PoolMisuse = newAnalyzer("poolmisuse", `report a sync.Pool that is given non-pointers or keeps buffers of any size

Put allocates to wrap anything but a pointer. Under steady traffic a pool never
frees a buffer, so the memory of one huge request stays forever.

	buf := pool.Get().(*[]byte)
	...
	if cap(*buf) <= 64<<10 {
		pool.Put(buf)
	}`, checkPoolMisuse)

func checkPoolMisuse(p *pass) {
	for _, c := range p.calls {
		if c.name != "sync.Pool.Put" {
			continue
		}
		arg := c.Args[0]
		t := p.info.TypeOf(arg)
		if p.needsBox(arg) {
			p.report(c.at, fmt.Sprintf("Put allocates to wrap %s, a %s, in an interface; pool a pointer to it", brief(arg), p.typeString(t)), fix{})
		}
		// An array of pools is one pool per size class.
		if p.mayHaveGrown(arg, declOf(c.at)) && !p.checksSize(declOf(c.at)) && !is[*ast.IndexExpr](receiver(c.CallExpr)) {
			p.report(c.at, fmt.Sprintf("the pool keeps %s even if it has grown very large; "+
				"drop buffers above a size limit", brief(arg)), fix{})
		}
	}
}

func (p *pass) typeString(t types.Type) string {
	return types.TypeString(t, func(pkg *types.Package) string {
		if pkg == p.Pkg {
			return ""
		}
		return pkg.Name()
	})
}

// needsBox reports whether converting e to an interface allocates.
func (p *pass) needsBox(e ast.Expr) bool {
	return !p.isConstant(e) && !p.info.Types[e].IsNil() && !fitsInterface(p.info.TypeOf(e))
}

// fitsInterface reports whether t is empty or one pointer, or not yet known.
func fitsInterface(t types.Type) bool {
	switch t := t.Underlying().(type) {
	case *types.Slice:
		return false
	case *types.Basic:
		return t.Kind() == types.UnsafePointer
	case *types.Array:
		return t.Len() == 0 || t.Len() == 1 && fitsInterface(t.Elem())
	case *types.Struct:
		return t.NumFields() == 0 || t.NumFields() == 1 && fitsInterface(t.Field(0).Type())
	}
	return true
}

// mayHaveGrown reports whether arg is or holds a bytes.Buffer, or a slice that
// is appended to: a field anywhere in the package, else within decl.
func (p *pass) mayHaveGrown(arg ast.Expr, decl cursor) bool {
	t := p.info.TypeOf(arg)
	if typeName(t) == "bytes.Buffer" {
		return true
	}
	switch pooled := deref(t).Underlying().(type) {
	case *types.Slice:
		// A function that only returns the slice to the pool empties it first.
		grows := false
		for c := range decl.Preorder((*ast.CallExpr)(nil), (*ast.SliceExpr)(nil)) {
			e := c.Node().(ast.Expr)
			grows = grows || (p.appends(e) || p.empties(e)) && types.Identical(p.underlying(e), pooled)
		}
		return grows && (p.empties(arg) || assigns(decl, arg))
	case *types.Struct:
		for field := range pooled.Fields() {
			if typeName(field.Type()) == "bytes.Buffer" || types.Identical(field.Type().Underlying(), bytesType) && p.appendedTo(field) {
				return true
			}
		}
	}
	return false
}

// empties recognises s[:0].
func (p *pass) empties(e ast.Expr) bool {
	slice, ok := e.(*ast.SliceExpr)
	if !ok || slice.High == nil {
		return false
	}
	n, constant := p.intConstant(slice.High)
	return constant && n == 0
}

// assigns reports whether decl assigns the slice that arg is, or points to.
func assigns(decl cursor, arg ast.Expr) bool {
	name := strings.TrimPrefix(types.ExprString(arg), "&")
	for c := range decl.Preorder((*ast.AssignStmt)(nil)) {
		assign := c.Node().(*ast.AssignStmt)
		if assign.Tok == token.ASSIGN && strings.TrimPrefix(types.ExprString(assign.Lhs[0]), "*") == name {
			return true
		}
	}
	return false
}

func (p *pass) appends(n ast.Node) bool {
	_, member := splitName(p.calleeOf(n))
	return member == "append" || strings.HasPrefix(member, "Append")
}

func (p *pass) appendedTo(field *types.Var) bool {
	for _, use := range p.uses[field] {
		if selector := use.Parent(); selector.ParentEdgeIndex() == 0 && p.appends(selector.Parent().Node()) {
			return true
		}
	}
	return false
}

// checksSize reports whether decl compares a capacity, or a length with a
// limit, or sets a field to nil so that its memory is not kept.
func (p *pass) checksSize(decl cursor) bool {
	for c := range decl.Preorder((*ast.CallExpr)(nil)) {
		_, member := splitName(p.calleeOf(c.Node()))
		if member == "cap" || member == "Cap" {
			return true
		}
		test, ok := c.Parent().Node().(*ast.BinaryExpr)
		if !ok || member != "len" && member != "Len" || test.Op == token.EQL || test.Op == token.NEQ {
			continue
		}
		for _, side := range []ast.Expr{test.X, test.Y} {
			limit, constant := p.intConstant(side)
			if v := p.variable(side); constant && limit >= minPooled || v != nil && !isLocal(v) {
				return true
			}
		}
	}
	for c := range decl.Preorder((*ast.AssignStmt)(nil)) {
		assign := c.Node().(*ast.AssignStmt)
		if target, ok := assign.Lhs[0].(*ast.SelectorExpr); ok && p.info.Types[assign.Rhs[0]].IsNil() &&
			(p.hasType(target, bytesType) || typeName(p.info.TypeOf(target)) == "bytes.Buffer") {
			return true
		}
	}
	return false
}
