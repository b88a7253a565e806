package blackbox

import (
	"bytes"
	"fmt"
	"runtime"
	"runtime/pprof"
	"slices"
	"time"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/capture/evidence"
	"github.com/gctriage/gctriage/internal/capture/trigger"
	"github.com/gctriage/gctriage/internal/recording"
)

// A profiler keeps heap and goroutine profiles from before the trouble, for the later ones to be compared with.
type profiler struct {
	kept []profiles // oldest first
	// last is the reading at the last attempt, and spent the time that all of them took.
	last  reading
	spent time.Duration
}

// profiles are those of one moment.
type profiles struct {
	taken time.Time
	items []evidence.Item
}

func (p profiles) Time() time.Time { return p.taken }

const (
	// Profiles are held in memory. A large service's take a few hundred KiB each.
	keptProfiles, maxProfile = 8, 2 * units.MiB
	// They are taken each time that the process's age doubles, but at least this often, and whenever the live heap
	// or the goroutines have risen by profileRise.
	firstProfile, longestProfileGap = 500 * time.Millisecond, 10 * time.Minute
	profileRise                     = 1.25
	// They get profileShare of the time, after profileGrace for a process that is killed soon after it starts.
	profileShare, profileGrace = 0.002, 100 * time.Millisecond
)

func (p *profiler) due(now reading, age time.Duration) bool {
	if age < firstProfile || (p.spent-profileGrace).Seconds() > profileShare*age.Seconds() {
		return false
	}
	return now.taken.Sub(p.last.taken) >= min(age/2, longestProfileGap) ||
		float64(now.live) >= profileRise*float64(p.last.live+leastHeapStep) ||
		float64(now.goroutines) >= profileRise*float64(p.last.goroutines+leastGoroutineStep)
}

// take adds the profiles that there is room for, and returns notes on the others.
func (p *profiler) take(now reading, room units.Bytes) (notes []string) {
	began, fresh := time.Now(), profiles{taken: now.taken}
	add := func(kind string, need units.Bytes) {
		var content bytes.Buffer
		lacks := func(why string) { notes = append(notes, fmt.Sprintf("No fresh %s profile: %s.", kind, why)) }
		if kind == "heap" && runtime.MemProfileRate == 0 {
			lacks("the program has set runtime.MemProfileRate to 0")
		} else if room < need {
			lacks("the process was too near its budget")
		} else if err := pprof.Lookup(kind).WriteTo(&content, 0); err != nil {
			lacks(err.Error())
		} else if units.Bytes(content.Len()) > maxProfile {
			lacks("it was over " + maxProfile.String())
		} else {
			fresh.items = append(fresh.items, item(kind+".pb.gz", now.taken, bytes.Clone(content.Bytes())))
		}
	}
	add("heap", trigger.ProfileMemory)
	add("goroutine", trigger.ProfileMemory+trigger.GoroutineMemory*units.Bytes(now.goroutines))
	p.last, p.spent = now, p.spent+time.Since(began)
	if fresh.items != nil {
		p.kept = append(p.kept, fresh)
	}
	if len(p.kept) > keptProfiles {
		i := recording.LeastMissed(p.kept)
		p.kept = slices.Delete(p.kept, i, i+1)
	}
	return notes
}

// since gives the profiles after a time, and the last ones before it. It leaves out those of the start-up, which
// would show all that the process loaded as growth, as long as two others remain.
func (p *profiler) since(from, warm time.Time) (items []evidence.Item) {
	kept := p.kept
	for len(kept) > 2 && (!kept[1].taken.After(from) || kept[0].taken.Before(warm)) {
		kept = kept[1:]
	}
	for _, moment := range kept {
		items = append(items, moment.items...)
	}
	return items
}
