package source

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gctriage/gctriage/internal/base/clock"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
)

// A victim is a service or container that records of exits name, over all its runs.
type victim struct {
	exits []recording.Exit
	// first is the index of the first part that has one of them.
	first int
	// joined is the victim that it proved to be.
	joined *victim
}

func (v *victim) root() *victim {
	for v.joined != nil {
		v = v.joined
	}
	return v
}

func (v *victim) join(other *victim) {
	if v, other = v.root(), other.root(); v == other {
		return
	} else if other.first < v.first {
		v, other = other, v
	}
	v.exits, other.exits, other.joined = append(v.exits, other.exits...), nil, v
}

// lastEnd is nil for a container that only gives its limits.
func (v *victim) lastEnd() *recording.Exit {
	for i, e := range slices.Backward(v.exits) {
		if e.Cause != recording.NoKill {
			return &v.exits[i]
		}
	}
	return nil
}

// names has the latest of each kind.
func (v *victim) names() (n recording.Names) {
	for _, e := range v.exits {
		n = mergeNames(e.Names, n)
	}
	return n
}

// victims groups the exits that no process's own log holds.
func (f *findings) victims() []*victim {
	var all []*victim
	known := map[[2]string]*victim{}
	for i, part := range f.parts {
		if part.printedBy != nil || part.Usage != nil {
			continue
		}
		for _, e := range part.Exits {
			v := &victim{exits: []recording.Exit{e}, first: i}
			all = append(all, v)
			for _, key := range identities(e.Names, part) {
				if other := known[key]; other != nil {
					other.join(v)
				}
				known[key] = v.root()
			}
		}
	}
	isJoined := func(v *victim) bool { return v.joined != nil }
	all = slices.DeleteFunc(all, isJoined)
	joinWitnesses(slices.DeleteFunc(slices.Clone(all), func(v *victim) bool { return v.lastEnd() == nil }))
	all = slices.DeleteFunc(all, isJoined)
	for _, v := range all {
		v.exits = mergeExits(v.exits)
	}
	return all
}

// identities are the kinds and values of name, any of which shows two records to be of one victim.
func identities(n recording.Names, from *part) (keys [][2]string) {
	add := func(when bool, kind string, values ...string) {
		if when {
			keys = append(keys, [2]string{kind, strings.Join(values, "\x00")})
		}
	}
	add(n.PID > 1, "pid", strconv.Itoa(n.PID))
	add(n.ContainerID != "", "id", n.ShortID())
	add(n.Pod+n.Container != "", "container", n.Pod, n.Container)
	// A scope, or a user's manager, holds programs that have nothing in common.
	service := strings.HasSuffix(n.Unit, ".service") && !strings.HasPrefix(n.Unit, "user@")
	add(service, "unit", n.Unit)
	add(n.Program != "", "program", n.Program, n.PodUID)
	add(len(keys) == 0, "file", from.Name, n.Unit, n.PodUID)
	return keys
}

// joinWitnesses joins the victims whose last end is the same, though their records share no name.
func joinWitnesses(ended []*victim) {
	const mostCompared = 200
	if len(ended) > mostCompared {
		return
	}
	for i, a := range ended {
		for _, b := range ended[:i] {
			if a.joined == nil && b.joined == nil && sameEnd(a.lastEnd(), b.lastEnd(), len(ended) == 2) {
				b.join(a)
			}
		}
	}
}

// noticed is how long the kubelet, Docker or systemd may take to note an end.
const noticed = 15 * time.Second

// sameEnd reports whether two witnesses tell of one end. unsure is the answer where nothing shows.
func sameEnd(a, b *recording.Exit, unsure bool) bool {
	bothHaveIDs := a.ContainerID != "" && b.ContainerID != ""
	switch {
	case a.From == b.From, slices.Contains(a.Also, b.From), !a.Cause.BySignal(), !b.Cause.BySignal():
		return false
	case a.PID > 1 && b.PID > 1:
		return a.PID == b.PID
	case bothHaveIDs && (a.ShortID() != b.ShortID() || a.From == recording.Kubernetes || b.From == recording.Kubernetes):
		return a.ShortID() == b.ShortID() // Kubernetes makes a container for each run
	case a.At.IsZero() || b.At.IsZero():
		return unsure
	}
	return clock.SubAnyZone(a.At, b.At).Abs() <= noticed
}

