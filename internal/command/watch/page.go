package watch

import (
	_ "embed"
	"fmt"
	"io"
	"slices"

	"github.com/gctriage/gctriage/internal/document"
	"github.com/gctriage/gctriage/internal/html/chart"
	"github.com/gctriage/gctriage/internal/report"

	"github.com/gctriage/gctriage/internal/html"
)

//go:embed page.html
var pageText string

var pageTemplate = html.NewTemplate(pageText)

// A Snapshot is what the page shows at one moment.
type Snapshot struct {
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
	// Folder is where captures go, or empty. Captures are those of this watch that are still in it.
	Folder   string
	Captures []Saved
}

// A Watched process comes with a number that it keeps.
type Watched struct {
	ID int
	*report.Process
}

type watchView struct {
	Snapshot
	Tone    document.Tone
	Listed  []html.Listed
	Process *html.ProcessView
}

// liveDetail keeps a page that is sent each second to a few hundred kilobytes.
const liveDetail = chart.FullDetail / 5

// Write writes the page.
func (v Snapshot) Write(w io.Writer) error {
	tones := map[State]document.Tone{Live: document.Good, Stale: document.Doubtful, Ended: document.Doubtful}
	view := watchView{Snapshot: v, Tone: tones[v.State]}
	view.Events = slices.Clone(v.Events)
	slices.Reverse(view.Events)
	for _, p := range v.Processes {
		view.Listed = append(view.Listed, html.Listed{Process: p.Process, ID: fmt.Sprint(p.ID)})
	}
	title := fmt.Sprintf("%s: %s", v.Source, v.State)
	if v.Shown != nil {
		id := fmt.Sprintf("p%d", v.Shown.ID)
		view.Process = html.ViewProcess(id, v.Shown.Process, v.WhatIf,
			html.ViewTimeline(id+"-time", chart.NewTimeline(v.Shown.Summary, liveDetail)))
		title += ", " + string(v.Shown.Verdict)
	}
	return html.Page{Title: title, Live: true}.Write(w, pageTemplate, view)
}
