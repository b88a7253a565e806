package requests

import (
	"maps"
	"slices"

	"github.com/gctriage/gctriage/internal/recording"
)

// A pollSite is a stack at which requests wait for news. A long poll whose news comes early
// looks like a slow request, and only the others that waited there tell it from one.
type pollSite struct {
	long  int
	early []timed
}

// Past this many, early ones count as requests.
const maxHeld = 10_000

func (t *Tracker) pollSite(at int32) *pollSite {
	if t.pollSites[at] == nil {
		t.pollSites[at] = &pollSite{}
	}
	return t.pollSites[at]
}

func (t *Tracker) notePoll(wait recording.Stretch) {
	t.pollSite(wait.Stack).long++
	t.found.LongPolls++
	wait.Use, wait.Other = recording.Lock, 0
	t.found.PollWaits = addTo(t.found.PollWaits, wait)
}

// hold keeps a request that got news early until the trace ends.
func (t *Tracker) hold(at int32, r timed) {
	r.handler, r.whole = slices.Clone(r.handler), slices.Clone(r.whole)
	site := t.pollSite(at)
	site.early, t.held = append(site.early, r), t.held+1
}

// settlePolls takes the early ones for long polls where a fifth or more of their site's waits were long.
func (t *Tracker) settlePolls() {
	const earlyPerLong = 4
	for _, at := range slices.Sorted(maps.Keys(t.pollSites)) {
		site := t.pollSites[at]
		if len(site.early) <= earlyPerLong*site.long {
			t.found.LongPolls += len(site.early)
			continue
		}
		for _, r := range site.early {
			t.served.add(r)
		}
	}
}