// mergeExits gives one exit for each end, oldest first.
func mergeExits(records []recording.Exit) (ends []recording.Exit) {
	records = withoutCopies(records)
	if !slices.ContainsFunc(records, func(e recording.Exit) bool { return e.At.IsZero() && e.Cause != recording.NoKill }) {
		slices.SortStableFunc(records, byTime)
	}
	last := map[recording.Witness]int{}
	for i, e := range records {
		if e.Cause != recording.NoKill {
			last[e.From] = i
		}
	}
	// From the newest back, since only the last ends of two witnesses are matched without a sign.
	const furthest = 100
	for i, e := range slices.Backward(records) {
		from, at := max(0, len(ends)-furthest), -1
		for j := from; j < len(ends) && at < 0; j++ {
			isLast := i == last[e.From] && !slices.ContainsFunc(ends[:j], func(e recording.Exit) bool { return e.Cause.BySignal() })
			if sameEnd(&ends[j], &e, isLast) {
				at = j
			}
		}
		if at < 0 {
			ends = append(ends, e)
		} else {
			ends[at] = mergeExit(ends[at], e)
		}
	}
	slices.Reverse(ends)
	return ends
}

// byTime puts those without one, which give only limits, first.
func byTime(a, b recording.Exit) int {
	if a.At.IsZero() || b.At.IsZero() {
		return a.At.Compare(b.At)
	}
	return clock.Compare(a.At, b.At)
}

// withoutCopies drops what came twice, as from dmesg and the journal.
func withoutCopies(records []recording.Exit) []recording.Exit {
	type key struct {
		from  recording.Witness
		cause recording.Cause
		pid   int
		name  string
		at    int64
	}
	seen := map[key]int{}
	var kept []recording.Exit
	for _, e := range records {
		k := key{e.From, e.Cause, e.PID, e.Title(), 0}
		if e.PID <= 1 {
			k.at = e.At.Unix()
		}
		if i, again := seen[k]; again && (e.PID > 1 || !e.At.IsZero()) {
			kept[i] = mergeExit(kept[i], e)
			continue
		}
		seen[k], kept = len(kept), append(kept, e)
	}
	return kept
}

// mergeExit sums up two records of one end, in the words of the one that says more.
func mergeExit(a, b recording.Exit) recording.Exit {
	if b.Cause > a.Cause && b.Cause != recording.Killed || a.Cause == recording.Killed && b.Cause != a.Cause ||
		b.Cause == a.Cause && b.From == recording.Kernel {
		a, b = b, a
	}
	a.Also = slices.DeleteFunc(slices.Concat(a.Also, []recording.Witness{b.From}, b.Also),
		func(w recording.Witness) bool { return w == a.From })
	if a.At.IsZero() || clock.Exact(b.At) && !clock.Exact(a.At) {
		a.At = b.At
	}
	a.OtherRun = a.OtherRun && b.OtherRun
	a.Names, a.Message, a.Scope = mergeNames(a.Names, b.Names), cmp.Or(a.Message, b.Message), cmp.Or(a.Scope, b.Scope)
	a.Limit, a.HostMemory = lower(a.Limit, b.Limit), cmp.Or(a.HostMemory, b.HostMemory)
	a.RSS, a.FileRSS, a.Cache = cmp.Or(a.RSS, b.RSS), cmp.Or(a.FileRSS, b.FileRSS), cmp.Or(a.Cache, b.Cache)
	a.Lived, a.Restarts, a.CPUQuota = cmp.Or(a.Lived, b.Lived), cmp.Or(a.Restarts, b.Restarts), cmp.Or(a.CPUQuota, b.CPUQuota)
	a.Usage = cmp.Or(a.Usage, b.Usage)
	a.GOGC, a.GOMEMLIMIT = cmp.Or(a.GOGC, b.GOGC), cmp.Or(a.GOMEMLIMIT, b.GOMEMLIMIT)
	return a
}

// lower picks between a container's limit and its pod's.
func lower(a, b *units.Bytes) *units.Bytes {
	if a == nil || b != nil && *b < *a {
		return b
	}
	return a
}

func mergeNames(a, b recording.Names) recording.Names {
	return recording.Names{
		Program: cmp.Or(a.Program, b.Program), PID: cmp.Or(a.PID, b.PID), Unit: cmp.Or(a.Unit, b.Unit),
		Pod: cmp.Or(a.Pod, b.Pod), Container: cmp.Or(a.Container, b.Container),
		ContainerID: cmp.Or(a.ContainerID, b.ContainerID), PodUID: cmp.Or(a.PodUID, b.PodUID),
	}
}
