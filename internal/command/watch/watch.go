// Package watch follows a running process. It keeps a bounded window of what
// the process says, analyses that again and again, and serves the result as a
// page.
//
// A log (log.go, file.go), a URL (poll.go) or a process id (pid.go) adds to the Watcher's
// processes. Each second, those that changed are analysed afresh, just as a file of the
// same window would be. The page (server.go) shows the latest results.
//
// With a folder for captures, each process's triggers (triggers.go, jumps.go) decide when
// one is due. It is then taken (capture.go) and kept (folder.go).
package watch

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/base/wait"
	"github.com/gctriage/gctriage/internal/capture/evidence"
	"github.com/gctriage/gctriage/internal/capture/trigger"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/report"
	"github.com/gctriage/gctriage/internal/rules"
	"github.com/gctriage/gctriage/internal/summary"
)

// Config says what is watched, and how.
type Config struct {
	// Name is the source's, for messages.
	Name    string
	Options report.Options
	// Window is how much of each process's past is kept, at the most.
	Window time.Duration
	// Announce is told of each finding as it arises, and of restarts and silences.
	Announce func(Event)
	// Captures is nil where none are to be taken. Cooldown is how long the same trouble
	// must wait for another.
	Captures *Folder
	Cooldown time.Duration
}

// Limits on what is kept, however long the watch lasts.
const (
	maxProcesses = 64
	maxEvents    = 100
	// maxCycles is for all processes together. They are analysed each second.
	maxCycles = 50_000
)

// A Watcher is safe for concurrent use.
type Watcher struct {
	Config
	now func() time.Time

	// refreshing is held through an analysis, during which mu is free, so that
	// a writer of log lines is never held up.
	refreshing sync.Mutex

	mu sync.Mutex
	// processes are in order of first appearance.
	processes []*process
	appeared  int
	feed      feed
	state     State
	events    []Event
	// service is nil for a log.
	service  *Service
	captures captures
}

// New returns a Watcher that has seen nothing.
func New(config Config) *Watcher {
	return &Watcher{
		Config: config, now: time.Now, state: Waiting,
		captures: captures{watch: rand.Text(), wake: make(chan struct{}, 1)},
	}
}

// Run refreshes the analysis each second until ctx ends.
func (w *Watcher) Run(ctx context.Context) {
	for wait.For(ctx, time.Second) {
		w.Refresh()
	}
}

// begin adds a process, and forgets the one that has been silent longest if
// there are too many. The caller holds mu.
func (w *Watcher) begin(key string) *process {
	if len(w.processes) == maxProcesses {
		oldest := slices.MinFunc(w.processes, func(a, b *process) int { return cmp.Compare(a.heard, b.heard) })
		w.processes = slices.DeleteFunc(w.processes, func(p *process) bool { return p == oldest })
	}
	w.appeared++
	p := &process{id: w.appeared, key: key, name: w.Name, announced: map[string]rules.Severity{}}
	p.triggers = trigger.New(w.Cooldown)
	if key != "" {
		p.name += " (" + key + ")"
	}
	w.processes = append(w.processes, p)
	return p
}

// hear notes that a process has said something new. The caller holds mu.
func (w *Watcher) hear(p *process) {
	w.feed.count++
	w.feed.last, w.feed.problem = w.now(), nil
	p.heard, p.heardAt = w.feed.count, w.feed.last
}

// Refresh analyses the processes that have changed, and announces what is new.
func (w *Watcher) Refresh() {
	w.refreshing.Lock()
	defer w.refreshing.Unlock()
	changed, recordings := w.takeChanges()
	results := make([]*report.Process, len(changed))
	for i, rec := range recordings {
		// It fails only while no cycle has come within --since and --until.
		if s, err := summary.Build(rec, w.Options.Options); err == nil {
			results[i] = new(report.Judge(s, w.Options))
		}
	}

	w.mu.Lock()
	news := w.checkSilence()
	for i, p := range changed {
		news = append(news, p.adopt(results[i])...)
	}
	news = append(news, w.reviewCaptures()...)
	for i := range news {
		news[i].At = w.now()
	}
	w.events = append(w.events, news...)
	w.events = slices.Clone(w.events[max(0, len(w.events)-maxEvents):])
	w.mu.Unlock()
	for _, event := range news {
		w.Announce(event)
	}
}

func (w *Watcher) takeChanges() (changed []*process, recordings []*recording.Recording) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, p := range w.processes {
		if p.analysed != p.heard {
			p.analysed = p.heard
			rec := p.recording()
			rec.Notes = w.notes(p)
			changed, recordings = append(changed, p), append(recordings, rec)
		}
	}
	return changed, recordings
}

// notes say what a process's recording leaves out. The caller holds mu.
func (w *Watcher) notes(p *process) []string {
	notes := slices.Concat(p.profileNotes(), p.readingNotes())
	if !p.forgot {
		return notes
	}
	kept := "the last " + units.Seconds(w.Window.Seconds())
	if len(p.cycles) > 0 {
		kept = "the last " + units.Plural(len(p.cycles), "cycle")
	}
	return append(notes, fmt.Sprintf("This covers %s, because watch keeps nothing older.", kept))
}

// Report analyses all that is kept.
func (w *Watcher) Report() (report.Report, error) {
	w.Refresh()
	w.mu.Lock()
	defer w.mu.Unlock()
	r := report.Report{Schema: report.Schema, Processes: []report.Process{}}
	for _, p := range w.processes {
		if p.result != nil {
			r.Processes = append(r.Processes, *p.result)
		}
	}
	switch {
	case len(r.Processes) > 0:
		if gone := w.appeared - len(w.processes); gone > 0 {
			first := &r.Processes[0]
			first.Notes.Add(report.OnInput, "Not reported, because they were silent longest: %s.",
				units.Plural(gone, "other process"))
		}
		return r, nil
	case len(w.processes) > 0:
		return r, errors.New("no cycle came within --since and --until; watch for longer, or remove them")
	}
	return r, fmt.Errorf("%s: no GC cycle came; run the program with GODEBUG=gctrace=1 and give watch its stderr",
		w.Name)
}

// Evidence is all that is kept, as it came.
func (w *Watcher) Evidence() evidence.Set {
	w.mu.Lock()
	defer w.mu.Unlock()
	var set evidence.Set
	for _, p := range w.processes {
		set.Items = append(set.Items, p.items()...)
		if len(p.readings) > 0 {
			set.Name = w.Name
		}
		if len(w.processes) == 1 {
			set.Notes = slices.Clone(p.profileNotes())
		}
		if len(w.processes) == 1 && p.forgot {
			notes := w.notes(p)
			set.Notes = append(set.Notes, notes[len(notes)-1])
		}
	}
	return set
}
