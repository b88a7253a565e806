package analyzers

import (
	"fmt"
	"go/ast"
	"go/token"
	"slices"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/ast/edge"
)

// RepeatedQuery reports a URL's query being parsed more than once.
var RepeatedQuery = newAnalyzer("repeatedquery", `report URL.Query called repeatedly on one URL

Each call parses the query and builds a new map. Parse it once:

	query := r.URL.Query()
	term, page := query.Get("q"), query.Get("page")`, checkRepeatedQuery)

func checkRepeatedQuery(p *pass) {
	for _, calls := range p.queryCalls() {
		watch := p.watchURL(calls[0])
		var repeats []call
		for i, c := range calls {
			if p.queryLoop(c, watch).Valid() ||
				slices.ContainsFunc(calls[:i], func(earlier call) bool { return p.repeats(earlier, c, watch) }) {
				repeats = append(repeats, c)
			}
		}
		if len(repeats) == 0 {
			continue
		}
		// Lead with a call in a loop, which is likely to cost the most.
		lead := repeats[max(0, slices.IndexFunc(repeats, func(c call) bool { return len(p.repeatingLoops(c.at)) > 0 }))]
		others := slices.DeleteFunc(repeats, func(c call) bool { return c.at == lead.at })
		message := fmt.Sprintf("%s parses the same query again and builds a new map; parse it once and keep the result", brief(lead.CallExpr))
		f := p.inEveryBuild(p.shareQuery(calls, watch), lead.at, onTypes, lead.Fun)
		p.report(lead.at, message, f, nodesOf(others)...)
	}
}

// queryCalls groups, by function and URL, the calls whose result is only read.
// A result that is modified or handed on needs to be a map of its own.
func (p *pass) queryCalls() (groups [][]call) {
	type key struct {
		fn   cursor
		root token.Pos
		path string
	}
	position := map[key]int{}
	for _, c := range p.calls {
		if c.name != "net/url.URL.Query" || !p.everyUse(c.at, p.readsValues) || !inStatementList(statementOf(c.at)) {
			continue
		}
		root, _ := p.fieldPath(receiver(c.CallExpr))
		if root == nil {
			continue
		}
		k := key{funcOf(c.at), root.Pos(), p.source(receiver(c.CallExpr))}
		if _, ok := position[k]; !ok {
			position[k] = len(groups)
			groups = append(groups, nil)
		}
		groups[position[k]] = append(groups[position[k]], c)
	}
	return groups
}

// readsValues reports whether a use of url.Values neither changes it nor lets
// it, or one of its slices, reach other code.
func (p *pass) readsValues(use cursor) bool {
	if _, method := methodCalledOn(use); method != "" {
		return method == "Get" || method == "Has" || method == "Encode"
	}
	switch use.ParentEdgeKind() {
	case edge.RangeStmt_X:
		value := use.Parent().Node().(*ast.RangeStmt).Value
		if value == nil {
			return true
		}
		id, _ := value.(*ast.Ident)
		return p.info.Defs[id] != nil && !slices.ContainsFunc(p.uses[p.info.Defs[id]], func(c cursor) bool { return !p.readsStrings(c) })
	case edge.IndexExpr_X:
		return lastName(assignedTo(use.Parent())) == "_" || p.everyUse(use.Parent(), p.readsStrings)
	}
	return p.calleeOf(use.Parent().Node()) == "len"
}

func (p *pass) readsStrings(use cursor) bool {
	switch use.ParentEdgeKind() {
	case edge.RangeStmt_X:
		return true
	case edge.IndexExpr_X:
		return p.accessOf(use.Parent()) == reads
	}
	name := p.calleeOf(use.Parent().Node())
	return name == "len" || name == "strings.Join" || name == "slices.Contains"
}

// queryLoop returns the outermost loop that repeats c without evidently
// changing the URL, or no cursor.
func (p *pass) queryLoop(c call, watch *urlWatch) (loop cursor) {
	for _, next := range p.repeatingLoops(c.at) {
		if p.assignedIn(watch.root, next) || watch.scan(next, next.Node().Pos(), next.Node().End()).evident {
			break
		}
		loop = next
	}
	return loop
}

// repeats reports whether one run of the function can make both calls, with no
// evident change to the URL between them.
func (p *pass) repeats(earlier, later call, watch *urlWatch) bool {
	for at := range ancestors(earlier.at) {
		if at.Contains(later.at) {
			break
		}
		kind, parent := at.ParentEdgeKind(), at.Parent()
		isClause := kind == edge.BlockStmt_List && !inStatementList(at)
		if parent.Contains(later.at) && (kind == edge.IfStmt_Body || isClause && is[ast.Stmt](childHolding(earlier.at, at).Node())) {
			return false
		}
		if last, _ := parent.LastChild(); inStatementList(at) && !parent.Contains(later.at) && p.endsFunction(last.Node()) {
			return false
		}
	}
	return !watch.scan(funcOf(later.at), earlier.Pos(), later.End()).evident
}

