package gclog

import (
	"cmp"
	"iter"
	"slices"

	"github.com/gctriage/gctriage/internal/base/gc"
)

// maxStretches bounds the runs in all logs before they are stitched.
const maxStretches = 20 * MaxProcesses

// A chain is the cycles of one process, as far as they are known to be.
type chain struct {
	writer  // with a hint only where it is steady
	entries []index
	// repeats are the entries that were dropped as copies.
	repeats []index
	files   []int
	// appeared orders chains by their first cycle in the input.
	appeared int
	// opens and closes say that no other process comes before or after it in its file.
	opens, closes bool
	mixed         bool
}

func (c *Collector) first(ch *chain) *gc.Cycle { return &c.at(ch.entries[0]).Cycle }

func (c *Collector) last(ch *chain) *gc.Cycle {
	return &c.at(ch.entries[len(ch.entries)-1]).Cycle
}

// oldestFirst yields the entries of a file that hold, in the order of time.
func (c *Collector) oldestFirst(f file) iter.Seq[index] {
	return func(yield func(index) bool) {
		for end := f.to; end > f.from; {
			start := f.from
			if f.order == backward {
				for start = end - 1; start > f.from && c.at(start).sameRow; {
					start--
				}
			}
			for i := start; i < end; i++ {
				if c.at(i).valid&f.order != 0 && !yield(i) {
					return
				}
			}
			end = start
		}
	}
}

// chains returns a chain for each process, in order of first appearance.
func (c *Collector) chains() ([]*chain, error) {
	var all, shared []*chain
	appeared := 0
	for number, f := range c.files {
		chains, err := c.chainsOf(number, maxStretches-appeared)
		if err != nil {
			return nil, err
		}
		for _, ch := range chains {
			ch.appeared = appeared
			appeared++
		}
		if f.apart {
			all = append(all, c.stitch(chains)...)
		} else {
			shared = append(shared, chains...)
		}
	}
	if all = append(all, c.stitch(shared)...); len(all) > MaxProcesses {
		return nil, errTooManyProcesses
	}
	slices.SortFunc(all, func(a, b *chain) int { return a.appeared - b.appeared })
	return all, nil
}

// chainsOf deals the cycles of one file to at most limit chains.
func (c *Collector) chainsOf(number, limit int) ([]*chain, error) {
	origins := map[uint16]*lanes{}
	latest := map[uint16]*chain{}
	var runs []*run
	var own []*chain // by run
	for i := range c.oldestFirst(c.files[number]) {
		e := c.at(i)
		if origins[e.origin] == nil {
			origins[e.origin] = &lanes{}
		}
		r := origins[e.origin].place(&e.Cycle, e.hint)
		if r == nil {
			latest[e.origin].repeats = append(latest[e.origin].repeats, i)
			continue
		}
		if r.length == 1 {
			if len(runs) >= limit {
				return nil, errTooManyProcesses
			}
			r.id = len(runs)
			runs = append(runs, r)
			own = append(own, &chain{writer: writer{origin: e.origin}, files: []int{number}})
		}
		latest[e.origin] = own[r.id]
		own[r.id].entries = append(own[r.id].entries, i)
	}

	var chains []*chain
	seen := map[writer]bool{}
	for _, r := range runs {
		ch := own[r.id]
		if r.steady() {
			ch.hint = r.hint
		}
		ch.opens, ch.closes, ch.mixed = r.mixed || !seen[ch.writer], !r.superseded || r.mixed, r.mixed
		seen[ch.writer] = true
		if before := r.after; before != nil && before.length == r.afterLength {
			// Two names that each hold for a while are two processes, unless the numbers meet.
			target := own[before.id]
			if *c.last(target) == before.last && (!differ(target.hint, ch.hint) || before.last.Number+1 == c.first(ch).Number) {
				c.absorb(target, ch)
				own[r.id] = target
				continue
			}
		}
		chains = append(chains, ch)
	}
	return chains, nil
}

// absorb moves the cycles of b into a, which must agree with it.
func (c *Collector) absorb(a, b *chain) {
	if c.last(b).Number > c.last(a).Number {
		a.closes = b.closes
	}
	at, _ := c.search(a, c.first(b).Number)
	tail := slices.Clone(a.entries[at:])
	a.entries = a.entries[:at]
	for _, i := range b.entries {
		for ; len(tail) > 0 && c.at(tail[0]).Number < c.at(i).Number; tail = tail[1:] {
			a.entries = append(a.entries, tail[0])
		}
		if len(tail) > 0 && c.at(tail[0]).Number == c.at(i).Number {
			a.repeats = append(a.repeats, i)
		} else {
			a.entries = append(a.entries, i)
		}
	}
	a.entries = append(a.entries, tail...)
	a.repeats = append(a.repeats, b.repeats...)
	for _, f := range b.files {
		if !slices.Contains(a.files, f) {
			a.files = append(a.files, f)
		}
	}
	a.origin, a.hint = cmp.Or(a.origin, b.origin), cmp.Or(a.hint, b.hint)
	a.appeared, a.mixed = min(a.appeared, b.appeared), a.mixed || b.mixed
}

