package source

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
)

// A run is some profiles and traces that can all be of one process.
type run struct {
	parts   []*part
	program *recording.Program
	// latest is the part with the most advanced history, or nil.
	latest *part
	// keys and folders are those of its parts' labels and paths.
	keys, folders map[string]bool
	// guessed names the heap profiles that are in it only because nothing speaks against that.
	guessed []string
}

// openRuns bounds the runs that a profile is tried against, so that time stays linear.
const openRuns = 100

// splitRuns divides the parts that have samples by their content. Where that allows several
// runs, the path decides, and what is still open is unplaced.
func splitRuns(parts []*part) (runs []*run, unplaced *run) {
	unplaced = &run{}
	// Histories tell the most, so they come first.
	others := slices.DeleteFunc(slices.Clone(parts), func(p *part) bool { return p.history != nil || !p.hasSamples() })
	for _, p := range slices.Concat(byHistory(parts), others) {
		open := slices.Clone(runs[max(0, len(runs)-openRuns):])
		fits := slices.DeleteFunc(open, func(r *run) bool { return !r.admits(p) })
		fits = prefer(fits, func(r *run) bool { return r.latest != nil && r.latest.history.proves(p.history) })
		fits = prefer(fits, func(r *run) bool { return r.keys[p.label.key()] })
		fits = prefer(fits, func(r *run) bool { return r.folders[path.Dir(p.Name)] })
		switch {
		case len(fits) == 0:
			runs = append(runs, &run{keys: map[string]bool{}, folders: map[string]bool{}})
			runs[len(runs)-1].add(p)
		case len(fits) == 1 || p.history != nil:
			fits[len(fits)-1].add(p)
		default:
			unplaced.parts = append(unplaced.parts, p)
		}
	}
	for _, r := range runs {
		slices.SortFunc(r.parts, func(a, b *part) int { return cmp.Compare(a.turn, b.turn) })
	}
	return runs, unplaced
}

// byHistory gives the parts that have one, in its order.
func byHistory(parts []*part) []*part {
	parts = slices.DeleteFunc(slices.Clone(parts), func(p *part) bool { return p.history == nil })
	slices.SortStableFunc(parts, func(a, b *part) int { return compareHistories(a.history, b.history) })
	return parts
}

// prefer gives the runs that are better, or all of them if none is.
func prefer(list []*run, better func(*run) bool) []*run {
	if len(list) < 2 || !slices.ContainsFunc(list, better) {
		return list
	}
	return slices.DeleteFunc(list, func(r *run) bool { return !better(r) })
}

func (r *run) admits(p *part) bool {
	return !r.program.Differs(p.program()) && (r.latest == nil || !r.latest.history.contradicts(p.history))
}

func (r *run) add(p *part) {
	r.parts = append(r.parts, p)
	r.keys[p.label.key()], r.folders[path.Dir(p.Name)] = true, true
	if r.program == nil || *r.program == (recording.Program{}) {
		r.program = p.program()
	}
	if p.history == nil {
		return
	}
	// Files of one name that the user gave together are no guess.
	if before := r.latest; before != nil && (p.within != "" || before.label.key() != p.label.key()) &&
		before.history.total != p.history.total && !before.history.proves(p.history) {
		r.guessed = append(r.guessed, before.Name, p.Name)
	}
	r.latest = p
}

// doubts are notes for the process that has a run's heap profiles.
func (r *run) doubts(p *process) []string {
	names := distinct(slices.Clone(r.guessed))
	if len(names) < 2 || len(p.Heaps) < 2 {
		return nil
	}
	return []string{fmt.Sprintf("%s were read as one process, which is a guess: nothing in them shows otherwise. "+
		"If they are of several, any growth is false; analyze each on its own.", units.Some(names, shownFiles))}
}

// program is nil in a capture, which knows whom it asked.
func (p *part) program() *recording.Program {
	if !p.taken.IsZero() {
		return nil
	}
	return p.Program
}

// repeats reports whether two histories of a process are one reading: the same profile twice,
// or heap and allocs of one moment.
func repeats(a, b *part) bool {
	equal, apart := a.history.total == b.history.total, a.history.taken.Sub(b.history.taken).Abs()
	if a.Heaps[0].Allocs != b.Heaps[0].Allocs {
		return equal || apart <= sameMoment && !a.history.taken.IsZero()
	}
	return equal && apart == 0
}

// dropRepeats leaves a run one heap profile for each reading.
func (r *run) dropRepeats() {
	var kept *part
	var totals []units.Bytes
	for _, p := range byHistory(r.parts) {
		switch totals = append(totals, p.history.total); {
		case kept == nil || !repeats(kept, p):
			kept = p
		case kept.Heaps[0].Allocs:
			kept.repeated, kept = true, p
		default:
			p.repeated = true
		}
	}
	// The text form has no time, so it is known by its total. It rounds each sample by itself.
	for _, p := range r.parts {
		if len(p.Heaps) != 1 || len(p.Scrapes) != 1 || !p.taken.IsZero() {
			continue
		}
		var total units.Bytes
		for _, sample := range p.Heaps[0].Samples {
			total += sample.Allocated.Bytes
		}
		slack := units.Bytes(len(p.Heaps[0].Samples)) + total>>30
		i, _ := slices.BinarySearch(totals, total-slack)
		if p.repeated = i < len(totals) && totals[i] <= total+slack; !p.repeated {
			totals = slices.Insert(totals, i, total)
		}
	}
}
