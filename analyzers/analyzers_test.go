package analyzers_test

import (
	"fmt"
	"go/format"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/diff"
	"golang.org/x/tools/go/analysis"

	"github.com/gctriage/gctriage/analyzers"
	"github.com/gctriage/gctriage/internal/command/vet"
)

const fixture = "testdata/tricky"

func TestSuiteIsValid(t *testing.T) {
	all := append(analyzers.Suite(), analyzers.PointerHeavy)
	if err := analysis.Validate(all); err != nil {
		t.Fatal(err)
	}
	for _, a := range all {
		if !strings.Contains(a.Doc, "\n\n\t") {
			t.Errorf("%s has no example", a.Name)
		}
	}
}

func TestFindings(t *testing.T) {
	t.Parallel()
	var got, want []string
	for _, f := range run(t, vet.Options{Dir: fixture, LongLived: true}).Findings {
		kind := map[bool]string{true: "fix", false: "advice"}[f.Fixable]
		got = append(got, fmt.Sprintf("%s:%d: %s %s\n", f.File, f.Line, f.Rule, kind))
	}
	for name, text := range sources(t, fixture) {
		for i, line := range strings.Split(text, "\n") {
			if _, list, ok := strings.Cut(line, "// want "); ok {
				for finding := range strings.SplitSeq(list, ", ") {
					want = append(want, fmt.Sprintf("%s:%d: %s\n", name, i+1, finding))
				}
			}
		}
	}
	slices.Sort(got)
	slices.Sort(want)
	if d := diff.Diff("want", []byte(strings.Join(want, "")), "got", []byte(strings.Join(got, ""))); d != nil {
		t.Errorf("%s", d)
	}
}

func TestFixesPreserveBehaviour(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(fixture)); err != nil {
		t.Fatal(err)
	}
	before := goCommand(t, fixture, "run", ".")
	report := run(t, vet.Options{Dir: dir, Mode: vet.Fix})
	for _, f := range report.Findings {
		if f.Fixable && !f.Fixed {
			t.Errorf("%s:%d: %s was not fixed", f.File, f.Line, f.Rule)
		}
	}
	if d := diff.Diff("before", before, "after", goCommand(t, dir, "run", ".")); d != nil {
		t.Errorf("the program's output changed:\n%s", d)
	}
	if again := run(t, vet.Options{Dir: dir, Mode: vet.Diff}); again.Diff != "" {
		t.Errorf("a second run changes:\n%s", again.Diff)
	}

	comments := regexp.MustCompile(`//.*|/\*.*\*/`)
	original, fixed := sources(t, fixture), sources(t, dir)
	for name, text := range fixed {
		if got, want := comments.FindAllString(text, -1), comments.FindAllString(original[name], -1); !slices.Equal(got, want) {
			t.Errorf("%s has the comments %q, want %q", name, got, want)
		}
		if formatted, err := format.Source([]byte(text)); err != nil || string(formatted) != text {
			t.Errorf("%s is not formatted: %v", name, err)
		}
	}
	for _, name := range []string{"generated.go", "names_test.go"} {
		if fixed[name] != original[name] {
			t.Errorf("%s was changed", name)
		}
	}
	for _, want := range []string{
		"var slugPattern2 =", "var slugReplacer2 =", "//go:noinline\nfunc slug(", "lowerTerm2 := strings.ToLower(term)\n",
		"// This comment stays with its loop.\n\tfor ", `show(q.Get("a"), q.Get("b"))`, "conv.Itoa(n) + conv.Itoa(n)",
	} {
		if all := fixed["rebuilt.go"] + fixed["invariant.go"] + fixed["query.go"] + fixed["renamed.go"]; !strings.Contains(all, want) {
			t.Errorf("the fixed source lacks %q", want)
		}
	}
}

func run(t *testing.T, opts vet.Options) *vet.Report {
	t.Helper()
	report, err := vet.Run(t.Context(), opts)
	if err != nil {
		t.Fatal(err)
	}
	if len(report.Notes) > 0 {
		t.Errorf("unexpected notes: %q", report.Notes)
	}
	return report
}

func goCommand(t *testing.T, dir string, args ...string) []byte {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "go", args...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("go %s: %v\n%s", strings.Join(args, " "), err, out)
	}
	return out
}

func sources(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(name) != ".go" {
			return err
		}
		content, err := os.ReadFile(filepath.Join(dir, name))
		files[name] = string(content)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}
