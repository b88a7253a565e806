package rules

import (
	"slices"
	"strings"
	"testing"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/summary"
)

type scrapes = []recording.Scrape

// resident is a scrape of a heap of 200 MiB, with 20 MiB of the runtime's own. The sizes are MiB.
func resident(rss, idle, fragments, stacks units.Bytes) recording.Scrape {
	size := func(n units.Bytes) *units.Bytes { return new(n * units.MiB) }
	const released = 1000
	return recording.Scrape{
		From: recording.Prometheus, RSS: size(rss), Sys: size(220 + idle + fragments + stacks + released),
		HeapAlloc: size(200), HeapInUse: size(200 + fragments), StackInUse: size(stacks),
		HeapIdle: size(idle + released), HeapReleased: size(released),
	}
}

func TestUnexplainedRSSNamesTheTablesPart(t *testing.T) {
	mapped, old := resident(900, 0, 0, 0), resident(900, 0, 0, 0)
	mapped.FileRSS, old.GoVersion = new(670*units.MiB), "go1.14"
	for name, c := range map[string]struct {
		scene
		want string // empty where it must not fire
	}{
		"idle":          {scene{scrapes: scrapes{resident(900, 660, 0, 0)}}, "660 MiB is idle heap"},
		"fragmentation": {scene{scrapes: scrapes{resident(900, 0, 660, 0)}}, "660 MiB is fragmentation"},
		"idle heap that was returned later": {
			scene{scrapes: scrapes{resident(900, 660, 0, 0), resident(240, 0, 0, 0)}}, "660 MiB is idle heap",
		},
		"a third each":   {scene{scrapes: scrapes{resident(900, 220, 220, 0)}}, "No one part"},
		"returned pages": {scene{scrapes: scrapes{old}}, "Up to 680 MiB is pages that Go has returned"},
		"a peak between readings": {
			scene{
				scrapes: scrapes{resident(240, 0, 0, 0)},
				keys:    keys{summary.PeakRSS: 900 * mib, summary.OutsideGo: 680 * mib},
			},
			"680 MiB is outside the Go runtime",
		},
		"stacks": {scene{scrapes: scrapes{resident(900, 0, 0, 660)}}, ""},
		"files":  {scene{scrapes: scrapes{mapped}}, ""},
	} {
		found, got := c.evaluate(t).Findings, ""
		if i := slices.IndexFunc(found, func(f Finding) bool { return f.Rule == unexplainedRSS.ID }); i >= 0 {
			got = found[i].Message + " " + found[i].Advice
		}
		if !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
