package vet

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/capture/evidence"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/source"
)

// The lab is a small wasteful server, with a profile taken on another machine.
const lab = "testdata/lab"

func readProfile(t *testing.T, path string) *Profile {
	t.Helper()
	recordings, err := source.Read(t.Context(), evidence.Set{Items: []evidence.Item{evidence.File(path)}})
	if err != nil {
		t.Fatal(err)
	}
	p, err := NewProfile(recordings)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func labOptions(t *testing.T, dir string) Options {
	return Options{Dir: dir, Profile: readProfile(t, lab+"/allocs.pb.gz"), MinShare: 0.01}
}

func run(t *testing.T, opts Options) *Report {
	t.Helper()
	r, err := Run(t.Context(), opts)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func copyOf(t *testing.T, from string) string {
	t.Helper()
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(from)); err != nil {
		t.Fatal(err)
	}
	return dir
}

func rewrite(t *testing.T, path, old, replacement string) {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil || !strings.Contains(string(content), old) {
		t.Fatalf("%s lacks %q: %v", path, old, err)
	}
	if err := os.WriteFile(path, []byte(strings.Replace(string(content), old, replacement, 1)), 0o666); err != nil {
		t.Fatal(err)
	}
}

func places(r *Report) (list []string) {
	for _, f := range r.Findings {
		list = append(list, fmt.Sprintf("%d %s", f.Line, f.Rule))
	}
	return list
}

func TestLabRanking(t *testing.T) {
	t.Parallel()
	r := run(t, labOptions(t, lab))
	want := []string{
		"23 repeatedquery", "23 knownsize", "23 sprintfjoin", "24 loopconcat", "11 loopinvariant", "11 casefold",
		"12 hotline", "27 splitloop", "17 hotline", "6 pointerheavy", "36 hotline",
	}
	if got := places(r); !slices.Equal(got, want) {
		t.Fatalf("findings %q, want %q", got, want)
	}
	if got := *r.Findings[0].Share; got < 0.37 || got > 0.39 {
		t.Errorf("the first line has a share of %.3f, want 0.378", got)
	}
	if p := r.Profile; p.FindingsShare < 0.85*p.PackagesShare || p.FindingsShare > p.PackagesShare || p.Hidden == 0 || len(r.Notes) > 0 {
		t.Errorf("coverage %+v, notes %q", p, r.Notes)
	}
	if got, want := r.Findings[8].Message, "&Node{...} escapes to the heap because it is stored in sink (inlined at main.go:25)"; got != want {
		t.Errorf("the inlined line is explained as %q, want %q", got, want)
	}
	if got := r.Findings[9].Message; !strings.Contains(got, "next *Node, name string") || !strings.Contains(got, "flat.Groups") {
		t.Errorf("the linked nodes are explained as %q", got)
	}
}

func TestLabFixOnlyWhatIsHot(t *testing.T) {
	t.Parallel()
	opts := labOptions(t, copyOf(t, lab))
	opts.Mode = Diff
	patch := run(t, opts).Diff
	for text, want := range map[string]bool{"query := r.URL.Query()": true, "strings.Builder": true, "fmt.Appendf": false} {
		if strings.Contains(patch, text) != want {
			t.Errorf("the patch has %q: %t, want %t", text, !want, want)
		}
	}
	opts.Mode = Fix
	run(t, opts)
	if again := run(t, opts); len(again.Changed) > 0 || len(again.Profile.Stale) != 1 {
		t.Errorf("a second run changed %q, and found %q stale", again.Changed, again.Profile.Stale)
	}
}

func TestSourceThatDoesNotMatch(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ name, old, new, first string }{
		{"moved", "package main\n", "package main\n\n\n", "25 repeatedquery"},
		{"edited", `m[it.Title] = fmt.Sprintf("%s^%s", it.Title, r.URL.Query().Get("q"))`, "m[it.Title] = it.Title", "18 hotline"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			opts := labOptions(t, copyOf(t, lab))
			rewrite(t, filepath.Join(opts.Dir, "main.go"), c.old, c.new)
			opts.Mode = Diff
			r := run(t, opts)
			if places(r)[0] != c.first || r.Diff != "" || !strings.Contains(r.Notes[0], "does not match the profile in main.go") {
				t.Errorf("findings %q, want %q first; notes %q; patch %q", places(r), c.first, r.Notes, r.Diff)
			}
		})
	}
}

