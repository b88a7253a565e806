package analyzers

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/edge"
)

// A reliance is what a fix takes for granted about some code.
type reliance int

const (
	onTypes  reliance = iota
	onValues          // of constants, and the lengths of arrays, as well as types
)

// inEveryBuild withholds the fix at c if another platform or tag could give
// the code that it relies on another meaning.
func (p *pass) inEveryBuild(f fix, c cursor, r reliance, code ...ast.Expr) fix {
	if len(f.edits) > 0 {
		if name := p.perBuild(c, r, code...); name != "" {
			return differs(name)
		}
	}
	return f
}

func differs(name string) fix { return manual("%s may differ in another build", name) }

// perBuild returns a name on which the code depends, and which may differ
// among the builds that include the file at c. It is empty if there is none.
func (p *pass) perBuild(c cursor, r reliance, code ...ast.Expr) string {
	w := &buildWalk{pass: p, file: fileOf(c), reliance: r, seen: map[types.Object]bool{}}
	for _, e := range code {
		w.walk(e)
	}
	return w.found
}

// A buildWalk follows names to their declarations, as far as those decide a
// type or a constant.
type buildWalk struct {
	*pass
	file     *ast.File
	reliance reliance
	seen     map[types.Object]bool
	found    string
}

func (w *buildWalk) walk(root ast.Node) {
	if root == nil {
		return
	}
	ast.Inspect(root, func(n ast.Node) bool { return w.found == "" && w.visit(n) })
}

// visit reports whether all of n's children count.
func (w *buildWalk) visit(n ast.Node) bool {
	switch n := n.(type) {
	case *ast.Ident:
		w.follow(w.info.ObjectOf(n))
		w.follow(w.info.Uses[n]) // an embedded field's type
	case *ast.SelectorExpr:
		if w.methodDiffers(n) {
			w.found = n.Sel.Name
		}
	case *ast.UnaryExpr:
		if n.Op == token.XOR && w.reliance == onValues {
			w.found = brief(n) // ^uint(0) has the width of a word
		}
	case *ast.FuncLit:
		w.walk(n.Type)
		return false
	case *ast.CompositeLit:
		if !is[*types.Array](w.underlying(n)) {
			w.walk(n.Type)
			return false
		}
	case *ast.CallExpr:
		if w.hasFixedResults(n) {
			w.walk(n.Fun)
			return false
		}
	case *ast.StructType:
		// The other fields count where they are selected.
		for _, field := range n.Fields.List {
			if field.Names == nil {
				w.walk(field.Type)
			}
		}
		return false
	}
	return true
}

// hasFixedResults reports whether a call's arguments have no say in its type.
func (w *buildWalk) hasFixedResults(call *ast.CallExpr) bool {
	if fun := w.info.Types[call.Fun]; fun.IsType() || fun.IsBuiltin() {
		return false
	}
	for n := range ast.Preorder(call.Fun) {
		if id, ok := n.(*ast.Ident); ok && w.info.Instances[id].Type != nil {
			return false
		}
	}
	return true
}

func (w *buildWalk) follow(obj types.Object) {
	if obj = origin(obj); obj == nil || w.seen[obj] || w.found != "" {
		return
	}
	w.seen[obj] = true
	switch {
	case obj.Pkg() != nil && obj.Pkg() != w.Pkg:
		if w.importedDiffers(obj, w.reliance) {
			w.found = obj.Pkg().Name() + "." + obj.Name()
		}
	case (obj.Parent() == types.Universe || obj.Parent() == w.Pkg.Scope()) && w.redeclared(obj, obj.Name()):
		w.found = obj.Name()
	case obj.Pkg() != nil:
		w.followDeclaration(obj)
	}
}

