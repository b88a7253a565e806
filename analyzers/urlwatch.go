package analyzers

import (
	"go/ast"
	"go/token"
	"go/types"

	"golang.org/x/tools/go/ast/edge"
)

// A urlWatch looks for code that could change what r.URL.Query() returns.
// Anything may hold a pointer to the URL, so it goes by types and field names,
// follows calls within the package, and distrusts all others.
type urlWatch struct {
	*pass
	root    *types.Var
	fields  set                  // RawQuery, and the fields on the way to it
	cleared map[*types.Func]bool // functions found harmless, or being examined
	from    cursor               // the first call
}

// A change is code that might alter the URL. The zero change is none.
type change struct {
	cause   ast.Node
	evident bool // it assigns the variable or a field on the path
}

func (c change) describe() string {
	switch n := c.cause.(type) {
	case *ast.CallExpr:
		return brief(n.Fun)
	case *ast.UnaryExpr, *ast.SendStmt, *ast.SelectStmt, *ast.GoStmt:
		return "another goroutine"
	case *ast.RangeStmt:
		return "the source of the range loop"
	}
	return "the assignment to " + brief(c.cause.(ast.Expr))
}

func (p *pass) watchURL(first call) *urlWatch {
	url := receiver(first.CallExpr)
	w := &urlWatch{pass: p, from: first.at, fields: setOf("RawQuery"), cleared: map[*types.Func]bool{}}
	w.root, _ = p.fieldPath(url)
	ast.Inspect(url, func(n ast.Node) bool {
		if e, ok := n.(ast.Expr); ok && p.info.TypeOf(e) != nil {
			w.addEmbedded(p.info.TypeOf(e))
		}
		if sel, ok := n.(*ast.SelectorExpr); ok {
			w.fields[sel.Sel.Name] = true
		}
		return true
	})
	return w
}

// addEmbedded adds the fields that a selector can pass through unnamed.
func (w *urlWatch) addEmbedded(t types.Type) {
	s, ok := deref(t).Underlying().(*types.Struct)
	if !ok {
		return
	}
	for field := range s.Fields() {
		if field.Embedded() && !w.fields[field.Name()] {
			w.fields[field.Name()] = true
			w.addEmbedded(field.Type())
		}
	}
}

// scanSpan examines all that can run between the start of stmt, or of loop if
// there is one, and the last of the calls.
func (w *urlWatch) scanSpan(stmt, loop cursor, calls []call) change {
	if loop.Valid() {
		return w.scan(loop, loop.Node().Pos(), loop.Node().End())
	}
	end := calls[len(calls)-1].End()
	for _, c := range calls {
		for outer := range c.at.Enclosing((*ast.ForStmt)(nil), (*ast.RangeStmt)(nil)) {
			repeated := !is[*ast.RangeStmt](outer.Node()) || !outer.ChildAt(edge.RangeStmt_X, -1).Contains(c.at)
			if outer.Node().Pos() >= stmt.Node().Pos() && repeated {
				end = max(end, outer.Node().End())
			}
		}
	}
	return w.scan(stmt.Parent(), stmt.Node().Pos(), end)
}

// scan examines the code under c that completes between two positions. An
// evident change wins over a possible one.
func (w *urlWatch) scan(c cursor, from, to token.Pos) (found change) {
	c.Inspect(nil, func(at cursor) bool {
		n := at.Node()
		if found.evident || n.End() <= from || n.Pos() >= to || at != c && w.cannotPrecede(at, to) {
			return false
		}
		if next := w.examine(at, to); next.evident || found.cause == nil {
			found = next
		}
		return true
	})
	return found
}

// cannotPrecede reports whether the code at c has no bearing on a later call:
// it is a function literal, or a branch that returns and has no call itself.
func (w *urlWatch) cannotPrecede(c cursor, to token.Pos) bool {
	if is[*ast.FuncLit](c.Node()) {
		return true
	}
	if c.ParentEdgeKind() != edge.IfStmt_Body || c.Node().End() > to || to == endOfCallee {
		return false
	}
	for inner := range c.Preorder((*ast.BranchStmt)(nil), (*ast.CallExpr)(nil)) {
		if is[*ast.BranchStmt](inner.Node()) || w.calleeOf(inner.Node()) == "net/url.URL.Query" {
			return false
		}
	}
	last, ok := c.LastChild()
	return ok && is[*ast.ReturnStmt](last.Node())
}

