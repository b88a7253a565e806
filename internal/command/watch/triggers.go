package watch

import (
	"fmt"
	"slices"
	"time"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/rules"
)

// triggers decide when one process is to be captured. They read no clock and do no I/O.
type triggers struct {
	cooldown time.Duration
	troubles map[trouble]*course
	// pending are the reasons that no capture has taken up yet.
	pending []recording.Reason

	memory []memoryUse // of the last riseSpan
	jumps
}

// A trouble is what a reason is about. Each has a cool-down of its own, so that a
// finding at start-up does not hide a stall a minute later.
type trouble string

// The troubles besides the findings, which go by their rules.
const (
	nearBudget trouble = "memory"
	stall      trouble = "stall" // the kinds of jump mostly come together
	silence    trouble = "silence"
	death      trouble = "death"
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

func newTriggers(cooldown time.Duration) *triggers {
	return &triggers{cooldown: cooldown, troubles: map[trouble]*course{}}
}

// see notes that a trouble is there at some level, from 1 up. That is a reason if it is new,
// or worse than was captured, or if it is back and the cool-down is over.
func (t *triggers) see(now time.Time, what trouble, level int, reason recording.Reason) {
	c := t.troubles[what]
	if c == nil {
		c = &course{}
		t.troubles[what] = c
	}
	// Stalls and silences have no levels, so while they last they are captured after each cool-down.
	back := now.Sub(c.seen) >= settled || what == stall || what == silence
	if c.seen = now; level <= c.level && (!back || now.Sub(c.captured) < t.cooldown) {
		return
	}
	c.level, c.captured = level, now
	t.pending = slices.DeleteFunc(t.pending, func(r recording.Reason) bool {
		return r.Trigger == reason.Trigger && r.Rule == reason.Rule
	})
	t.pending = append(t.pending, reason)
}

// take gives the pending reasons to a capture.
func (t *triggers) take() (reasons []recording.Reason) {
	reasons, t.pending = t.pending, nil
	return reasons
}

func has(reasons []recording.Reason, triggers ...recording.Trigger) bool {
	return slices.ContainsFunc(reasons, func(r recording.Reason) bool { return slices.Contains(triggers, r.Trigger) })
}

// seeFindings waits out a capture, whose own garbage and CPU can tip a finding about cost over its
// threshold. One that is real is still there afterwards.
func (t *triggers) seeFindings(now time.Time, findings []rules.Finding) {
	for _, f := range findings {
		if f.Severity != rules.Info && (f.Problem == rules.Outage || !now.Before(t.ownUntil)) {
			t.see(now, trouble(f.Rule), slices.Index(rules.Severities, f.Severity), recording.Reason{
				Trigger: recording.OnFinding, Rule: f.Rule, Severity: string(f.Severity), Message: f.Message,
			})
		}
	}
}

// A memoryUse is how much of its budget a process had at one moment.
type memoryUse struct {
	at           time.Time
	what         string
	used, budget units.Bytes
}

// nearShares of the budget each call for a capture. The first leaves room for a trace. A heap
// profile is up to two cycles behind, so the later ones show more of what grew.
var nearShares = []float64{0.80, 0.90, 0.95}

const (
	// Memory that rises fast would pass those too late. So from risingShare on, it is near once
	// the budget is only timeToCapture away: a trace and a CPU profile, and as long again.
	risingShare, timeToCapture = 0.5, 15 * time.Second
	// The rise is measured over riseSpan, and must show in both halves of it: one step is no trend.
	riseSpan = 4 * time.Second
)

// seeMemory takes a budget of 0 for unknown.
func (t *triggers) seeMemory(m memoryUse) {
	t.memory = append(t.memory, m)
	for len(t.memory) > 3 && m.at.Sub(t.memory[1].at) >= riseSpan {
		t.memory = t.memory[1:]
	}
	if m.budget <= 0 {
		return
	}
	share := float64(m.used) / float64(m.budget)
	message := fmt.Sprintf("%s reached %v, %s of the %v budget", m.what, m.used, units.Percent(share), m.budget)
	level := 0
	if rate := t.rise(); share >= risingShare && float64(m.budget-m.used) <= rate*timeToCapture.Seconds() && rate > 0 {
		level, message = 1, message+fmt.Sprintf(", and is rising by %v a second", units.Bytes(rate))
	}
	for i, near := range nearShares {
		if share >= near {
			level = 2 + i
		}
	}
	if level > 0 {
		t.see(m.at, nearBudget, level, recording.Reason{Trigger: recording.OnMemory, Message: message + "."})
	}
}

// rise is in bytes a second, in the slower half of the last readings.
func (t *triggers) rise() float64 {
	first, middle, last := t.memory[0], t.memory[len(t.memory)/2], t.memory[len(t.memory)-1]
	if !first.at.Before(middle.at) || !middle.at.Before(last.at) {
		return 0
	}
	rate := func(a, b memoryUse) float64 { return float64(b.used-a.used) / b.at.Sub(a.at).Seconds() }
	return min(rate(first, middle), rate(middle, last))
}

// room is what is left of the budget, or nil where that is unknown.
func (t *triggers) room() *units.Bytes {
	if n := len(t.memory); n > 0 && t.memory[n-1].budget > 0 {
		return new(t.memory[n-1].budget - t.memory[n-1].used)
	}
	return nil
}

// memoryOf prefers RSS, which is what the kernel kills for. Mapped files count, as they do
// in the report. what is empty where the reading has neither.
func memoryOf(s *recording.Scrape) (what string, used units.Bytes) {
	switch {
	case s.RSS != nil:
		return "RSS", *s.RSS
	case s.Held != nil:
		return "Go's memory", *s.Held
	case s.Sys != nil && s.HeapReleased != nil:
		return "Go's memory", *s.Sys - *s.HeapReleased
	}
	return "", 0
}