// redeclared reports whether another build declares obj too, other than as a
// function with the same signature.
func (w *buildWalk) redeclared(obj types.Object, key string) bool {
	def, ok := w.defs[obj]
	if ok && fileOf(def) == w.file {
		return false // the two cannot be in one build
	}
	return slices.ContainsFunc(w.others().decls[key], func(other ast.Node) bool {
		return !ok || !sameSignature(def.Parent().Node(), other)
	})
}

func sameSignature(a, b ast.Node) bool {
	text := func(decl ast.Node) string {
		fn, ok := decl.(*ast.FuncDecl)
		if !ok || fn.Type.TypeParams != nil {
			return ""
		}
		signature := types.ExprString(fn.Type)
		if strings.Contains(strings.ReplaceAll(signature, "...", ""), ".") {
			return "" // the two files may import different packages by one name
		}
		if receiverName(fn) != "" {
			signature += types.ExprString(fn.Recv.List[0].Type)
		}
		return signature
	}
	return text(a) != "" && text(a) == text(b)
}

// methodDiffers reports whether another build has its own method for a
// selector, perhaps one that hides what is promoted here.
func (w *buildWalk) methodDiffers(sel *ast.SelectorExpr) bool {
	selection := w.info.Selections[sel]
	if selection == nil {
		return false
	}
	t := selection.Recv()
	for _, i := range selection.Index() {
		if named, ok := deref(t).(*types.Named); ok && named.Obj().Pkg() == w.Pkg &&
			w.redeclared(origin(selection.Obj()), named.Obj().Name()+"."+sel.Sel.Name) {
			return true
		}
		fields, ok := deref(t).Underlying().(*types.Struct)
		if !ok || i >= fields.NumFields() {
			break
		}
		t = fields.Field(i).Type()
	}
	return false
}

func (w *buildWalk) followDeclaration(obj types.Object) {
	if v, ok := obj.(*types.Var); ok && isLocal(v) && !v.IsField() {
		// Whether a method takes the variable's address decides who can change it.
		for _, use := range w.uses[v] {
			for ; use.ParentEdgeKind() == edge.SelectorExpr_X; use = use.Parent() {
				if sel := use.Parent().Node().(*ast.SelectorExpr); is[*types.Signature](w.info.TypeOf(sel)) && w.methodDiffers(sel) {
					w.found = sel.Sel.Name
				}
			}
		}
	}
	def, ok := w.defs[obj]
	if !ok {
		w.followTypeSwitch(obj)
		return
	}
	switch n := def.Parent().Node().(type) {
	case *ast.FuncDecl:
		w.walk(n.Type)
	case *ast.Field:
		w.walk(n.Type)
	case *ast.TypeSpec:
		w.walk(n.Type)
	case *ast.RangeStmt:
		w.walk(n.X)
	case *ast.AssignStmt:
		w.walk(n.Rhs[min(def.ParentEdgeIndex(), len(n.Rhs)-1)])
	case *ast.ValueSpec:
		// A constant without a value repeats the one before it.
		for spec := def.Parent(); n.Type == nil && n.Values == nil; n = spec.Node().(*ast.ValueSpec) {
			spec, _ = spec.PrevSibling()
		}
		w.walk(n.Type)
		if n.Type == nil || is[*types.Const](obj) {
			w.walk(n.Values[min(def.ParentEdgeIndex(), len(n.Values)-1)])
		}
	}
}

// followTypeSwitch finds the type of a variable that a case declares implicitly.
func (w *buildWalk) followTypeSwitch(obj types.Object) {
	name, ok := w.root.FindByPos(obj.Pos(), obj.Pos()+token.Pos(len(obj.Name())))
	if !ok || !is[*types.Var](obj) {
		return
	}
	for c := range name.Enclosing((*ast.TypeSwitchStmt)(nil)) {
		for _, clause := range c.Node().(*ast.TypeSwitchStmt).Body.List {
			if w.info.Implicits[clause] == obj {
				for _, t := range clause.(*ast.CaseClause).List {
					w.walk(t)
				}
			}
		}
	}
}
