package governor

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gctriage/gctriage/governor/internal/probe"
)

var (
	// ErrRunning is returned by a second Start: a process has only one collector.
	ErrRunning = errors.New("governor: already running; use governor.Running to update or stop it")
	// ErrStopped is returned by Update if the governor is not running.
	ErrStopped = errors.New("governor: not running")
)

var running atomic.Pointer[Governor]

// A Governor is the handle of a running governor. Its methods are safe for
// concurrent use, and on a nil Governor, which counts as stopped.
type Governor struct {
	// turn is held through a whole tick, which may wait for a file or a logger.
	turn sync.Mutex
	loop loop

	// mu is held for neither, so Status and Stop stay prompt.
	mu       sync.Mutex
	config   Config // as given, without the file's settings
	settings settings
	status   Status
	stopped  bool

	pressure atomic.Int32
	gate     gate
	// Work that runs beside the loop, one at a time each.
	releasing, calling atomic.Bool

	updated chan struct{}
	done    chan struct{}
}

// Start starts the process's governor, and applies its first decision before it
// returns. It fails if config is invalid, and with [ErrRunning] if there is a
// governor already, as there is after importing governor/auto.
//
// Of the GCTRIAGE variables in the environment, it reads only GCTRIAGE_CAPTURE
// and GCTRIAGE_CAPTURE_TRACE. The others belong to governor/auto.
func Start(config Config) (*Governor, error) { return start(config, "/") }

// start takes the root of the file tree that holds the cgroups.
func start(config Config, root string) (*Governor, error) {
	if err := config.validate(); err != nil {
		return nil, fmt.Errorf("governor: %w", err)
	}
	g := &Governor{
		config:  config,
		status:  stoppedStatus(),
		updated: make(chan struct{}, 1),
		done:    make(chan struct{}),
	}
	g.turn.Lock()
	defer g.turn.Unlock()
	if !running.CompareAndSwap(nil, g) {
		return nil, ErrRunning
	}
	g.loop.probe = probe.New(root)
	g.loop.configure(config)
	go g.run(g.tick())
	return g, nil
}

// Running returns the process's governor, or nil if there is none.
func Running() *Governor { return running.Load() }

// Config returns the configuration last given to Start or Update, without the
// settings of its File.
func (g *Governor) Config() Config {
	if g == nil {
		return Config{}
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.config
}

// Update replaces the whole configuration, and applies it before it returns.
// An invalid one changes nothing.
func (g *Governor) Update(config Config) error {
	if err := config.validate(); err != nil {
		return fmt.Errorf("governor: %w", err)
	}
	if g == nil {
		return ErrStopped
	}
	g.turn.Lock()
	defer g.turn.Unlock()
	g.mu.Lock()
	stopped := g.stopped
	if !stopped {
		g.config = config
	}
	g.mu.Unlock()
	if stopped {
		return ErrStopped
	}
	g.loop.configure(config)
	g.tick()
	select {
	case g.updated <- struct{}{}: // the interval may have changed
	default:
	}
	return nil
}

// Stop restores the settings that the governor found, and lets [Admit] and
// [Wait] accept all work. It does not wait for OnThrash, so OnThrash may call it.
// Stopping twice is harmless, and Start may be called again afterwards.
func (g *Governor) Stop() {
	if g == nil {
		return
	}
	g.mu.Lock()
	if g.stopped {
		g.mu.Unlock()
		return
	}
	g.stopped = true
	g.settings.restore()
	status := stoppedStatus()
	status.Adjustments, status.Releases = g.status.Adjustments, g.status.Releases
	g.status = status
	g.pressure.Store(int32(PressureUnknown))
	g.gate.set(false)
	close(g.done)
	running.Store(nil)
	logger := g.config.logger()
	g.mu.Unlock()
	logMode(logger, status)
}

// run ticks until Stop. A timer drives it, and not the end of a cycle: the
// hooks for that miss cycles, and one blocked finalizer silences them.
func (g *Governor) run(wait time.Duration) {
	timer := time.NewTimer(wait)
	defer timer.Stop()
	for {
		select {
		case <-timer.C:
		case <-g.updated:
		case <-g.done:
			g.turn.Lock()
			defer g.turn.Unlock()
			g.loop.probe.Close()
			g.loop.box.Close()
			return
		}
		g.turn.Lock()
		timer.Reset(g.tick())
		g.turn.Unlock()
	}
}
