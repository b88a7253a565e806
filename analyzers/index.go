package analyzers

import (
	"go/ast"
	"go/token"
	"go/types"
	"reflect"
	"strings"
	"sync"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/analysis/passes/inspect"
	"golang.org/x/tools/go/ast/inspector"
	"golang.org/x/tools/go/types/typeutil"
)

type cursor = inspector.Cursor

// An index is what every check looks up in a package. It is safe for
// concurrent use.
type index struct {
	root   cursor
	calls  []call // of named functions and methods, in source order
	callee map[*ast.CallExpr]string
	defs   map[types.Object]cursor
	uses   map[types.Object][]cursor // of what this package declares

	others   func() *otherFiles // read when first needed
	imported sync.Map           // an importedSource for each directory
}

// A call is a call of a function such as "strings.ToLower", or of a method
// such as "net/url.URL.Query".
type call struct {
	*ast.CallExpr
	at   cursor
	name string
}

var indexer = &analysis.Analyzer{
	Name:       "allocindex",
	Doc:        "index the calls and variables of a package",
	Requires:   []*analysis.Analyzer{inspect.Analyzer},
	ResultType: reflect.TypeFor[*index](),
	Run:        func(p *analysis.Pass) (any, error) { return newIndex(p), nil },
}

func newIndex(p *analysis.Pass) *index {
	x := &index{
		root:   p.ResultOf[inspect.Analyzer].(*inspector.Inspector).Root(),
		callee: map[*ast.CallExpr]string{},
		defs:   map[types.Object]cursor{},
		uses:   map[types.Object][]cursor{},
		others: sync.OnceValue(func() *otherFiles { return readOtherFiles(p) }),
	}
	for c := range x.root.Preorder((*ast.CallExpr)(nil), (*ast.Ident)(nil)) {
		switch n := c.Node().(type) {
		case *ast.Ident:
			if obj := p.TypesInfo.Defs[n]; obj != nil {
				x.defs[obj] = c
			}
			// The name of an embedded field is also a use of its type.
			if obj := origin(p.TypesInfo.Uses[n]); obj != nil && obj.Pkg() == p.Pkg {
				x.uses[obj] = append(x.uses[obj], c)
			}
		case *ast.CallExpr:
			switch fn := typeutil.Callee(p.TypesInfo, n).(type) {
			case *types.Builtin:
				x.callee[n] = fn.Name()
			case *types.Func:
				if name := funcName(fn); name != "" && !isMethodExpr(p.TypesInfo, n.Fun) {
					x.callee[n] = name
					x.calls = append(x.calls, call{n, c, name})
				}
			}
		}
	}
	return x
}

// origin maps a method or field of an instantiated type to its declaration.
func origin(obj types.Object) types.Object {
	switch obj := obj.(type) {
	case *types.Func:
		return obj.Origin()
	case *types.Var:
		return obj.Origin()
	}
	return obj
}

func funcName(fn *types.Func) string {
	switch recv := fn.Signature().Recv(); {
	case fn.Pkg() == nil:
		return ""
	case recv == nil:
		return fn.Pkg().Path() + "." + fn.Name()
	case typeName(recv.Type()) != "":
		return typeName(recv.Type()) + "." + fn.Name()
	}
	return ""
}

// isMethodExpr recognises (*T).M, whose arguments are shifted by one.
func isMethodExpr(info *types.Info, fun ast.Expr) bool {
	sel, ok := ast.Unparen(fun).(*ast.SelectorExpr)
	return ok && info.Selections[sel] != nil && info.Selections[sel].Kind() == types.MethodExpr
}

// calleeOf names what e calls, and is empty if e is anything else.
func (x *index) calleeOf(e ast.Node) string {
	if expr, ok := e.(ast.Expr); ok {
		if call, ok := ast.Unparen(expr).(*ast.CallExpr); ok {
			return x.callee[call]
		}
	}
	return ""
}

// typeName names T or *T, as "bytes.Buffer"; it is empty for an unnamed type.
func typeName(t types.Type) string {
	if named, ok := deref(t).(*types.Named); ok && named.Obj().Pkg() != nil {
		return named.Obj().Pkg().Path() + "." + named.Obj().Name()
	}
	return ""
}

func deref(t types.Type) types.Type {
	if pointer, ok := types.Unalias(t).(*types.Pointer); ok {
		t = pointer.Elem()
	}
	return types.Unalias(t)
}

// splitName divides "net/url.URL.Query" into "net/url.URL" and "Query".
func splitName(name string) (owner, member string) {
	dot := strings.LastIndexByte(name, '.')
	return name[:max(dot, 0)], name[dot+1:]
}

func within(pos token.Pos, n ast.Node) bool { return n.Pos() <= pos && pos < n.End() }

// A set holds names.
type set map[string]bool

func setOf(words string) set {
	s := set{}
	for word := range strings.FieldsSeq(words) {
		s[word] = true
	}
	return s
}
