package check

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/document"
	"github.com/gctriage/gctriage/internal/summary"
)

func TestTheFirstScreenHasTheFailureAndTheDetailsHaveAll(t *testing.T) {
	const processes, checks = 20, 50
	r := &Result{Notes: strings.Fields(strings.Repeat("doubt ", 40))}
	for i := range processes {
		p := Process{Name: fmt.Sprint("process", i), Passed: i < processes-1}
		for n := range checks {
			p.Checks = append(p.Checks, Check{
				Limit: Limit{Benchmark: fmt.Sprint("Benchmark", n), Key: summary.AllocationsPerRequest, Bound: Max,
					Value: 1},
				Actual: new(quantity.Exact(1, "test")), Passed: p.Passed || n < checks-1,
			})
		}
		r.Processes = append(r.Processes, p)
	}
	d := r.Document()
	screen := strings.Join(strings.Fields(d.Brief().String()), " ")
	for _, want := range []string{"1 did not pass: process19.", "breaks 1 of 50 limits",
		"FAIL Benchmark49:allocs/op just over 1"} {
		if !strings.Contains(screen, want) || d.Brief().Height() > document.ScreenLines {
			t.Errorf("want %q within one screen, got\n%s", want, d.Brief())
		}
	}
	if rows, notes := strings.Count(d.String(), ":allocs/op"), strings.Count(d.String(),
		"doubt"); rows != processes*checks ||
		notes != len(r.Notes) {
		t.Errorf("the whole report has %d rows and %d notes", rows, notes)
	}
}
