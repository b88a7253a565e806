package analyzers

import (
	"fmt"
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/analysis/passes/modernize"
	"golang.org/x/tools/go/ast/edge"
)

// ByteCopy reports a conversion between string and []byte whose copy is not
// needed. It is silent on those that the compiler makes without a copy, such
// as m[string(b)] and string(b) == s.
var ByteCopy = newAnalyzer("bytecopy", `report unnecessary copies between string and []byte

Most functions have a version that takes the other type:

	bytes.Contains(body, []byte("ok")) // not strings.Contains(string(body), "ok")
	io.WriteString(w, text)            // not w.Write([]byte(text))
	fmt.Appendf(nil, "%d", n)          // not []byte(fmt.Sprintf("%d", n))`, checkByteCopy, modernize.FmtAppendfAnalyzer.Requires...)

var (
	// Functions of both strings and bytes that return a bool or an int. The
	// first kind takes two texts, the second a text and something else.
	twinsOfTwo = setOf("Contains HasPrefix HasSuffix Index LastIndex Count EqualFold")
	twinsOfOne = setOf("ContainsAny ContainsRune IndexAny IndexByte IndexRune LastIndexAny LastIndexByte")
	// Functions of both that return a text.
	twinTransforms = setOf("ToLower ToUpper TrimSpace Trim TrimLeft TrimRight TrimPrefix TrimSuffix Replace ReplaceAll")
	// Functions and methods whose twin differs only in the type of its first
	// argument, and keeps no hold of it.
	twins = map[string]string{
		"regexp.Regexp.MatchString": "Match", "regexp.Regexp.Match": "MatchString",
		"unicode/utf8.ValidString": "Valid", "unicode/utf8.RuneCountInString": "RuneCount",
		"strings.Builder.WriteString": "Write",
	}
)

func checkByteCopy(p *pass) {
	p.checkFormattedBytes()
	reported := map[cursor]bool{}
	for c := range p.root.Preorder((*ast.CallExpr)(nil)) {
		conversion := c.Node().(*ast.CallExpr)
		if p.copied(conversion) == nil || c.ParentEdgeKind() != edge.CallExpr_Args || reported[c.Parent()] || inWriteString(c) {
			continue
		}
		outer := call{c.Parent().Node().(*ast.CallExpr), c.Parent(), p.calleeOf(c.Parent().Node())}
		if cure, f := p.avoidCopy(conversion, outer); cure != "" {
			reported[outer.at] = true
			f = p.inEveryBuild(f, c, onTypes, append([]ast.Expr{outer.Fun}, outer.Args...)...)
			p.report(c, fmt.Sprintf("%s makes a copy that is not needed; %s", brief(conversion), cure), f)
		}
	}
}

// inWriteString recognises an adapter, which has to make the copy.
func inWriteString(c cursor) bool {
	fn, ok := declOf(c).Node().(*ast.FuncDecl)
	return ok && fn.Name.Name == "WriteString"
}

// copied returns x if e is string(x) of a []byte, or []byte(x) of a string
// that is not constant.
func (p *pass) copied(e ast.Expr) ast.Expr {
	x := p.converted(e)
	if x != nil && (p.hasType(e, stringType) && p.hasType(x, bytesType) || p.hasType(e, bytesType) && p.hasType(x, stringType) && !p.isConstant(x)) {
		return x
	}
	return nil
}

// avoidCopy says how outer could do without the conversion among its arguments.
func (p *pass) avoidCopy(conversion *ast.CallExpr, outer call) (cure string, f fix) {
	x, toString := p.copied(conversion), p.hasType(conversion, stringType)
	owner, member := splitName(outer.name)
	other := map[string]string{"strings": "bytes", "bytes": "strings"}[owner]
	if outer.name == "append" && outer.Ellipsis.IsValid() && toString {
		return "append the bytes themselves", p.swapArguments(outer, fix{}, map[ast.Expr]string{conversion: p.source(x)})
	}
	if conversion != outer.Args[0] || strings.HasPrefix(p.calleeOf(x), "fmt.Sprint") {
		return "", fix{}
	}
	switch {
	case p.copied(outer.CallExpr) != nil && toString:
		return "use " + brief(x) + " itself, or bytes.Clone for a copy of your own", fix{}
	case p.copied(outer.CallExpr) != nil:
		return "use " + brief(x) + " itself, or strings.Clone for a copy of your own", fix{}
	case twins[outer.name] != "":
		return "call " + twins[outer.name], p.callTwinMethod(outer, conversion)
	case other != "" && (twinsOfTwo[member] || twinsOfOne[member]) && p.twinSavesCopies(outer):
		return "call " + other + "." + member, p.callTwinPackage(outer, other, member)
	case outer.name == "bytes.NewBufferString":
		return "call bytes.NewBuffer", manual("the result would share memory with %s", brief(x))
	case other != "" && (member == "NewReader" || twinTransforms[member] && p.convertedBack(outer.at)):
		return "call " + other + "." + member, manual("the result would share memory with %s", brief(x))
	case outer.name == "io.WriteString", member == "WriteString" && p.receiverHas(outer, "Write"):
		return "call Write", manual("the writer may treat the two methods differently")
	case member == "Write" && !toString && p.writesStrings(outer):
		return "call io.WriteString, which needs none if the writer has a WriteString method", manual("the writer may treat the two methods differently")
	}
	return "", fix{}
}

func (p *pass) convertedBack(c cursor) bool {
	outer, ok := c.Parent().Node().(*ast.CallExpr)
	return ok && p.copied(outer) != nil
}

