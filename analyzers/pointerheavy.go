package analyzers

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"reflect"
	"strings"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/analysis/passes/inspect"
)

// PointerHeavy reports package-level variables and struct fields that hold
// records by pointer. Source does not show which of them are large, so it is
// not part of [Suite].
//
// Its result is a map[token.Pos]*types.TypeName, from each diagnostic's
// position to the record type, with which a driver can consult a heap profile.
var PointerHeavy = &analysis.Analyzer{
	Name: "pointerheavy",
	Doc: `report long-lived collections of pointers, which every GC cycle must follow

Marking costs time for each pointer. Values instead of pointers help, and a
table without any pointers is not scanned at all:

	import "github.com/gctriage/gctriage/flat"

	players, err := flat.NewMap[int64, Player]() // was map[int64]*Player
	items, err := flat.NewGroups[int64, Item]()  // was map[int64][]*Item`,
	Requires:   []*analysis.Analyzer{inspect.Analyzer, indexer},
	ResultType: reflect.TypeFor[map[token.Pos]*types.TypeName](),
	Run:        func(p *analysis.Pass) (any, error) { return checkPointerHeavy(newPass(p)), nil },
}

func checkPointerHeavy(p *pass) map[token.Pos]*types.TypeName {
	records := map[token.Pos]*types.TypeName{}
	for c := range p.root.Preorder((*ast.Ident)(nil)) {
		v, _ := p.info.Defs[c.Node().(*ast.Ident)].(*types.Var)
		if v == nil || v.Name() == "_" || !is[*ast.GenDecl](funcOf(c).Node()) || !v.IsField() && isLocal(v) {
			continue
		}
		record, shape, cure := p.pointerCollection(v, c)
		if record == nil {
			continue
		}
		records[c.Node().Pos()] = record.Obj()
		message := fmt.Sprintf("%s %s, so each GC cycle visits every %s%s; %s",
			v.Name(), shape, record.Obj().Name(), p.describePointers(record), cure)
		p.report(c, message, fix{}, p.insertions(v)...)
	}
	return records
}

// pointerCollection returns the record type that v collects, if any.
func (p *pass) pointerCollection(v *types.Var, at cursor) (record *types.Named, shape, cure string) {
	shape = "is a " + p.typeString(v.Type())
	switch t := v.Type().Underlying().(type) {
	case *types.Slice:
		if record = pointee(t.Elem()); record != nil {
			cure = fmt.Sprintf("store values in a []%[1]s or, with nothing left to scan, a flat.Map[int, %[1]s]",
				p.typeString(record))
		}
	case *types.Map:
		if record = pointee(t.Elem()); record != nil {
			cure = fmt.Sprintf("store values in a flat.Map[%s, %s]", p.typeString(t.Key()), p.typeString(record))
		} else if rows, ok := t.Elem().Underlying().(*types.Slice); ok && pointee(rows.Elem()) != nil {
			record = pointee(rows.Elem())
			cure = fmt.Sprintf("store values in a flat.Groups[%s, %s]", p.typeString(t.Key()), p.typeString(record))
		}
	case *types.Pointer:
		// The links themselves are not reported, only what holds the first node.
		if node := pointee(t); node != nil && linksToItself(node) && !p.declaredIn(at, node) {
			record, shape = node, "leads to linked nodes"
			cure = fmt.Sprintf("store values without the links, in a []%[1]s or a flat.Groups[K, %[1]s]", p.typeString(node))
		}
	}
	if named, ok := deref(v.Type()).(*types.Named); ok && typeName(named) == "container/list.List" {
		element := named.Obj().Pkg().Scope().Lookup("Element").Type().(*types.Named)
		return element, "is a linked list", "store values in a slice or a flat.Groups"
	}
	return record, shape, cure
}

// pointee returns T of *T, where T is a named struct.
func pointee(t types.Type) *types.Named {
	if named, ok := deref(t).(*types.Named); ok && is[*types.Pointer](types.Unalias(t)) && is[*types.Struct](named.Underlying()) {
		return named
	}
	return nil
}

func linksToItself(node *types.Named) bool {
	for field := range node.Underlying().(*types.Struct).Fields() {
		if next := pointee(field.Type()); next != nil && next.Origin() == node.Origin() {
			return true
		}
	}
	return false
}

func (p *pass) declaredIn(field cursor, node *types.Named) bool {
	for spec := range field.Enclosing((*ast.TypeSpec)(nil)) {
		return p.info.Defs[spec.Node().(*ast.TypeSpec).Name] == node.Obj()
	}
	return false
}

// describePointers lists the fields of a record that the collector follows.
func (p *pass) describePointers(record *types.Named) string {
	const shown = 6
	var fields, refused []string
	for field := range record.Underlying().(*types.Struct).Fields() {
		if holds(field.Type(), isScanned) {
			fields = append(fields, field.Name()+" "+p.typeString(field.Type()))
		}
		if holds(field.Type(), flatRefuses) {
			refused = append(refused, field.Name())
		}
	}
	if len(fields) == 0 {
		return ""
	}
	if len(fields) > shown {
		fields = append(fields[:shown], fmt.Sprintf("%d more", len(fields)-shown))
	}
	text := " and its pointer fields (" + strings.Join(fields, ", ")
	if len(refused) > 0 && len(refused) <= shown {
		text += "; flat needs an index or key instead of " + strings.Join(refused, ", ")
	}
	return text + ")"
}

// holds reports whether t, or any field or array element within it, matches.
func holds(t types.Type, match func(types.Type) bool) bool {
	if typeName(t) == "time.Time" {
		return match(t)
	}
	switch u := t.Underlying().(type) {
	case *types.Array:
		return holds(u.Elem(), match)
	case *types.Struct:
		for field := range u.Fields() {
			if holds(field.Type(), match) {
				return true
			}
		}
		return false
	}
	return match(t)
}

func isScanned(t types.Type) bool {
	basic, ok := t.Underlying().(*types.Basic)
	return !ok || basic.Kind() == types.String || basic.Kind() == types.UnsafePointer
}

// flatRefuses allows, of the types with pointers, strings, []byte and time.Time.
func flatRefuses(t types.Type) bool {
	u := t.Underlying()
	return isScanned(t) && !types.Identical(u, stringType) && !types.Identical(u, bytesType) && !is[*types.Struct](u)
}

// insertions returns the assignments that add to v.
func (p *pass) insertions(v *types.Var) (found []ast.Node) {
	for _, use := range p.uses[v] {
		if selector, ok := use.Parent().Node().(*ast.SelectorExpr); ok && selector.Sel == use.Node() {
			use = use.Parent()
		}
		if call, method := methodCalledOn(use); strings.HasPrefix(method, "Push") {
			found = append(found, call.Node())
		}
		if index, ok := use.Parent().Node().(*ast.IndexExpr); ok && index.X == use.Node() {
			use = use.Parent()
		}
		if p.accessOf(use) == writes {
			found = append(found, use.Parent().Node())
		}
	}
	return found
}
