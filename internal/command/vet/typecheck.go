package vet

import (
	"bufio"
	"cmp"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"strings"

	"golang.org/x/tools/go/gcexportdata"
	"golang.org/x/tools/go/packages"
)

// A unit is a type-checked package with the text that it came from.
type unit struct {
	*packages.Package
	content map[string][]byte
	// unusedImports are the only errors that a unit may have.
	unusedImports []token.Pos
}

func readSources(p *packages.Package) (map[string][]byte, error) {
	content := map[string][]byte{}
	for _, path := range p.CompiledGoFiles {
		var err error
		if content[path], err = os.ReadFile(path); err != nil {
			return nil, err
		}
	}
	return content, nil
}

// check parses and type-checks p as if its files held content.
func (w *workspace) check(p *packages.Package, content map[string][]byte) (*unit, error) {
	typed := *p
	typed.Fset, typed.Imports = token.NewFileSet(), nil
	typed.TypesInfo = &types.Info{
		Types: map[ast.Expr]types.TypeAndValue{}, Instances: map[*ast.Ident]types.Instance{},
		Defs: map[*ast.Ident]types.Object{}, Uses: map[*ast.Ident]types.Object{}, Implicits: map[ast.Node]types.Object{},
		Selections: map[*ast.SelectorExpr]*types.Selection{}, Scopes: map[ast.Node]*types.Scope{}, FileVersions: map[*ast.File]string{},
	}
	for _, path := range p.CompiledGoFiles {
		file, err := parser.ParseFile(typed.Fset, path, content[path], parser.ParseComments|parser.SkipObjectResolution)
		if err != nil {
			return nil, err
		}
		typed.Syntax = append(typed.Syntax, file)
	}
	u := &unit{Package: &typed, content: content}
	var failure error
	config := types.Config{
		Importer: &importer{w, p, typed.Fset, map[string]*types.Package{}},
		Sizes:    p.TypesSizes,
		Error: func(err error) {
			if e, ok := err.(types.Error); ok && e.Soft && strings.Contains(e.Msg, " imported ") && strings.HasSuffix(e.Msg, "and not used") { //nolint:errorlint // never wrapped
				u.unusedImports = append(u.unusedImports, e.Pos)
			} else if failure == nil {
				failure = err
			}
		},
	}
	if p.Module != nil {
		// A go.mod without a go line stands for Go 1.16.
		config.GoVersion = "go" + cmp.Or(p.Module.GoVersion, "1.16")
	}
	typed.Types, _ = config.Check(p.PkgPath, typed.Fset, typed.Syntax, typed.TypesInfo)
	return u, failure
}

// An importer reads the types of one package's imports.
type importer struct {
	workspace *workspace
	from      *packages.Package
	fset      *token.FileSet
	seen      map[string]*types.Package
}

// Import reads the export data that the go command compiled, which is far quicker than
// checking the source again.
func (im *importer) Import(path string) (*types.Package, error) {
	if path == "unsafe" {
		return types.Unsafe, nil
	}
	if imported := im.from.Imports[path]; imported != nil {
		path = imported.PkgPath // which vendoring changes
	}
	if p := im.seen[path]; p != nil && p.Complete() {
		return p, nil
	}
	name, err := im.workspace.exportFile(path)
	if err != nil {
		return nil, err
	}
	f, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	buffered := bufio.NewReader(f)
	var data io.Reader = buffered
	const archiveMagic = "!<arch>\n"
	if start, _ := buffered.Peek(len(archiveMagic)); string(start) == archiveMagic {
		if data, err = gcexportdata.NewReader(buffered); err != nil { //nolint:staticcheck // Go 1.26 and 1.27 list archives
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	return gcexportdata.Read(data, im.fset, im.seen, path)
}

// position ignores //line directives.
func (u *unit) position(pos token.Pos) token.Position { return u.Fset.PositionFor(pos, false) }
