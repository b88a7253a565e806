package governor

import (
	"context"
	"net/http"
	"sync/atomic"
)

// gate is shut while the pressure is critical.
type gate struct {
	// shut is nil while open, and otherwise a channel to be closed on opening.
	shut atomic.Pointer[chan struct{}]
	shed atomic.Uint64
}

// set is called with Governor.mu held.
func (g *gate) set(shut bool) {
	switch opened := g.shut.Load(); {
	case shut && opened == nil:
		g.shut.Store(new(make(chan struct{})))
	case !shut && opened != nil:
		g.shut.Store(nil)
		close(*opened)
	}
}

// Admit reports whether to accept new work. It is false at [PressureCritical],
// and then counts the work in [Status.Shed]. Without a governor, or with one that
// only observes, it is true. It takes no lock.
//
// A program that refuses all work starts no cycle. So the governor forces one
// after 1 s, and then less often, down to one in 16 s, to see whether the heap has
// shrunk. If it never shrinks, as with a leak, Admit stays false: alert on the
// pressure, or fail a liveness probe after some minutes.
func Admit() bool {
	g := Running()
	if g == nil || g.gate.shut.Load() == nil {
		return true
	}
	g.gate.shed.Add(1)
	return false
}

// Wait is [Admit] for work that can be delayed, such as taking from a queue. It
// returns nil as soon as Admit would be true, or ctx's error if ctx ends first.
func Wait(ctx context.Context) error {
	g := Running()
	if g == nil {
		return nil
	}
	opened := g.gate.shut.Load()
	if opened == nil {
		return nil
	}
	select {
	case <-*opened:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Middleware answers 503 with a Retry-After header whenever [Admit] is false.
// Keep liveness probes and metrics outside it.
func Middleware(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !Admit() {
			w.Header().Set("Retry-After", "1")
			http.Error(w, "the server has too little memory; try again soon", http.StatusServiceUnavailable)
			return
		}
		next.ServeHTTP(w, r)
	})
}
