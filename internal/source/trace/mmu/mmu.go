// Package mmu computes minimum mutator utilisation: the least share of the
// processors that a program had in any window of a given length.
//
// With workers counted, go tool trace of Go 1.26 gives another curve: it counts a
// restarted worker twice, and ends the curve early.
package mmu

import "time"

// A Curve is utilisation over time, as a step function. The zero value is 1
// from time 0 on.
type Curve struct {
	steps []step
}

// A step holds from its time until the next step's. It keeps what was lost, not
// what was left, so that a stretch without the collector adds exactly nothing.
type step struct {
	at         time.Duration
	loss       float64 // 1 - utilisation
	lostBefore float64 // the integral of loss up to at, in nanoseconds
}

func (s step) lostBy(t time.Duration) float64 { return s.lostBefore + s.loss*float64(t-s.at) }

// Set gives the utilisation from a time on. Times must not fall.
func (c *Curve) Set(at time.Duration, utilization float64) {
	if len(c.steps) == 0 {
		c.steps = append(c.steps, step{})
	}
	loss, last := 1-utilization, &c.steps[len(c.steps)-1]
	switch {
	case loss == last.loss:
	case at == last.at:
		last.loss = loss
	default:
		c.steps = append(c.steps, step{at, loss, last.lostBy(at)})
	}
}

// Minimum is the least mean utilisation of any window that lies between time 0
// and end. The window must be positive and no longer than end.
//
// As a window slides, its loss changes linearly until one of its edges meets a
// step. So the worst window has an edge on a step, or on an end of the curve.
func (c *Curve) Minimum(window, end time.Duration) float64 {
	if len(c.steps) == 0 {
		return 1
	}
	worst := 0.0
	for _, offset := range []time.Duration{0, window} {
		left, right := cursor{steps: c.steps}, cursor{steps: c.steps}
		for _, s := range c.steps {
			start := min(max(0, s.at-offset), end-window)
			worst = max(worst, right.lostBy(start+window)-left.lostBy(start))
		}
		worst = max(worst, right.lostBy(end)-left.lostBy(end-window))
	}
	return max(0, 1-worst/float64(window))
}

// A cursor reads the integral at times that do not fall.
type cursor struct {
	steps []step
}

func (c *cursor) lostBy(t time.Duration) float64 {
	for len(c.steps) > 1 && c.steps[1].at <= t {
		c.steps = c.steps[1:]
	}
	return c.steps[0].lostBy(t)
}