func (c *Collector) search(ch *chain, number uint32) (int, bool) {
	return slices.BinarySearchFunc(ch.entries, number, func(i index, number uint32) int { return cmp.Compare(c.at(i).Number, number) })
}

// stitch joins the chains that are of one process: rotated files, copies that
// overlap, and exports whose order is not strict.
func (c *Collector) stitch(chains []*chain) []*chain {
	slices.SortStableFunc(chains, func(a, b *chain) int { return cmp.Compare(c.first(a).Number, c.first(b).Number) })
	if chains = c.joinAdjacent(chains); len(chains) > MaxProcesses {
		return chains // too many to compare in pairs, and to report
	}
	return c.join(c.join(chains, c.interlock), c.bridges)
}

// joinAdjacent joins each chain to the one that ends just before it begins.
func (c *Collector) joinAdjacent(chains []*chain) []*chain {
	type end struct {
		origin uint16
		number uint32
	}
	ends := map[end][]*chain{}
	var kept []*chain
	for _, b := range chains {
		var best *chain
		first := c.first(b)
		for gap := uint32(1); gap <= smallGap && gap < first.Number && best == nil; gap++ {
			candidates := ends[end{b.origin, first.Number - gap}]
			for _, a := range candidates[max(0, len(candidates)-maxRuns):] {
				// A run that its own file shows to have ended does not go on across a gap.
				ended := gap > 1 && (differ(a.hint, b.hint) || !a.closes || len(a.entries) < smallGap && a.files[0] == b.files[0])
				if !ended && follows(c.last(a), first) && (best == nil || c.fitsBetter(a, best, b)) {
					best = a
				}
			}
		}
		if best == nil {
			best, kept = b, append(kept, b)
		} else {
			old := end{b.origin, c.last(best).Number}
			ends[old] = slices.DeleteFunc(ends[old], func(a *chain) bool { return a == best })
			c.absorb(best, b)
		}
		key := end{b.origin, c.last(best).Number}
		ends[key] = append(ends[key], best)
	}
	return kept
}

// fitsBetter reports whether b more likely carries on from a than from other.
func (c *Collector) fitsBetter(a, other, b *chain) bool {
	if (a.hint == b.hint) != (other.hint == b.hint) {
		return a.hint == b.hint
	}
	if a.closes != other.closes {
		return a.closes
	}
	return c.last(a).Start > c.last(other).Start
}

// join merges each chain into the earlier one that fits it best, if any belongs with it.
func (c *Collector) join(chains []*chain, belong func(a, b *chain) bool) []*chain {
	var kept []*chain
	for _, b := range chains {
		var best *chain
		for _, a := range kept {
			if !differ(a.origin, b.origin) && belong(a, b) && (best == nil || c.fitsBetter(a, best, b)) {
				best = a
			}
		}
		if best == nil {
			kept = append(kept, b)
		} else {
			c.absorb(best, b)
		}
	}
	return kept
}

// interlock reports whether b, which begins no earlier than a, repeats cycles
// of a or fills its gaps, and nowhere contradicts it.
func (c *Collector) interlock(a, b *chain) bool {
	if c.first(b).Number > c.last(a).Number+1 {
		return false
	}
	// The same records twice over, in one file, are two processes that read alike.
	twins := c.first(b).Number == 1 && c.first(a).Number == 1 && slices.Contains(a.files, b.files[0]) || differ(a.hint, b.hint) || a.origin != b.origin
	touch := false
	for _, i := range b.entries {
		cycle := &c.at(i).Cycle
		at, found := c.search(a, cycle.Number)
		if found {
			if twins || fingerprint(&c.at(a.entries[at]).Cycle) != fingerprint(cycle) {
				return false
			}
			touch = true
			continue
		}
		before := &c.at(a.entries[at-1]).Cycle
		if !follows(before, cycle) || at < len(a.entries) && !follows(cycle, &c.at(a.entries[at]).Cycle) {
			return false
		}
		touch = touch || before.Number+1 == cycle.Number && (before.Procs == cycle.Procs || !cycle.Gives(gc.HasCPU))
		if at == len(a.entries) {
			break
		}
	}
	return touch
}

// bridges reports whether b may carry on from a in another file, with a
// stretch missing between them.
func (c *Collector) bridges(a, b *chain) bool {
	last, first := c.last(a), c.first(b)
	return a.closes && b.opens && a.writer == b.writer && follows(last, first) && last.Globals == first.Globals &&
		(last.Procs == first.Procs || !first.Gives(gc.HasCPU)) && !slices.Contains(a.files, b.files[0])
}
