package governor

import (
	"fmt"
	"runtime/debug"
	"time"

	"github.com/gctriage/gctriage/governor/internal/blackbox"
	"github.com/gctriage/gctriage/governor/internal/control"
	"github.com/gctriage/gctriage/governor/internal/expose"
	"github.com/gctriage/gctriage/governor/internal/probe"
	"github.com/gctriage/gctriage/internal/base/units"
)

// maxSpeedUp is the most by which moving memory shortens the interval.
const maxSpeedUp = 20

// loop is what a tick works with.
type loop struct {
	base    Config
	config  Config // base with the file's settings
	policy  control.Policy
	watcher *watcher // nil without a file
	probe   *probe.Probe
	state   control.State
	faults  faults
	box     *blackbox.Box // nil without a folder for captures
	capture blackbox.Options
	// fullReadAt is when the file and the cgroup are next due.
	fullReadAt time.Time
}

func (l *loop) configure(base Config) {
	switch {
	case base.File == "":
		l.watcher = nil
	case l.watcher == nil || base.File != l.base.File:
		l.watcher = newWatcher(base.File)
	}
	if capture := base.capture(); capture != l.capture {
		l.box.Close()
		if l.box, l.capture = nil, capture; capture.Dir != "" {
			l.box = blackbox.Open(capture, func(page *expose.Page) { writeStatus(page, Running().Status()) })
		}
	}
	l.base, l.fullReadAt = base, time.Time{}
	l.merge()
}

func (l *loop) merge() {
	observed := l.config.ObserveOnly
	l.config = l.base
	if l.watcher != nil {
		l.config = l.watcher.over(l.base)
	}
	l.policy = l.config.policy()
	if observed && !l.config.ObserveOnly {
		l.state = control.State{} // a ramp that was never applied has proved nothing
	}
}

// read takes a sample, and the slower readings too once in an interval.
func (l *loop) read() control.Sample {
	now := time.Now()
	full := !now.Before(l.fullReadAt)
	if full {
		l.fullReadAt = now.Add(l.config.interval())
		if l.watcher != nil && l.watcher.poll(l.base) {
			l.merge()
		}
	}
	return l.probe.Sample(units.Bytes(l.config.Budget), full)
}

// tick reads, decides and acts, and returns the time until the next tick. It
// allocates only when it has something to log. The caller holds g.turn.
func (g *Governor) tick() time.Duration {
	l := &g.loop
	in := l.read()

	g.mu.Lock()
	if g.stopped {
		g.mu.Unlock()
		return l.config.interval()
	}
	var d control.Decision
	l.policy.Own = g.settings.own(in.InForce)
	l.state, d = control.Step(l.state, l.policy, in)
	newFaults := l.noteFaults(in, d, g.settings.disturbed(in.InForce))
	before := g.status
	g.publish(in, d)
	g.act(in, d)
	status := g.status
	g.mu.Unlock()

	l.box.Notice(in, d)
	if status.Mode != before.Mode || status.ObserveOnly != before.ObserveOnly {
		logMode(l.config.logger(), status)
	}
	for _, fault := range newFaults {
		l.config.logger().Warn("governor: " + fault)
	}
	interval := l.config.interval()
	wait := min(max(d.Within, interval/maxSpeedUp, minInterval), interval)
	// A tick that would come just after the file and the cgroup are due, or just
	// before, is moved to that time.
	if due := time.Until(l.fullReadAt); due < wait+wait/2 {
		wait = due
	}
	return wait
}

// publish makes a decision known. The caller holds g.mu.
func (g *Governor) publish(in control.Sample, d control.Decision) {
	g.status = Status{
		Mode:        g.loop.config.mode(),
		ObserveOnly: g.loop.config.ObserveOnly,
		GOGC:        d.GOGC,
		MemoryLimit: int64(d.Limit),
		SteersGOGC:  d.SteerGOGC,
		SteersLimit: d.SteerLimit,
		Budget:      int64(in.Budget),
		LiveHeap:    int64(in.Live),
		NonGoMemory: int64(d.NonGo),
		Pressure:    Pressure(d.Pressure),
		Thrashing:   d.Thrashing,
		Adjustments: g.status.Adjustments,
		Releases:    g.status.Releases,
		Faults:      g.loop.faults.present,
	}
	if in.Resident == 0 {
		g.status.NonGoMemory = -1
	}
	g.pressure.Store(int32(d.Pressure))
}

// act applies a decision. The caller holds g.mu.
func (g *Governor) act(in control.Sample, d control.Decision) {
	config := &g.loop.config
	if config.ObserveOnly {
		g.settings.restore()
		g.gate.set(false)
		return
	}
	g.status.Adjustments += g.settings.apply(in.InForce, d)
	g.gate.set(d.Pressure == control.Critical)

	if d.Release && g.releasing.CompareAndSwap(false, true) {
		g.status.Releases++
		go func() {
			defer g.releasing.Store(false)
			debug.FreeOSMemory()
		}()
	}
	if d.Alarm && config.OnThrash != nil && g.calling.CompareAndSwap(false, true) {
		go g.callOnThrash(*config)
	}
}

func (g *Governor) callOnThrash(config Config) {
	defer g.calling.Store(false)
	defer func() {
		if reason := recover(); reason != nil {
			config.logger().Error("governor: OnThrash panicked", "panic", fmt.Sprint(reason), "stack", string(debug.Stack()))
		}
	}()
	if status := g.Status(); status.Mode != ModeStopped {
		config.OnThrash(status)
	}
}
