package gclog

import (
	"cmp"
	"maps"
	"slices"

	"github.com/gctriage/gctriage/internal/base/gc"
)

// maxChains bounds the chains in all logs before they are stitched.
const maxChains = 20 * MaxProcesses

// A chain is the cycles of one process, as far as they are known to be.
type chain struct {
	writer  // with a hint only where it is a name
	entries []*entry
	// repeats counts the entries that were dropped as copies.
	repeats int
	files   []int
	// appeared orders chains by their first cycle in the input.
	appeared int
	// opens and closes say that no other process comes before or after it in its file.
	opens, closes bool
	mixed         bool
}

func (ch *chain) first() *gc.Cycle { return &ch.entries[0].Cycle }

func (ch *chain) last() *gc.Cycle { return &ch.entries[len(ch.entries)-1].Cycle }

// chains returns a chain for each process, in order of first appearance.
func (c *Collector) chains() ([]*chain, error) {
	var all, shared []*chain
	groups := map[string][]*chain{}
	appeared := 0
	for number, f := range c.files {
		chains, err := f.chains(number, maxChains-appeared)
		if err != nil {
			return nil, err
		}
		for _, ch := range chains {
			ch.appeared = appeared
			appeared++
		}
		if f.apart {
			all = append(all, stitch(chains, overlaps, followsGap)...)
		} else {
			groups[f.group] = append(groups[f.group], chains...)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		shared = append(shared, stitch(groups[name], overlaps, followsGap)...)
	}
	if len(groups) > 1 {
		// Logs that begin alike may be replicas of a program that always does the same.
		shared = stitch(shared, func(a, b *chain) bool { return a.first().Number < b.first().Number && overlaps(a, b) })
	}
	if all = append(all, shared...); len(all) > MaxProcesses {
		return nil, errTooManyProcesses
	}
	slices.SortFunc(all, func(a, b *chain) int { return a.appeared - b.appeared })
	return all, nil
}

// chains deals the cycles of a file, which has that number, to at most limit chains.
func (f *file) chains(number, limit int) ([]*chain, error) {
	origins := map[uint16]*dealer{}
	latest := map[uint16]*chain{}
	var runs []*run
	for _, e := range f.entries {
		if origins[e.origin] == nil {
			origins[e.origin] = &dealer{}
		}
		r := origins[e.origin].place(&e.Cycle, e.hint)
		if r == nil {
			latest[e.origin].repeats++
			continue
		}
		if r.length == 1 {
			if len(runs) >= limit {
				return nil, errTooManyProcesses
			}
			runs, r.chain = append(runs, r), &chain{writer: writer{origin: e.origin}, files: []int{number}}
		}
		latest[e.origin], r.chain.entries = r.chain, append(r.chain.entries, e)
	}
	f.entries = nil

	var chains []*chain
	seen := map[writer]bool{}
	for _, r := range runs {
		ch := r.chain
		if r.named() {
			ch.hint = r.hint
		}
		ch.opens, ch.closes, ch.mixed = r.mixed || !seen[ch.writer], !r.superseded || r.mixed, r.mixed
		seen[ch.writer] = true
		if before := r.after; before != nil && before.length == r.afterLength {
			// Two names that each hold for a while are two processes, unless the numbers meet.
			target := before.chain
			if *target.last() == before.last && (!conflict(target.hint, ch.hint) || before.last.Number+1 == ch.first().Number) {
				target.absorb(ch)
				r.chain = target
				continue
			}
		}
		chains = append(chains, ch)
	}
	return chains, nil
}

// absorb moves the cycles of b into a, which must agree with it.
func (a *chain) absorb(b *chain) {
	if b.last().Number > a.last().Number {
		a.closes = b.closes
	}
	at, _ := a.search(b.first().Number)
	tail := slices.Clone(a.entries[at:])
	a.entries = a.entries[:at]
	for _, e := range b.entries {
		for ; len(tail) > 0 && tail[0].Number < e.Number; tail = tail[1:] {
			a.entries = append(a.entries, tail[0])
		}
		if len(tail) > 0 && tail[0].Number == e.Number {
			a.repeats++
		} else {
			a.entries = append(a.entries, e)
		}
	}
	a.entries = append(a.entries, tail...)
	a.repeats += b.repeats
	for _, f := range b.files {
		if !slices.Contains(a.files, f) {
			a.files = append(a.files, f)
		}
	}
	a.origin, a.hint = cmp.Or(a.origin, b.origin), cmp.Or(a.hint, b.hint)
	a.appeared, a.mixed = min(a.appeared, b.appeared), a.mixed || b.mixed
}

func (ch *chain) search(number uint32) (int, bool) {
	return slices.BinarySearchFunc(ch.entries, number, func(e *entry, number uint32) int { return cmp.Compare(e.Number, number) })
}

// stitch joins the chains that are of one process: rotated files, copies that
// overlap, and exports whose order is not strict. The surest kind of join comes first,
// and one that is only likely last.
func stitch(chains []*chain, joins ...func(a, b *chain) bool) []*chain {
	slices.SortStableFunc(chains, func(a, b *chain) int { return cmp.Compare(a.first().Number, b.first().Number) })
	if chains = joinAdjacent(chains); len(chains) > MaxProcesses {
		return chains // too many to compare in pairs, and to report
	}
	for _, belong := range joins {
		chains = joinIf(chains, belong)
	}
	return chains
}

// joinAdjacent joins each chain to the one that ends just before it begins.
func joinAdjacent(chains []*chain) []*chain {
	type end struct {
		origin uint16
		number uint32
	}
	ends := map[end][]*chain{}
	var kept []*chain
	for _, b := range chains {
		var best *chain
		first := b.first()
		for gap := uint32(1); gap <= smallGap && gap < first.Number && best == nil; gap++ {
			candidates := ends[end{b.origin, first.Number - gap}]
			for _, a := range candidates[max(0, len(candidates)-maxRuns):] {
				// A run that its own file shows to have ended does not go on across a gap.
				ended := gap > 1 && (conflict(a.hint, b.hint) || !a.closes || len(a.entries) < smallGap && a.files[0] == b.files[0])
				if !ended && follows(a.last(), first) && (best == nil || fitsBetter(a, best, b)) {
					best = a
				}
			}
		}
		if best == nil {
			best, kept = b, append(kept, b)
		} else {
			old := end{b.origin, best.last().Number}
			ends[old] = slices.DeleteFunc(ends[old], func(a *chain) bool { return a == best })
			best.absorb(b)
		}
		key := end{b.origin, best.last().Number}
		ends[key] = append(ends[key], best)
	}
	return kept
}

// fitsBetter reports whether b more likely carries on from a than from other.
func fitsBetter(a, other, b *chain) bool {
	if (a.hint == b.hint) != (other.hint == b.hint) {
		return a.hint == b.hint
	}
	if a.closes != other.closes {
		return a.closes
	}
	return a.last().Start > other.last().Start
}

// joinIf merges each chain into the earlier one that fits it best, if any belongs with it.
func joinIf(chains []*chain, belong func(a, b *chain) bool) []*chain {
	var kept []*chain
	for _, b := range chains {
		var best *chain
		for _, a := range kept {
			if !conflict(a.origin, b.origin) && belong(a, b) && (best == nil || fitsBetter(a, best, b)) {
				best = a
			}
		}
		if best == nil {
			kept = append(kept, b)
		} else {
			best.absorb(b)
		}
	}
	return kept
}

// overlaps reports whether b, which begins no earlier than a, repeats cycles
// of a or fills its gaps, and nowhere contradicts it.
func overlaps(a, b *chain) bool {
	if b.first().Number > a.last().Number+1 {
		return false
	}
	// The same records twice over, in one file, are two processes that read alike.
	twins := b.first().Number == 1 && a.first().Number == 1 && slices.Contains(a.files, b.files[0]) || conflict(a.hint, b.hint) || a.origin != b.origin
	touch := false
	for _, e := range b.entries {
		cycle := &e.Cycle
		at, found := a.search(cycle.Number)
		if found {
			if twins || fingerprint(&a.entries[at].Cycle) != fingerprint(cycle) {
				return false
			}
			touch = true
			continue
		}
		before := &a.entries[at-1].Cycle
		if !follows(before, cycle) || at < len(a.entries) && !follows(cycle, &a.entries[at].Cycle) {
			return false
		}
		touch = touch || before.Number+1 == cycle.Number && (before.Procs == cycle.Procs || !cycle.Gives(gc.HasCPU))
		if at == len(a.entries) {
			break
		}
	}
	return touch
}

// followsGap reports whether b may carry on from a in another file, with a
// stretch missing between them.
func followsGap(a, b *chain) bool {
	last, first := a.last(), b.first()
	return a.closes && b.opens && a.writer == b.writer && follows(last, first) && last.Globals == first.Globals &&
		(last.Procs == first.Procs || !first.Gives(gc.HasCPU)) && !slices.Contains(a.files, b.files[0])
}
