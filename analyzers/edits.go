package analyzers

import (
	"go/ast"
	"go/format"
	"go/token"
	"go/types"
	"maps"
	"path"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/tools/go/analysis"
)

func replace(n ast.Node, text string) analysis.TextEdit {
	return analysis.TextEdit{Pos: n.Pos(), End: n.End(), NewText: []byte(text)}
}

func insert(pos token.Pos, text string) analysis.TextEdit {
	return analysis.TextEdit{Pos: pos, End: pos, NewText: []byte(text)}
}

// prepend puts a statement in front of stmt, and of the comment above it.
func (p *pass) prepend(stmt cursor, text string) analysis.TextEdit {
	after := stmt.Parent().Node().Pos()
	if previous, ok := stmt.PrevSibling(); ok {
		after = previous.Node().End()
	} else if block, ok := stmt.Parent().Node().(*ast.BlockStmt); ok {
		after = block.Lbrace
	}
	pos := stmt.Node().Pos()
	for _, group := range commentsFrom(fileOf(stmt), after) {
		if group.Pos() >= pos {
			break
		}
		if p.line(group.Pos()) > p.line(after) && p.line(group.End()) == p.line(pos)-1 {
			pos = group.Pos()
		}
	}
	return insert(pos, text+"\n")
}

// source prints n as Go, without its comments.
func (p *pass) source(n ast.Node) string {
	var b strings.Builder
	// This fails only for a kind of node that no caller passes.
	_ = format.Node(&b, p.Fset, n)
	return b.String()
}

// lookup returns what name means at pos, or nil.
func (p *pass) lookup(name string, pos token.Pos) types.Object {
	scope := p.Pkg.Scope().Innermost(pos)
	if scope == nil {
		scope = p.Pkg.Scope()
	}
	_, obj := scope.LookupParent(name, pos)
	return obj
}

// predeclared reports whether each name has its built-in meaning at pos, in
// every build.
func (p *pass) predeclared(pos token.Pos, names ...string) bool {
	for _, name := range names {
		if p.lookup(name, pos) != types.Universe.Lookup(name) || p.others().declares(name) {
			return false
		}
	}
	return true
}

// movable reports whether every name in e means the same at pos.
func (p *pass) movable(e ast.Expr, pos token.Pos) bool {
	same := true
	ast.Inspect(e, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.SelectorExpr:
			same = same && p.movable(n.X, pos)
			return false
		case *ast.Ident:
			if obj := p.info.Uses[n]; obj != nil && p.lookup(n.Name, pos) != obj {
				same = false
			}
		}
		return same
	})
	return same
}

// importAs returns the name by which the code at c can refer to a standard
// package, and the edits that import it if the file does not.
func (p *pass) importAs(c cursor, importPath string) (name string, edits []analysis.TextEdit, ok bool) {
	file, pos := fileOf(c), c.Node().Pos()
	for _, spec := range file.Imports {
		pkg := p.info.PkgNameOf(spec)
		if pkg != nil && pkg.Imported().Path() == importPath && pkg.Name() != "_" && pkg.Name() != "." {
			return pkg.Name(), nil, p.lookup(pkg.Name(), pos) == pkg
		}
	}
	name = path.Base(importPath)
	if p.lookup(name, pos) != nil || p.others().declares(name) || p.Pkg.Path() == importPath {
		return "", nil, false
	}
	quoted := strconv.Quote(importPath)
	if decl, ok := file.Decls[0].(*ast.GenDecl); ok && decl.Tok == token.IMPORT && len(decl.Specs) > 0 {
		first := decl.Specs[0].(*ast.ImportSpec)
		if decl.Lparen.IsValid() && first.Doc == nil && first.Path.Value != `"C"` {
			return name, []analysis.TextEdit{insert(first.Pos(), quoted+"\n")}, true
		}
	}
	return name, []analysis.TextEdit{insert(startWithDoc(file.Decls[0]), "import "+quoted+"\n")}, true
}

func startWithDoc(decl ast.Node) token.Pos {
	switch decl := decl.(type) {
	case *ast.FuncDecl:
		if decl.Doc != nil {
			return decl.Doc.Pos()
		}
	case *ast.GenDecl:
		if decl.Doc != nil {
			return decl.Doc.Pos()
		}
	}
	return decl.Pos()
}

// freshLocal reserves a name that appears nowhere in c's declaration, so that
// it can neither shadow nor be shadowed.
func (p *pass) freshLocal(c cursor, base string) string {
	decl := declOf(c)
	if p.taken[decl.Node()] == nil {
		p.taken[decl.Node()] = identifiers(decl)
	}
	return p.taken[decl.Node()].reserve(base)
}

// freshGlobal reserves a name that appears nowhere in the package, even in
// the files of other platforms.
func (p *pass) freshGlobal(base string) string {
	if p.taken[nil] == nil {
		p.taken[nil] = identifiers(p.root)
		maps.Copy(p.taken[nil], p.others().words)
	}
	return p.taken[nil].reserve(base)
}

func identifiers(c cursor) set {
	names := set{}
	for id := range c.Preorder((*ast.Ident)(nil)) {
		names[id.Node().(*ast.Ident).Name] = true
	}
	return names
}

func (s set) reserve(base string) string {
	name := base
	for n := 2; s[name]; n++ {
		name = base + strconv.Itoa(n)
	}
	s[name] = true
	return name
}

func upperFirst(s string) string {
	r, size := utf8.DecodeRuneInString(s)
	return string(unicode.ToUpper(r)) + s[size:]
}

// lowerFirst lowers a leading initialism whole: "URLPath" gives "urlPath".
func lowerFirst(s string) string {
	runes := []rune(s)
	for i, r := range runes {
		if !unicode.IsUpper(r) || i > 0 && i+1 < len(runes) && unicode.IsLower(runes[i+1]) {
			break
		}
		runes[i] = unicode.ToLower(r)
	}
	return string(runes)
}
