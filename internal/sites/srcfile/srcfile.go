// Package srcfile finds the files that a profile names in a local copy of the
// source, wherever and however the program was built.
package srcfile

import (
	"bufio"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/gctriage/gctriage/internal/base/units"
)

// maxFileSize bounds what is read of one file.
const maxFileSize = 64 * units.MiB

// A Tree is a directory of source. It reads nothing outside that directory,
// whatever a profile names. A nil Tree finds nothing.
type Tree struct {
	dir    string
	module string // from go.mod; may be empty
	// modulesBelow lists the directories of the other modules in the tree.
	modulesBelow func() []string
}

// Open returns the tree at dir.
func Open(dir string) (*Tree, error) {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("%s is not a directory; give the root of the program's source, where its go.mod is", dir)
	}
	abs, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	t := &Tree{dir: abs, modulesBelow: sync.OnceValue(func() []string { return findModules(abs) })}
	t.module = t.moduleAt(".")
	return t, nil
}

// Module is the module path in the tree's go.mod, or empty.
func (t *Tree) Module() string {
	if t == nil {
		return ""
	}
	return t.module
}

// Find returns the absolute path of the file that a profile calls file.
// function is the frame's, and tells a library's file from one of ours with the
// same name.
func (t *Tree) Find(function, file string) (string, bool) {
	name, ok := t.locate(function, file)
	if !ok {
		return "", false
	}
	return filepath.Join(t.dir, filepath.FromSlash(name)), true
}

// Line returns the text of a line without its indentation.
func (t *Tree) Line(function, file string, number int) (string, bool) {
	name, ok := t.locate(function, file)
	if !ok {
		return "", false
	}
	for line := range t.lines(name) {
		if number--; number == 0 {
			return strings.TrimSpace(line), true
		}
	}
	return "", false
}

// locate tries the endings of the path, longest first, since the tree may be
// the module or any directory above or below it.
func (t *Tree) locate(function, file string) (string, bool) {
	if t == nil || path.Ext(file) != ".go" {
		return "", false
	}
	pkg := Package(function)
	parts := strings.Split(Unversioned(file), "/")
	parts = parts[max(0, len(parts)-64):]
	for i := range parts {
		if name := path.Join(parts[i:]...); t.holds(name, pkg, file) {
			return name, true
		}
	}
	if name := path.Join("vendor", pkg, parts[len(parts)-1]); t.holds(name, pkg, file) {
		return name, true
	}
	if Standard(pkg) {
		return "", false
	}
	// After -trimpath, a path begins with its module's and not with a directory's.
	for _, dir := range t.modulesBelow() {
		if rest, ok := strings.CutPrefix(Unversioned(file), t.moduleAt(dir)+"/"); ok &&
			t.holds(path.Join(dir, rest), pkg, file) {
			return path.Join(dir, rest), true
		}
	}
	return "", false
}

// holds reports whether name exists and can be the file of package pkg.
func (t *Tree) holds(name, pkg, file string) bool {
	declared := ""
	for line := range t.lines(name) {
		if words := strings.Fields(line); len(words) >= 2 && words[0] == "package" && strings.HasPrefix(line, "package") {
			declared = strings.TrimSuffix(words[1], ";")
			break
		}
	}
	switch {
	case declared == "":
		return false
	case pkg == "main" || declared == "main" || pkg == "":
		return pkg == declared || pkg == ""
	}
	pkg = strings.TrimSuffix(pkg, "_test")
	dir := path.Dir(name)
	if slices.Contains(strings.Split(dir, "/"), "vendor") {
		return strings.HasSuffix(dir, "vendor/"+pkg)
	}
	if importPath, ok := t.importPath(dir); ok {
		return importPath == pkg
	}
	// No go.mod says whose the directory is, so its name has to.
	if Standard(pkg) {
		return strings.HasSuffix("/"+dir, "/"+pkg)
	}
	return dir != "." || path.Base(path.Dir(Unversioned(file))) == filepath.Base(t.dir) || path.Base(pkg) == declared
}

// importPath goes by the nearest go.mod at or above dir within the tree.
func (t *Tree) importPath(dir string) (string, bool) {
	for root := dir; root != "."; root = path.Dir(root) {
		if module := t.moduleAt(root); module != "" {
			return join(module, dir[len(root):]), true
		}
	}
	return join(t.module, dir), t.module != ""
}

// findModules lists the directories with a go.mod, up to three levels down.
func findModules(dir string) (modules []string) {
	for _, pattern := range []string{"*/go.mod", "*/*/go.mod", "*/*/*/go.mod"} {
		names, _ := fs.Glob(os.DirFS(dir), pattern) // fails only for a bad pattern
		for _, name := range names {
			modules = append(modules, path.Dir(name))
		}
	}
	return modules
}

func join(module, dir string) string {
	if module == "std" {
		module = "."
	}
	return path.Join(module, dir)
}

func (t *Tree) moduleAt(dir string) string {
	for line := range t.lines(path.Join(dir, "go.mod")) {
		if words := strings.Fields(line); len(words) >= 2 && words[0] == "module" {
			return strings.Trim(words[1], "\"`")
		}
	}
	return ""
}

// lines yields those of a regular file in the tree, or none.
func (t *Tree) lines(name string) iter.Seq[string] {
	return func(yield func(string) bool) {
		root, err := os.OpenRoot(t.dir)
		if err != nil {
			return
		}
		defer root.Close()
		if info, err := root.Stat(name); err != nil || !info.Mode().IsRegular() {
			return
		}
		f, err := root.Open(name)
		if err != nil {
			return
		}
		defer f.Close()
		scanner := bufio.NewScanner(io.LimitReader(f, int64(maxFileSize)))
		scanner.Buffer(nil, int(maxFileSize))
		for scanner.Scan() {
			if !yield(strings.TrimPrefix(scanner.Text(), "\ufeff")) {
				return
			}
		}
	}
}
