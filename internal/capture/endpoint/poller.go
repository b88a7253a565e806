package endpoint

import (
	"context"
	"fmt"
	"time"

	"github.com/gctriage/gctriage/internal/capture/evidence"
	"github.com/gctriage/gctriage/internal/capture/httpclient"
)

// A Poller reads a service's counters again and again, from the cheapest
// endpoint that has them.
type Poller struct {
	// Name is the service's URL without secrets.
	Name string
	// StopsTheWorld is set where each reading pauses the service, so that the
	// caller should ask seldom.
	StopsTheWorld bool

	target *target
	source *source
}

// NewPoller finds the endpoint to poll, and returns its first reading too.
func NewPoller(ctx context.Context, options Options) (*Poller, evidence.Item, error) {
	c, err := newCapture(options)
	if err != nil {
		return nil, evidence.Item{}, err
	}
	_, own := c.identify(ctx)
	c.preferGovernor(ctx)
	for _, s := range []*source{metrics, vars, memStats} {
		if !c.serves(s) {
			continue
		}
		r, err := c.fetch(ctx, s, "", 0)
		if err == nil {
			return &Poller{Name: c.name, StopsTheWorld: r.stopsTheWorld(), target: c.target, source: s}, r.item(), nil
		}
		c.record(s, nil, err)
	}
	c.client.Close()
	if len(c.failures) == 0 {
		return nil, evidence.Item{}, fmt.Errorf("%s has no counters to follow; give the service's base URL", c.name)
	}
	return nil, evidence.Item{}, c.nothingCame(own)
}

// Read takes one reading. A failure may pass, as when the service restarts.
func (p *Poller) Read(ctx context.Context) (evidence.Item, error) {
	r, err := p.target.fetch(ctx, p.source, "", 0)
	if err != nil {
		return evidence.Item{}, fmt.Errorf("%s: %w", httpclient.Public(p.target.urls[p.source]), err)
	}
	return r.item(), nil
}

// Goroutines takes a profile of them. The set's notes say what did not come, and why.
func (p *Poller) Goroutines(ctx context.Context) evidence.Set {
	return p.take(goroutines, func(c *capture) { c.read(ctx, goroutines) })
}

// Trace takes an execution trace in the same way. One that ctx cuts short is kept.
func (p *Poller) Trace(ctx context.Context) evidence.Set {
	return p.take(trace, func(c *capture) { c.profile(ctx, trace, maxTrace) })
}

// CPU takes a CPU profile of some whole seconds in the same way.
func (p *Poller) CPU(ctx context.Context, length time.Duration) evidence.Set {
	return p.take(cpu, func(c *capture) { c.profile(ctx, cpu, length) })
}

func (p *Poller) take(s *source, fetch func(*capture)) (set evidence.Set) {
	c := &capture{target: p.target, failures: map[*source]error{}}
	if c.urls[s] == nil {
		c.note("No %s: only the endpoint named was read. Give the service's base URL, or --pprof-url.", s.what)
	}
	fetch(c)
	c.noteFailures()
	if r := c.last(s); r != nil {
		set.Items = append(set.Items, r.item())
	}
	set.Notes = c.notes
	return set
}

// Close drops the connection.
func (p *Poller) Close() { p.target.client.Close() }