// childHolding returns the child of parent that holds c.
func childHolding(c, parent cursor) cursor {
	for c.Parent() != parent {
		c = c.Parent()
	}
	return c
}

// shareQuery finds a call that always runs before others, and lets them use
// its result.
func (p *pass) shareQuery(calls []call, watch *urlWatch) fix {
	if usesGoto(calls[0].at) {
		return jumps
	}
	refusal := manual("no call is sure to run before the others")
	for i, first := range calls {
		stmt := statementOf(first.at)
		if !p.runsFirst(first.at, stmt) {
			continue
		}
		group := slices.DeleteFunc(slices.Clone(calls[i:]), func(c call) bool { return !stmt.Parent().Contains(c.at) || p.ignored(c.at) })
		loop := p.queryLoop(first, watch)
		if len(group) == 0 || group[0].at != first.at || len(group) == 1 && !loop.Valid() {
			continue
		}
		change := watch.scanSpan(stmt, loop, group)
		if change.cause != nil {
			refusal = manual("%s might change the URL in between", change.describe())
		}
		if loop.Valid() {
			if change.cause == nil {
				return p.parseLazily(stmt, loop, group)
			}
			continue
		}
		// The calls before the change can still share.
		for change.cause != nil && len(group) > 2 {
			group = group[:len(group)-1]
			change = watch.scanSpan(stmt, loop, group)
		}
		if change.cause == nil {
			return p.parseOnce(stmt, group)
		}
	}
	return refusal
}

// runsFirst reports whether stmt always evaluates c, and before any effect.
// Moving c in front of stmt then cannot move a panic on a nil URL.
func (p *pass) runsFirst(c, stmt cursor) bool {
	for at := c; at != stmt; at = at.Parent() {
		switch parent := at.Parent().Node().(type) {
		case *ast.BinaryExpr:
			if at.ParentEdgeKind() == edge.BinaryExpr_Y && (parent.Op == token.LAND || parent.Op == token.LOR) {
				return false
			}
		case *ast.IfStmt, *ast.SwitchStmt, *ast.ForStmt, *ast.RangeStmt, *ast.TypeSwitchStmt:
			first, _ := at.Parent().FirstChild()
			if at.ParentEdgeKind() != edge.RangeStmt_X && at != first || is[*ast.BlockStmt](at.Node()) ||
				at.ParentEdgeKind() == edge.ForStmt_Post || at.ParentEdgeKind() == edge.RangeStmt_Key {
				return false
			}
		case *ast.SelectStmt:
			return false
		}
	}
	call := c.Node().(*ast.CallExpr)
	return p.movable(call, stmt.Node().Pos()) &&
		!slices.ContainsFunc(p.effects(stmt), func(e cursor) bool { return e.Node().End() <= call.Pos() })
}

func (p *pass) parseOnce(stmt cursor, group []call) fix {
	const title = "Parse the query once"
	first := group[0]
	if v := p.declaredWith(first.at); v != nil &&
		!slices.ContainsFunc(group[1:], func(c call) bool { return p.lookup(v.Name(), c.Pos()) != v }) {
		return fix{title: title, edits: replaceCalls(group[1:], v.Name())}
	}
	name := p.freshLocal(stmt, "query")
	return fix{title: title, edits: append(replaceCalls(group, name), p.prepend(stmt, name+" := "+p.source(first.CallExpr)))}
}

// parseLazily leaves the call in the loop, since the URL may be nil when the
// loop runs zero times. Query never returns nil.
func (p *pass) parseLazily(stmt, loop cursor, group []call) fix {
	before := statementOf(loop)
	pkg, edits, ok := p.importAs(before, "net/url")
	if !ok || !p.predeclared(stmt.Node().Pos(), "nil") {
		return shadowed
	}
	name := p.freshLocal(stmt, "query")
	edits = append(edits, p.prepend(before, fmt.Sprintf("var %s %s.Values", name, pkg)))
	if stmt == before { // the call is the loop's condition
		return manual("the call is part of the loop's own statement")
	}
	edits = append(edits, p.prepend(stmt, fmt.Sprintf("if %[1]s == nil {\n%[1]s = %[2]s\n}", name, p.source(group[0].CallExpr))))
	return fix{title: "Parse the query on the first iteration", edits: append(edits, replaceCalls(group, name)...)}
}

func replaceCalls(calls []call, name string) (edits []analysis.TextEdit) {
	for _, c := range calls {
		edits = append(edits, replace(c.CallExpr, name))
	}
	return edits
}
