package watch

import (
	"context"
	"fmt"
	"time"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/capture/evidence"
	"github.com/gctriage/gctriage/internal/capture/trigger"
	"github.com/gctriage/gctriage/internal/recording"
)

// A request is something that a URL can be asked for, and the memory that the service needs
// to answer. One with less of its budget left is not asked.
type request struct {
	what                 string
	memory, perGoroutine units.Bytes
}

var (
	heapProfile      = request{"fresh profiles", trigger.ProfileMemory, 0}
	goroutineProfile = request{"fresh goroutine profile", trigger.ProfileMemory, trigger.GoroutineMemory}
	traceAndCPU      = request{"trace or CPU profile", trigger.TraceMemory, trigger.GoroutineMemory}
)

// cpuLength gives a few hundred samples of a busy process.
const cpuLength = 2 * time.Second

func (w *Watcher) hasRoom(p *process, r request) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	need := r.memory
	if n := p.readings[len(p.readings)-1].scrape.Goroutines; n != nil {
		need += r.perGoroutine * units.Bytes(*n)
	}
	room := p.triggers.Room()
	return room == nil || *room >= need
}

func (c *capture) lacks(what, why string) {
	c.set.Notes = append(c.set.Notes, fmt.Sprintf("No %s: %s.", what, why))
}

const (
	tooFull = "the process was too near its memory budget to ask safely"
	// unfinished stays in a capture whose next write never came.
	unfinished = "This capture was not finished: the watch was killed, or the disk was full."
)

// complete adds what the service can give, the quick parts first, and saves the capture after each
// of them. Either side may die at any time. s is nil for a log.
func (w *Watcher) complete(ctx context.Context, c *capture, s *Service) {
	switch {
	case s == nil:
		c.lacks("profiles or trace", "a log has none; watch the service's URL, or its --pid")
	case has(c.record.Reasons, recording.OnEnd, recording.OnSilence):
		c.lacks("fresh profiles or trace", "the process had ended, or did not answer")
	case ctx.Err() != nil:
		c.lacks("fresh profiles or trace", "the watch was ending")
	case !w.save(c, unfinished):
		return // and the service is spared what could not be kept
	case s.poller == nil:
		w.fetchProfiles(ctx, c, s)
		c.lacks(traceAndCPU.what, "--pid only reads; give the service's URL too")
	default:
		defer w.disturb(c.of)()
		if w.fetchProfiles(ctx, c, s); !w.save(c, unfinished) || !w.fetchSlow(ctx, c, s) {
			return
		}
		w.catchUp(c)
	}
	w.save(c)
}

// catchUp adds the readings that have come since the capture began.
func (w *Watcher) catchUp(c *capture) {
	w.mu.Lock()
	defer w.mu.Unlock()
	c.add(evidence.Set{Items: c.of.items()})
}

// disturb keeps a capture's own work from the triggers, until the function that it returns is called.
func (w *Watcher) disturb(p *process) (done func()) {
	until := func(t time.Time) {
		w.mu.Lock()
		defer w.mu.Unlock()
		p.triggers.OwnUntil = t
	}
	until(w.now().Add(time.Hour))
	return func() { until(w.now()) }
}

func (w *Watcher) fetchProfiles(ctx context.Context, c *capture, s *Service) {
	byURL, goroutines := s.target == nil, w.hasRoom(c.of, goroutineProfile)
	if byURL && !w.hasRoom(c.of, heapProfile) {
		c.lacks(heapProfile.what, tooFull)
		return
	}
	fresh, err := s.profiles(ctx, goroutines)
	switch {
	case err != nil:
		c.lacks(heapProfile.what, err.Error())
	case w.restarted(ctx, c.of, s):
		c.lacks(heapProfile.what, "the process had ended")
	default:
		if byURL && !goroutines {
			c.lacks(goroutineProfile.what, tooFull)
		}
		fresh.of = c.of
		w.addProfiles(fresh)
		c.add(evidence.Set{Items: fresh.Items, Notes: fresh.Notes})
	}
}

// restarted asks at once, since the next reading may be seconds away. A process that does
// not answer has no successor yet.
func (w *Watcher) restarted(ctx context.Context, p *process, s *Service) bool {
	if s.poller == nil {
		return false
	}
	const patience = 2 * time.Second // one at its limit can hang for long before it is killed
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	item, err := s.poller.Read(ctx)
	var r reading
	if err == nil {
		r, err = decodeReading(ctx, item)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	return p != w.processes[len(w.processes)-1] || err == nil && !p.goesOnWith(r)
}

// fetchSlow adds a trace and then a CPU profile, which would otherwise measure the tracer.
// It is false where a save failed.
func (w *Watcher) fetchSlow(ctx context.Context, c *capture, s *Service) bool {
	ctx, hurry := context.WithCancel(ctx)
	defer hurry()
	w.mu.Lock()
	w.captures.hurry = hurry
	w.wakeCaptures(c.of)
	w.mu.Unlock()
	const overtaken = "the process ended or came nearer its budget, or the watch ended"
	switch {
	case !w.hasRoom(c.of, traceAndCPU):
		c.lacks(traceAndCPU.what, tooFull)
		return true
	case w.restarted(ctx, c.of, s) || ctx.Err() != nil:
		c.lacks(traceAndCPU.what, overtaken)
		return true
	}
	trace := s.poller.Trace(ctx)
	if c.add(trace); len(trace.Items) == 0 && ctx.Err() != nil {
		c.lacks(traceAndCPU.what, overtaken)
		return true
	}
	if w.catchUp(c); !w.save(c, unfinished) {
		return false
	}
	w.mu.Lock()
	waiting := c.of.triggers.Pending() != nil
	w.mu.Unlock()
	// It says least of all, so it holds up no other capture, and takes no memory that is short.
	if !waiting && !has(c.record.Reasons, recording.OnMemory) && !w.restarted(ctx, c.of, s) {
		if cpu := s.poller.CPU(ctx, cpuLength); ctx.Err() == nil {
			c.add(cpu)
		}
	}
	return true
}
