package analyzers

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/edge"
)

// ScratchBuffer reports a buffer that is made, used and dropped on each call
// or iteration.
var ScratchBuffer = newAnalyzer("scratchbuffer", `report a temporary buffer made on each call or iteration

A reused buffer still has its old content, and nothing may keep a part of it,
so this is never fixed automatically. Across calls, use a pool with a size limit:

	var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

	buf := buffers.Get().(*bytes.Buffer)
	defer func() {
		if buf.Cap() <= 64<<10 {
			buf.Reset()
			buffers.Put(buf)
		}
	}()`, checkScratchBuffer)

const (
	// maxStackBuffer is the largest make that the compiler keeps on the stack.
	maxStackBuffer = 64 << 10
	// minPooled is the least size worth a pool, whose Get and Put cost about as
	// much as a small allocation.
	minPooled = 512
)

var (
	// Calls that are done with a buffer when they return. Those that take it as
	// an interface, or give it to one, force it onto the heap.
	borrowers         = setOf("len cap copy clear encoding/hex.Encode encoding/hex.Decode encoding/hex.EncodeToString bytes.Equal bytes.Contains bytes.Index bytes.IndexByte bytes.HasPrefix")
	escapingBorrowers = setOf(`io.ReadFull io.ReadAtLeast io.CopyBuffer io.Copy io.CopyN io.WriteString fmt.Fprint fmt.Fprintf fmt.Fprintln
		encoding/binary.Write encoding/json.NewEncoder encoding/xml.NewEncoder encoding/gob.NewEncoder encoding/csv.NewWriter`)
	// Methods that by convention do not keep their argument.
	borrowingMethods = setOf("Read ReadAt ReadFrom Write WriteAt WriteTo Execute ExecuteTemplate")
	// Methods that return a part of their receiver's buffer.
	viewMethods = setOf("Bytes Next Peek ReadSlice ReadLine AvailableBuffer")
	// Constructors of values that hold a large buffer and have a Reset method.
	resettable = setOf(`bufio.NewReader bufio.NewReaderSize bufio.NewWriter bufio.NewWriterSize
		compress/gzip.NewWriter compress/gzip.NewWriterLevel compress/gzip.NewReader compress/zlib.NewWriter compress/flate.NewWriter`)
)

func checkScratchBuffer(p *pass) {
	for c := range p.root.Preorder((*ast.Ident)(nil)) {
		v, _ := p.info.Defs[c.Node().(*ast.Ident)].(*types.Var)
		if v == nil || v.Kind() != types.LocalVar || !is[*types.Slice](v.Type().Underlying()) && typeName(v.Type()) == "" {
			continue
		}
		value, ok := p.initializer(v)
		if assign, isAssign := c.Parent().Node().(*ast.AssignStmt); !ok && isAssign && c.ParentEdgeIndex() == 0 {
			value, ok = assign.Rhs[0], true // w, err := gzip.NewWriterLevel(...)
		}
		if !ok || len(p.uses[v]) == 0 {
			continue
		}
		inLoop := len(p.repeatingLoops(c)) > 0
		if !p.isScratch(v, value, inLoop) || p.runsOnce(c) || p.servesEndlessLoop(v) {
			continue
		}
		cure := "call; if the function runs often, take it from a sync.Pool"
		if inLoop {
			cure = "iteration; make it before the loop, and reset it each time"
		} else if slices.ContainsFunc(p.uses[v], p.becomesString) {
			cure = "call, and then copied into a string; use a strings.Builder, or a sync.Pool"
		}
		p.report(c.Parent(), v.Name()+" is a temporary buffer made on each "+cure, fix{}, p.bufferGrowth(v)...)
	}
}

func (p *pass) becomesString(use cursor) bool {
	_, method := methodCalledOn(use)
	outer, ok := wholeOrPart(use).Parent().Node().(*ast.CallExpr)
	return method == "String" || ok && p.converted(outer) != nil
}

func (p *pass) isScratch(v *types.Var, value ast.Expr, inLoop bool) bool {
	every := func(ok func(cursor) bool) bool {
		return !slices.ContainsFunc(p.uses[v], func(use cursor) bool { return !ok(use) || inGoroutine(use, funcOf(p.defs[v])) })
	}
	switch name := p.calleeOf(value); {
	case name == "make" && types.Identical(v.Type(), bytesType):
		args := value.(*ast.CallExpr).Args
		size, fixed := p.intConstant(args[len(args)-1])
		onHeap := !fixed || size > maxStackBuffer || slices.ContainsFunc(p.uses[v], p.escapesThrough)
		return onHeap && (inLoop || !fixed || size >= minPooled) && every(func(use cursor) bool { return p.borrowsBytes(use, v) })
	case resettable[name]:
		return every(p.borrowsWriter)
	case typeName(v.Type()) == "bytes.Buffer" && (value == nil || name == "new" || isEmptyLiteral(value)):
		return every(p.borrowsWriter)
	}
	return false
}

