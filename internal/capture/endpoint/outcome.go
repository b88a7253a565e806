package endpoint

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/capture/evidence"
	"github.com/gctriage/gctriage/internal/capture/httpclient"
)

var sources = []*source{metrics, vars, memStats, heap, goroutines, trace, cpu}

func (c *capture) note(format string, args ...any) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.notes = append(c.notes, fmt.Sprintf(format, args...))
}

// evidence gives the replies in order of time, with notes on all that is missing.
func (c *capture) evidence() evidence.Set {
	slices.SortStableFunc(c.replies, func(a, b *reply) int { return a.taken.Compare(b.taken) })
	c.noteRestarts()
	c.noteFailures()
	if c.ForceGC && (c.last(heap) != nil || c.urls[heap] == nil && c.last(memStats) != nil) {
		c.note("Each heap profile forced a collection, as asked; those cycles are the capture's own.")
	}
	if c.single {
		c.note("Only the endpoint named was read. Give the service's base URL to add whatever else it serves.")
	}
	set := evidence.Set{Name: c.name, Notes: c.notes}
	for _, r := range c.replies {
		set.Items = append(set.Items, r.item())
	}
	return set
}

// noteRestarts also drops the earlier heap and goroutine profiles, which must not
// be subtracted from another process's.
func (c *capture) noteRestarts() {
	previous, restarts := map[*source]*reply{}, map[*source]int{}
	most := 0
	for _, r := range c.replies {
		if r.source != metrics && r.source != vars && r.source != memStats {
			continue
		}
		if before := previous[r.source]; before != nil && restarted(before, r) {
			restarts[r.source]++
			most = max(most, restarts[r.source])
		}
		previous[r.source] = r
	}
	switch most {
	case 0:
		return
	case 1:
		c.note("The process restarted during the capture. Counters are not compared across the restart.")
	default:
		c.note("The process restarted %d times during the capture, or the address leads to several processes. Behind a load balancer, give one instance's address.", most)
	}
	for _, s := range []*source{heap, goroutines} {
		closing := c.last(s)
		c.replies = slices.DeleteFunc(c.replies, func(r *reply) bool { return r.source == s && r != closing })
	}
}

// noteFailures gives one note for each cause.
func (c *capture) noteFailures() {
	var causes []string
	lost := map[string][]string{}
	for _, s := range sources {
		err := c.failures[s]
		kind := httpclient.KindOf(err)
		// Few programs serve expvar, and the others make up for it.
		optional := s == vars && (kind == httpclient.NotFound || kind == 0) && (c.last(metrics) != nil || c.last(memStats) != nil)
		if kind == httpclient.Interrupted && s == cpu {
			c.note("The CPU profile was lost with the interrupt, because a server sends it only at its end.")
		}
		if err == nil || kind == httpclient.Interrupted || optional {
			continue
		}
		cause, what := err.Error(), s.what
		switch {
		case errors.As(err, new(closingError)):
			what = "closing " + what
			if mayBeRestarting(err) {
				cause = "the process stopped answering, so it may have exited or be restarting"
			}
		case c.last(s) != nil:
			c.note("The %s is cut short: %s.", what, cause)
			continue
		case kind == httpclient.NotFound && s == metrics:
			cause += "; if they are on another port or path, give --metrics-url"
		case kind == httpclient.NotFound:
			cause += "; serve net/http/pprof, or give --pprof-url if it is on another port"
		}
		if lost[cause] == nil {
			causes = append(causes, cause)
		}
		lost[cause] = append(lost[cause], fmt.Sprintf("%s (%s)", what, c.urls[s].Path))
	}
	for _, cause := range causes {
		c.note("No %s: %s.", units.Either(lost[cause]), strings.TrimSuffix(cause, "."))
	}
}

// nothingCame picks the failure that says most. Any says more than a 404. The
// argument is the failure of the user's own URL, where that was asked.
func (c *capture) nothingCame(own error) error {
	for _, s := range sources {
		err := c.failures[s]
		switch kind := httpclient.KindOf(err); {
		case kind == httpclient.Interrupted:
			return fmt.Errorf("%s: interrupted before anything had come", c.name)
		case kind == httpclient.Unreachable:
			return fmt.Errorf("%s://%s: %w", c.urls[s].Scheme, c.urls[s].Host, err)
		case kind == httpclient.NotFound && c.single:
			return fmt.Errorf("%s: %w; check the path, or give the service's base URL to find what it serves", c.name, err)
		case err != nil && kind != httpclient.NotFound:
			return fmt.Errorf("%s: %w", httpclient.Public(c.urls[s]), err)
		}
	}
	if own != nil && httpclient.KindOf(own) != httpclient.NotFound {
		return fmt.Errorf("%s: %w", c.name, own)
	}
	return fmt.Errorf("%s serves none of /metrics, /debug/vars and /debug/pprof (404 Not Found); give the service's debug or admin port, or have it serve net/http/pprof", c.name)
}
