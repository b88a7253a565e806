package summary

import (
	"maps"
	"sync"

	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/latency"
)

// A chooser works out each key by the precedence table, when it is first
// asked for. No key may depend on itself, so the order of asking is free.
type chooser struct {
	*inputs
	// table is the precedence, which cannot be named here: its rows call get.
	table   map[Key]candidate
	offered map[source]offers
	latency *latency.Latency
	window  Window
	setting settingEvidence
	// live is read once, since three keys come from it.
	live  func() liveReadings
	trend func() *Trend
	// chosen has nil for a key that is unknown.
	chosen map[Key]*offer
}

// newChooser gathers every source's offers, and takes the best window that any of them
// covers.
func newChooser(in *inputs) *chooser {
	c := &chooser{inputs: in, table: precedence, chosen: map[Key]*offer{}}
	c.offered = map[source]offers{
		flags:       flagOffers(in.opts),
		usage:       usageOffers(in.Usage, in.Log != nil, in.cut()),
		log:         logOffers(in.Log, in.logged),
		scrapes:     scrapeOffers(in.Scrapes, in.counters),
		system:      systemOffers(in.Scrapes, in.counters),
		trace:       traceOffers(in.Trace),
		cpuProfile:  cpuProfileOffers(in.CPU),
		heapProfile: heapProfileOffers(in.profiled),
		captures:    captureOffers(in.Recording),
		exits:       exitOffers(in.Exits, in.exits, in.endCut()),

		goroutineProfile: goroutineOffers(in.profiled.Goroutines),
	}
	c.latency = measureLatency(c)
	c.offered[requests] = requestOffers(c.latency)
	for _, o := range c.offered {
		if o.window != anyWindow && (c.window == anyWindow || o.window < c.window) {
			c.window = o.window
		}
	}
	c.live = sync.OnceValue(func() liveReadings { return readLive(c) })
	c.trend = sync.OnceValue(func() *Trend { return heapTrend(c) })
	c.setting = weighSetting(c)
	maps.Copy(c.offered, c.setting.offered)
	return c
}

func (c *chooser) choose(key Key) *offer {
	o, done := c.chosen[key]
	if !done {
		o = c.table[key].offer(c, key)
		c.chosen[key] = o
	}
	return o
}

// get is a copy of the quantity that is chosen for a key, or nil.
func (c *chooser) get(key Key) *quantity.Quantity { return c.choose(key).amount() }

// came reports whether a key is known, and was taken from a source.
func (c *chooser) came(key Key, from source) bool {
	o := c.choose(key)
	return o != nil && o.source == from
}

// counted is the window of the scrapes, if that is the summary's; otherwise nil.
func (c *chooser) counted() *counterWindow {
	if c.window != OfScrapes && c.window != OfLifetime {
		return nil
	}
	return c.counters
}

// amount is a copy of an offer's quantity, or nil without an offer.
func (o *offer) amount() *quantity.Quantity {
	if o == nil {
		return nil
	}
	return new(o.Quantity)
}

// A candidate is a row of the precedence table, or a part of one.
type candidate interface {
	// offer is nil where the candidate has nothing to say of the key.
	offer(c *chooser, key Key) *offer
}

func (s source) offer(c *chooser, key Key) *offer {
	o, ok := c.offered[s].byKey[key]
	if !ok {
		return nil
	}
	o.source = s
	return &o
}

// firstOf takes the first offer that is made.
type firstOf []candidate

func (all firstOf) offer(c *chooser, key Key) *offer {
	for _, one := range all {
		if o := one.offer(c, key); o != nil {
			return o
		}
	}
	return nil
}

// largestOf takes the highest offer.
type largestOf []candidate

func (all largestOf) offer(c *chooser, key Key) (largest *offer) {
	for _, one := range all {
		if o := one.offer(c, key); o != nil && !largest.amount().AtLeast(o.Value) {
			largest = o
		}
	}
	return largest
}

// inWindow takes the first offer that is not of some other window.
type inWindow []candidate

func (all inWindow) offer(c *chooser, key Key) *offer {
	for _, one := range all {
		if o := one.offer(c, key); o != nil && (o.window == anyWindow || o.window == c.window) {
			return o
		}
	}
	return nil
}

// derived works a key out for the summary's window, from chosen keys and what
// the sources saw. It changes nothing, and gives nil where it cannot.
type derived func(*chooser) *quantity.Quantity

func (derive derived) offer(c *chooser, _ Key) *offer { return offerOf(derive(c)) }

// ratio divides one chosen key by another.
type ratio struct{ dividend, divisor Key }

func (r ratio) offer(c *chooser, _ Key) *offer {
	return offerOf(quantity.Ratio(c.get(r.dividend), c.get(r.divisor)))
}

// sameAs lets another key stand in.
type sameAs Key

func (other sameAs) offer(c *chooser, _ Key) *offer { return c.choose(Key(other)) }

func offerOf(q *quantity.Quantity) *offer {
	if q == nil || !q.Finite() {
		return nil
	}
	return &offer{Quantity: *q}
}

func clamp(value, low, high float64) float64 { return max(low, min(value, high)) }
