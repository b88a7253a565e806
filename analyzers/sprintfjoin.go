package analyzers

import (
	"fmt"
	"go/ast"
	"go/types"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/ast/edge"
)

// SprintfJoin reports fmt.Sprintf and fmt.Sprint where they only join strings
// or convert one value.
var SprintfJoin = newAnalyzer("sprintfjoin", `report fmt.Sprintf that only joins strings or converts a value

Each operand of Sprintf is copied to the heap. Those of + and strconv are not:

	key := user + ":" + strconv.Itoa(id)`, checkSprintfJoin)

// maxOperands keeps long formats, which read better than a chain of +.
const maxOperands = 5

// A piece is literal text, or an operand with its verb.
type piece struct {
	text    string
	operand ast.Expr
	verb    byte
}

func checkSprintfJoin(p *pass) {
	for _, c := range p.calls {
		pieces, ok := p.piecesOf(c)
		if !ok || isStatement(c.at) || p.calleeOf(c.at.Parent().Node()) == "panic" || p.convertedToBytes(c.at) {
			continue
		}
		operands, conversions, boxed := 0, 0, 0
		for _, piece := range pieces {
			if piece.operand == nil {
				continue
			}
			operands++
			converter, known := p.converter(piece)
			ok = ok && known
			if converter != "" {
				conversions++
			} else if !p.isConstant(piece.operand) {
				boxed++
			}
		}
		// Beside other text, strconv makes a string for each number, where fmt makes
		// at most a box. Only the box of a string operand is a sure saving.
		if !ok || operands > maxOperands || conversions > 1 || conversions == 1 && len(pieces) > 1 && boxed == 0 {
			continue
		}
		what := "only joins strings; use +"
		switch {
		case conversions == 1 && len(pieces) == 1:
			what = "only converts a value; use strconv"
		case conversions == 1:
			what = "only joins strings and one converted value; use + and strconv"
		case len(pieces) <= 1:
			what = "only copies a string; use the string itself"
		}
		f := p.inEveryBuild(p.concatenate(c, pieces), c.at, onTypes, c.Args...)
		p.report(c.at, brief(c.CallExpr)+" "+what, p.withSameStart(f, c.at, "fmt"))
	}
}

// convertedToBytes recognises []byte(fmt.Sprintf(...)), which is ByteCopy's.
func (p *pass) convertedToBytes(c cursor) bool {
	outer, ok := c.Parent().Node().(*ast.CallExpr)
	return ok && p.converted(outer) != nil && p.hasType(outer, bytesType)
}

// piecesOf splits a format that has no flags, widths or indexes.
func (p *pass) piecesOf(c call) (pieces []piece, ok bool) {
	if c.name == "fmt.Sprint" && len(c.Args) == 1 && !c.Ellipsis.IsValid() {
		return []piece{{operand: c.Args[0], verb: 'v'}}, true
	}
	if c.name != "fmt.Sprintf" || c.Ellipsis.IsValid() {
		return nil, false
	}
	format, ok := p.stringConstant(c.Args[0])
	operands := c.Args[1:]
	var text []byte
	flush := func() {
		if len(text) > 0 {
			pieces, text = append(pieces, piece{text: string(text)}), nil
		}
	}
	for i := 0; ok && i < len(format); i++ {
		if format[i] != '%' {
			text = append(text, format[i])
			continue
		}
		switch i++; {
		case i < len(format) && format[i] == '%':
			text = append(text, '%')
		case i < len(format) && len(operands) > 0:
			flush()
			pieces, operands = append(pieces, piece{operand: operands[0], verb: format[i]}), operands[1:]
		default:
			return nil, false
		}
	}
	flush()
	return pieces, ok && len(operands) == 0
}

