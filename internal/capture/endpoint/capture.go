package endpoint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/base/wait"
	"github.com/gctriage/gctriage/internal/capture/evidence"
	"github.com/gctriage/gctriage/internal/capture/httpclient"
)

const (
	// maxPolls readings inside the window show a trend and date a restart. Each
	// makes the target allocate, so there are no more.
	maxPolls = 10
	// Profiles cost more, and are taken only between these parts of the window.
	// That is enough to tell a steady rise from one that has levelled off.
	profileSteps = 3
	// closingGrace bounds the last readings after an interrupt, and the wait for
	// a process that is restarting.
	closingGrace = 3 * time.Second
	retryPause   = 250 * time.Millisecond
)

// readings are the sources that answer at once, with the state of that moment.
var readings = []*source{metrics, vars, memStats, heap, goroutines}

// A capture is one observation of a target.
type capture struct {
	*target

	mu       sync.Mutex
	step     string
	replies  []*reply
	failures map[*source]error // the first of each source
	notes    []string
}

// Capture observes a service. When ctx ends it takes the closing readings and
// returns what has come. It fails only where nothing of use came.
func Capture(ctx context.Context, options Options) (evidence.Set, error) {
	c, err := newCapture(options)
	if err != nil {
		return evidence.Set{}, err
	}
	defer c.client.Close()
	defer c.showProgress()()

	document, err := c.identify(ctx)
	if kind := httpclient.KindOf(err); kind == httpclient.Unreachable || kind == httpclient.TooLarge {
		return evidence.Set{}, fmt.Errorf("%s: %w", c.name, err)
	}
	c.preferGovernor(ctx)
	c.open(ctx)
	if c.worthProfiling() {
		c.observe(ctx)
		c.close(ctx)
	}
	switch {
	case len(c.replies) > 0:
		return c.evidence(), nil
	case len(document) > 0:
		return evidence.Set{Items: []evidence.Item{evidence.Bytes(c.name, document)}}, nil
	}
	return evidence.Set{}, c.nothingCame(err)
}

// Heap fetches one heap profile, which holds every allocation since the
// process began.
func Heap(ctx context.Context, options Options) (evidence.Item, error) {
	t, err := newTarget(options)
	if err != nil {
		return evidence.Item{}, err
	}
	defer t.client.Close()
	if t.urls[heap] == nil {
		t.urls[heap] = t.urls[memStats]
	}
	if t.urls[heap] == nil {
		return evidence.Item{}, fmt.Errorf("%s is not a heap profile; give the service's base URL, or its "+
			"/debug/pprof/allocs", t.name)
	}
	r, err := t.fetch(ctx, heap, t.heapQuery(), 0)
	if httpclient.KindOf(err) == httpclient.NotFound {
		err = fmt.Errorf("%w; the service must serve net/http/pprof", err)
	}
	if err != nil {
		return evidence.Item{}, fmt.Errorf("%s: %w", httpclient.Public(t.urls[heap]), err)
	}
	return r.item(), nil
}

func newCapture(options Options) (*capture, error) {
	t, err := newTarget(options)
	return &capture{target: t, step: "finding endpoints", failures: map[*source]error{}}, err
}

func (t *target) heapQuery() string {
	if t.ForceGC {
		return "gc=1"
	}
	return ""
}

// open finds what is served by taking the first readings. They go out together,
// so that endpoints which hang cost one timeout in all. Two heap profiles stand
// in for a delta profile: they also show what is live, and no WriteTimeout
// refuses them.
func (c *capture) open(ctx context.Context) {
	var group sync.WaitGroup
	group.Go(func() { c.read(ctx, heap) })
	group.Go(func() { c.read(ctx, goroutines) })
	group.Go(func() {
		// MemStats stops the world. It is worth that only for what the metrics
		// lack: the count of forced cycles, and each cycle's pause.
		if r := c.read(ctx, metrics); r == nil || !r.has("go_gc_cycles_forced_gc_cycles_total") {
			if c.urls[vars] != nil && !c.dead(vars) {
				c.read(ctx, vars)
			}
		}
	})
	group.Wait()
	// The same MemStats in a reply some 30 times the heap profile's size.
	if c.last(metrics) == nil && c.last(vars) == nil && (c.last(heap) != nil || c.urls[heap] == nil) {
		c.read(ctx, memStats)
	}
}

// dead reports whether nothing on a source's server has answered, and something
// has waited for it in vain.
func (c *capture) dead(s *source) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	host := c.urls[s].Host
	if slices.ContainsFunc(c.replies, func(r *reply) bool { return c.urls[r.source].Host == host }) {
		return false
	}
	silent := false
	for other, err := range c.failures {
		if c.urls[other].Host != host {
			continue
		}
		if kind := httpclient.KindOf(err); kind != httpclient.Unreachable && kind != httpclient.TimedOut {
			return false
		}
		silent = true
	}
	return silent
}

