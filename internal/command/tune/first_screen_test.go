package tune

import (
	"context"
	"fmt"
	"maps"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/document"
)

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// wantOneScreen checks the size of the brief report, and that the whole one has each note once.
func wantOneScreen(t *testing.T, r *Result) (screen string) {
	t.Helper()
	d := r.Document()
	screen = d.Brief().String()
	if height := d.Brief().Height(); height > document.ScreenLines {
		t.Errorf("got %d lines, want at most %d:\n%s", height, document.ScreenLines, screen)
	}
	for line := range strings.Lines(screen) {
		if utf8.RuneCountInString(strings.TrimSuffix(line, "\n")) > 80 {
			t.Errorf("line too wide: %s", line)
		}
	}
	for _, note := range r.Notes {
		if n := strings.Count(oneLine(d.String()), oneLine(note)); n != 1 {
			t.Errorf("got %q %d times, want once:\n%s", note, n, d)
		}
	}
	return oneLine(screen)
}

func manyNotes(r *Result) {
	for i := range 20 {
		r.Notes = append(r.Notes, fmt.Sprintf("Note %d is long:%s.", i, strings.Repeat(" word", 40)))
	}
}

func TestLargestGainFitsTheScreen(t *testing.T) {
	p := typical()
	p.adjust = func(s gc.Setting, values map[Metric]float64) {
		maps.Copy(values, map[Metric]float64{Throughput: 90_000, Errors: 1000, LatencyP50: 0.011, LatencyP99: 0.111})
		if s != unchanged {
			maps.Copy(values, map[Metric]float64{Throughput: 60_000, Errors: 1500, LatencyP50: 0.022, LatencyP99: 0.222})
		}
	}
	r := p.tune(t, 1, usualOptions)
	r.Name = strings.Repeat("n", 255)
	manyNotes(r)
	screen := wantOneScreen(t, r)
	for _, want := range []string{
		"Set " + r.Recommendation.Setting.String(), "of its CPU, measured, for", "more memory", "requests/s gets worse",
		"errors gets worse", "Latency p50 gets worse", "Latency p99 gets " +
			"worse", "Peak RSS went from", "in stages: 200,",
		oneLine(r.Notes[0]), "more notes", "--details",
	} {
		if !strings.Contains(screen, want) {
			t.Errorf("no %q in:\n%s", want, r.Document().Brief())
		}
	}
}

func TestLargestFailureFitsTheScreen(t *testing.T) {
	p := typical()
	p.trouble = func(s gc.Setting) failure { return map[bool]failure{true: crashed}[s != unchanged] }
	long := strings.Repeat("output ", 23)
	resetting(p, 0, 5, func(context.Context) (resetResult, error) {
		return resetResult{problem: "exited with status 5", output: ": " + long + long + long}, nil
	})
	r := p.tune(t, 1, usualOptions)
	r.Name = strings.Repeat("n", 255)
	for i := range r.Candidates {
		r.Candidates[i].Reason += ": " + long
	}
	manyNotes(r)
	screen := wantOneScreen(t, r)
	if !strings.Contains(screen, "status 5") || !strings.Contains(screen, "exited with status 3") {
		t.Errorf("want both failures in:\n%s", r.Document().Brief())
	}
}

func TestWorth(t *testing.T) {
	change := func(m Metric, before, after float64, certain bool) Change {
		ratio := quantity.Exact(after/before, "")
		return Change{m, quantity.Exact(before, ""), quantity.Exact(after, ""), &ratio, certain}
	}
	cpu, memory := change(CPU, 2, 1.54, true), change(PeakRSS, 200*mib, 150*mib, true)
	rss := func(after float64, certain bool) Change { return change(PeakRSS, 100*mib, after*mib, certain) }
	for want, changes := range map[string][]Change{
		"Saves 23% of its CPU, measured, for 120 MiB more memory.":             {cpu, rss(220, true)},
		"Saves 23% of its CPU, measured, for perhaps 4 MiB more memory.":       {cpu, rss(104, false)},
		"Saves 23% of its CPU, measured, with no clear change in memory.":      {cpu, rss(102, false)},
		"Saves 23% of its CPU, measured, and uses 50 MiB less memory.":         {cpu, memory},
		"Saves 23% of its CPU, measured. Its cost in memory is unknown.":       {cpu},
		"Saves 50 MiB of memory (25%), measured, for 12% more CPU.":            {memory, change(CPU, 1, 1.12, true)},
		"Saves 50 MiB of memory (25%), measured, with no clear change in CPU.": {memory, change(CPU, 1, 0.9, false)},
		"Cuts its p99 latency by 50%, measured, and uses 50 MiB less " +
			"memory.": {change(LatencyP99, 2, 1, true), memory},
	} {
		if got := worth(changes); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
