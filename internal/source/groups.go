package source

import (
	"cmp"
	"slices"
	"time"

	"github.com/gctriage/gctriage/internal/recording"
)

// A group is the files that are taken for one process, unless they show otherwise. Those
// that the user named are one group. Those of a folder or an archive are divided by their
// labels, and then joined where their content or their paths call for it.
type group struct {
	parts []*part
	label label
	kinds kinds
	// into is the group that it has joined, or nil.
	into *group
	// lookalike is another group that nothing but its paths tells from this one, or nil.
	lookalike *group

	// The last of each among its own parts, or nil.
	history *history
	scrape  *recording.Scrape
	program *recording.Program
}

// matching is what a part is matched to its process by.
type matching struct {
	// index is its place among all parts, and turn that in the order in which they were most likely taken.
	index, turn int
	label       label
	history     *history
	group       *group
	// hasCycles is set for the first file of a process's log.
	hasCycles bool
	// repeated says that another part has the same reading of the heap.
	repeated bool
}

// kinds is a set of the kinds of evidence. Two files of one kind and with different labels
// are most likely of two processes.
type kinds uint8

const (
	// Past maxCompared groups, only equal labels count, since each is compared with each.
	maxCompared = 1000
	// shownFiles is how many a note names.
	shownFiles = 4
)

func (p *part) kinds() (k kinds) {
	from := func(exporter recording.Exporter) bool { return len(p.Scrapes) > 0 && p.Scrapes[0].From == exporter }
	for i, has := range []bool{
		p.hasCycles, p.Usage != nil, p.CPU != nil, p.Trace != nil, len(p.Heaps) > 0, len(p.Goroutines) > 0,
		from(recording.Prometheus), len(p.Scrapes) > 0 && !from(recording.Prometheus),
	} {
		if has {
			k |= 1 << i
		}
	}
	return k
}

// groupKey is the same for the parts that begin in one group.
func (p *part) groupKey() string {
	if p.within == "" {
		return ""
	}
	return "/" + p.label.key()
}

// describeParts works out what the parts are matched by.
func (f *findings) describeParts() {
	type turn struct {
		argument int
		order    string
	}
	turns, arguments := map[*part]turn{}, map[string]int{}
	for i, p := range f.parts {
		if p.index = i; i > 0 && f.parts[i-1].Name == p.Name {
			p.label = f.parts[i-1].label
		} else {
			p.label = labelOf(p.Name, p.within)
		}
		p.history, turns[p] = historyOf(p), turn{argument: i}
		if p.within != "" {
			arguments[p.within] = cmp.Or(arguments[p.within], i+1)
			turns[p] = turn{arguments[p.within] - 1, timeOrder(p.Name)}
		}
	}
	for i, p := range slices.SortedStableFunc(slices.Values(f.parts), func(a, b *part) int {
		return cmp.Or(cmp.Compare(turns[a].argument, turns[b].argument), cmp.Compare(turns[a].order, turns[b].order))
	}) {
		p.turn = i
	}
}

// groups gives each part that has a process's figures its group.
func (f *findings) groups() (groups []*group) {
	inTurn := slices.SortedFunc(slices.Values(f.parts), func(a, b *part) int { return cmp.Compare(a.turn, b.turn) })
	inTurn = slices.DeleteFunc(inTurn, func(p *part) bool { return p.kinds() == 0 })
	byKey := map[string]*group{}
	for _, p := range inTurn {
		if p.group = byKey[p.groupKey()]; p.group == nil {
			p.group = &group{label: p.label}
			byKey[p.groupKey()], groups = p.group, append(groups, p.group)
		}
		p.group.describe(p)
	}
	switch {
	case len(groups) == 2 && byKey[""] != nil: // files that were named beside a folder of one process
		groups[0].absorb(groups[1])
	case len(groups) <= maxCompared:
		joinProven(groups)
		joinByPath(groups)
	}
	groups = slices.DeleteFunc(groups, func(g *group) bool { return g.into != nil })
	for _, p := range inTurn {
		p.group = p.group.root()
		p.group.parts = append(p.group.parts, p)
	}
	for _, g := range groups[:min(len(groups), maxCompared)] {
		if i := slices.IndexFunc(groups[:min(len(groups), maxCompared)], g.resembles); i >= 0 {
			g.lookalike = groups[i]
		}
	}
	return groups
}