// endOfCallee stands for the end of a called function, all of which counts.
const endOfCallee = token.Pos(^uint(0) >> 1)

func (w *urlWatch) examine(c cursor, to token.Pos) change {
	switch c.ParentEdgeKind() {
	case edge.AssignStmt_Lhs, edge.RangeStmt_Key, edge.RangeStmt_Value:
		if c.Parent().Node().End() <= to || is[*ast.RangeStmt](c.Parent().Node()) {
			if found := w.examineStore(c); found.cause != nil {
				return found
			}
		}
	}
	suspect := false
	switch n := c.Node().(type) {
	case *ast.CallExpr:
		suspect = n.End() <= to && !w.harmless(c)
	case *ast.UnaryExpr:
		suspect = n.Op == token.ARROW
	case *ast.SendStmt, *ast.SelectStmt, *ast.GoStmt:
		suspect = true
	case *ast.RangeStmt:
		switch w.underlying(n.X).(type) {
		case *types.Chan, *types.Signature, *types.Interface:
			suspect = true
		default:
			suspect = w.differs(n.X)
		}
	}
	if suspect {
		return change{cause: c.Node()}
	}
	return change{}
}

func (w *urlWatch) examineStore(c cursor) change {
	target := ast.Unparen(c.Node().(ast.Expr))
	if id, ok := target.(*ast.Ident); ok && (id.Name == "_" || w.info.Defs[id] != nil) {
		return change{}
	}
	root, indirect := w.fieldPath(target)
	onPath := is[*ast.SelectorExpr](target) && w.fields[lastName(target)]
	if root == w.root && (onPath || is[*ast.Ident](target)) {
		return change{cause: target, evident: true}
	}
	if !is[*ast.Ident](target) && w.differs(target) {
		return change{cause: target}
	}
	if index, ok := target.(*ast.IndexExpr); ok && is[*types.Map](w.underlying(index.X)) || !indirect && w.private(root, c) {
		return change{}
	}
	if onPath || is[*ast.StarExpr](target) || w.mayHoldPath(w.info.TypeOf(target)) {
		return change{cause: target}
	}
	return change{}
}

// mayHoldPath reports whether overwriting a t could overwrite a watched field.
func (w *urlWatch) mayHoldPath(t types.Type) bool {
	if is[*types.TypeParam](types.Unalias(t)) {
		return true
	}
	switch t := t.Underlying().(type) {
	case *types.Array:
		return w.mayHoldPath(t.Elem())
	case *types.Struct:
		for field := range t.Fields() {
			if w.fields[field.Name()] || w.mayHoldPath(field.Type()) {
				return true
			}
		}
	}
	return false
}

// These write only to their receiver, or to standard output.
var localWriters = setOf(`strings.Builder.WriteString strings.Builder.WriteByte strings.Builder.WriteRune strings.Builder.Write
	strings.Builder.Grow bytes.Buffer.WriteString bytes.Buffer.WriteByte bytes.Buffer.Write fmt.Append fmt.Appendf
	net/http.Header.Set net/http.Header.Add net/url.Values.Set net/url.Values.Add fmt.Print fmt.Printf fmt.Println`)

func (w *urlWatch) harmless(c cursor) bool {
	call := c.Node().(*ast.CallExpr)
	if w.differs(call.Fun) {
		return false
	}
	switch name := w.callee[call]; {
	case w.inert(c), name == "delete", localWriters[name] && w.alwaysPlain(c):
		return true
	case name == "append", name == "copy", name == "clear":
		slice, ok := w.underlying(call.Args[0]).(*types.Slice)
		return ok && !w.mayHoldPath(slice.Elem()) && !w.differs(call.Args[0])
	}
	decl, ok := w.bodyOf(call, w.from)
	if !ok {
		return false
	}
	fn := w.declaredBy(decl)
	if verdict, seen := w.cleared[fn]; seen {
		return verdict
	}
	w.cleared[fn] = true // for recursion
	if w.scan(decl, token.NoPos, endOfCallee).cause != nil {
		clear(w.cleared) // others may have been cleared on the strength of fn
		w.cleared[fn] = false
		return false
	}
	return true
}

func (w *urlWatch) differs(e ast.Expr) bool { return w.perBuild(w.from, onTypes, e) != "" }
