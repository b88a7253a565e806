package watch

import (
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
	if !strings.HasPrefix(plain, "03:04:05   small-heap-churn: CRITICAL\n") || !strings.HasSuffix(plain, " Do this.\n") ||
		strings.Contains(plain, "\x1b") || strings.Contains(plain, "\n\n") {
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
