package fleet_test

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/command/fleet"
	"github.com/gctriage/gctriage/internal/document"
	"github.com/gctriage/gctriage/internal/report/layout"
)

func oneLine(d document.Document) string { return strings.Join(strings.Fields(d.String()), " ") }

func TestSmallFleetIsOneScreen(t *testing.T) {
	r, err := survey(t, server{}, fleet.Options{})
	if err != nil {
		t.Fatal(err)
	}
	screen := r.Document(25).Brief()
	lines := regexp.MustCompile(
		`(?m)^  leaking +at risk +reaches its limit in about .*\n  busy +tune .* MiB more\n  =cmd`)
	if !lines.MatchString(screen.String()) || !strings.Contains(oneLine(screen), "Not listed 1 healthy.") {
		t.Errorf("want a line for each of three services, and the fourth counted:\n%s", screen)
	}
	verdict := layout.Verdict(&r.Services[0].Process)
	if !strings.Contains(screen.String(), verdict.String()) || strings.Count(r.Document(0).String(), "\nleaking:") != 1 {
		t.Errorf("want the worst service's whole verdict, once:\n%s", r.Document(0))
	}
	// With a verdict of the usual 14 lines, that is one screen.
	if added := screen.Height() - verdict.Height(); added > document.ScreenLines-14 {
		t.Errorf("got %d lines besides the verdict:\n%s", added, screen)
	}
}

func TestLargeFleetIsBoundedByTop(t *testing.T) {
	small, err := survey(t, server{}, fleet.Options{})
	if err != nil {
		t.Fatal(err)
	}
	r := small
	r.Services = nil
	for _, s := range small.Services {
		for range 500 {
			s.Name = fmt.Sprintf("%s-%d", strings.Repeat("a-long-name-", 5), len(r.Services))
			r.Services = append(r.Services, s)
		}
	}
	r.Notes = append([]string{"Short.", strings.Repeat("A long warning. ", 500)}, r.Notes...)
	// Besides the lines and the verdict: the title, what is not listed, the total, notes, a command, and gaps.
	const others = 22
	for top, notListed := range map[int]string{
		1: "1,499 more to look at, 499 of them at risk", 25: "1,475 more to look at, 475 of them at risk",
		600: "900 more to look at (--top 0 lists them); 500 healthy", 0: "Not listed 500 healthy.",
	} {
		screen, listed := r.Document(top).Brief(), cmp.Or(top, 1500)
		if most := listed + others + layout.Verdict(&r.Services[0].Process).Height(); screen.Height() > most {
			t.Errorf("--top %d: got %d lines, want at most %d", top, screen.Height(), most)
		}
		lastName := fmt.Sprintf("-%d ", listed-1)
		for _, want := range []string{notListed, "Short. The full report has 2 more notes", lastName} {
			if !strings.Contains(oneLine(screen), want) {
				t.Errorf("--top %d: no %q", top, want)
			}
		}
		for line := range strings.Lines(screen.String()) {
			if utf8.RuneCountInString(strings.TrimSuffix(line, "\n")) > 80 {
				t.Errorf("--top %d: line too wide: %s", top, line)
			}
		}
	}
	whole := oneLine(r.Document(1))
	if strings.Count(whole, "A long warning.") != 500 || strings.Count(whole, " heap-growth ≈") != 500 {
		t.Error("the details lack the long note, or a service at risk")
	}
}

func TestAGainIsGivenOnlyWhereItIsKnown(t *testing.T) {
	for _, test := range []struct {
		guessed   bool
		low, high float64
		line, sum string
	}{
		{false, 0.2, 0.8, "saves about 0.4 cores, for 120 MiB more", "0.8 cores, predicted, for 240 MiB more"},
		{false, 0.2, 0.9, "fewer collections, for 120 MiB more", ""},
		{false, -0.1, 0.5, "fewer collections, for 120 MiB more", ""},
		{true, 0.2, 0.8, "fewer collections, for 120 MiB more", ""},
	} {
		r, err := survey(t, server{}, fleet.Options{})
		if err != nil {
			t.Fatal(err)
		}
		for i := 1; i <= 2; i++ {
			s := &r.Services[i]
			s.Cost.Guessed, s.MemoryAdded = test.guessed, new(quantity.Exact(120*mib, ""))
			s.CoresSaved = new(quantity.Between(0.4, test.low, test.high, quantity.Predicted, ""))
		}
		screen := oneLine(r.Document(25).Brief())
		if strings.Count(screen, test.line) != 2 || !strings.Contains(screen, test.sum) ||
			strings.Contains(screen, "Total") != (test.sum != "") {
			t.Errorf("%+v: got\n%s", test, r.Document(25).Brief())
		}
	}
}

func TestProgressNamesEachStep(t *testing.T) {
	var said []string
	if _, err := survey(t, server{}, fleet.Options{Progress: func(s string) { said = append(said, s) }}); err != nil {
		t.Fatal(err)
	}
	if len(said) != 16 || said[0] != "Step 1 of 12: finding services" || said[15] != "Judging service 4 of 4" {
		t.Errorf("got %q", said)
	}
}
