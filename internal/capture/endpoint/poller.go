package endpoint

import (
	"context"
	"fmt"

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

// Close drops the connection.
func (p *Poller) Close() { p.target.client.Close() }
