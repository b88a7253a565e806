package vet

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/document"
)

func text(t *testing.T, r *Report, details bool) string {
	t.Helper()
	var out strings.Builder
	if err := r.Text(&out, false, details); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestTheScreenShowsOrCountsEveryFinding(t *testing.T) {
	for _, c := range []struct{ findings, perLine int }{{0, 1}, {1, 1}, {4, 1}, {5, 1}, {9, 3}, {500, 1}, {500, 100}} {
		r := &Report{Packages: 1, Profile: &Coverage{Total: 1 << 30, Hidden: 7, fixableShare: 0.5}}
		for i := range c.findings {
			r.Findings = append(r.Findings, &Finding{
				Rule: "rule", File: strings.Repeat("directory/", 5) + "a.go", Line: 1 + i/c.perLine, Fixable: true,
				Message: strings.Repeat("word ", 30), Source: strings.Repeat("決", 200),
				Share: new(0.01), Bytes: new(units.MiB), Objects: new(int64(1)),
			})
		}
		const tag = "[rule,"
		brief := text(t, r, false)
		for line := range strings.SplitSeq(brief, "\n") {
			if document.Clip(line, 80) != line || strings.Count(brief, "\n") > document.ScreenLines {
				t.Fatalf("%+v: too wide or too long:\n%s", c, brief)
			}
		}
		var counted int
		if _, rest, cut := strings.Cut(brief, "Not shown"); cut {
			if _, err := fmt.Sscan(rest, &counted); err != nil {
				t.Fatal(err)
			}
		}
		if shown := strings.Count(brief, tag); shown+counted != c.findings || shown == 0 && c.findings > 0 {
			t.Errorf("%+v: %d are shown and %d counted:\n%s", c, shown, counted, brief)
		}
		if got := strings.Count(text(t, r, true), tag); got != c.findings {
			t.Errorf("%+v: the details have %d", c, got)
		}
		r.Profile = nil
		if got := strings.Count(text(t, r, false), tag); got != c.findings {
			t.Errorf("%+v: the unranked list has %d", c, got)
		}
	}
}

func TestOtherPackagesAreMentionedWhereTheyMatter(t *testing.T) {
	for share, want := range map[float64]string{0.91: "", 0.89: "11% of the profile is outside these packages."} {
		if got := (&Coverage{PackagesShare: share}).outside(); got != want {
			t.Errorf("with %v: got %q, want %q", share, got, want)
		}
	}
}

func TestProgressCountsThePackages(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	var steps []string
	r := run(t, Options{Dir: "testdata/shop", Progress: func(status string) {
		mu.Lock()
		defer mu.Unlock()
		steps = append(steps, status)
	}})
	last := fmt.Sprintf("checking packages: %[1]d of %[1]d done", r.Packages)
	if !strings.HasPrefix(steps[0], "loading") || !slices.Contains(steps, last) {
		t.Errorf("got %q", steps)
	}
}
