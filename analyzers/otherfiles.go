package analyzers

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"
)

// otherFiles are the Go files in a package's directory that this build leaves
// out: those of other platforms and tags, tests, and cgo's sources. They have
// no types, so all that is known of them goes by name.
type otherFiles struct {
	fset  *token.FileSet
	files []*ast.File           // without those of other packages
	words set                   // every identifier, in external tests too
	decls map[string][]ast.Node // by name, which for a method is "Type.method"
}

// readOtherFiles lists the directory itself, since a driver's IgnoredFiles
// lack some or all of the tests.
func readOtherFiles(p *analysis.Pass) *otherFiles {
	o := &otherFiles{fset: token.NewFileSet(), words: set{}, decls: map[string][]ast.Node{}}
	own, dir := set{}, ""
	for _, file := range p.Files {
		name := p.Fset.File(file.FileStart).Name()
		own[name] = true
		if !ast.IsGenerated(file) { // cgo's output is in another directory
			dir = filepath.Dir(name)
		}
	}
	for _, name := range goFilesIn(dir) {
		if own[name] {
			continue
		}
		// What cannot be read or parsed cannot be compiled either.
		if file, _ := parser.ParseFile(o.fset, name, nil, parser.SkipObjectResolution|parser.ParseComments); file != nil {
			o.add(file, file.Name.Name == p.Pkg.Name())
		}
	}
	return o
}

func goFilesIn(dir string) (paths []string) {
	entries, _ := os.ReadDir(dir) // callers allow for none
	for _, entry := range entries {
		if name := entry.Name(); strings.HasSuffix(name, ".go") && name[0] != '_' && name[0] != '.' {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	return paths
}

func (o *otherFiles) add(file *ast.File, samePackage bool) {
	for n := range ast.Preorder(file) {
		if id, ok := n.(*ast.Ident); ok {
			o.words[id.Name] = true
		}
	}
	if !samePackage {
		return
	}
	o.files = append(o.files, file)
	for _, decl := range declarations(file) {
		for _, name := range declaredNames(decl) {
			key := receiverPrefix(decl) + name.Name
			o.decls[key] = append(o.decls[key], decl)
		}
	}
}

func (o *otherFiles) declares(name string) bool { return len(o.decls[name]) > 0 }

func (o *otherFiles) importsUnsafe() bool {
	return slices.ContainsFunc(o.files, func(file *ast.File) bool {
		return !isTest(o.fset, file) && (imports(file, "unsafe") || imports(file, "C"))
	})
}

func imports(file *ast.File, path string) bool {
	return slices.ContainsFunc(file.Imports, func(spec *ast.ImportSpec) bool { return importPath(spec) == path })
}

func importPath(spec *ast.ImportSpec) string { return strings.Trim(spec.Path.Value, "\"`") }

func isTest(fset *token.FileSet, file *ast.File) bool {
	return strings.HasSuffix(fset.File(file.FileStart).Name(), "_test.go")
}

// declarations returns a file's functions, and the specs of its other declarations.
func declarations(file *ast.File) (found []ast.Node) {
	for _, decl := range file.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			found = append(found, decl)
		case *ast.GenDecl:
			for _, spec := range decl.Specs {
				found = append(found, spec)
			}
		}
	}
	return found
}

func declaredNames(decl ast.Node) []*ast.Ident {
	switch decl := decl.(type) {
	case *ast.FuncDecl:
		return []*ast.Ident{decl.Name}
	case *ast.TypeSpec:
		return []*ast.Ident{decl.Name}
	case *ast.ValueSpec:
		return decl.Names
	}
	return nil
}

// receiverName returns T for a method of T or *T[E], and is empty for any
// other declaration.
func receiverName(decl ast.Node) string {
	if fn, ok := decl.(*ast.FuncDecl); ok && fn.Recv != nil && len(fn.Recv.List) > 0 {
		return firstName(fn.Recv.List[0].Type)
	}
	return ""
}

func receiverPrefix(decl ast.Node) string {
	if name := receiverName(decl); name != "" {
		return name + "."
	}
	return ""
}

func firstName(e ast.Expr) string {
	for n := range ast.Preorder(e) {
		if id, ok := n.(*ast.Ident); ok {
			return id.Name
		}
	}
	return ""
}
