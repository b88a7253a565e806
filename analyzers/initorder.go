package analyzers

import (
	"go/ast"
	"go/types"
	"path/filepath"
	"slices"
)

// neededEarlier reports whether the initializer of a package-level variable
// declared before decl can reach one of decl's names. A new variable just above
// decl would then delay that initializer or, if the way leads through an
// interface, still be nil when it runs.
func (p *pass) neededEarlier(names []*ast.Ident, decl ast.Node) bool {
	// Walk backward, from each declaration to those that mention it.
	seen := map[types.Object]bool{}
	var reachedFrom func(obj types.Object) bool
	reached := func(name *ast.Ident) bool { return reachedFrom(p.info.Defs[name]) }
	reachedFrom = func(obj types.Object) bool {
		if obj == nil || seen[obj] {
			return false
		}
		seen[obj] = true
		if method, ok := obj.(*types.Func); ok && method.Signature().Recv() != nil {
			// Whoever has a value of the type can call the method unseen.
			if named, ok := deref(method.Signature().Recv().Type()).(*types.Named); ok && reachedFrom(named.Obj()) {
				return true
			}
		}
		for _, use := range p.uses[obj] {
			users, initializes := p.declaredAround(use)
			if initializes && p.comesBefore(use, decl) || slices.ContainsFunc(users, reached) {
				return true
			}
		}
		return false
	}
	return slices.ContainsFunc(names, reached)
}

// declaredAround returns the package-level names whose declaration holds c,
// and whether that declaration does something at start-up.
func (p *pass) declaredAround(c cursor) (names []*ast.Ident, initializes bool) {
	decl := declOf(c)
	if fn, ok := decl.Node().(*ast.FuncDecl); ok {
		return []*ast.Ident{fn.Name}, false
	}
	spec := childHolding(c, decl)
	switch n := spec.Node().(type) {
	case *ast.TypeSpec:
		return []*ast.Ident{n.Name}, false
	case *ast.ValueSpec:
		assertion := len(n.Names) == 1 && n.Names[0].Name == "_" && len(p.effects(spec)) == 0
		return n.Names, len(n.Values) > 0 && !assertion
	}
	return nil, false
}

// comesBefore follows the go command, which sorts a package's files by name.
// Where cgo's files go is not known.
func (p *pass) comesBefore(c cursor, n ast.Node) bool {
	a, b := p.Fset.File(c.Node().Pos()), p.Fset.File(n.Pos())
	if a == b {
		return c.Node().Pos() < n.Pos()
	}
	return a.Name() < b.Name() || filepath.Dir(a.Name()) != filepath.Dir(b.Name())
}
