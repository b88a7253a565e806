package vet

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/packages"
	"golang.org/x/tools/go/types/typeutil"
)

// An outline is what a file's lines do, as far as a profile can be checked
// against them and its allocations explained.
type outline struct {
	pkg       *packages.Package // as listed, without syntax
	path      string
	functions []function
	lines     map[int]*lineFacts // only lines with code
}

// A function is a top-level one, with the literals in it.
type function struct {
	name       string // "handler" or "Server.handle"
	start, end int
}

// lineFacts are what one line may call and allocate.
type lineFacts struct {
	text    string
	calls   []string // the last part of each name
	dynamic bool     // it may call any function
	// growth is allocation that escape analysis never reports; guesses stand in
	// for it where it is silent, as on generic code.
	growth, guesses []string
	records         []string // the named types that it makes
}

// newOutline keeps no syntax or types, so that a package's memory can be freed once it
// is surveyed.
func newOutline(u *unit, file *ast.File) *outline {
	path := u.position(file.Package).Filename
	o := &outline{
		pkg:  &packages.Package{Name: u.Name, PkgPath: u.PkgPath, Dir: u.Dir, GoFiles: u.GoFiles},
		path: path, lines: map[int]*lineFacts{},
	}
	b := outliner{u, o, u.Fset.File(file.Package)}
	for _, decl := range file.Decls {
		if fn, ok := decl.(*ast.FuncDecl); ok {
			o.functions = append(o.functions, function{b.name(fn), b.line(fn.Pos()), b.line(fn.End())})
		}
		ast.Inspect(decl, b.visit)
	}
	return o
}

// functionAt returns the top-level function that holds a line.
func (o *outline) functionAt(line int) (function, bool) {
	for _, fn := range o.functions {
		if fn.start <= line && line <= fn.end {
			return fn, true
		}
	}
	return function{}, false
}

// An outliner fills an outline from the file's syntax.
type outliner struct {
	*unit
	outline *outline
	file    *token.File
}

func (b outliner) line(pos token.Pos) int { return b.position(pos).Line }

func (b outliner) at(pos token.Pos) *lineFacts {
	line := b.line(pos)
	if b.outline.lines[line] == nil {
		b.outline.lines[line] = &lineFacts{text: lineAround(b.content[b.outline.path], b.file.Offset(pos))}
	}
	return b.outline.lines[line]
}

func (b outliner) name(decl *ast.FuncDecl) string {
	if fn, ok := b.TypesInfo.Defs[decl.Name].(*types.Func); ok && decl.Recv != nil {
		if named := typeName(fn.Signature().Recv().Type()); named != nil {
			return named.Name() + "." + fn.Name()
		}
	}
	return decl.Name.Name
}

// visit notes what a node may call or allocate, and that its line has code.
func (b outliner) visit(n ast.Node) bool {
	switch n := n.(type) {
	case nil, *ast.CommentGroup:
		return false
	case *ast.CallExpr:
		b.visitCall(n)
	case *ast.FuncDecl:
		b.visitBody(n.Body)
	case *ast.FuncLit:
		b.visitBody(n.Body)
	case *ast.RangeStmt:
		b.at(n.Pos()).dynamic = true // it may range over a function
	case *ast.AssignStmt:
		for _, target := range n.Lhs {
			b.visitStore(target, n.Tok)
		}
	case *ast.IncDecStmt:
		b.visitStore(n.X, n.Tok)
	case *ast.BinaryExpr:
		if tv := b.TypesInfo.Types[n]; n.Op == token.ADD && tv.Value == nil && isString(tv.Type) {
			b.guess(n.OpPos, "+ makes a new string")
		}
	case *ast.CompositeLit:
		b.makes(n.Pos(), b.TypesInfo.TypeOf(n))
	case *ast.UnaryExpr:
		if n.Op == token.AND {
			b.guess(n.Pos(), types.ExprString(n)+" goes to the heap when it escapes")
		}
	case *ast.ValueSpec:
		if n.Type != nil {
			b.makes(n.Pos(), b.TypesInfo.TypeOf(n.Type))
		}
	case *ast.GoStmt:
		b.grows(n.Pos(), "the go statement allocates a goroutine and its arguments")
	}
	b.at(n.Pos())
	return true
}