func (p *pass) receiverHas(c call, method string) bool {
	x := receiver(c.CallExpr)
	return x != nil && p.info.Types[x].IsValue() && hasMethod(p.info.TypeOf(x), method)
}

// writesStrings reports whether Write's argument is copied, and WriteString is
// likely to be there. For Buffer and Builder the compiler omits the copy.
func (p *pass) writesStrings(c call) bool {
	owner, _ := splitName(c.name)
	if owner == "bytes.Buffer" || owner == "strings.Builder" || receiver(c.CallExpr) == nil {
		return false
	}
	static := typeName(p.info.TypeOf(receiver(c.CallExpr)))
	return static == "io.Writer" || static == "net/http.ResponseWriter" || p.receiverHas(c, "WriteString")
}

// twinSavesCopies reports whether the twin would need no copy of a second text.
func (p *pass) twinSavesCopies(c call) bool {
	if _, member := splitName(c.name); twinsOfOne[member] {
		return true
	}
	second := c.Args[1]
	if x := p.converted(second); x != nil && p.hasType(second, bytesType) {
		return p.hasType(x, stringType)
	}
	return p.isConstant(second) || p.copied(second) != nil
}

func (p *pass) callTwinMethod(c call, conversion *ast.CallExpr) fix {
	sel, ok := c.Fun.(*ast.SelectorExpr)
	if !ok || p.info.Selections[sel] != nil && len(p.info.Selections[sel].Index()) > 1 {
		return fix{} // a type that embeds the receiver may have its own twin
	}
	rename := fix{edits: []analysis.TextEdit{replace(sel.Sel, twins[c.name])}}
	return p.swapArguments(c, rename, map[ast.Expr]string{conversion: p.source(conversion.Args[0])})
}

func (p *pass) callTwinPackage(c call, importPath, member string) fix {
	pkg, edits, ok := p.importAs(c.at, importPath)
	if !ok || !p.predeclared(c.Pos(), "byte") || !is[*ast.SelectorExpr](c.Fun) {
		return shadowed
	}
	arguments := map[ast.Expr]string{c.Args[0]: p.source(p.copied(c.Args[0]))}
	if second := c.Args[1]; twinsOfTwo[member] && p.isConstant(second) {
		arguments[second] = "[]byte(" + p.source(second) + ")"
	} else if twinsOfTwo[member] {
		arguments[second] = p.source(p.converted(second))
	}
	f := p.swapArguments(c, fix{edits: append(edits, replace(c.Fun, pkg+"."+member))}, arguments)
	return p.withSameStart(f, c.at, "strings", "bytes")
}

// swapArguments completes a fix by replacing arguments of c.
func (p *pass) swapArguments(c call, f fix, arguments map[ast.Expr]string) fix {
	// A conversion takes a snapshot, and the bytes could change after it.
	if !p.orderFree(c.at) || is[*ast.DeferStmt](c.at.Parent().Node()) || is[*ast.GoStmt](c.at.Parent().Node()) {
		return reorders
	}
	f.title = "Remove the copy"
	for _, arg := range c.Args {
		if text, ok := arguments[arg]; ok {
			f.edits = append(f.edits, replace(arg, text))
		}
	}
	return f
}

// checkFormattedBytes reports []byte(fmt.Sprintf(...)), with go fix's rewrite.
func (p *pass) checkFormattedBytes() {
	for _, d := range p.borrow(modernize.FmtAppendfAnalyzer) {
		c, ok := p.root.FindByPos(d.Pos, d.End)
		if !ok || !is[*ast.CallExpr](c.Node()) {
			continue
		}
		format := c.Node().(*ast.CallExpr).Args[0].(*ast.CallExpr)
		f := borrowedFix(d)
		switch {
		case !p.neverEmpty(format):
			f = manual("an empty result would become nil")
		case !p.predeclared(format.Pos(), "nil"):
			f = shadowed
		}
		if p.callee[format] != "fmt.Sprintln" {
			f = p.inEveryBuild(f, c, onValues, format.Args[0]) // it may be empty there
		}
		f = p.inEveryBuild(f, c, onTypes, append([]ast.Expr{c.Node().(*ast.CallExpr).Fun}, format.Args...)...)
		f = p.withHiddenCapacity(f, c, p.declaredWith(c))
		twin := strings.Replace(p.callee[format], "Sprint", "Append", 1)
		p.report(c, fmt.Sprintf("%s formats a string only to copy it; use %s", brief(c.Node().(ast.Expr)), twin), f)
	}
}

// neverEmpty reports whether a call of the Sprint family surely prints something.
func (p *pass) neverEmpty(format *ast.CallExpr) bool {
	if is[*types.Tuple](p.info.TypeOf(format.Args[0])) {
		return false // nil cannot be put in front of several results
	}
	text, constant := p.stringConstant(format.Args[0])
	if name := p.callee[format]; name != "fmt.Sprintf" {
		return name == "fmt.Sprintln" || text != ""
	}
	if constant && text != "" && text[0] != '%' {
		return true
	}
	pieces, ok := p.piecesOf(call{CallExpr: format, name: "fmt.Sprintf"})
	return ok && !slices.ContainsFunc(pieces, func(piece piece) bool { return piece.operand != nil && !isLetter(piece.verb) }) &&
		slices.ContainsFunc(pieces, func(piece piece) bool {
			return piece.operand == nil || isPlain(p.info.TypeOf(piece.operand)) && p.isBasic(piece.operand, types.IsNumeric)
		})
}

func isLetter(b byte) bool { return 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' }
