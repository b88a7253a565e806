package analyzers

import (
	"go/ast"
	"go/types"
	"slices"
)

// withSameStart withholds a fix that may add or drop the package's import of
// one of the paths, if the package does anything at start-up. Go initialises a
// package as soon as its imports are done, so it would overtake others or fall
// behind them. A main package is always the last.
func (p *pass) withSameStart(f fix, c cursor, paths ...string) fix {
	if len(f.edits) == 0 || p.Pkg.Name() == "main" {
		return f
	}
	for _, path := range paths {
		key := fileImport{fileOf(c), path}
		if _, known := p.movesStart[key]; !known {
			p.movesStart[key] = !p.keepsImport(key) && p.actsAtStart()
		}
		if p.movesStart[key] {
			return manual("a change to the import of %s could change when the package is initialised", path)
		}
	}
	return f
}

type fileImport struct {
	file *ast.File
	path string
}

// keepsImport reports whether each build with the file depends on the path,
// whatever is fixed.
func (p *pass) keepsImport(want fileImport) bool {
	seen := map[*types.Package]bool{}
	var needs func(pkg *types.Package) bool
	needs = func(pkg *types.Package) bool {
		first := !seen[pkg]
		seen[pkg] = true
		return first && slices.ContainsFunc(pkg.Imports(), func(dep *types.Package) bool { return dep.Path() == want.path || needs(dep) })
	}
	for c := range p.root.Children() {
		file := c.Node().(*ast.File)
		if file != want.file && (isTest(p.Fset, file) || !alwaysBuilt(p.Fset.File(file.FileStart).Name(), file)) {
			continue
		}
		for _, spec := range file.Imports {
			name := p.info.PkgNameOf(spec)
			if name == nil {
				continue
			}
			if name.Imported().Path() == want.path && (name.Name() == "_" || slices.ContainsFunc(p.uses[name], p.outlastsFixes)) ||
				needs(name.Imported()) {
				return true
			}
		}
	}
	return false
}

// outlastsFixes reports whether no fix removes a mention of a package.
func (p *pass) outlastsFixes(use cursor) bool {
	at, member := methodCalledOn(use)
	if member == "" {
		return true
	}
	c := at.Node().(*ast.CallExpr)
	_, joins := p.piecesOf(call{c, at, p.callee[c]})
	return !joins && (!twinsOfOne[member] && !twinsOfTwo[member] || p.copied(c.Args[0]) == nil)
}

// actsAtStart reports whether any build has an init function, or an
// initializer that other packages could notice.
func (p *pass) actsAtStart() bool {
	isInit := func(decl ast.Node) bool {
		fn, ok := decl.(*ast.FuncDecl)
		return ok && fn.Recv == nil && fn.Name.Name == "init"
	}
	for _, file := range p.others().files {
		if !isTest(p.others().fset, file) && slices.ContainsFunc(declarations(file), func(decl ast.Node) bool {
			return isInit(decl) || is[*ast.ValueSpec](decl) && p.mayCall(decl)
		}) {
			return true
		}
	}
	acts := func(c cursor) bool {
		name := p.calleeOf(c.Node())
		return !compilers[name] && name != "strings.NewReplacer"
	}
	for file := range p.root.Children() {
		for decl := range file.Children() {
			if !isTest(p.Fset, file.Node().(*ast.File)) &&
				(isInit(decl.Node()) || is[*ast.GenDecl](decl.Node()) && slices.ContainsFunc(p.effects(decl), acts)) {
				return true
			}
		}
	}
	return false
}
