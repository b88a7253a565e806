package watch

import (
	"fmt"
	"io"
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
	// Advice goes with a finding that needs action.
	Advice string
}

// Clock is the event's time of day.
func (e Event) Clock() string { return e.At.Format(time.TimeOnly) }

// Tone is the colour of the event's severity.
func (e Event) Tone() document.Tone { return layout.SeverityTone(e.Severity) }

// WriteText writes the event for a terminal of 80 columns, in colour if styled.
func (e Event) WriteText(w io.Writer, styled bool) error {
	field := document.Field{Label: e.Clock()}
	if e.Rule != "" {
		// The title is a document of its own, or a blank line would follow it.
		title := document.Title{Subject: e.Clock() + "   " + e.Rule, Status: string(e.Severity), Tone: e.Tone()}
		if err := (document.Document{title}).Text(w, styled); err != nil {
			return err
		}
		field.Label = ""
	}
	if e.Process != "" {
		field.Lines = []string{e.Process + ":"}
	}
	field.Lines = append(field.Lines, e.Text)
	if e.Advice != "" {
		field.Lines = append(field.Lines, e.Advice)
	}
	return document.Document{field}.Text(w, styled)
}

// String is the event as one line for a log.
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
