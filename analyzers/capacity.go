package analyzers

import (
	"cmp"
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/edge"
)

// capacityBlind functions use a slice only up to its length, and give no other
// code its spare room.
var capacityBlind = setOf(`len copy clear
	fmt.Print fmt.Printf fmt.Println fmt.Sprint fmt.Sprintf fmt.Sprintln fmt.Fprint fmt.Fprintf fmt.Fprintln fmt.Errorf
	log.Print log.Printf log.Println log.Fatal log.Fatalf log.Fatalln log.Logger.Print log.Logger.Printf log.Logger.Println
	testing.common.Log testing.common.Logf testing.common.Error testing.common.Errorf testing.common.Fatal testing.common.Fatalf
	encoding/json.Marshal encoding/json.MarshalIndent encoding/json.Encoder.Encode encoding/csv.Writer.Write reflect.DeepEqual
	strings.Join bytes.Join errors.Join path.Join path/filepath.Join
	sort.Strings sort.Ints sort.Float64s sort.Slice sort.SliceStable sort.SearchStrings sort.SearchInts
	slices.Sort slices.SortFunc slices.SortStableFunc slices.IsSorted slices.Reverse slices.BinarySearch slices.BinarySearchFunc
	slices.Contains slices.ContainsFunc slices.Index slices.IndexFunc slices.Equal slices.EqualFunc slices.Compare
	slices.Min slices.MinFunc slices.Max slices.MaxFunc slices.All slices.Values slices.Clip slices.Clone slices.Concat
	bytes.Equal bytes.Compare bytes.Contains bytes.HasPrefix bytes.HasSuffix bytes.Index
	bytes.Buffer.Write strings.Builder.Write os.File.Write os.WriteFile encoding/hex.EncodeToString
	encoding/base64.Encoding.EncodeToString crypto/md5.Sum crypto/sha1.Sum crypto/sha256.Sum256`)

// A capacityTrace follows a slice through the variables, calls and results of a
// package. Less spare room shows as surely as more: in cap, in a slice beyond
// the length, and in whether two appends share memory. Each method returns how
// the capacity could show, or nothing.
type capacityTrace struct {
	*pass
	from           cursor
	seen, returned map[*types.Var]bool
	// Printing or encoding a slice of a named type may hand it to a method.
	named, handedOut bool
}

// withHiddenCapacity withholds a fix that changes the capacity of a new slice,
// unless no code can tell. The slice is held by v or, if that is nil, is the
// value at c.
func (p *pass) withHiddenCapacity(f fix, c cursor, v *types.Var) fix {
	if len(f.edits) == 0 {
		return f
	}
	t := &capacityTrace{pass: p, from: c, seen: map[*types.Var]bool{}, returned: map[*types.Var]bool{}}
	var shows string
	if v != nil {
		shows = t.usesOf(v, true)
	} else {
		shows = t.value(c, 0)
	}
	if shows == "" && t.named && t.handedOut {
		shows = "a method of its type could see that"
	}
	if shows != "" {
		return manual("the slice's capacity would change, and %s", shows)
	}
	return f
}

func (t *capacityTrace) variable(v *types.Var) string {
	if t.seen[v] {
		return ""
	}
	t.seen[v] = true
	return t.usesOf(v, false)
}

// usesOf follows a variable. The slice's first holder may still append to it.
func (t *capacityTrace) usesOf(v *types.Var, first bool) string {
	if !isLocal(v) && t.usedUnseen(v) {
		return "other code can reach " + v.Name()
	}
	if def, ok := t.defs[v]; ok {
		if name := t.perBuild(t.from, onTypes, def.Node().(*ast.Ident)); name != "" {
			return differs(name).reason
		}
	}
	for _, use := range t.uses[v] {
		if first && t.growsAlone(v, use) {
			continue
		}
		if shows := t.value(use, 0); shows != "" {
			return shows
		}
	}
	if def, ok := t.defs[v]; ok && v.Kind() == types.ResultVar {
		return t.callers(funcOf(def), v)
	}
	return ""
}

// value follows the expression at c or, of a call with several results, one.
func (t *capacityTrace) value(c cursor, result int) string {
	typ := t.info.TypeOf(c.Node().(ast.Expr))
	if tuple, ok := typ.(*types.Tuple); ok {
		typ = tuple.At(result).Type()
	}
	t.named = t.named || !is[*types.Slice](types.Unalias(typ)) && !is[*types.Interface](types.Unalias(typ))

	c = c.UnparenEnclosing()
	kind, i := c.ParentEdge()
	switch parent := c.Parent().Node(); kind {
	case edge.AssignStmt_Lhs, edge.RangeStmt_X, edge.BinaryExpr_X, edge.BinaryExpr_Y, edge.ExprStmt_X, edge.GoStmt_Call, edge.DeferStmt_Call:
		return ""
	case edge.IndexExpr_X:
		if t.accessOf(c.Parent()) != aliases || !t.importsUnsafe() {
			return ""
		}
	case edge.SliceExpr_X:
		if parent.(*ast.SliceExpr).High != nil {
			return "a slice expression may go beyond the length"
		}
		return t.value(c.Parent(), 0)
	case edge.AssignStmt_Rhs:
		return t.store(parent.(*ast.AssignStmt).Lhs[i+result])
	case edge.ValueSpec_Values:
		return t.store(parent.(*ast.ValueSpec).Names[i+result])
	case edge.ReturnStmt_Results:
		if fn := t.declaredBy(funcOf(c)); fn != nil {
			v := fn.Signature().Results().At(i + result)
			return cmp.Or(t.callers(funcOf(c), v), t.variable(v))
		}
	case edge.CallExpr_Args:
		return t.argument(c.Parent(), i+result)
	}
	return handedOn
}

