package vet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/tools/go/packages"
)

// A workspace is the packages to examine, as the go command lists and compiles
// them. Syntax and types are loaded a package at a time, and then dropped.
type workspace struct {
	config   packages.Config
	packages []*packages.Package

	mu      sync.Mutex
	exports map[string]string // by package path, the file with its types
}

const listMode = packages.NeedName | packages.NeedFiles | packages.NeedCompiledGoFiles | packages.NeedImports |
	packages.NeedDeps | packages.NeedExportFile | packages.NeedTypesSizes | packages.NeedModule

// load lists and compiles the packages. It fails if any does not compile, since types
// are needed for every check.
func load(ctx context.Context, dir, tags string, patterns []string) (*workspace, error) {
	if _, err := exec.LookPath("go"); err != nil {
		return nil, errors.New("reading source needs the go command, which is not on PATH")
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if len(patterns) == 0 {
		patterns = []string{"./..."}
	}
	w := &workspace{config: packages.Config{Context: ctx, Mode: listMode, Dir: dir}, exports: map[string]string{}}
	if tags != "" {
		w.config.BuildFlags = []string{"-tags=" + tags}
	}
	listed, err := w.list(nil, patterns...)
	if err != nil {
		return nil, err
	}
	packages.Visit(listed, nil, func(p *packages.Package) { w.exports[p.PkgPath] = p.ExportFile })
	for _, p := range listed {
		if len(p.CompiledGoFiles) > 0 && p.PkgPath != "unsafe" && !isVendored(p) {
			w.packages = append(w.packages, p)
		}
		if p.PkgPath == namedFiles && p.Module == nil {
			p.Module = w.moduleOf(p.Dir)
		}
	}
	if len(w.packages) == 0 {
		return nil, fmt.Errorf("no Go packages match %s (tests and vendored code are left out); run vet inside the program's module", strings.Join(patterns, " "))
	}
	return w, nil
}

// namedFiles is the package that files on the command line make up.
const namedFiles = "command-line-arguments"

// moduleOf returns the module that a directory is in, or nil. Its Go version
// decides which fixes will compile.
func (w *workspace) moduleOf(dir string) *packages.Module {
	config := w.config
	config.Mode = packages.NeedName | packages.NeedModule
	if listed, err := packages.Load(&config, dir); err == nil && len(listed) == 1 {
		return listed[0].Module
	}
	return nil
}

// list compiles packages, with overlay in place of the files on disk.
func (w *workspace) list(overlay map[string][]byte, patterns ...string) ([]*packages.Package, error) {
	config := w.config
	config.Overlay = overlay
	listed, err := packages.Load(&config, patterns...)
	if err != nil {
		// The library wraps the go command's own words in its command line.
		_, stderr, _ := strings.Cut(err.Error(), "stderr: ")
		return nil, fmt.Errorf("cannot load packages: %s", strings.TrimSpace(cmp.Or(stderr, err.Error())))
	}
	return listed, firstErrors(listed)
}

// firstErrors returns what the compiler or the go command says of the first
// package that it rejects, dependencies first.
func firstErrors(listed []*packages.Package) error {
	const shown = 3
	for p := range packages.Postorder(listed) {
		var lines []string
		for _, e := range p.Errors {
			text := e.Msg
			if e.Pos != "" && e.Pos != "-" {
				text = e.Pos + ": " + text
			}
			for line := range strings.SplitSeq(strings.ReplaceAll(text, "\n\t", " "), "\n") {
				if line != "" && !strings.HasPrefix(line, "#") && !slices.Contains(lines, line) {
					lines = append(lines, line)
				}
			}
		}
		if len(lines) > shown {
			lines = append(lines[:shown], "and more")
		}
		switch {
		case len(lines) == 0:
		case len(p.GoFiles) == 0:
			return fmt.Errorf("cannot load %s: %s; run vet inside the program's module, and name packages as go build does", p.ID, strings.Join(lines, "; "))
		default:
			return fmt.Errorf("%s does not compile: %s", p.ID, strings.Join(lines, "; "))
		}
	}
	return nil
}

// isVendored goes by the import path within the main module, which may itself lie
// below a directory called vendor.
func isVendored(p *packages.Package) bool {
	if p.Module != nil && p.Module.Main {
		return slices.Contains(strings.Split(strings.TrimPrefix(p.PkgPath, p.Module.Path), "/"), "vendor")
	}
	return strings.Contains(filepath.ToSlash(p.Dir), "/vendor/")
}

// exportFile finds a package's types. A fix may import one that nothing did before.
func (w *workspace) exportFile(path string) (string, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.exports[path] == "" {
		listed, err := w.list(nil, path)
		if err != nil {
			return "", err
		}
		for _, p := range listed {
			w.exports[path] = p.ExportFile
		}
	}
	return w.exports[path], nil
}

// display names a file as the user would: from the working directory, if it is
// under that.
func (w *workspace) display(path string) string {
	if relative, err := filepath.Rel(w.config.Dir, path); err == nil && filepath.IsLocal(relative) {
		path = relative
	}
	return filepath.ToSlash(path)
}

// goCommand prepares a run of the go command with the workspace's build flags.
func (w *workspace) goCommand(ctx context.Context, verb string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "go", slices.Concat([]string{verb}, w.config.BuildFlags, args)...)
	cmd.Dir = w.config.Dir
	return cmd
}

// targets names a package to the go command.
func targets(p *packages.Package) []string {
	if p.PkgPath == namedFiles {
		return p.GoFiles
	}
	return []string{p.Dir}
}
