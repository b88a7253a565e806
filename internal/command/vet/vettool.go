package vet

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/analysis/unitchecker"
	"golang.org/x/tools/go/packages"

	"github.com/gctriage/gctriage/analyzers"
)

// CalledByGoVet reports whether a command line is one that go vet -vettool or
// go fix -fixtool gives its tool.
func CalledByGoVet(args []string) bool {
	if len(args) == 1 && (args[0] == "-V=full" || args[0] == "-flags") {
		return true
	}
	return len(args) > 0 && filepath.Base(args[len(args)-1]) == "vet.cfg" && (len(args) == 1 || strings.HasPrefix(args[0], "-"))
}

// ServeGoVet answers the go command, and exits.
func ServeGoVet(args []string) {
	flags := switches(args)
	suite := analyzers.Suite()
	// Every analyzer that is given runs by default, and this one must not.
	if _, named := flags[analyzers.PointerHeavy.Name]; named || flags["flags"] {
		suite = append(suite, analyzers.PointerHeavy)
	}
	if flags["fix"] {
		suite = fixInRounds(suite, flags, args[len(args)-1])
	}
	unitchecker.Main(suite...)
}

// switches returns the boolean flags among args.
func switches(args []string) map[string]bool {
	flags := map[string]bool{}
	for _, arg := range args {
		name, value, hasValue := strings.Cut(strings.TrimLeft(arg, "-"), "=")
		if on, err := strconv.ParseBool(value); strings.HasPrefix(arg, "-") && (!hasValue || err == nil) {
			flags[name] = on || !hasValue
		}
	}
	return flags
}

// fixInRounds returns stand-ins for the analyzers, one of which does the work
// of all that the flags select. Left to itself, go vet would apply every fix at
// once and unchecked, although one may undo what another relies on.
func fixInRounds(suite []*analysis.Analyzer, flags map[string]bool, configFile string) (standIns []*analysis.Analyzer) {
	onlyNamed := slices.ContainsFunc(suite, func(a *analysis.Analyzer) bool { return flags[a.Name] })
	selected := slices.DeleteFunc(slices.Clone(suite), func(a *analysis.Analyzer) bool {
		on, named := flags[a.Name]
		return !on && (named || onlyNamed)
	})
	for _, a := range suite {
		standIns = append(standIns, &analysis.Analyzer{Name: a.Name, Doc: a.Doc, Run: func(pass *analysis.Pass) (any, error) {
			if len(selected) > 0 && a == selected[0] {
				if err := suggestFixedFiles(pass, selected, configFile); err != nil {
					fmt.Fprintln(os.Stderr, "gctriage:", err) // with -fix, the driver drops an analyzer's error
				}
			}
			return nil, nil
		}})
	}
	return standIns
}

// suggestFixedFiles fixes a package in memory, and reports each changed file as one edit.
func suggestFixedFiles(pass *analysis.Pass, suite []*analysis.Analyzer, configFile string) error {
	var config unitchecker.Config
	text, err := os.ReadFile(configFile)
	if err == nil {
		err = json.Unmarshal(text, &config)
	}
	if err != nil {
		return fmt.Errorf("cannot read go vet's description of the package: %w", err)
	}
	p := &packages.Package{
		ID: config.ID, Name: pass.Pkg.Name(), PkgPath: config.ImportPath, CompiledGoFiles: config.GoFiles,
		TypesSizes: pass.TypesSizes, Imports: map[string]*packages.Package{},
		Module: &packages.Module{GoVersion: strings.TrimPrefix(config.GoVersion, "go")},
	}
	for written, path := range config.ImportMap {
		p.Imports[written] = &packages.Package{PkgPath: path}
	}
	w := &workspace{config: packages.Config{Mode: listMode, Dir: config.Dir}, exports: map[string]string{}}
	maps.Copy(w.exports, config.PackageFile)
	x := w.newFixer(p, suite, everyLine)
	if err := x.run(); err != nil {
		return err
	}
	for _, note := range x.notes {
		fmt.Fprintln(os.Stderr, "gctriage:", note)
	}
	for _, c := range x.changes {
		file := pass.Files[slices.Index(config.GoFiles, c.path)]
		whole := analysis.TextEdit{Pos: file.FileStart, End: file.FileEnd, NewText: c.after}
		pass.Report(analysis.Diagnostic{
			Pos: file.Package, Message: "the file has unnecessary allocations",
			SuggestedFixes: []analysis.SuggestedFix{
				{Message: "Apply the automatic fixes", TextEdits: []analysis.TextEdit{whole}},
			},
		})
	}
	return nil
}
