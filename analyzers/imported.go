package analyzers

import (
	"go/ast"
	"go/build"
	"go/build/constraint"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Standard packages have one API on all platforms, except for these.
var (
	platformTypes     = setOf("syscall")
	platformConstants = setOf("runtime os path/filepath math math/bits strconv")
)

// importedDiffers reports whether another build could declare an object of
// another package differently. Export data tells of this build only, so it
// goes by the build constraints in that package's source.
func (p *pass) importedDiffers(obj types.Object, r reliance) bool {
	path, file := obj.Pkg().Path(), p.Fset.PositionFor(obj.Pos(), false).Filename
	switch {
	case obj.Pkg() == types.Unsafe:
		return r == onValues
	case p.isStandard(path, filepath.Dir(file)):
		return platformTypes[path] || r == onValues && platformConstants[path] && is[*types.Const](obj)
	case r == onValues:
		return true
	}
	source := p.sourceOf(obj.Pkg(), filepath.Dir(file))
	// A field or a function spells out its type. The others may take theirs
	// from any declaration that their package can see.
	spelt := obj.Parent() == nil || is[*types.Func](obj) ||
		is[*types.TypeName](obj) && !is[*types.Alias](obj.Type()) && is[*types.Struct](obj.Type().Underlying())
	return !source.always[filepath.Base(file)] || !spelt && !source.selfContained || p.aliasDiffers(obj.Type(), obj)
}

// aliasDiffers looks in the type of owner for an alias that differs by build.
func (p *pass) aliasDiffers(t types.Type, owner types.Object) bool {
	switch t := t.(type) {
	case *types.Alias:
		return t.Obj() != owner && t.Obj().Pkg() != nil && p.importedDiffers(t.Obj(), onTypes)
	case *types.Map:
		return p.aliasDiffers(t.Key(), owner) || p.aliasDiffers(t.Elem(), owner)
	case interface{ Elem() types.Type }:
		return p.aliasDiffers(t.Elem(), owner)
	case *types.Signature:
		return slices.ContainsFunc(slices.Collect(t.Results().Variables()), func(v *types.Var) bool { return p.aliasDiffers(v.Type(), owner) })
	}
	return false
}

// isStandard goes by a package's directory too, since a module's path needs no dot.
func (p *pass) isStandard(path, dir string) bool {
	root, ok := strings.CutSuffix(filepath.ToSlash(dir), path)
	switch {
	case !ok || hasDomain(path):
		return false
	case root == "": // -trimpath
		return firstElement(path) != firstElement(p.Pkg.Path())
	}
	_, err := os.Stat(root + "unsafe/unsafe.go")
	return err == nil || root == "$GOROOT/src/"
}

func firstElement(path string) string {
	first, _, _ := strings.Cut(path, "/")
	return first
}

func hasDomain(path string) bool { return strings.Contains(firstElement(path), ".") }

// An importedSource is what the headers of a package's files say. Where they
// cannot be read, nothing is sure.
type importedSource struct {
	always        set  // the files that are in every build
	selfContained bool // all are, and they import only what is the same everywhere
}

func (p *pass) sourceOf(pkg *types.Package, dir string) importedSource {
	if known, ok := p.imported.Load(dir); ok {
		return known.(importedSource)
	}
	source := importedSource{always: set{}, selfContained: true}
	for _, name := range goFilesIn(dir) {
		if strings.HasSuffix(name, "_test.go") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ImportsOnly|parser.ParseComments)
		if err != nil || file.Name.Name != pkg.Name() {
			continue
		}
		always := alwaysBuilt(name, file)
		source.always[filepath.Base(name)] = always
		source.selfContained = source.selfContained && always && !slices.ContainsFunc(file.Imports, func(spec *ast.ImportSpec) bool {
			path := importPath(spec)
			return hasDomain(path) || platformTypes[path] || firstElement(path) == firstElement(pkg.Path())
		})
	}
	p.imported.Store(dir, source)
	return source
}

// alwaysBuilt reports whether a file has no build constraint, in its name or
// its text.
func alwaysBuilt(name string, file *ast.File) bool {
	for _, group := range file.Comments {
		if group.Pos() < file.Package && slices.ContainsFunc(group.List, func(c *ast.Comment) bool {
			return constraint.IsGoBuild(c.Text) || constraint.IsPlusBuild(c.Text)
		}) {
			return false
		}
	}
	// On no platform at all, only a name without a platform's suffix matches.
	nowhere := build.Context{OpenFile: func(string) (io.ReadCloser, error) { return io.NopCloser(strings.NewReader("package p")), nil }}
	matches, _ := nowhere.MatchFile("", filepath.Base(name))
	return matches && !imports(file, "C")
}
