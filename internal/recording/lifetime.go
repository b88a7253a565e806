package recording

import (
	"cmp"
	"slices"
	"time"

	"github.com/gctriage/gctriage/internal/base/clock"
	"github.com/gctriage/gctriage/internal/base/units"
)

// startJitter is how far two readings of one process's start time can differ:
// the kernel gives the boot time in whole seconds.
const startJitter = 1500 * time.Millisecond

// sameInstant allows for the rounding of a time that is written as a float.
const sameInstant = 2 * time.Microsecond

// Lifetimes splits scrapes among the process lifetimes that they came from, in
// order of first appearance, and sorts each oldest first. Scrapes may come in
// any order where they hold a clock, such as the time of the last cycle.
func Lifetimes(scrapes []Scrape) [][]Scrape {
	var lifetimes [][]Scrape
	current := map[string]int{} // by instance
	labels := map[string]bool{}
	for i := range scrapes {
		if scrapes[i].From == Prometheus || scrapes[i].Instance != "" {
			labels[scrapes[i].Instance] = true
		}
	}
	var previous time.Time
	for _, s := range scrapes {
		// A time that lacks a date or a year is put beside the last, so that midnight is no step back.
		if !s.Taken.IsZero() && !previous.IsZero() && (!clock.Exact(s.Taken) || !clock.Exact(previous)) {
			s.Taken = previous.Add(clock.Sub(s.Taken, previous))
		}
		previous = cmp.Or(s.Taken, previous)
		instance := s.Instance
		if len(labels) == 1 {
			instance = "" // they tell nothing apart, and other exporters lack them
		}
		i, seen := current[instance]
		if !seen || !continues(lifetimes[i], &s) {
			i = len(lifetimes)
			lifetimes = append(lifetimes, nil)
			current[instance] = i
		}
		lifetimes[i] = append(lifetimes[i], s)
	}
	for _, lifetime := range lifetimes {
		slices.SortStableFunc(lifetime, func(a, b Scrape) int {
			return cmp.Or(compareCounters(&a, &b), compareClocks(&a, &b))
		})
	}
	return lifetimes
}

// Between reports whether a scrape is of the process that was read just before and after
// it. Knowing their order makes this surer than Lifetimes.
func Between(before, s, after *Scrape) bool {
	rising := func(a, b *Scrape) bool {
		return compareKnown(a.Cycles, b.Cycles) <= 0 && compareKnown(a.Allocated, b.Allocated) <= 0
	}
	// Some exporters serve a reply that is a second old. They also give the start time.
	return sameProcess(before, s) && sameProcess(s, after) &&
		rising(s, after) && (rising(before, s) || !s.Started.IsZero() || s.Refresh > 0)
}

// continues checks the newest few scrapes, as exporters may take turns and
// each tells different things.
func continues(lifetime []Scrape, s *Scrape) bool {
	for i := max(0, len(lifetime)-4); i < len(lifetime); i++ {
		if !sameProcess(&lifetime[i], s) {
			return false
		}
	}
	return true
}

// sameProcess reports whether b, given after a, can be of the same process.
func sameProcess(a, b *Scrape) bool {
	bothStarted := !a.Started.IsZero() && !b.Started.IsZero()
	switch {
	case a.System != nil && b.System != nil && a.System.PID != b.System.PID,
		bothStarted && a.Started.Sub(b.Started).Abs() > startJitter,
		a.GoVersion != b.GoVersion && a.GoVersion != "" && b.GoVersion != "",
		collectedBefore(a, b.Started), collectedBefore(b, a.Started):
		return false
	// An exporter that repeats its figures may be that far behind another.
	case a.Refresh != b.Refresh &&
		(a.Taken.IsZero() || b.Taken.IsZero() || a.Taken.Sub(b.Taken).Abs() <= a.Refresh+b.Refresh):
		return true
	}
	if a.Cycles != nil && b.Cycles != nil {
		// Between two cycles only allocation moves, and its order is no evidence.
		switch apart := max(*a.Cycles-*b.Cycles, *b.Cycles-*a.Cycles); {
		case apart <= 1 && !a.LastGC.IsZero() && a.LastGC.Sub(b.LastGC).Abs() < sameInstant,
			apart == 0 && *a.Cycles == 0 && (bothStarted || a.From != b.From):
			return true
		}
	}
	if compareClocks(a, b) > 0 {
		a, b = b, a
	}
	// A process may be read by its id while its own reply is on the way, so no clock orders their CPU times.
	unordered := (a.From == Process) != (b.From == Process)
	return compareKnown(a.Cycles, b.Cycles) <= 0 && !allocatedFell(a, b) && compareKnown(a.Uptime, b.Uptime) <= 0 &&
		(unordered || compareKnown(a.ProcessCPU, b.ProcessCPU) <= 0) && ringAgrees(a, b)
}

// allocatedFell allows for rounding where the two were not printed alike.
func allocatedFell(a, b *Scrape) bool {
	var slack units.Bytes
	if a.From != b.From {
		slack = a.Rounding.Allocated + b.Rounding.Allocated
	}
	return a.Allocated != nil && b.Allocated != nil && *a.Allocated-*b.Allocated > slack
}

func collectedBefore(s *Scrape, start time.Time) bool {
	return !s.LastGC.IsZero() && s.LastGC.Before(start.Add(-startJitter))
}

// ringAgrees checks that the later scrape remembers the earlier one's last cycle.
func ringAgrees(earlier, later *Scrape) bool {
	if earlier.Cycles == nil || later.Cycles == nil || earlier.LastGC.IsZero() {
		return true
	}
	i := int64(len(later.RecentPauses)) - 1 - (*later.Cycles - *earlier.Cycles)
	if i < 0 || i >= int64(len(later.RecentPauses)) || later.RecentPauses[i].End.IsZero() {
		return true
	}
	// An exporter reads the count and the time apart, so a cycle can come between.
	near := later.RecentPauses[max(0, i-1):min(i+2, int64(len(later.RecentPauses)))]
	return slices.ContainsFunc(near, func(p CyclePause) bool { return p.End.Sub(earlier.LastGC).Abs() < time.Millisecond })
}

// compareClocks is 0 where no clock tells the scrapes apart.
func compareClocks(a, b *Scrape) int {
	timed := !a.Taken.IsZero() && !b.Taken.IsZero()
	collected := !a.LastGC.IsZero() && !b.LastGC.IsZero()
	switch {
	// Replies that are fetched together can arrive in either order.
	case collected && a.LastGC.Sub(b.LastGC).Abs() >= sameInstant &&
		(!timed || a.Taken.Sub(b.Taken).Abs() < 10*time.Second):
		return a.LastGC.Compare(b.LastGC)
	case timed:
		return a.Taken.Compare(b.Taken)
	}
	return 0
}

func compareCounters(a, b *Scrape) int {
	return cmp.Or(compareKnown(a.Allocated, b.Allocated), compareKnown(a.Cycles, b.Cycles))
}

func compareKnown[T cmp.Ordered](a, b *T) int {
	if a == nil || b == nil {
		return 0
	}
	return cmp.Compare(*a, *b)
}
