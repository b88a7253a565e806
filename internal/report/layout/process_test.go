package layout

import (
	"strings"
	"testing"

	"github.com/gctriage/gctriage/internal/document"
	"github.com/gctriage/gctriage/internal/fixture"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/report"
)

func TestUnknownsGiveWayOnAFullFirstScreen(t *testing.T) {
	r, err := report.Analyze([]*recording.Recording{fixture.Service{}.Recording()}, report.Options{})
	if err != nil {
		t.Fatal(err)
	}
	p := &r.Processes[0]
	screen := func() document.Document { d, _ := firstScreen(p); return d }
	for p.Notes = nil; screen().Height() < screenLines || strings.Contains(screen().String(), "\nUnknown"); {
		p.Notes.Add(report.OnAdvice, "A caveat.")
		if screen().Height() > screenLines {
			t.Fatalf("the first screen has %d lines:\n%s", screen().Height(), screen())
		}
		whole := strings.Join(strings.Fields(Process(p).String()), " ")
		for _, unknown := range UnknownSentences(p) {
			if n := strings.Count(whole, unknown); n != 1 {
				t.Fatalf("with %d caveats, %q appears %d times", len(p.Notes.Caveats()), unknown, n)
			}
		}
	}
}
