package blackbox

import (
	"cmp"
	"math"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
)

// A rank says how much a capture is worth keeping.
type rank int

const (
	cutShort rank = iota
	// earlier has a later capture of the same process.
	earlier
	newest
	// survived is the newest about memory of a process that then kept running, though perhaps not for long.
	survived
	// beforeKill is the newest about memory of a process that is still in danger, or dead.
	beforeKill
)

// A stored is a capture in the folder.
type stored struct {
	name      string
	size      units.Bytes
	taken     time.Time
	host, run string
	why       recording.Trigger
	rank      rank
}

// parseName is false for a file that no governor wrote.
func parseName(name string) (s stored, ok bool) {
	whole, cut := strings.CutPrefix(name, unfinished)
	whole, zipped := strings.CutSuffix(whole, ".zip")
	parts := strings.Split(whole, "_")
	if !zipped || len(parts) != 5 || parts[0] != "capture" {
		return s, false
	}
	s = stored{name: name, host: parts[2], run: parts[3], why: recording.Trigger(parts[4]), rank: earlier}
	if cut {
		s.rank = cutShort
	}
	taken, err := time.Parse(timeInName, parts[1])
	s.taken = taken
	return s, err == nil && plain(parts[4]) == parts[4]
}

// list gives the captures, oldest first. No other file is counted or touched.
func (f *folder) list() (all []stored, err error) {
	entries, err := os.ReadDir(f.dir)
	for _, entry := range entries {
		if s, ok := parseName(entry.Name()); ok && entry.Type().IsRegular() {
			if info, err := entry.Info(); err == nil {
				s.size = units.Bytes(info.Size())
				all = append(all, s)
			}
		}
	}
	return ranked(all), err
}

// ranked sorts captures by their time, and ranks each by the later ones of its process.
func ranked(all []stored) []stored {
	slices.SortStableFunc(all, func(a, b stored) int { return a.taken.Compare(b.taken) })
	hasNewest, hasMemory := map[string]bool{}, map[string]bool{}
	for i := range slices.Backward(all) {
		switch s := &all[i]; {
		case s.rank == cutShort:
			continue
		case !hasMemory[s.run] && s.why == recording.OnSurvival:
			s.rank, hasMemory[s.run] = survived, true
		case !hasMemory[s.run] && recording.Reason{Trigger: s.why}.NearKill():
			s.rank, hasMemory[s.run] = beforeKill, true
		case !hasNewest[s.run]:
			s.rank = newest
		}
		hasNewest[all[i].run] = true
	}
	return all
}

// longestWrite is how long an unfinished file may be a replica's, which is still writing it.
const longestWrite = time.Minute

// surplus names the captures to remove, so that the rest are within the limits.
func surplus(all []stored, limit units.Bytes, now time.Time) (names []string) {
	var size units.Bytes
	var whole []stored
	for _, s := range all {
		if s.rank != cutShort {
			whole, size = append(whole, s), size+s.size
		} else if now.Sub(s.taken).Abs() > longestWrite {
			names = append(names, s.name)
		}
	}
	for size > limit || len(whole) > maxCaptures {
		i := leastWorth(whole)
		names, size = append(names, whole[i].name), size-whole[i].size
		whole = slices.Delete(whole, i, i+1)
	}
	return names
}

// leastWorth is the oldest of the lowest rank. But of the captures made before a kill, it is the one that came
// soonest after another, on its own host if any did. So a crash loop removes its own, and leaves its first, its
// newest, and the one of a replica that was killed once.
func leastWorth(all []stored) int {
	lowest := slices.MinFunc(all, func(a, b stored) int { return cmp.Compare(a.rank, b.rank) }).rank
	least := slices.IndexFunc(all, func(s stored) bool { return s.rank == lowest })
	if lowest != beforeKill {
		return least
	}
	const never = time.Duration(math.MaxInt64)
	leastGaps, lastOn := []time.Duration{never, never}, map[string]time.Time{}
	for i, s := range all[:len(all)-1] {
		if i > 0 {
			// The time since the zero time, for a host's first, is never.
			gaps := []time.Duration{s.taken.Sub(lastOn[s.host]), s.taken.Sub(all[i-1].taken)}
			if slices.Compare(gaps, leastGaps) < 0 {
				least, leastGaps = i, gaps
			}
		}
		lastOn[s.host] = s.taken
	}
	return least
}