func (c *capture) worthProfiling() bool {
	return len(c.replies) > 0 || c.serves(cpu) || c.serves(trace)
}

func (c *capture) serves(s *source) bool { return c.urls[s] != nil && !c.dead(s) }

// observe fills the window: the trace, then the CPU profile, which would
// otherwise measure the tracer.
func (c *capture) observe(ctx context.Context) {
	start := time.Now()
	window, stop := context.WithTimeout(ctx, c.Duration)
	defer stop()
	var group sync.WaitGroup
	for s, steps := range c.polls() {
		group.Go(func() { c.poll(window, s, steps) })
	}
	hasReadings := slices.ContainsFunc(readings, func(s *source) bool { return c.last(s) != nil })
	traceTime, cpuTime := divide(c.Duration, c.urls[trace] != nil, c.urls[cpu] != nil)
	c.profile(ctx, trace, traceTime)
	c.profile(ctx, cpu, cpuTime)
	if hasReadings {
		c.setStep("counters")
		<-window.Done()
	}
	stop()
	group.Wait()
	if ctx.Err() != nil {
		c.note("The capture was interrupted after %s of %s; the report covers the time until then.",
			units.Seconds(time.Since(start).Seconds()), units.Seconds(c.Duration.Seconds()))
	}
}

// polls says which sources are read inside the window, and in how many steps.
func (c *capture) polls() map[*source]int {
	steps := map[*source]int{goroutines: profileSteps}
	// One that forces no cycle would lag behind those that do.
	if !c.ForceGC {
		steps[heap] = profileSteps
	}
	if first := c.last(metrics); first != nil && !first.stopsTheWorld() {
		steps[metrics] = maxPolls
	} else if first := cmp.Or(first, c.last(vars)); first != nil && c.last(heap) == nil {
		steps[first.source] = profileSteps // nothing else would show growth
	}
	maps.DeleteFunc(steps, func(s *source, _ int) bool { return c.last(s) == nil })
	return steps
}

func (c *capture) poll(window context.Context, s *source, steps int) {
	interval := max(time.Second, c.Duration/time.Duration(steps))
	end, _ := window.Deadline()
	for time.Until(end) > interval*3/2 && wait.For(window, interval) {
		// A missed reading needs no note: the closing one tells whether the
		// process is gone.
		if r, err := c.fetch(window, s, "", 0); err == nil {
			c.record(s, r, nil)
		}
	}
}

// close reads again whatever answered at the start. It outlasts ctx, because
// one reading of a counter says little.
func (c *capture) close(ctx context.Context) {
	c.setStep("closing readings")
	closing, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() {
		wait.For(closing, closingGrace)
		cancel()
	})()
	giveUp := time.Now().Add(min(closingGrace, c.Timeout))
	var group sync.WaitGroup
	for _, s := range readings {
		if c.last(s) == nil {
			continue
		}
		group.Go(func() {
			r, err := c.fetch(closing, s, c.queryOf(s), 0)
			for mayBeRestarting(err) && time.Now().Before(giveUp) && wait.For(closing, retryPause) {
				r, err = c.fetch(closing, s, c.queryOf(s), 0)
			}
			if err != nil {
				err = closingError{err}
			}
			c.record(s, r, err)
		})
	}
	group.Wait()
}

// A closingError is the failure of a source that had answered before.
type closingError struct{ error }

func (e closingError) Unwrap() error { return e.error }

// mayBeRestarting accepts what a process, or a proxy before it, gives between two
// lives.
func mayBeRestarting(err error) bool {
	var failed *httpclient.Error
	return errors.As(err, &failed) &&
		(failed.Kind == httpclient.Unreachable || failed.Kind == httpclient.Broken || failed.Status == 502 || failed.Status == 503)
}

// queryOf forces a collection for one of the two forms of heap profile at most.
func (c *capture) queryOf(s *source) string {
	if s == heap || s == memStats && c.urls[heap] == nil {
		return c.heapQuery()
	}
	return ""
}

// read takes one reading, where the target has that source.
func (c *capture) read(ctx context.Context, s *source) *reply {
	if c.urls[s] == nil {
		return nil
	}
	r, err := c.fetch(ctx, s, c.queryOf(s), 0)
	c.record(s, r, err)
	return r
}

// record keeps a reply, a failure, or both: a trace that broke off is still of use.
func (c *capture) record(s *source, r *reply, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if r != nil {
		c.replies = append(c.replies, r)
	}
	if err != nil && c.failures[s] == nil {
		c.failures[s] = err
	}
}

func (c *capture) last(s *source) *reply {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, r := range slices.Backward(c.replies) {
		if r.source == s {
			return r
		}
	}
	return nil
}
