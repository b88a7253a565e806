package vet

import (
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis/unitchecker"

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
	suite := analyzers.Suite()
	// Every analyzer that is given runs by default, and this one must not.
	if slices.ContainsFunc(args, func(arg string) bool {
		name := strings.TrimSuffix(strings.TrimLeft(arg, "-"), "=true")
		return name == "flags" || strings.TrimSuffix(name, "=false") == analyzers.PointerHeavy.Name
	}) {
		suite = append(suite, analyzers.PointerHeavy)
	}
	unitchecker.Main(suite...)
}
