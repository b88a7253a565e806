//go:build linux

package heap_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/gctriage/gctriage/e2e/planted"
)

// What gctriage heap promises.
const (
	totalError  = 0.001
	holderError = 0.01
	leastTyped  = 0.9
)

// names is what an executable tells of its variables.
type names string

const (
	dwarf    names = "dwarf"
	symbols  names = "symbols"
	stripped names = "stripped"
)

func (n names) flags() []string {
	return map[names][]string{symbols: {"-ldflags=-w"}, stripped: {"-ldflags=-s -w"}}[n]
}

// check holds a report against what was planted.
func check(t *testing.T, r planted.Report, truth planted.Truth, n names) {
	t.Helper()
	checkTotals(t, r, truth)
	for _, p := range truth.Holders {
		if n != dwarf {
			p.Path = p.Path[:1] // fields have no names
		}
		if got := r.Find(p, n != stripped); planted.Error(got.Bytes, p.Bytes) > holderError {
			t.Errorf("%s %s: got %.0f bytes in %q, want %.0f", p.Root, p.Path, got.Bytes, got.Name, p.Bytes)
		}
	}
	checkFindings(t, r, truth, n)
	if typed := r.Value("typed_share"); n == dwarf && !(typed >= leastTyped) {
		t.Errorf("got %.3f of the bytes typed, want %v", typed, leastTyped)
	}
	if t.Failed() {
		t.Logf("the report:\n%snotes: %q", describe(r), r.Notes)
	}
}

func checkTotals(t *testing.T, r planted.Report, truth planted.Truth) {
	t.Helper()
	live := r.Value("live_heap_bytes")
	if planted.Error(live, truth.Live) > totalError {
		t.Errorf("got %.0f live bytes, want %.0f", live, truth.Live)
	}
	if got := r.Value("heap_objects"); planted.Error(got, truth.Objects) > totalError {
		t.Errorf("got %.0f objects, want %.0f", got, truth.Objects)
	}
	if got := r.Value("garbage_bytes"); truth.Garbage > 0 && planted.Error(got, truth.Garbage) > holderError {
		t.Errorf("got %.0f bytes of garbage, want %.0f", got, truth.Garbage)
	}
	var held, typed float64
	for _, h := range r.Holders {
		held += h.Bytes
	}
	for _, row := range r.Types {
		typed += row.Bytes
	}
	if held != live || typed != live {
		t.Errorf("got %.0f bytes by holder and %.0f by type, want %.0f of each", held, typed, live)
	}
}

func checkFindings(t *testing.T, r planted.Report, truth planted.Truth, n names) {
	t.Helper()
	found := map[string]string{}
	for _, text := range r.Findings {
		var f struct{ Rule string }
		if err := json.Unmarshal(text, &f); err != nil {
			t.Fatal(err)
		}
		found[f.Rule] += string(text)
		wanted := slices.ContainsFunc(truth.Holders, func(p planted.Plant) bool { return p.Finding == f.Rule })
		// Any heap with many objects may be costly to mark.
		if !wanted && f.Rule != "costly-mark" {
			t.Errorf("got a finding that was not planted: %s", text)
		}
	}
	for _, p := range truth.Holders {
		// Without DWARF a variable has no type, so that its waste may not be seen.
		if p.Finding != "" && (n == dwarf || p.Root != "global") && !strings.Contains(found[p.Finding], p.Path[0]) {
			t.Errorf("got %q, want a %s finding that names %s", found[p.Finding], p.Finding, p.Path[0])
		}
	}
}

func describe(r planted.Report) (text string) {
	for _, h := range r.Holders[:min(len(r.Holders), 24)] {
		text += fmt.Sprintf("%10.0f %s %s %s\n", h.Bytes, h.Root, h.Name, h.Type)
	}
	return text
}
