package watch

import (
	"slices"
	"time"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/html/chart"
)

// view is the page's content, showing the process with that id or else the newest.
func (w *Watcher) view(id int) Snapshot {
	w.mu.Lock()
	defer w.mu.Unlock()
	v := Snapshot{Source: w.Name, State: w.state, Status: w.status(), Events: w.events}
	if w.Captures != nil {
		v.Folder, v.Captures = w.Captures.Path, slices.Clone(w.captures.saved)
	}
	for _, p := range slices.Backward(w.processes) {
		if p.result != nil {
			v.Processes = append(v.Processes, Watched{ID: p.id, Process: p.result})
		}
	}
	if i := slices.IndexFunc(v.Processes, func(p Watched) bool { return p.ID == id }); i >= 0 {
		v.Shown, v.Pinned = &v.Processes[i], true
	} else if len(v.Processes) > 0 {
		v.Shown = &v.Processes[0]
	}
	return v
}

// A cachedGrid spares a long recording its hundreds of replays each second:
// watch shares the machine with what it watches.
type cachedGrid struct {
	grid    *chart.WhatIf
	key     gridKey
	best    gc.Setting
	expires time.Time
}

// A gridKey is what must not have changed for a grid to be shown again.
type gridKey struct {
	id  int
	now gc.Setting
}

// gridRest is how many times its own cost a grid is kept for.
const gridRest = 50

// of gives a process's grid, built afresh only once the last has rested.
func (c *cachedGrid) of(p *Watched) *chart.WhatIf {
	key := gridKey{id: p.ID, now: p.Summary.Setting()}
	var best gc.Setting
	if p.Recommendation != nil {
		best = p.Recommendation.Setting
	}
	if began := time.Now(); c.grid == nil || key != c.key || began.After(c.expires) {
		c.grid, c.key = chart.NewWhatIf(p.Process), key
		c.expires = began.Add(gridRest * time.Since(began))
	} else if best != c.best { // its limit moves with every swing of the heap
		c.grid = c.grid.Revised(p.Process)
	}
	c.best = best
	return c.grid
}