// The shop has methods, generics, closures, iterators and deferred calls, none
// of which may look like a mismatch.
func TestTrimmedProfileOfSeveralPackages(t *testing.T) {
	t.Parallel()
	const shop = "testdata/shop"
	path := filepath.Join(t.TempDir(), "heap.pb.gz")
	// Trimming only these packages leaves the standard library's build cached.
	root, _ := filepath.Abs(shop)
	cmd := exec.CommandContext(t.Context(), "go", "run", "-gcflags=./...=-trimpath="+root+"=>example.com/shop@v1.0.0", "./cmd/shop", path)
	cmd.Dir = shop
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	opts := Options{Dir: shop, Profile: readProfile(t, path), MinShare: 0.01}
	r := run(t, opts)
	if len(r.Notes) > 0 {
		t.Errorf("notes %q", r.Notes)
	}
	var text strings.Builder
	for _, f := range r.Findings {
		fmt.Fprintln(&text, f.File, f.Rule, f.Message)
	}
	for _, want := range []string{
		"store/store.go pointerheavy byID is a map[int]*Player",
		"store/store.go hotline the call of strings.Repeat allocates",
		"cmd/shop/main.go hotline &store.Player{...} escapes to the heap because it is stored in",
		"store/store.go hotline make([]T, n)",
	} {
		if !strings.Contains(text.String(), want) {
			t.Errorf("no finding %q in\n%s", want, &text)
		}
	}
	if strings.Contains(text.String(), "admins") || strings.Contains(text.String(), "sprintfjoin") {
		t.Errorf("cold findings in\n%s", &text)
	}

	opts.Patterns, opts.Sort = []string{"./cmd/shop"}, ByObjects
	if r := run(t, opts); r.Profile.PackagesShare > 0.8 || slices.Contains(places(r), "18 hotline") {
		t.Errorf("main is charged for its other package: %s of the objects, in %q", units.Percent(r.Profile.PackagesShare), places(r))
	}
	opts.Dir, opts.Patterns = lab, nil
	if r := run(t, opts); r.Profile != nil && len(r.Profile.Stale) == 0 || len(r.Notes) == 0 {
		t.Errorf("another program's profile passes: %+v, notes %q", r.Profile, r.Notes)
	}
}

func TestProfileChoice(t *testing.T) {
	heap := func(bytes units.Bytes, delta bool) recording.HeapProfile {
		amount := recording.Amount{Bytes: bytes, Objects: 1}
		h := recording.HeapProfile{HasAllocated: true, HasInUse: true, Samples: []recording.HeapSample{{Allocated: amount, InUse: amount}}}
		if delta {
			h.Window = 1
		}
		return h
	}
	for _, c := range []struct {
		heaps            []recording.HeapProfile
		allocated, inUse units.Bytes
	}{
		{[]recording.HeapProfile{heap(1, false), heap(2, false)}, 2, 2},
		{[]recording.HeapProfile{heap(1, true), heap(2, false)}, 1, 2},
		{[]recording.HeapProfile{heap(2, false), heap(0, true)}, 2, 2},
		{[]recording.HeapProfile{heap(3, true)}, 3, 0},
	} {
		p, err := NewProfile([]*recording.Recording{{Heaps: c.heaps}})
		if err != nil {
			t.Fatal(err)
		}
		var got cost
		for _, s := range p.samples {
			got = got.plus(cost{s.Allocated, s.InUse})
		}
		if got.allocated.Bytes != c.allocated || got.inUse.Bytes != c.inUse || p.hasInUse != (c.inUse > 0) {
			t.Errorf("%+v: got %+v, want %d allocated and %d in use", c.heaps, got, c.allocated, c.inUse)
		}
	}
}

func TestExplain(t *testing.T) {
	t.Parallel()
	const file = "/srv/lab/main.go"
	sites := []Site{
		{"main.handler", file, 24, ""}, {"main.search", file, 12, ""}, {"main.newNode", file, 17, ""},
		{"main.handler", file, 19, "net/url.(*URL).Query"}, {"bufio.NewReader", "/go/src/bufio/bufio.go", 63, ""}, {"main.search", file, 30, ""},
	}
	want := []Explanation{
		{"appending to the string s", true}, {"append fills out", false},
		{"&Node{...} escapes to the heap because it is returned", false},
		{"the call of url.(*URL).Query allocates", false}, {}, {},
	}
	got, notes := Explain(t.Context(), lab, sites)
	for i, w := range want {
		if !strings.HasPrefix(got[i].Text, w.Text) || (got[i].Text == "") != (w.Text == "") || got[i].Fixable != w.Fixable {
			t.Errorf("%+v: got %+v, want %+v", sites[i], got[i], w)
		}
	}
	if len(notes) != 1 || !strings.Contains(notes[0], "does not match") {
		t.Errorf("notes %q, want one of a mismatch", notes)
	}

	broken := copyOf(t, lab)
	rewrite(t, filepath.Join(broken, "main.go"), "return out", "return missing")
	if got, notes := Explain(t.Context(), broken, sites); got[0].Text != "" || len(notes) != 1 || !strings.Contains(notes[0], "undefined: missing") {
		t.Errorf("broken source gives %+v, notes %q", got[0], notes)
	}
}
