// Package trigger decides when a process is to be captured, for watch and for the governor.
package trigger

import (
	"slices"
	"time"

	"github.com/gctriage/gctriage/internal/recording"
)

// A Set is the triggers of one process. It reads no clock and does no I/O.
type Set struct {
	cooldown time.Duration
	troubles map[Trouble]*course
	// pending are the reasons that no capture has taken up yet.
	pending []recording.Reason

	memory []Memory // of the last riseSpan
	jumps
}

// A Trouble is what a reason is about. Each has a cool-down of its own, so that a
// finding at start-up does not hide a stall a minute later.
type Trouble string

// The troubles besides the findings, which go by their rules.
const (
	NearBudget Trouble = "memory"
	Stall      Trouble = "stall" // the kinds of jump mostly come together
	Silence    Trouble = "silence"
	Death      Trouble = "death"
)

// A course is how a trouble has gone so far.
type course struct {
	// level is the worst that was captured since it last began.
	level          int
	seen, captured time.Time
}

// A trouble that stays away for settled has passed, and may begin again. Findings and
// memory near a threshold come and go more often than that.
const settled = time.Minute

// New takes the time that must pass before the same trouble is captured again.
func New(cooldown time.Duration) *Set {
	return &Set{cooldown: cooldown, troubles: map[Trouble]*course{}}
}

// See notes that a trouble is there at some level, from 1 up. That is a reason if it is new,
// or worse than was captured, or if it is back and the cool-down is over.
func (t *Set) See(now time.Time, what Trouble, level int, reason recording.Reason) {
	c := t.troubles[what]
	if c == nil {
		c = &course{}
		t.troubles[what] = c
	}
	// Stalls and silences have no levels, so while they last they are captured after each cool-down.
	back := now.Sub(c.seen) >= settled || what == Stall || what == Silence
	if c.seen = now; level <= c.level && (!back || now.Sub(c.captured) < t.cooldown) {
		return
	}
	c.level, c.captured = level, now
	t.pending = slices.DeleteFunc(t.pending, func(r recording.Reason) bool {
		return r.Trigger == reason.Trigger && r.Rule == reason.Rule
	})
	t.pending = append(t.pending, reason)
}

// Take gives the pending reasons to a capture.
func (t *Set) Take() (reasons []recording.Reason) {
	reasons, t.pending = t.pending, nil
	return reasons
}

// Pending gives the reasons that wait for a capture.
func (t *Set) Pending() []recording.Reason { return t.pending }

// Saw reports whether a trouble has ever been seen.
func (t *Set) Saw(what Trouble) bool { return t.troubles[what] != nil }

// SawAny reports whether any has.
func (t *Set) SawAny() bool { return len(t.troubles) > 0 }

// Forget makes a trouble new again, whatever its cool-down.
func (t *Set) Forget(what Trouble) { delete(t.troubles, what) }
