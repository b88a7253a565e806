package endpoint

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/base/wait"
	"github.com/gctriage/gctriage/internal/capture/httpclient"
)

const (
	// Tracing is the dearest part of a capture, and a busy service writes
	// megabytes of it a second.
	maxTrace = 5 * time.Second
	minTrace = 250 * time.Millisecond
	// maxCPU stays under the minute after which proxies drop a silent request.
	maxCPU = 30 * time.Second
)

// divide shares the window between the trace and the CPU profile, which comes
// only in whole seconds. Either one alone was asked for by name, and gets it all.
func divide(window time.Duration, withTrace, withCPU bool) (traceTime, cpuTime time.Duration) {
	if !withTrace || !withCPU {
		return window, max(time.Second, window.Truncate(time.Second))
	}
	cpuTime = (window - min(window/3, maxTrace)).Truncate(time.Second)
	cpuTime = min(max(cpuTime, time.Second), maxCPU)
	return min(max(window-cpuTime, minTrace), maxTrace), cpuTime
}

// profile takes a trace or a CPU profile. Before Go 1.23 a server refuses one
// that would outlast its WriteTimeout; the refusal is immediate, so the length
// is halved until one fits.
func (c *capture) profile(ctx context.Context, s *source, wanted time.Duration) {
	if ctx.Err() != nil || !c.serves(s) {
		return
	}
	c.setStep(s.what)
	step := time.Second
	if s == trace {
		step = minTrace
	}
	for length := wanted; ; length = max(step, (length / 2).Truncate(step)) {
		r, err := c.fetch(ctx, s, "seconds="+strconv.FormatFloat(length.Seconds(), 'f', -1, 64), length)
		if says(err, "WriteTimeout") && length > step {
			continue
		}
		if r != nil && length < wanted {
			c.note("The server's WriteTimeout cut the %s from %s to %s.", s.what, units.Seconds(wanted.Seconds()), units.Seconds(length.Seconds()))
		}
		c.record(s, r, explainRefusal(err))
		return
	}
}

// explainRefusal puts net/http/pprof's two refusals into words that say what to do.
func explainRefusal(err error) error {
	switch {
	case says(err, "WriteTimeout"):
		return errors.New("the server's WriteTimeout is too short for even the shortest one; raise it on the debug port")
	case says(err, "already"):
		return errors.New("the profiler is busy, already in use by another client or a continuous profiler; try again when that has finished")
	}
	return err
}

func says(err error, text string) bool {
	var failed *httpclient.Error
	return errors.As(err, &failed) && strings.Contains(failed.Body, text)
}

func (c *capture) setStep(step string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.step = step
}

// showProgress reports the state until the function that it returns is called.
func (c *capture) showProgress() (stop func()) {
	if c.Progress == nil {
		return func() {}
	}
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		for start := time.Now(); wait.For(ctx, retryPause); {
			c.mu.Lock()
			step := c.step
			c.mu.Unlock()
			elapsed := min(time.Since(start).Truncate(time.Second), c.Duration)
			c.Progress(fmt.Sprintf("Observing, %v of %v: %s (Ctrl-C reports early)", elapsed, c.Duration, step))
		}
	}()
	return func() {
		cancel()
		<-done
	}
}
