package layout

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/gctriage/gctriage/internal/document"
	"github.com/gctriage/gctriage/internal/fixture"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/report"
	"github.com/gctriage/gctriage/internal/rules"
)

func analysed(t *testing.T, service fixture.Service) *report.Process {
	t.Helper()
	r, err := report.Analyze([]*recording.Recording{service.Recording()}, report.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return &r.Processes[0]
}

func flat(d document.Document) string { return strings.Join(strings.Fields(d.String()), " ") }

func TestAFullScreenFitsAndLosesNothing(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		var said []string
		prose := func(most int) string {
			from := len(said)
			for range 1 + random.IntN(most) {
				said = append(said, fmt.Sprintf("Fact %d%s.", len(said), strings.Repeat(" word", random.IntN(30))))
			}
			return strings.Join(said[from:], " ")
		}
		p := analysed(t, fixture.Service{})
		p.Name, p.Findings = strings.Repeat("long/path", random.IntN(15)), nil
		for i := range 1 + random.IntN(8) {
			p.Findings = append(p.Findings, rules.Finding{
				Rule: fmt.Sprint("rule-", i), Severity: rules.Critical, Headline: fmt.Sprintf("Headline %d.", i),
				Message: prose(12), Advice: prose(8),
			})
		}
		for range random.IntN(6) {
			p.Notes.Add(report.OnInput, "%s", prose(2))
		}
		brief, whole := Process(p).Brief(), flat(Process(p))
		if brief.Height() > document.ScreenLines {
			t.Fatalf("the first screen has %d lines:\n%s", brief.Height(), brief)
		}
		for line := range strings.Lines(brief.String()) {
			if utf8.RuneCountInString(line) > 81 {
				t.Fatalf("a line is too wide: %q", line)
			}
		}
		for _, sentence := range said {
			if n := strings.Count(whole, sentence); n != 1 {
				t.Fatalf("%q appears %d times in:\n%s", sentence, n, Process(p))
			}
		}
		if len(p.Notes.On(report.OnInput)) > 0 && !strings.Contains(brief.String(), "\nNotes") {
			t.Fatalf("the screen hides that there are notes:\n%s", brief)
		}
	}
}

func TestAHugeMessageIsCutOnTheScreenAlone(t *testing.T) {
	p, huge := analysed(t, fixture.Service{}), strings.Repeat("word ", 2000)+"end."
	p.Findings = []rules.Finding{{Rule: "rule", Severity: rules.Critical, Message: huge, Advice: "Act."}}
	if brief := Process(p).Brief(); brief.Height() > document.ScreenLines || !strings.Contains(flat(brief), "Act.") {
		t.Errorf("the first screen is:\n%s", brief)
	}
	if !strings.Contains(flat(Process(p)), huge) {
		t.Error("the details lack the whole message")
	}
}

func TestAKillIsToldWithTheLeakBehindIt(t *testing.T) {
	rec := fixture.Service{Live: func(seconds float64) float64 { return 30 + max(0, seconds-600)/2 }, Rate: 20, Cycles: 100}.
		Recording()
	rec.Exits = []recording.Exit{{Cause: recording.OOMKilled, From: recording.Kernel}}
	r, err := report.Analyze([]*recording.Recording{rec}, report.Options{})
	if err != nil {
		t.Fatal(err)
	}
	screen := flat(Verdict(&r.Processes[0]))
	for text, want := range map[string]bool{
		"The kernel killed": true, "has risen steadily": true, "When it runs again, gctriage heap PID": true,
		"Ruled out": false, "[heap-growth]": false, "requests": false,
	} {
		if strings.Contains(screen, text) != want {
			t.Errorf("want %q to be there: %v; got %s", text, want, screen)
		}
	}
}