// visitBody allows for deferred calls, which run where the function returns.
func (b outliner) visitBody(body *ast.BlockStmt) {
	if body == nil {
		return
	}
	defers := false
	for n := range ast.Preorder(body) {
		switch n.(type) {
		case *ast.DeferStmt:
			defers = true
			b.at(body.Rbrace).dynamic = true
		case *ast.ReturnStmt:
			b.at(n.Pos()).dynamic = b.at(n.Pos()).dynamic || defers
		}
	}
}

// visitCall tells conversions and built-in functions, which allocate by themselves,
// from calls.
func (b outliner) visitCall(call *ast.CallExpr) {
	if tv := b.TypesInfo.Types[call.Fun]; tv.IsType() {
		from := b.TypesInfo.Types[call.Args[0]]
		if from.Value == nil && (isString(tv.Type) && isSlice(from.Type) || isSlice(tv.Type) && isString(from.Type)) {
			b.guess(call.Lparen, types.ExprString(call)+" copies its operand")
		}
		return
	}
	if builtin, ok := typeutil.Callee(b.TypesInfo, call).(*types.Builtin); ok {
		switch builtin.Name() {
		case "append":
			b.grows(call.Lparen, fmt.Sprintf("append fills %s and copies it to a larger array; "+
				"make it with enough capacity, or reuse it", types.ExprString(call.Args[0])))
		case "make":
			b.guess(call.Lparen, types.ExprString(call)+" goes to the heap unless it is small")
		case "new":
			b.guess(call.Lparen, types.ExprString(call)+" goes to the heap when it escapes")
			b.makes(call.Lparen, b.TypesInfo.TypeOf(call.Args[0]))
		case "panic":
			b.at(call.Lparen).dynamic = true // it runs deferred calls
		}
		return
	}
	for _, facts := range []*lineFacts{b.at(call.Pos()), b.at(call.Lparen)} {
		if fn := typeutil.StaticCallee(b.TypesInfo, call); fn != nil {
			facts.calls = append(facts.calls, fn.Name())
		} else {
			facts.dynamic = true
		}
	}
}

// visitStore notes the assignments that allocate: += on a string, and a new entry in a
// map.
func (b outliner) visitStore(target ast.Expr, op token.Token) {
	if op == token.ADD_ASSIGN && isString(b.TypesInfo.TypeOf(target)) {
		b.guess(target.Pos(), fmt.Sprintf("+= copies %s into a new string", types.ExprString(target)))
	}
	if index, ok := target.(*ast.IndexExpr); ok {
		if _, ok := b.TypesInfo.TypeOf(index.X).Underlying().(*types.Map); ok {
			b.grows(target.Pos(), fmt.Sprintf("the map %s grows as entries are added; make it with a size, or reuse it",
				types.ExprString(index.X)))
		}
	}
}

func (b outliner) grows(pos token.Pos, how string) {
	if facts := b.at(pos); !slices.Contains(facts.growth, how) {
		facts.growth = append(facts.growth, how)
	}
}

func (b outliner) guess(pos token.Pos, how string) {
	if facts := b.at(pos); !slices.Contains(facts.guesses, how) {
		facts.guesses = append(facts.guesses, how)
	}
}

func (b outliner) makes(pos token.Pos, t types.Type) {
	if named := typeName(t); named != nil {
		b.at(pos).records = append(b.at(pos).records, recordName(named))
	}
}

// typeName returns the name of T or *T, or nil if no package declares it.
func typeName(t types.Type) *types.TypeName {
	if pointer, ok := types.Unalias(t).(*types.Pointer); ok {
		t = pointer.Elem()
	}
	if named, ok := types.Unalias(t).(*types.Named); ok && named.Obj().Pkg() != nil {
		return named.Obj()
	}
	return nil
}

// recordName identifies a type across packages that were checked apart.
func recordName(name *types.TypeName) string { return name.Pkg().Path() + "." + name.Name() }

func isString(t types.Type) bool {
	basic, ok := t.Underlying().(*types.Basic)
	return ok && basic.Info()&types.IsString != 0
}

func isSlice(t types.Type) bool {
	_, ok := t.Underlying().(*types.Slice)
	return ok
}
