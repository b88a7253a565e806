package html

import (
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/gctriage/gctriage/internal/document"
	"github.com/gctriage/gctriage/internal/html/chart"
	"github.com/gctriage/gctriage/internal/report"
	"github.com/gctriage/gctriage/internal/rules"
)

// Watch is the page of watch, at one moment.
type Watch struct {
	Source string
	State  State
	// Status says in a sentence how the source is doing.
	Status string
	// Processes are newest first. Shown is one of them, or nil, and Pinned says
	// that the reader chose it.
	Processes []Watched
	Shown     *Watched
	Pinned    bool
	WhatIf    *chart.WhatIf
	// Events are oldest first.
	Events []Event
}

// Watched is a process, with a number that it keeps.
type Watched struct {
	ID int
	*report.Process
}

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
func (e Event) Tone() document.Tone { return severityTones[e.Severity] }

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

type watchView struct {
	Watch
	Tone    document.Tone
	Listed  []listedProcess
	Process *processView
}

// liveDetail keeps a page that is sent each second to a few hundred kilobytes.
const liveDetail = chart.FullDetail / 5

// Write writes the page.
func (v Watch) Write(w io.Writer) error {
	view := watchView{Watch: v, Tone: map[State]document.Tone{Live: document.Good, Stale: document.Doubtful, Ended: document.Doubtful}[v.State]}
	view.Events = slices.Clone(v.Events)
	slices.Reverse(view.Events)
	for _, p := range v.Processes {
		view.Listed = append(view.Listed, listedProcess{p.Process, fmt.Sprint(p.ID)})
	}
	title := fmt.Sprintf("%s: %s", v.Source, v.State)
	if v.Shown != nil {
		id := fmt.Sprintf("p%d", v.Shown.ID)
		view.Process = viewProcess(id, v.Shown.Process, v.WhatIf, viewTimeline(id+"-time", chart.NewTimeline(v.Shown.Summary, liveDetail)))
		title += ", " + string(v.Shown.Verdict)
	}
	return page{Title: title, layout: "watch", body: view, Live: true}.write(w)
}
