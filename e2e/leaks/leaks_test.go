// Package leaks_test observes services that leak, and one that does not.
package leaks_test

import (
	"encoding/json"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/gctriage/gctriage/e2e/internal/harness"
)

type finding struct{ Rule, Message string }

func TestLeaksAreNamed(t *testing.T) {
	gctriage, service := harness.Gctriage(t), harness.Build(t, "github.com/gctriage/gctriage/e2e/leaks/service")
	for leak, want := range map[string]finding{
		"heap":       {"heap-growth", "main.logIn"},
		"goroutines": {"goroutine-leak", "main.awaitReply"},
		"nothing":    {},
	} {
		t.Run(leak, func(t *testing.T) {
			t.Parallel()
			address := harness.FreeAddress(t)
			harness.Serve(t, exec.Command(service, "-listen", address, "-leak", leak), address)
			out := harness.Output(t, gctriage, "analyze", "--memory=1GiB", "--duration=15s", "--format=json", address)
			var report struct {
				Processes []struct {
					Findings       []finding
					Checked        []string
					Recommendation *struct{ GOGC int }
				}
			}
			if err := json.Unmarshal(out, &report); err != nil || len(report.Processes) != 1 {
				t.Fatalf("got %v, want a report on one process:\n%s", err, out)
			}
			p := report.Processes[0]
			leaks := slices.DeleteFunc(slices.Clone(p.Findings), func(f finding) bool {
				return f.Rule != "heap-growth" && f.Rule != "goroutine-leak"
			})
			switch {
			case !slices.Contains(p.Checked, "heap_growth") || !slices.Contains(p.Checked, "goroutine_growth"):
				t.Errorf("it checked only %q", p.Checked)
			case want.Rule == "":
				if len(leaks) > 0 {
					t.Errorf("got %+v, want no leak", leaks)
				}
			case len(leaks) != 1 || p.Findings[0].Rule != want.Rule || !strings.Contains(leaks[0].Message, want.Message):
				t.Errorf("got %+v, want %+v first, and no other leak", p.Findings, want)
			case p.Recommendation != nil:
				t.Errorf("got the setting %+v for a leak", p.Recommendation)
			}
		})
	}
}
