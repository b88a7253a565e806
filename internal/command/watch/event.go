package watch

import (
	"fmt"
	"time"

	"github.com/gctriage/gctriage/internal/document"
	"github.com/gctriage/gctriage/internal/report/layout"
	"github.com/gctriage/gctriage/internal/rules"
)

// A State is how a watched source is doing.
type State string

// The states.
const (
	Waiting  State = "waiting"
	Live     State = "live"
	Stale    State = "stale"
	Ended    State = "ended"    // the input has, and the page is still served
	Finished State = "finished" // the watch itself has
)

// An Event is a finding as it arose, or news of the source.
type Event struct {
	At time.Time
	// Process is empty while there is only one. Rule is empty for news.
	Process, Rule string
	Severity      rules.Severity
	Text          string
}

// Clock is the event's time of day.
func (e Event) Clock() string { return e.At.Format(time.TimeOnly) }

// Tone is the colour of the event's severity.
func (e Event) Tone() document.Tone { return layout.SeverityTone(e.Severity) }

// String is the event as one line for a terminal.
func (e Event) String() string {
	line := e.Clock()
	if e.Process != "" {
		line += " " + e.Process + ":"
	}
	if e.Rule != "" {
		line += fmt.Sprintf(" %s (%s):", e.Rule, e.Severity)
	}
	return line + " " + e.Text
}
