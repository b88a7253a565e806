package report

import (
	"strings"
	"testing"

	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/capture/evidence"
	"github.com/gctriage/gctriage/internal/source"
	"github.com/gctriage/gctriage/internal/summary"
)

func TestSaysWhenSavedCPUMayNotShortenARun(t *testing.T) {
	recordings, err := source.Read(t.Context(), evidence.Set{Items: []evidence.Item{evidence.File("../model/testdata/gofmt.log")}})
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		name           string
		cores, assists float64
		want           bool
	}{
		{"one thread of work", 1.3, 0.05, true},
		{"both processors busy", 1.9, 0.05, false},
		{"held up by assists", 1.3, 0.5, false},
		{"mostly idle", 0.6, 0.05, false},
	} {
		s, err := summary.Build(recordings[0], summary.Options{Memory: 160 * units.MiB})
		if err != nil {
			t.Fatal(err)
		}
		s = s.With(summary.ProcessCPU, quantity.Exact(c.cores*s.Get(summary.Duration).Value, "rusage"))
		s = s.With(summary.AssistShare, quantity.Exact(c.assists, "gctrace"))
		p := Judge(s, Options{})
		if got := strings.Contains(strings.Join(p.Notes.Caveats(), " "), "spare processor"); p.Recommendation == nil || got != c.want {
			t.Errorf("%s: recommendation %v, caveats %q", c.name, p.Recommendation, p.Notes.Caveats())
		}
	}
}
