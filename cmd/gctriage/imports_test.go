package main

import (
	"os"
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
	"github.com/google/pprof":         {"internal/capture/inspect", "internal/source/profile", "internal/command/heap"},
	"github.com/google/renameio":      {"internal/sys/atomicfile"},
	"github.com/rogpeppe/go-internal": {"internal/command/vet"},
	"github.com/tidwall/gjson":        {"internal/source", "internal/capture/promapi"},
	"github.com/mholt/archives":       {"internal/source"},
	"github.com/klauspost/compress":   {"internal/source"},
	"github.com/mikelolasagasti/xz":   {"internal/source"},
	"go.yaml.in/yaml":                 {"internal/source"},
	"golang.org/x/text":               {"internal/source", "internal/sys/smallfile", "internal/heap/snapshot"},
	"golang.org/x/exp":                {"internal/source/trace"},
	"golang.org/x/perf":               {"internal/base/stats", "internal/source"},
	"golang.org/x/sys":                {"internal/capture/child", "internal/capture/inspect", "internal/capture/process", "internal/sys/atomicfile"},
	"golang.org/x/term":               {"internal/cli", "internal/capture/child"},
	"golang.org/x/tools":              {"analyzers", "internal/command/vet"},
}

// layers lists the packages in internal/, lowest first. None links a later one,
// and those of one layer do not link each other. Data flows from capture to cli;
// recording lies below both capture and source, since it is the types that they fill.
var layers = [][]string{
	{"base"}, {"sys", "document"}, {"recording"}, {"capture", "fixture"}, {"source", "heap"},
	{"sites"}, {"latency"}, {"summary"}, {"model"}, {"rules"}, {"report"}, {"html"}, {"command"}, {"cli"},
}

var (
	libraries = []string{"gctrace", "governor", "flat", "resp"}
	// formatFree is the middle, which sees recordings and never how they were got.
	formatFree = []string{"recording", "sites", "latency", "summary", "model", "rules", "report", "html"}
)

// layerOf gives a package's directory in internal/, and its layer or -1.
func layerOf(pkg string) (dir string, layer int) {
	rest, internal := strings.CutPrefix(pkg, "internal/")
	dir, _, _ = strings.Cut(rest, "/")
	return dir, slices.IndexFunc(layers, func(dirs []string) bool { return internal && slices.Contains(dirs, dir) })
}

func thirdParty(pkg string) bool {
	first, _, _ := strings.Cut(pkg, "/")
	return strings.Contains(first, ".")
}

func TestImportRules(t *testing.T) {
	out, err := exec.Command("go", "list", "-f", `{{.ImportPath}};{{join .Imports " "}};{{join .Deps " "}}`, module+"...").Output()
	if err != nil {
		t.Fatal(err)
	}
	architecture, err := os.ReadFile("../../docs/architecture.md")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(strings.ReplaceAll(string(out), module, "")) {
		parts := strings.Split(line, ";")
		pkg, imports, linked := parts[0], strings.Fields(parts[1]), strings.Fields(parts[2])
		dir, layer := layerOf(pkg)
		if layer < 0 && within(pkg, "internal") {
			t.Errorf("%s is in no layer", pkg)
		}
		if name := "`" + strings.TrimPrefix(pkg, "internal/") + "`"; !strings.Contains(string(architecture), name) {
			t.Errorf("docs/architecture.md does not name %s", name)
		}
		for _, dep := range linked {
			switch depDir, depLayer := layerOf(dep); {
			case within(pkg, libraries...) && thirdParty(dep):
				t.Errorf("%s is imported by services, but links %s", pkg, dep)
			case layer >= 0 && depLayer >= layer && depDir != dir:
				t.Errorf("%s links %s, which is not in a lower layer", pkg, dep)
			case slices.Contains(formatFree, dir) && within(dep, "internal/source", "internal/capture", "gctrace"):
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