const handedOn = "it is passed to other code"

func (t *capacityTrace) store(target ast.Expr) string {
	if is[*ast.Ident](target) && lastName(target) == "_" {
		return ""
	}
	if v := t.pass.variable(target); v != nil {
		return t.variable(v)
	}
	return "it is stored in " + brief(target)
}

func (t *capacityTrace) argument(at cursor, i int) string {
	call := at.Node().(*ast.CallExpr)
	if name := t.perBuild(t.from, onTypes, call.Fun); name != "" {
		return differs(name).reason
	}
	switch name := t.callee[call]; {
	case t.converted(call) != nil && t.isBasic(call, types.IsString), name == "append" && i == 1 && call.Ellipsis.IsValid():
		return ""
	case t.converted(call) != nil:
		return t.value(at, 0)
	case capacityBlind[name]:
		t.handedOut = t.handedOut || name != "len"
		return ""
	case name == "cap":
		return "cap reads it"
	case name == "append" && i == 0:
		return "it decides whether a later append shares memory"
	}
	decl, ok := t.bodyOf(call, t.from)
	if !ok || isMethodExpr(t.info, call.Fun) {
		return "it is passed to " + brief(call.Fun)
	}
	signature := t.declaredBy(decl).Signature()
	if last := signature.Params().Len() - 1; signature.Variadic() && i >= last && !call.Ellipsis.IsValid() {
		return t.amongArguments(signature.Params().At(last))
	}
	return t.variable(signature.Params().At(i))
}

// amongArguments follows a slice that is one element of a variadic parameter.
func (t *capacityTrace) amongArguments(list *types.Var) string {
	t.named = t.named || !is[*types.Interface](types.Unalias(list.Type().(*types.Slice).Elem()))
	for _, use := range t.uses[list] {
		switch parent := use.Parent().Node().(type) {
		case *ast.RangeStmt:
			if parent.Value == nil {
				continue
			}
			if shows := t.store(parent.Value); shows != "" {
				return shows
			}
		case *ast.CallExpr:
			if name := t.callee[parent]; name != "len" && (!parent.Ellipsis.IsValid() || !capacityBlind[name] || name == "slices.Concat") {
				return handedOn
			}
			t.handedOut = true
		default:
			return handedOn
		}
	}
	return ""
}

// callers follows one result of the function at decl.
func (t *capacityTrace) callers(decl cursor, result *types.Var) string {
	fn := t.declaredBy(decl)
	if fn == nil {
		return handedOn
	}
	if t.returned[result] {
		return ""
	}
	t.returned[result] = true
	unseen := "not every caller of " + fn.Name() + " is known"
	if t.usedUnseen(fn) {
		return unseen
	}
	i := slices.Index(slices.Collect(fn.Signature().Results().Variables()), result)
	for _, use := range t.uses[fn] {
		if use.ParentEdgeKind() == edge.SelectorExpr_Sel {
			use = use.Parent()
		}
		if kind := use.ParentEdgeKind(); kind == edge.IndexExpr_X || kind == edge.IndexListExpr_X {
			use = use.Parent() // type arguments
		}
		if use.ParentEdgeKind() != edge.CallExpr_Fun {
			return unseen
		}
		if name := t.perBuild(t.from, onTypes, use.Node().(ast.Expr)); name != "" {
			return differs(name).reason
		}
		if shows := t.value(use.Parent(), i); shows != "" {
			return shows
		}
	}
	return ""
}

// growsAlone reports whether a use is the operand of v = append(v, ...), at a
// time when nothing else can refer to the elements. Whether append copies them
// then makes no difference.
func (p *pass) growsAlone(v *types.Var, use cursor) bool {
	if !p.isSelfAppend(v, use) || funcOf(use) != funcOf(p.defs[v]) || usesGoto(use) {
		return false
	}
	end := use.Parent().Node().End()
	for loop := range use.Enclosing((*ast.ForStmt)(nil), (*ast.RangeStmt)(nil)) {
		// A loop's header runs once, but what it declares outlasts an iteration.
		if body, _ := loop.LastChild(); !within(v.Pos(), body.Node()) {
			end = max(end, loop.Node().End())
		}
	}
	return !slices.ContainsFunc(p.uses[v], func(other cursor) bool {
		other = other.UnparenEnclosing()
		switch parent := other.Parent(); other.ParentEdgeKind() {
		case edge.AssignStmt_Lhs, edge.BinaryExpr_X, edge.BinaryExpr_Y:
			return false
		case edge.RangeStmt_X:
			return parent.Contains(use) || funcOf(other) != funcOf(use)
		case edge.IndexExpr_X:
			return p.accessOf(parent) == aliases && other.Node().Pos() < end
		}
		return other.Node().Pos() < end && p.calleeOf(other.Parent().Node()) != "len" && !p.isSelfAppend(v, other)
	})
}

func (p *pass) isSelfAppend(v *types.Var, use cursor) bool {
	call := use.Parent()
	if p.calleeOf(call.Node()) != "append" || use.ParentEdgeIndex() != 0 {
		return false
	}
	assign, ok := call.Parent().Node().(*ast.AssignStmt)
	return ok && assign.Tok == token.ASSIGN && len(assign.Lhs) == 1 && p.variable(assign.Lhs[0]) == v
}
