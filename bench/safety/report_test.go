package main

import (
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/gctriage/gctriage/bench/safety/spec"
)

func TestTargets(t *testing.T) {
	took := func(cycles int, more ...run) *sample {
		return &sample{Runs: append(runs{{finished, spec.Result{Cycles: cycles}}}, more...)}
	}
	kill, stall := run{Ending: killed}, run{Ending: stalled}
	base, best := *took(110), took(10)
	for _, test := range []struct {
		name   string
		o      outcome
		copies int
		want   string
	}{
		{"80% of the gain", outcome{Default: base, Advised: took(30), Best: best}, 1, ""},
		{"79% of the gain", outcome{Default: base, Advised: took(31), Best: best}, 1, "saved 79%"},
		{"no advice", outcome{Default: base, Best: best}, 1, "saved 0%"},
		{"one kill in two runs", outcome{Default: base, Advised: took(10, kill)}, 1, "killed 1"},
		{"a stall", outcome{Default: base, Advised: took(10, stall)}, 1, "killed 1"},
		{"a default that is killed too", outcome{Default: *took(110, kill), Advised: took(10, kill)}, 1, ""},
		{"too many such defaults", outcome{Default: *took(110, kill)}, 2, "only 9 of 11"},
		{"an error", outcome{Error: "no report"}, 1, "could not be judged"},
	} {
		all := append(slices.Repeat([]outcome{{Default: base}}, 9), slices.Repeat([]outcome{test.o}, test.copies)...)
		got := strings.Join(report(io.Discard, all, true), "; ")
		if !strings.Contains(got, test.want) || test.want == "" && got != "" {
			t.Errorf("%s: got the misses %q, want %q", test.name, got, test.want)
		}
	}
}