func isEmptyLiteral(e ast.Expr) bool {
	if address, ok := e.(*ast.UnaryExpr); ok {
		e = address.X
	}
	literal, ok := e.(*ast.CompositeLit)
	return ok && len(literal.Elts) == 0
}

// inGoroutine reports whether use may run after fn has moved on.
func inGoroutine(use, fn cursor) bool {
	for ; use != fn; use = use.Parent() {
		if is[*ast.GoStmt](use.Node()) || is[*ast.FuncLit](use.Node()) && use.ParentEdgeKind() != edge.CallExpr_Fun {
			return true
		}
	}
	return false
}

// servesEndlessLoop reports whether v is made once for a loop that reads until
// its input ends, which is reuse already.
func (p *pass) servesEndlessLoop(v *types.Var) bool {
	return slices.ContainsFunc(p.uses[v], func(use cursor) bool {
		for c := range use.Enclosing((*ast.ForStmt)(nil)) {
			if loop := c.Node().(*ast.ForStmt); loop.Cond == nil && loop.Pos() > v.Pos() {
				return true
			}
		}
		return false
	})
}

// wholeOrPart goes from buf to buf[i:j].
func wholeOrPart(use cursor) cursor {
	for use = use.UnparenEnclosing(); use.ParentEdgeKind() == edge.SliceExpr_X; {
		use = use.Parent().UnparenEnclosing()
	}
	return use
}

// borrowsBytes reports whether a use of a byte slice keeps no hold of it,
// except in the variable home.
func (p *pass) borrowsBytes(use cursor, home *types.Var) bool {
	use = wholeOrPart(use)
	switch use.ParentEdgeKind() {
	case edge.IndexExpr_X:
		return p.accessOf(use.Parent()) != aliases
	case edge.RangeStmt_X, edge.AssignStmt_Lhs:
		return true
	case edge.AssignStmt_Rhs:
		return home != nil && p.variable(assignedTo(use)) == home
	case edge.CallExpr_Args:
		call := use.Parent().Node().(*ast.CallExpr)
		name := p.callee[call]
		owner, member := splitName(name)
		if name == "append" || strings.HasPrefix(member, "Append") {
			return use.ParentEdgeIndex() > 0 && call.Ellipsis.IsValid() || p.borrowsBytes(use.Parent(), home)
		}
		return borrowers[name] || escapingBorrowers[name] || borrowingMethods[member] || strings.HasPrefix(owner, "encoding/binary") ||
			p.converted(call) != nil && p.isBasic(call, types.IsString)
	}
	return false
}

func (p *pass) escapesThrough(use cursor) bool {
	call, ok := wholeOrPart(use).Parent().Node().(*ast.CallExpr)
	if !ok || receiver(call) == nil {
		return false
	}
	owner, _ := splitName(p.callee[call])
	return escapingBorrowers[p.callee[call]] || is[*types.Interface](p.underlying(receiver(call))) || owner == "bufio.Reader" || owner == "bufio.Writer"
}

// borrowsWriter reports whether a use of a Buffer, or of a resettable reader
// or writer, keeps no hold of it or of its bytes.
func (p *pass) borrowsWriter(use cursor) bool {
	if call, method := methodCalledOn(use); method != "" {
		return !viewMethods[method] || p.borrowsBytes(call, nil)
	}
	if address, ok := use.Parent().Node().(*ast.UnaryExpr); ok && address.Op == token.AND {
		use = use.Parent()
	}
	name := p.calleeOf(use.Parent().Node())
	_, member := splitName(name)
	return use.ParentEdgeKind() == edge.CallExpr_Args && (escapingBorrowers[name] || borrowingMethods[member])
}

// bufferGrowth returns the calls that make a bytes.Buffer grow, which is where
// a profile finds its memory.
func (p *pass) bufferGrowth(v *types.Var) (calls []ast.Node) {
	for _, use := range p.uses[v] {
		call, method := methodCalledOn(use)
		if typeName(v.Type()) == "bytes.Buffer" && (strings.HasPrefix(method, "Write") && method != "WriteTo" || method == "Grow" || method == "ReadFrom") {
			calls = append(calls, call.Node())
		}
	}
	return calls
}