func (g *group) describe(p *part) {
	g.kinds |= p.kinds()
	g.history, g.program = cmp.Or(p.history, g.history), cmp.Or(p.program(), g.program)
	if len(p.Scrapes) > 0 {
		g.scrape = &p.Scrapes[len(p.Scrapes)-1]
	}
}

func (g *group) root() *group {
	for g.into != nil {
		g = g.into
	}
	return g
}

func (g *group) absorb(other *group) {
	other.into = g
	g.kinds |= other.kinds
	g.label.words = distinct(slices.Concat(g.label.words, other.label.words))
	g.label.firm = distinct(slices.Concat(g.label.firm, other.label.firm))
	g.history, g.scrape = cmp.Or(g.history, other.history), cmp.Or(g.scrape, other.scrape)
	g.program = cmp.Or(g.program, other.program)
}

// differs reports whether the content shows two groups to be of different processes.
func (g *group) differs(other *group) bool {
	const logs kinds = 1 // which are joined wherever their cycles fit
	return g.kinds&other.kinds&logs != 0 || g.program.Differs(other.program) || g.history.contradicts(other.history) ||
		g.scrape != nil && other.scrape != nil &&
			len(recording.Lifetimes([]recording.Scrape{*g.scrape, *other.scrape})) > 1
}

func (g *group) resembles(other *group) bool { return g != other && !g.differs(other) }

// joinProven joins the groups whose content shows one process, whatever their paths say.
func joinProven(groups []*group) {
	for i, a := range groups {
		for _, b := range groups[i+1:] {
			if a.root() != b.root() && (a.history.proves(b.history) || sameStart(a.scrape, b.scrape)) && !a.differs(b) {
				a.root().absorb(b.root())
			}
		}
	}
}

// sameStart reports whether two scrapes are of one process at two times. Replicas may start
// in the same instant too, but a bundle has them at about the same time.
func sameStart(a, b *recording.Scrape) bool {
	const apart = time.Minute
	if a == nil || b == nil || a.LastGC.IsZero() || b.LastGC.IsZero() || a.LastGC.Equal(b.LastGC) {
		return false
	}
	if a.LastGC.After(b.LastGC) {
		a, b = b, a
	}
	return !a.Started.IsZero() && a.Started.Equal(b.Started) && b.LastGC.Sub(a.LastGC) >= apart ||
		slices.ContainsFunc(b.RecentPauses, func(p recording.CyclePause) bool { return p.End.Equal(a.LastGC) })
}

// joinByPath joins groups that have different kinds of evidence, such as logs/api.log and
// pods/api/heap, where the label of no other group of either's kind fits as well.
func joinByPath(groups []*group) {
	groups = slices.DeleteFunc(slices.Clone(groups), func(g *group) bool { return g.into != nil })
	type pair struct{ a, b, fit int }
	var pairs []pair
	fits, has := make([][]int, len(groups)), make([]kinds, len(groups))
	for a, g := range groups {
		fits[a], has[a] = make([]int, len(groups)), g.kinds
		for b, other := range groups[:a] {
			if fit := g.fit(other); fit > 0 {
				fits[a][b], fits[b][a], pairs = fit, fit, append(pairs, pair{b, a, fit})
			}
		}
	}
	rivalled := func(a, b int) bool {
		for rival, fit := range fits[a] {
			if rival != b && fit >= fits[a][b] && has[rival]&has[b] != 0 {
				return true
			}
		}
		return false
	}
	slices.SortStableFunc(pairs, func(x, y pair) int { return cmp.Compare(y.fit, x.fit) })
	for _, p := range pairs {
		if a, b := groups[p.a].root(), groups[p.b].root(); a.fit(b) > 0 && !rivalled(p.a, p.b) && !rivalled(p.b, p.a) {
			a.absorb(b)
		}
	}
}

// fit is that of the labels, or 0 for groups that paths alone must not join.
func (g *group) fit(other *group) int {
	if g.kinds&other.kinds != 0 || g.differs(other) {
		return 0
	}
	return g.label.fit(other.label)
}
