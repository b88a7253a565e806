package analyzers

import (
	"go/ast"
	"go/token"
	"go/types"

	"golang.org/x/tools/go/ast/edge"
)

// variable returns the variable that e names, or nil.
func (p *pass) variable(e ast.Expr) *types.Var {
	id, ok := ast.Unparen(e).(*ast.Ident)
	if !ok {
		return nil
	}
	if v, ok := p.info.ObjectOf(id).(*types.Var); ok && !v.IsField() {
		return v
	}
	return nil
}

func isLocal(v *types.Var) bool { return v != nil && v.Kind() != types.PackageVar }

// fieldPath returns the variable at the root of x or x.a.b, or nil, and
// whether a pointer is followed on the way.
func (p *pass) fieldPath(e ast.Expr) (root *types.Var, indirect bool) {
	sel, ok := ast.Unparen(e).(*ast.SelectorExpr)
	if !ok {
		return p.variable(e), false
	}
	selection := p.info.Selections[sel]
	if selection == nil {
		return p.variable(sel.Sel), false // another package's variable
	}
	if selection.Kind() != types.FieldVal {
		return nil, false
	}
	root, indirect = p.fieldPath(sel.X)
	return root, indirect || selection.Indirect()
}

// An access is what one mention of a variable may do to it.
type access int

const (
	reads access = iota
	writes
	aliases // takes its address
)

// accessOf counts the fields and array elements of a variable as part of it,
// but not what it points to.
func (p *pass) accessOf(use cursor) access {
	use = use.UnparenEnclosing()
	t := p.underlying(use.Node().(ast.Expr))
	switch use.ParentEdgeKind() {
	case edge.AssignStmt_Lhs, edge.IncDecStmt_X, edge.RangeStmt_Key, edge.RangeStmt_Value:
		return writes
	case edge.UnaryExpr_X:
		if use.Parent().Node().(*ast.UnaryExpr).Op == token.AND {
			return aliases
		}
	case edge.SliceExpr_X:
		if mayBeArray(t) {
			return aliases
		}
	case edge.IndexExpr_X:
		if mayBeArray(t) {
			return p.accessOf(use.Parent())
		}
	case edge.SelectorExpr_X:
		selection := p.info.Selections[use.Parent().Node().(*ast.SelectorExpr)]
		switch {
		case selection == nil || is[*types.Pointer](t):
		case selection.Kind() == types.FieldVal:
			if !selection.Indirect() {
				return p.accessOf(use.Parent())
			}
		case is[*types.Pointer](types.Unalias(selection.Obj().(*types.Func).Signature().Recv().Type())):
			return aliases
		}
	}
	return reads
}

// mayBeArray allows for a type parameter, which an interface underlies.
func mayBeArray(t types.Type) bool { return is[*types.Array](t) || is[*types.Interface](t) }

// private reports whether only plain assignments in the function around c can
// change v: no pointer to it exists, and no other function assigns it.
func (p *pass) private(v *types.Var, c cursor) bool {
	if !isLocal(v) {
		return false
	}
	fn := funcOf(c)
	captured := !within(v.Pos(), fn.Node())
	if captured && (v.Kind() == types.ResultVar || p.isLoopVariable(v)) {
		return false // assigned by return statements or by the loop, without being named
	}
	for _, use := range p.uses[v] {
		switch p.accessOf(use) {
		case aliases:
			return false
		case writes:
			if captured || funcOf(use) != fn {
				return false
			}
		}
	}
	return true
}

// isLoopVariable reports whether a range statement declares v. Before Go 1.22
// all iterations share it.
func (p *pass) isLoopVariable(v *types.Var) bool {
	def, ok := p.defs[v]
	return ok && is[*ast.RangeStmt](def.Parent().Node())
}

// assignedIn reports whether n declares or assigns v.
func (p *pass) assignedIn(v *types.Var, n cursor) bool {
	if within(v.Pos(), n.Node()) {
		return true
	}
	for _, use := range p.uses[v] {
		if n.Contains(use) && p.accessOf(use) != reads {
			return true
		}
	}
	return false
}

// assignedTo returns the expression that the value at c is assigned to, or nil.
func assignedTo(c cursor) ast.Expr {
	c = c.UnparenEnclosing()
	switch kind, i := c.ParentEdge(); kind {
	case edge.AssignStmt_Rhs:
		return c.Parent().Node().(*ast.AssignStmt).Lhs[i]
	case edge.ValueSpec_Values:
		return c.Parent().Node().(*ast.ValueSpec).Names[i]
	}
	return nil
}

// declaredWith returns the local variable that the value at c initialises, or nil.
func (p *pass) declaredWith(c cursor) *types.Var {
	id, _ := assignedTo(c).(*ast.Ident)
	if v, ok := p.info.Defs[id].(*types.Var); ok && isLocal(v) {
		return v
	}
	return nil
}

// initializer returns the value that v is declared with. It is nil for a
// variable that starts as zero; ok is false where v has no declaration of its own.
func (p *pass) initializer(v *types.Var) (value ast.Expr, ok bool) {
	def, ok := p.defs[v]
	if !ok {
		return nil, false
	}
	switch n := def.Parent().Node().(type) {
	case *ast.AssignStmt:
		if len(n.Lhs) == len(n.Rhs) {
			return ast.Unparen(n.Rhs[def.ParentEdgeIndex()]), true
		}
	case *ast.ValueSpec:
		if len(n.Names) == len(n.Values) {
			return ast.Unparen(n.Values[def.ParentEdgeIndex()]), true
		}
		return nil, len(n.Values) == 0
	case *ast.Field:
		return nil, v.Kind() == types.ResultVar
	}
	return nil, false
}

// everyUse reports whether ok holds for the value at c or, where that
// initialises a variable, for each use of the variable.
func (p *pass) everyUse(c cursor, ok func(cursor) bool) bool {
	v := p.declaredWith(c)
	if v == nil {
		return ok(c.UnparenEnclosing())
	}
	for _, use := range p.uses[v] {
		if !ok(use.UnparenEnclosing()) {
			return false
		}
	}
	return true
}
