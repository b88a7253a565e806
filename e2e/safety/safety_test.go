// Package safety_test runs a few workloads on gctriage's advice, under limits
// that the kernel enforces. The benchmark in bench/safety does the running.
package safety_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/gctriage/gctriage/e2e/internal/harness"
)

// leastCut is the factor by which the advice must cut a workload's cycles. The
// others may get no advice, so long as they live.
var leastCut = map[string]int{"steady": 4}

// sample and outcome are what these tests read of the benchmark's results.
type sample struct {
	Setting string
	Runs    []struct {
		Ending string
		Result struct{ Cycles int }
	}
}

type outcome struct {
	Workload         struct{ Name string }
	Default, Advised *sample
	Error            string
}

func TestAdviceUnderTheKernel(t *testing.T) {
	for _, o := range benchmark(t) {
		t.Run(o.Workload.Name, func(t *testing.T) {
			if o.Error != "" {
				t.Fatal(o.Error)
			}
			before := o.Default.mostCycles(t)
			after := before
			if o.Advised != nil {
				after = o.Advised.mostCycles(t)
			}
			if cut := leastCut[o.Workload.Name]; after*cut > before {
				t.Errorf("got %d cycles for %d on the advice %+v, want %d times fewer", after, before, o.Advised, cut)
			}
		})
	}
}

// mostCycles fails the test unless every run finished.
func (s *sample) mostCycles(t *testing.T) (cycles int) {
	t.Helper()
	for i, run := range s.Runs {
		if run.Ending != "finished" {
			t.Fatalf("%s: run %d of %d was %s, want it to finish", s.Setting, i+1, len(s.Runs), run.Ending)
		}
		cycles = max(cycles, run.Result.Cycles)
	}
	return cycles
}

func benchmark(t *testing.T) (outcomes []outcome) {
	harness.Require(t, "docker")
	workloads, err := filepath.Abs("testdata/workloads.json")
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	// It is run and not imported, since its module has requirements of its own.
	// One at a time: beside another, a workload marks for longer, and its count of cycles changes.
	cmd := exec.Command("go", "run", "./safety", "-workloads", workloads, "-dir", dir, "-repeats=2", "-parallel=1")
	cmd.Dir = filepath.Join(harness.Root(t), "bench")
	// It fails on a kill too, which the outcomes tell more of.
	printed, runErr := cmd.CombinedOutput()
	t.Logf("%s", printed)
	text, err := os.ReadFile(filepath.Join(dir, "outcomes.json"))
	if err == nil {
		err = json.Unmarshal(text, &outcomes)
	}
	if err != nil || len(outcomes) == 0 {
		t.Fatalf("got no outcomes: %v; the benchmark: %v", err, runErr)
	}
	return outcomes
}
