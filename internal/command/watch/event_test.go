package watch

import (
	"fmt"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/gctriage/gctriage/internal/rules"
)

func TestEventOnATerminal(t *testing.T) {
	at := time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	finding := Event{
		At: at, Process: strings.Repeat("pod", 40), Rule: "small-heap-churn", Severity: rules.Critical,
		Text: strings.Repeat("Much text. ", 40) + "\x1b[2J", Advice: "Do this.",
	}
	text := func(e Event, styled bool) string {
		var out strings.Builder
		if err := e.WriteText(&out, styled); err != nil {
			t.Fatal(err)
		}
		return out.String()
	}
	plain := text(finding, false)
	if !strings.HasPrefix(plain, "03:04:05   small-heap-churn: CRITICAL\n") ||
		!strings.HasSuffix(plain, " Do this.\n") || strings.Contains(plain, "\x1b") || strings.Contains(plain, "\n\n") {
		t.Errorf("got:\n%s", plain)
	}
	for line := range strings.SplitSeq(plain, "\n") {
		if utf8.RuneCountInString(line) > 80 {
			t.Errorf("line too wide: %s", line)
		}
	}
	if got := text(finding, true); !strings.Contains(got, "\x1b[1;31mCRITICAL") {
		t.Errorf("got %q, want the severity in red", got)
	}
	if got, want := text(Event{At: at, Text: "News."}, false), "03:04:05   News.\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestStatusFollowsTheWatch(t *testing.T) {
	w := New(Config{Name: "app", Window: time.Hour, Announce: func(Event) {}})
	now := time.Now()
	w.now = func() time.Time { return now }
	want := func(start string) {
		t.Helper()
		if got := w.Status(); !strings.HasPrefix(got, start) {
			t.Errorf("got %q, want it to begin with %q", got, start)
		}
	}
	want("No GC line yet")
	fmt.Fprint(w.Log(), cycle(1, 1, 0.1), cycle(2, 2, 300))
	want("Reading.")
	w.Refresh()
	want("CRITICAL so far.")
	now = now.Add(time.Hour)
	w.Refresh()
	want("The data is stale")
}
