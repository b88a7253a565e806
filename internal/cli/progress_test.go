package cli

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestProgressInAPipeIsPlainAndRare(t *testing.T) {
	var out strings.Builder
	p := (&app{stderr: &out}).newProgress()
	p.show("first\x1b[2J")
	p.show("second")
	p.shown = p.shown.Add(-pipedInterval)
	p.show("third")
	p.clear()
	if got, want := out.String(), `first\x1b[2J`+"\nthird\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestProgressOnATerminalIsOneLine(t *testing.T) {
	var out strings.Builder
	p := (&app{stderr: &out}).newProgress()
	p.terminal = true
	p.show(strings.Repeat("決", 60))
	p.show("second")
	p.clear()
	got := out.String()
	if strings.Count(got, "決") != statusWidth/2 || !strings.Contains(got, "second") || strings.Contains(got, "\n") ||
		!strings.HasSuffix(got, "\x1b[2K\r") {
		t.Errorf("got %q", got)
	}
}

func TestOnlySlowWorkHasAStatus(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for length, want := range map[time.Duration]bool{quietTime / 2: false, 2 * quietTime: true} {
			var out strings.Builder
			p := (&app{stderr: &out}).newProgress()
			p.terminal = true
			done := p.during("Reading")
			time.Sleep(length)
			done()
			if strings.Contains(out.String(), "Reading (1 s)") != want {
				t.Errorf("after %v: got %q", length, out.String())
			}
		}
	})
}
