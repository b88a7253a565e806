package analyzers

import (
	"fmt"
	"go/ast"

	"golang.org/x/tools/go/analysis/passes/modernize"
	"golang.org/x/tools/go/ast/edge"
)

// SplitLoop reports a slice that Split or Fields makes only for a range loop.
// It is go fix's stringsseq pass, with fewer automatic fixes.
var SplitLoop = newAnalyzer("splitloop", `report Split or Fields whose slice is only ranged over

Since Go 1.24, iterators yield the same parts without the slice:

	for line := range strings.SplitSeq(text, "\n") { ... }`, checkSplitLoop, modernize.StringsSeqAnalyzer.Requires...)

// stackAware calls behave differently in the body of a loop over a function.
var stackAware = setOf("recover runtime.Caller runtime.Callers runtime.Stack runtime/debug.Stack runtime/debug.PrintStack")

func checkSplitLoop(p *pass) {
	for _, d := range p.borrow(modernize.StringsSeqAnalyzer) {
		fun, ok := p.root.FindByPos(d.Pos, d.End)
		if !ok || fun.ParentEdgeKind() != edge.CallExpr_Fun {
			continue
		}
		c := fun.Parent()
		loop := c.Parent()
		if !is[*ast.RangeStmt](loop.Node()) {
			loop, _ = loop.NextSibling() // the slice has a variable
		}
		if r, ok := loop.Node().(*ast.RangeStmt); !ok || r.Key != nil && !is[*ast.Ident](r.Key) {
			continue // the index is stored somewhere
		}
		name := p.calleeOf(c.Node())
		f := borrowedFix(d)
		if owner, _ := splitName(name); owner == "bytes" {
			f = manual("an iterator would see changes that the loop makes to the bytes")
		}
		for inner := range loop.Preorder((*ast.CallExpr)(nil)) {
			if called := p.calleeOf(inner.Node()); stackAware[called] {
				f = manual("the loop calls %s", called)
			}
		}
		p.report(c, fmt.Sprintf("%s makes a slice only for the loop to range over; use %sSeq", brief(c.Node().(ast.Expr)), name), f)
	}
}