// converter returns the strconv call that prints a piece as fmt does, with %s
// for the operand. It is empty for a string that is printed as it is. %q is not
// known, since strconv.Quote allocates more than fmt does.
func (p *pass) converter(piece piece) (format string, known bool) {
	t := types.Default(p.info.TypeOf(piece.operand))
	basic, ok := t.Underlying().(*types.Basic)
	if !ok || formatsItself(t) {
		return "", false
	}
	prints := func(kind types.BasicInfo, verb byte) bool {
		return basic.Info()&kind != 0 && (piece.verb == verb || piece.verb == 'v')
	}
	switch {
	case prints(types.IsString, 's'):
		return "", true
	case prints(types.IsBoolean, 't'):
		return "FormatBool(%s)", true
	case !prints(types.IsInteger, 'd'):
		return "", false
	case basic.Kind() == types.Int:
		return "Itoa(%s)", true
	case basic.Kind() == types.Int64:
		return "FormatInt(%s, 10)", true
	case basic.Kind() == types.Uint64:
		return "FormatUint(%s, 10)", true
	case basic.Info()&types.IsUnsigned != 0:
		return "FormatUint(uint64(%s), 10)", true
	}
	return "FormatInt(int64(%s), 10)", true
}

func formatsItself(t types.Type) bool {
	return slices.ContainsFunc([]string{"String", "Error", "Format"}, func(name string) bool { return hasMethod(t, name) })
}

func hasMethod(t types.Type, name string) bool {
	method, _, _ := types.LookupFieldOrMethod(t, true, nil, name)
	return is[*types.Func](method)
}

func (p *pass) concatenate(c call, pieces []piece) fix {
	if c.name == "fmt.Sprintf" && len(identifiers(c.at.Child(c.Args[0]))) > 0 {
		return manual("the format is a named constant")
	}
	var terms []string
	var edits []analysis.TextEdit
	constant, copies := true, false
	for _, piece := range pieces {
		if piece.operand == nil {
			terms, copies = append(terms, quote(piece.text, c.Args[0])), true
			continue
		}
		if !isPlain(p.info.TypeOf(piece.operand)) {
			return manual("%s has a named type, so fmt would call its String method if it "+
				"has one", brief(piece.operand))
		}
		term := p.source(piece.operand)
		constant = constant && p.isConstant(piece.operand)
		if converter, _ := p.converter(piece); converter != "" {
			pkg, imports, ok := p.importAs(c.at, "strconv")
			if !ok || !p.predeclared(c.Pos(), "int64", "uint64") {
				return shadowed
			}
			if strings.Contains(converter, "int64(") && strings.Contains(term, "<<") {
				return manual("a conversion could change the type of the shift")
			}
			term, edits, constant, copies = pkg+"."+fmt.Sprintf(converter, term), imports, false, true
		}
		terms = append(terms, term)
	}
	switch {
	case constant && !p.takesAnyString(c.at):
		return manual("a constant would mean something else here")
	case (constant || !copies) && is[*ast.GenDecl](funcOf(c.at).Node()):
		return manual("the variable could be set earlier than it is now")
	case !copies && p.importsUnsafe():
		return manual("in a package that uses unsafe, the copy may be intended")
	case !p.orderFree(c.at):
		return reorders
	case len(terms) == 0:
		terms = []string{`""`}
	}
	text := strings.Join(terms, " + ")
	if kind := c.at.ParentEdgeKind(); kind == edge.IndexExpr_X || kind == edge.SliceExpr_X {
		text = "(" + text + ")"
	}
	return fix{title: "Replace the fmt call", edits: append(edits, replace(c.CallExpr, text))}
}

// takesAnyString reports whether an untyped constant can stand at c for a
// string without making the expression around it constant too.
func (p *pass) takesAnyString(c cursor) bool {
	switch c.ParentEdgeKind() {
	case edge.AssignStmt_Rhs, edge.ValueSpec_Values, edge.ReturnStmt_Results, edge.KeyValueExpr_Value, edge.CompositeLit_Elts:
		return true
	case edge.CallExpr_Args:
		outer := c.Parent().Node().(*ast.CallExpr)
		return is[*ast.SelectorExpr](outer.Fun) && p.converted(outer) == nil
	}
	return false
}

// quote writes text in the style of the literal that it came from.
func quote(text string, from ast.Expr) string {
	if literal, ok := from.(*ast.BasicLit); ok && literal.Value[0] == '`' {
		return "`" + text + "`"
	}
	return strconv.Quote(text)
}
