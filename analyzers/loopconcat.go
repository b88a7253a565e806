package analyzers

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/analysis/passes/modernize"
	"golang.org/x/tools/go/ast/edge"
)

// LoopConcat reports a string that a loop builds with +=. Its fix is that of
// go fix's stringsbuilder pass.
var LoopConcat = newAnalyzer("loopconcat", `report a string built with += in a loop

Each += copies all that came before.

	var b strings.Builder
	for _, part := range parts {
		b.WriteString(part)
	}
	return b.String()`, checkLoopConcat, modernize.StringsBuilderAnalyzer.Requires...)

func checkLoopConcat(p *pass) {
	type key struct {
		root *types.Var
		path string
		fn   cursor
	}
	var order []key
	appends := map[key][]cursor{}
	for c := range p.root.Preorder((*ast.AssignStmt)(nil)) {
		if root := p.accumulates(c); root != nil {
			k := key{root, p.source(c.Node().(*ast.AssignStmt).Lhs[0]), funcOf(c)}
			if appends[k] == nil {
				order = append(order, k)
			}
			appends[k] = append(appends[k], c)
		}
	}
	if len(order) == 0 {
		return
	}
	fixes := map[*types.Var]fix{}
	for _, d := range p.borrow(modernize.StringsBuilderAnalyzer) {
		if c, ok := p.root.FindByPos(d.Pos, d.End); ok && is[*ast.AssignStmt](c.Node()) {
			v := p.variable(c.Node().(*ast.AssignStmt).Lhs[0])
			fixes[v] = p.vetBuilderFix(v, borrowedFix(d))
		}
	}
	for _, k := range order {
		var others []ast.Node
		for _, c := range appends[k][1:] {
			others = append(others, c.Node())
		}
		message := fmt.Sprintf("appending to the string %s copies all of it on each iteration; use a strings.Builder", k.path)
		p.report(appends[k][0], message, fixes[k.root], others...)
	}
}

// accumulates returns the variable that holds the string, if the assignment at
// c appends to one that keeps growing over the iterations of a loop.
func (p *pass) accumulates(c cursor) *types.Var {
	assign := c.Node().(*ast.AssignStmt)
	if len(assign.Lhs) != 1 || !p.isBasic(assign.Lhs[0], types.IsString) || !appendsToItself(assign) {
		return nil
	}
	root, _ := p.fieldPath(assign.Lhs[0])
	if root == nil {
		return nil
	}
	loops := p.repeatingLoops(c)
	if len(loops) == 0 || within(root.Pos(), loops[0].Node()) {
		return nil
	}
	// A string that each iteration starts afresh does not accumulate.
	for stmt := range loops[0].Preorder((*ast.AssignStmt)(nil)) {
		other := stmt.Node().(*ast.AssignStmt)
		resets := !appendsToItself(other) && slices.ContainsFunc(other.Lhs, func(e ast.Expr) bool {
			return types.ExprString(e) == types.ExprString(assign.Lhs[0]) || p.variable(e) == root
		})
		if resets && (stmt.Parent().Contains(c) || !inBranch(stmt, loops[0])) {
			return nil
		}
	}
	return root
}

// appendsToItself recognises s += x and s = s + x.
func appendsToItself(assign *ast.AssignStmt) bool {
	first := assign.Rhs[0]
	for {
		sum, ok := first.(*ast.BinaryExpr)
		if !ok || sum.Op != token.ADD {
			break
		}
		first = sum.X
	}
	return assign.Tok == token.ADD_ASSIGN ||
		assign.Tok == token.ASSIGN && first != assign.Rhs[0] && types.ExprString(first) == types.ExprString(assign.Lhs[0])
}

// vetBuilderFix withholds go fix's rewrite in the cases that it gets wrong.
func (p *pass) vetBuilderFix(v *types.Var, f fix) fix {
	def := p.defs[v]
	if !inStatementList(def.Parent()) && !is[*ast.ValueSpec](def.Parent().Node()) {
		return fix{} // declared by a case of a select
	}
	for _, use := range p.uses[v] {
		switch kind := use.UnparenEnclosing().ParentEdgeKind(); {
		case kind == edge.RangeStmt_Key || kind == edge.RangeStmt_Value:
			return fix{}
		case funcOf(use) != funcOf(def) && p.accessOf(use) != reads:
			return manual("a closure changes the string")
		}
	}
	if _, _, ok := p.importAs(def, "strings"); !ok {
		return shadowed
	}
	if start, _ := p.initializer(v); start != nil {
		if text, constant := p.stringConstant(start); constant && text == "" {
			f = p.inEveryBuild(f, def, onValues, start) // the rewrite drops it
		}
	}
	return p.withSameStart(p.inEveryBuild(f, def, onTypes, def.Node().(ast.Expr)), def, "strings")
}
