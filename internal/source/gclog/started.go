package gclog

import (
	"bytes"
	"cmp"
	"slices"
	"time"

	"github.com/gctriage/gctriage/internal/base/clock"
	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/gcline"
)

const (
	// Finding a time takes far longer than reading a cycle, so a long log is only sampled.
	allDated, datedEvery = 500, 1024
	// A line of the program's is looked for this far before a cycle.
	datedRows = 3
)

// A start is when a process began, going by one cycle's uptime and its time of day.
type start struct {
	at time.Time
	// early says that the time was that of an earlier line.
	early bool
}

// worthDating picks the first cycles of each log and process, and a few of the rest.
func (f *file) worthDating(c *found) bool {
	return c.Gives(gc.HasStart) &&
		(f.Cycles <= allDated || c.Number == 1 || c.Number%datedEvery == 0 || f.state(c.origin).latest == nil)
}

// startOf dates a cycle by its envelope or prefix, or else by the program's last line.
func startOf(c *found) *start {
	// The runtime prints its line as the cycle ends.
	if t := c.logged.Time(); !t.IsZero() {
		return &start{at: t.Add(-c.End())}
	}
	rows := bytes.TrimSuffix(c.before, []byte("\n"))
	for range datedRows {
		at := bytes.LastIndexByte(rows, '\n')
		if at < 0 && len(c.before) >= recentBytes || gcline.HasCycle(rows[at+1:]) {
			break
		}
		if t := clock.Find(string(clean(bytes.Clone(rows[at+1:])))); !t.IsZero() {
			return &start{t.Add(-c.End()), true}
		}
		rows = rows[:max(0, at)]
	}
	return nil
}

// agreed is the start that the cycles give, but for a few odd ones; zero without any.
func agreed(all []start) start {
	if len(all) == 0 {
		return start{}
	}
	if exact := slices.DeleteFunc(slices.Clone(all), func(s start) bool { return s.early }); len(exact) > 0 {
		all = exact
	}
	first := all[0]
	slices.SortFunc(all, func(a, b start) int {
		return cmp.Compare(clock.Sub(a.at, first.at), clock.Sub(b.at, first.at))
	})
	if first.early { // all err to one side, so the best are the latest
		return all[len(all)*9/10]
	}
	return all[len(all)/2]
}
