package watch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/capture/evidence"
	"github.com/gctriage/gctriage/internal/capture/trigger"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/sys/atomicfile"
)

// captures is the state of a Watcher's captures. Its mu guards all but taking.
type captures struct {
	// watch tells its runs from those of another Watcher.
	watch string
	// taking is held through a capture, so that there are never two.
	taking sync.Mutex
	wake   chan struct{}
	// hurry, where set, cuts the slow part of a capture short.
	hurry context.CancelFunc
	// last are the captures of ended processes that wait for their turn.
	last []*capture

	saved []Saved
	news  []Event
	// problem is the last failure to save, which is said only once.
	problem                        string
	introduced, finishing, stopped bool
}

// Saved is a capture on disk.
type Saved struct {
	File    string
	Reasons []recording.Reason
}

// A capture is one bundle in the making.
type capture struct {
	of     *process
	record recording.Capture
	file   string
	set    evidence.Set
}

// Capture takes captures as they fall due, until ctx ends, or a signal stops a write.
func (w *Watcher) Capture(ctx context.Context) {
	for w.takeDue(ctx) {
		select {
		case <-ctx.Done():
			return
		case <-w.captures.wake:
		}
	}
}

// Finish is the last Refresh, once the source is no longer followed. It saves what is still due
// from what is kept.
func (w *Watcher) Finish() {
	w.mu.Lock()
	w.captures.finishing = true
	w.mu.Unlock()
	w.Refresh()
	over, stop := context.WithCancel(context.Background())
	stop()
	w.takeDue(over)
	w.Refresh()
}

// CommandFailed saves the evidence of a command that died, which also says how it did.
func (w *Watcher) CommandFailed(failure error, set evidence.Set) {
	if w.Captures == nil {
		return
	}
	w.Refresh()
	w.captures.taking.Lock()
	defer w.captures.taking.Unlock()
	w.mu.Lock()
	p := &process{triggers: trigger.New(0)} // for one that never collected
	for _, p = range w.processes {
		p.ended = true
	}
	message := fmt.Sprintf("The command %v.", failure)
	p.triggers.See(w.now(), trigger.Death, 1, recording.Reason{Trigger: recording.OnEnd, Message: message})
	c := w.prepare(p)
	w.mu.Unlock()
	c.set = set
	w.save(c)
}

// wakeCaptures follows whatever may have given a process a reason. The caller holds mu.
func (w *Watcher) wakeCaptures(p *process) {
	// Memory that is nearer still cannot wait for a trace to end.
	if w.captures.hurry != nil && (p.ended || has(p.triggers.Pending(), recording.OnMemory)) {
		w.captures.hurry()
	}
	select {
	case w.captures.wake <- struct{}{}:
	default:
	}
}

// takeDue reports whether the watch may go on.
func (w *Watcher) takeDue(ctx context.Context) bool {
	w.captures.taking.Lock()
	defer w.captures.taking.Unlock()
	for {
		w.mu.Lock()
		c, s, stopped := w.nextDue(), w.service, w.captures.stopped
		w.mu.Unlock()
		if c == nil {
			return !stopped
		}
		w.complete(ctx, c, s)
	}
}

// nextDue is nil where no capture is. The caller holds mu.
func (w *Watcher) nextDue() (c *capture) {
	if len(w.captures.last) > 0 {
		c, w.captures.last = w.captures.last[0], slices.Clone(w.captures.last[1:])
	} else if i := slices.IndexFunc(w.processes, func(p *process) bool { return p.triggers.Pending() != nil }); i >= 0 {
		c = w.prepare(w.processes[i])
	}
	return c
}

// prepare begins a capture with a process's pending reasons, and what is kept of it. The caller holds mu.
func (w *Watcher) prepare(p *process) *capture {
	reasons := p.triggers.Take()
	c := &capture{of: p, set: evidence.Set{Name: p.name}, record: recording.Capture{
		Format: recording.CaptureFormat, Taken: w.now().UTC(), Reasons: reasons,
		Run: fmt.Sprintf("%s-%d", w.captures.watch, p.id),
	}}
	if budget := w.budget(p); budget > 0 {
		c.record.MemoryBudget = &budget
	}
	if len(p.readings) > 0 {
		c.set.Name = w.Name // another watch may count its runs otherwise
	}
	if has(reasons, recording.OnEnd, recording.OnSilence) {
		p.captured = p.heard
	}
	c.file = w.Captures.nameFor(c.record)
	c.add(evidence.Set{Items: p.early})
	c.add(evidence.Set{Items: p.items(), Notes: p.profileNotes()})
	return c
}

// add passes over what the capture had before. Within more, two may have one time: the
// reading that tells of an end is the one before it again.
func (c *capture) add(more evidence.Set) {
	had := c.set.Items
	for _, item := range more.Items {
		same := func(other evidence.Item) bool { return other.Taken.Equal(item.Taken) && other.Name == item.Name }
		if !slices.ContainsFunc(had, same) {
			c.set.Items = append(c.set.Items, item)
		}
	}
	c.set.Notes = append(c.set.Notes, more.Notes...)
}

// save writes a capture as it stands, with notes that hold only until the next write, and
// reports whether that worked.
func (w *Watcher) save(c *capture, meanwhile ...string) bool {
	record, _ := json.Marshal(c.record) // it has nothing that can fail
	set := evidence.Set{Name: c.set.Name, Notes: slices.Concat(c.set.Notes, meanwhile)}
	set.Items = append([]evidence.Item{evidence.Bytes("capture.json", record)}, c.set.Items...)
	set.Items[0].Taken = c.record.Taken
	removed, err := w.Captures.write(c.file, set)
	interrupted := errors.As(err, new(atomicfile.Interrupted))
	if interrupted { // the capture is worth a moment more
		_, err = w.Captures.write(c.file, set)
	}

	w.mu.Lock()
	defer w.mu.Unlock()
	state := &w.captures
	state.stopped = state.stopped || interrupted
	tell := func(format string, args ...any) {
		state.news = append(state.news, Event{Text: fmt.Sprintf(format, args...)})
	}
	if removed != nil {
		state.saved = slices.DeleteFunc(state.saved, func(s Saved) bool { return slices.Contains(removed, s.File) })
		tell("Removed %s, to stay within --capture-limit.", units.Some(removed, 2))
	}
	listed := slices.ContainsFunc(state.saved, func(s Saved) bool { return s.File == c.file })
	switch {
	case err != nil && state.problem != causeOf(err):
		state.problem = causeOf(err)
		tell("A capture could not be saved in full: %v. The watch continues, and will try to save the next one.", err)
	case err == nil && !listed:
		state.saved = append(state.saved, Saved{c.file, c.record.Reasons})
		tell("Saved %s: %s", w.Captures.pathOf(c.file), brief(c.record.Reasons))
	}
	return err == nil
}

// causeOf leaves out the file's name, which is new each time.
func causeOf(err error) string {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err.Error()
}

// brief only names the findings, which have been announced in full.
func brief(reasons []recording.Reason) string {
	var texts []string
	for _, r := range reasons {
		if r.Rule != "" {
			r.Message = fmt.Sprintf("%s (%s).", r.Rule, r.Severity)
		}
		texts = append(texts, r.Message)
	}
	return strings.Join(texts, " ")
}
