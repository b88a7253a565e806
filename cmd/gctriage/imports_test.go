package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/gctriage/gctriage/"

// within reports whether a package is one of the roots, or below one.
func within(pkg string, roots ...string) bool {
	return slices.ContainsFunc(roots, func(root string) bool { return pkg == root || strings.HasPrefix(pkg, root+"/") })
}

// owners says which packages may import each dependency.
var owners = map[string][]string{
	"github.com/spf13":                {"internal/cli"},
	"github.com/jedib0t/go-pretty":    {"internal/document"},
	"github.com/schollz/progressbar":  {"internal/cli"},
	"github.com/google/pprof":         {"internal/source/profile"},
	"github.com/rogpeppe/go-internal": {"internal/command/vet"},
	"golang.org/x/exp":                {"internal/source/trace"},
	"golang.org/x/perf":               {"internal/base/stats"},
	"golang.org/x/sys":                {"internal/capture/child"},
	"golang.org/x/term":               {"internal/cli", "internal/capture/child"},
	"golang.org/x/tools":              {"analyzers", "internal/command/vet"},
}

// stages are the order in which data flows. No stage links a later one.
var stages = []string{"internal/recording", "internal/summary", "internal/model", "internal/rules", "internal/report", "internal/html", "internal/command", "internal/cli"}

func TestImportRules(t *testing.T) {
	out, err := exec.Command("go", "list", "-f", `{{.ImportPath}};{{join .Imports " "}};{{join .Deps " "}}`, module+"...").Output()
	if err != nil {
		t.Fatal(err)
	}
	thirdParty := func(pkg string) bool { first, _, _ := strings.Cut(pkg, "/"); return strings.Contains(first, ".") }
	for line := range strings.Lines(strings.ReplaceAll(string(out), module, "")) {
		parts := strings.Split(line, ";")
		pkg, imports, linked := parts[0], strings.Fields(parts[1]), strings.Fields(parts[2])
		stage := slices.IndexFunc(stages, func(s string) bool { return within(pkg, s) })
		for _, dep := range linked {
			switch {
			case within(pkg, "gctrace", "governor", "flat", "resp") && thirdParty(dep):
				t.Errorf("%s is imported by services, but links %s", pkg, dep)
			case stage >= 0 && within(dep, stages[stage+1:]...):
				t.Errorf("%s links the later stage %s", pkg, dep)
			case within(pkg, stages[:5]...) && within(dep, "internal/source", "internal/capture", "gctrace"):
				t.Errorf("%s must know no source format, but links %s", pkg, dep)
			}
		}
		for _, dep := range imports {
			owned := !thirdParty(dep)
			for root, packages := range owners {
				owned = owned || within(dep, root) && within(pkg, packages...)
			}
			if !owned {
				t.Errorf("%s imports %s, which is not its own", pkg, dep)
			}
		}
	}
}
