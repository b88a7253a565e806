package analyzers

import (
	"cmp"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"
)

// foreignCode stands for C and assembly, which may call any function.
const foreignCode = "C"

// A user is a package-level declaration that mentions a name.
type user struct {
	file        *ast.File
	decl        ast.Node
	names       []string // by which other code can reach it
	initializes bool     // it may run, or be ordered, with the package's variables
}

// A useGraph holds the users of each package-level name, in the files of all
// builds. A method counts as a part of its type, since whoever has a value can
// call it unseen: through an interface, an embedded field or a type parameter.
type useGraph struct {
	users   map[string][]*user
	aliases map[string][]string // the types that an alias stands for
}

// neededEarlier reports whether an initializer that runs before decl, in any
// build, can reach the code at c. A new variable just above decl would then
// delay that initializer or, if Go does not see the way, still be nil when it
// runs. Any other file may come first, since the build tool chooses their order.
func (p *pass) neededEarlier(c, decl cursor) bool {
	if p.graph == nil {
		p.graph = p.newUseGraph()
	}
	pending := append(p.graph.namesOf(declarationAround(c)), foreignCode)
	seen := set{}
	for len(pending) > 0 {
		name := pending[0]
		if pending = pending[1:]; seen[name] {
			continue
		}
		seen[name] = true
		for _, u := range p.graph.users[name] {
			if u.initializes && (u.file != fileOf(decl) || u.decl.Pos() < decl.Node().Pos()) {
				return true
			}
			pending = append(pending, u.names...)
		}
	}
	return false
}

// declarationAround returns the function, or the package-level spec, that holds c.
func declarationAround(c cursor) ast.Node {
	decl := declOf(c)
	if is[*ast.FuncDecl](decl.Node()) {
		return decl.Node()
	}
	return childHolding(c, decl).Node()
}

func (p *pass) newUseGraph() *useGraph {
	g := &useGraph{users: map[string][]*user{}, aliases: map[string][]string{}}
	files := slices.Concat(p.Files, p.others().files)
	for _, file := range files {
		for _, decl := range declarations(file) {
			if spec, ok := decl.(*ast.TypeSpec); ok && spec.Assign.IsValid() {
				g.aliases[spec.Name.Name] = append(g.aliases[spec.Name.Name], firstName(spec.Type))
			}
		}
	}
	for _, file := range files {
		for _, decl := range declarations(file) {
			u := &user{file, decl, g.namesOf(decl), p.initializes(file, decl)}
			for name := range p.mentions(decl) {
				g.users[name] = append(g.users[name], u)
			}
		}
		for _, name := range linkedNames(file) {
			g.users[name] = append(g.users[name], &user{initializes: true})
		}
	}
	return g
}

func (g *useGraph) namesOf(decl ast.Node) (names []string) {
	owner := receiverName(decl)
	if owner == "" {
		for _, id := range declaredNames(decl) {
			names = append(names, id.Name)
		}
		return names
	}
	names = []string{owner}
	for i := 0; i < len(names); i++ {
		for _, name := range g.aliases[names[i]] {
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}

// mentions returns the package-level names in a declaration. In a file without
// types, that is every name that could be one.
func (p *pass) mentions(decl ast.Node) set {
	names := set{}
	if fn, ok := decl.(*ast.FuncDecl); ok && fn.Body == nil {
		names[foreignCode] = true
	}
	var visit func(n ast.Node) bool
	visit = func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.SelectorExpr:
			ast.Inspect(n.X, visit)
			return false
		case *ast.Field:
			ast.Inspect(n.Type, visit)
			return false
		case *ast.Ident:
			obj := cmp.Or(p.info.Uses[n], p.info.Defs[n]) // an embedded field is in both
			if n.Name != "_" && (obj == nil || obj.Parent() == p.Pkg.Scope() || obj.Parent() == types.Universe) {
				names[n.Name] = true
			}
		}
		return true
	}
	ast.Inspect(decl, visit)
	return names
}

// initializes recognises a variable with a value, other than an assertion such
// as var _ I = (*T)(nil).
func (p *pass) initializes(file *ast.File, decl ast.Node) bool {
	spec, ok := decl.(*ast.ValueSpec)
	if !ok || len(spec.Values) == 0 || isConstantSpec(file, spec) {
		return false
	}
	return len(spec.Names) > 1 || spec.Names[0].Name != "_" || p.mayCall(spec)
}

func isConstantSpec(file *ast.File, spec ast.Node) bool {
	i, _ := slices.BinarySearchFunc(file.Decls, spec, func(decl ast.Decl, spec ast.Node) int { return int(decl.End() - spec.End()) })
	return i < len(file.Decls) && is[*ast.GenDecl](file.Decls[i]) && file.Decls[i].(*ast.GenDecl).Tok == token.CONST
}

// mayCall reports whether n holds a call that is not plainly a conversion or
// new. It needs no types.
func (p *pass) mayCall(n ast.Node) bool {
	for n := range ast.Preorder(n) {
		call, ok := n.(*ast.CallExpr)
		if !ok {
			continue
		}
		fun := ast.Unparen(call.Fun)
		if star, ok := fun.(*ast.StarExpr); ok {
			fun = star.X
		}
		if index, ok := fun.(*ast.IndexExpr); ok {
			fun = index.X
		}
		id, ok := fun.(*ast.Ident)
		if !ok || p.others().declares(id.Name) {
			return true
		}
		if obj := p.lookup(id.Name, token.NoPos); !is[*types.TypeName](obj) && obj != types.Universe.Lookup("new") {
			return true
		}
	}
	return false
}

// linkedNames returns what //go:linkname offers to other packages, which may be
// initialised before this one.
func linkedNames(file *ast.File) (names []string) {
	if ast.IsGenerated(file) || !imports(file, "unsafe") {
		return nil
	}
	for _, group := range file.Comments {
		for _, c := range group.List {
			if words := strings.Fields(c.Text); len(words) > 1 && words[0] == "//go:linkname" {
				names = append(names, words[1])
			}
		}
	}
	return names
}
