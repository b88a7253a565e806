package analyzers

import (
	"go/ast"
	"go/types"
	"slices"

	"golang.org/x/tools/go/types/typeutil"
)

// declaredBy returns the function that c declares, or nil for a literal.
func (p *pass) declaredBy(c cursor) *types.Func {
	if decl, ok := c.Node().(*ast.FuncDecl); ok {
		fn, _ := p.info.Defs[decl.Name].(*types.Func)
		return fn
	}
	return nil
}

// bodyOf returns the declaration that a call runs, if it is in this package
// and the same in every build that includes the file at from.
func (p *pass) bodyOf(call *ast.CallExpr, from cursor) (decl cursor, ok bool) {
	fn := typeutil.StaticCallee(p.info, call)
	if fn == nil {
		return decl, false
	}
	name, ok := p.defs[fn.Origin()]
	if !ok {
		return decl, false
	}
	decl = name.Parent()
	n, ok := decl.Node().(*ast.FuncDecl)
	return decl, ok && n.Body != nil && (fileOf(decl) == fileOf(from) || !p.others().declares(receiverPrefix(n)+n.Name.Name))
}

// usedUnseen reports whether a function, method or package variable may have
// uses that the index lacks: in another package or build, or through an interface.
func (p *pass) usedUnseen(obj types.Object) bool {
	if obj.Pkg() != p.Pkg || p.others().words[obj.Name()] {
		return true
	}
	for _, file := range p.Files {
		if slices.Contains(linkedNames(file), obj.Name()) {
			return true
		}
	}
	if fn, ok := obj.(*types.Func); !ok || fn.Signature().Recv() == nil {
		isProgram := p.Pkg.Name() == "main" && p.Pkg.Scope().Lookup("main") != nil // and not a plugin
		return obj.Exported() && !isProgram
	}
	for c := range p.root.Preorder((*ast.InterfaceType)(nil)) {
		for _, method := range c.Node().(*ast.InterfaceType).Methods.List {
			if len(method.Names) > 0 && method.Names[0].Name == obj.Name() {
				return true
			}
		}
	}
	return obj.Exported()
}
