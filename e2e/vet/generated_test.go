// Package vet_test runs generated programs before and after they are fixed.
package vet_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gctriage/gctriage/e2e/internal/harness"
)

var seed = flag.Uint64("seed", 1, "seed of the generated programs")

// A program is a few declarations with a finding among them, and a function
// run§ that prints what they do. Each § becomes the program's number, so that
// many can share a package and be compiled at once.
type program struct {
	code  string            // the file with the finding
	other map[string]string // by a key of places
	safe  bool              // it must be fixed
}

// A place is a file for the other declarations of all programs.
type place struct{ path, header string }

var places = map[string]place{
	"earlier":     {"a.go", "package main"},
	"later":       {"z.go", "package main"},
	"plain":       {"a_plain.go", "//go:build !extra\n\npackage main"},
	"extra":       {"a_extra.go", "//go:build extra\n\npackage main"},
	"test":        {"a_test.go", "package main"},
	"lib":         {"lib/lib.go", "package lib"},
	"lib plain":   {"lib/plain.go", "//go:build !extra\n\npackage lib"},
	"lib extra":   {"lib/extra.go", "//go:build extra\n\npackage lib"},
	"simple lib":  {"simple/simple.go", "package simple"},
	"early start": {"early/early.go", "package early"},
	"late start":  {"late/late.go", "package late"},
}

var builds = [][]string{
	{"go", "run", "."},
	{"go", "run", "-tags=extra", "."},
	{"go", "test", "-vet=off", "-count=1", "-v", "."},
}

func TestFixesKeepTheOutput(t *testing.T) {
	t.Logf("seed %d", *seed)
	gctriage := harness.Gctriage(t)
	random := rand.New(rand.NewPCG(*seed, 0))
	programs := slices.Concat(startUpPrograms(random), capacityPrograms(random), perBuildPrograms, orderPrograms)
	original := writeModule(t, programs)
	before := outputs(t, original)

	var report struct {
		Findings []struct{ File, Message string }
	}
	if err := json.Unmarshal(harness.Output(t, gctriage, "vet", "-C", original, "--format=json"), &report); err != nil {
		t.Fatal(err)
	}
	found := map[string][]string{}
	for _, f := range report.Findings {
		found[f.File] = append(found[f.File], f.Message)
	}
	for i := range programs {
		if found[fileName(i)] == nil {
			t.Errorf("no finding in\n%s", source(t, original, i))
		}
	}

	for name, command := range map[string][]string{
		"gctriage":           {gctriage, "vet", "--fix"},
		"gctriage with tags": {gctriage, "vet", "--fix", "--tags=extra"},
		"go vet":             {"go", "vet", "-vettool=" + gctriage, "-fix", "./..."},
	} {
		t.Run(name, func(t *testing.T) {
			fixed := writeModule(t, programs)
			if out := runIn(t, fixed, command...); strings.Contains(out, "would not compile") {
				t.Errorf("a fix was offered that does not compile:\n%s", out)
			}
			for i, p := range programs {
				if text := source(t, fixed, i); p.safe && text == source(t, original, i) {
					t.Errorf("got %q, want a fix in\n%s\nwith %q", found[fileName(i)], text, p.other)
				}
			}
			for i, after := range outputs(t, fixed) {
				if got, want := firstDifference(after, before[i]); got != want {
					t.Errorf("%s: got %q, want %q", builds[i], got, want)
				}
			}
		})
	}
}

// firstDifference returns the first two lines that differ, or nothing.
func firstDifference(a, b string) (string, string) {
	x, y := strings.Split(a+"\nthe end", "\n"), strings.Split(b+"\nthe end", "\n")
	for i := range min(len(x), len(y)) {
		if x[i] != y[i] {
			return x[i], y[i]
		}
	}
	return "", ""
}

func source(t *testing.T, dir string, i int) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(dir, fileName(i)))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func fileName(i int) string { return fmt.Sprintf("p%03d.go", i) }

func writeModule(t *testing.T, programs []program) string {
	t.Helper()
	files := map[string]string{}
	other := map[string]string{"test": "func TestMain(*testing.M) { main() }\n"}
	calls := ""
	for i, p := range programs {
		number := strings.NewReplacer("§", fmt.Sprint(i))
		files[fileName(i)] = withImports("package main", number.Replace(p.code))
		for _, key := range slices.Sorted(maps.Keys(p.other)) {
			other[key] += number.Replace(p.other[key]) + "\n"
		}
		calls += number.Replace("try(§, run§)\n")
	}
	for key, code := range other {
		files[places[key].path] = withImports(places[key].header, code)
	}
	files["main.go"] = withImports("package main", "func main() {\n"+calls+"}\n"+`
func try(n int, run func()) {
	defer func() { fmt.Println(" end of", n, recover()) }()
	run()
}

func note[T any](name string, v T) T { fmt.Println(name, v); return v }`)
	files["go.mod"] = "module generated\n\ngo 1.26\n"

	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

var importable = strings.Fields(`fmt net/url os regexp slices strconv strings testing
	generated/lib generated/simple generated/early generated/late`)

var qualifier = regexp.MustCompile(`\b([a-z]+)\.[A-Z]`)

func withImports(header, code string) string {
	used := map[string]bool{}
	for _, match := range qualifier.FindAllStringSubmatch(code, -1) {
		used[match[1]] = true
	}
	for _, path := range importable {
		if used[filepath.Base(path)] {
			header += fmt.Sprintf("\nimport %q", path)
		}
	}
	return header + "\n\n" + code + "\n"
}

// outputs returns what each build prints.
func outputs(t *testing.T, dir string) (all []string) {
	t.Helper()
	timing := regexp.MustCompile(`(?m)^ok\s.*$`)
	for _, command := range builds {
		all = append(all, timing.ReplaceAllString(runIn(t, dir, command...), ""))
	}
	return all
}

func runIn(t *testing.T, dir string, command ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", command, err, out)
	}
	return string(out)
}
