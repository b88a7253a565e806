// Package blackbox keeps a process's recent readings and profiles, and writes them to a folder as a bundle
// when trouble begins: a killed process leaves nothing else.
package blackbox

import (
	"fmt"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/gctriage/gctriage/governor/internal/control"
	"github.com/gctriage/gctriage/governor/internal/expose"
	"github.com/gctriage/gctriage/internal/base/safetext"
)

// Options say where captures go, and whether they hold a trace.
type Options struct {
	Dir   string
	Trace bool
}

// A Box works on a goroutine of its own, so that a slow disk or a large profile never delays the governor.
// A nil Box does nothing.
type Box struct {
	// noticed is the last sample that was passed on. Only Notice uses it.
	noticed *control.Sample
	looks   chan look
	problem atomic.Pointer[string]
}

// A look is one of the governor's ticks.
type look struct {
	control.Sample
	pressure  control.Level
	thrashing bool
}

const (
	// A reading is taken each second, and sooner when memory has risen by readingRise of the budget.
	// A tick may come a little early.
	readingGap, leastReadingGap = 900 * time.Millisecond, 50 * time.Millisecond
	readingRise                 = 0.02
)

// Open starts a Box. describe adds the governor's own series to each reading.
func Open(options Options, describe func(*expose.Page)) *Box {
	b := &Box{looks: make(chan look, 1)}
	// The program may change its directory later.
	if dir, err := filepath.Abs(options.Dir); err == nil {
		options.Dir = dir
	}
	go b.run(options, describe)
	return b
}

// Notice takes a tick's reading and decision. It does not wait, and is not safe for concurrent use.
func (b *Box) Notice(in control.Sample, d control.Decision) {
	if b == nil {
		return
	}
	if b.noticed == nil {
		b.noticed = &control.Sample{Now: -readingGap}
	}
	gap, rise := in.Now-b.noticed.Now, float64(used(in)-used(*b.noticed))
	if gap < readingGap && (gap < leastReadingGap || in.Budget == 0 || rise < readingRise*float64(in.Budget)) {
		return
	}
	*b.noticed = in
	select {
	case <-b.looks: // one that was not taken up is out of date
	default:
	}
	b.looks <- look{in, d.Pressure, d.Thrashing}
}

// Problem says why captures are being lost or cut short, or is empty.
func (b *Box) Problem() string {
	if b == nil || b.problem.Load() == nil {
		return ""
	}
	return *b.problem.Load()
}

// Close stops the Box, without waiting for a capture that is under way. It may be called once.
func (b *Box) Close() {
	if b != nil {
		close(b.looks)
	}
}

func (b *Box) run(options Options, describe func(*expose.Page)) {
	defer func() { // the evidence is not worth the service
		if reason := recover(); reason != nil {
			b.report(fmt.Sprintf("a bug has stopped the captures: %v; please report it", reason))
		}
	}()
	r := newRecorder(options, describe)
	defer r.flight.stop()
	for l := range b.looks {
		r.take(time.Now(), l)
		b.report(r.problem())
	}
}

func (b *Box) report(problem string) { b.problem.Store(new(safetext.Terminal(problem))) }
