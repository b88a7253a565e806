package heap

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/heap/snapshot"
)

// Compare reports on a snapshot, and on what grew since base. It refuses a base
// that would give a wrong answer.
func Compare(base, s *snapshot.Snapshot, notes ...string) (*Result, error) {
	r := describe(s, notes)
	r.base = base
	r.Holders = addGrowth(r.Holders, realign(base.Holders, s.Holders), nil)
	if err := r.checkBase(s); err != nil {
		return nil, err
	}
	r.addTypeGrowth()
	r.Summary.Growth = measured(r.growth())
	if interval := s.Taken.Sub(base.Taken); interval > 0 {
		r.Summary.Interval = measured(interval.Seconds())
	}
	r.conclude()
	return r, nil
}

// growth is that of the whole live heap.
func (r *Result) growth() units.Bytes { return r.totals.Live.Bytes - r.base.Totals.Live.Bytes }

// sameProgram is the share of the base's bytes whose holders must still be there
// for a binary with another name and build to count as a release of the same program.
const sameProgram = 0.5

func (r *Result) checkBase(s *snapshot.Snapshot) error {
	note := func(format string, args ...any) { r.Notes = append(r.Notes, fmt.Sprintf(format, args...)) }
	was, is := r.base.Program, s.Program
	sameBuild := was.BuildID == is.BuildID && was.GoVersion == is.GoVersion && (is.BuildID != "" || was.Name == is.Name)
	switch {
	case !sameBuild && was.Name != is.Name && r.matchedShare() < sameProgram:
		return fmt.Errorf("it is from %s, a different program from %s; give an earlier snapshot of the same program",
			was.Name, is.Name)
	case !sameBuild:
		note("The base is from another build, %s with %s. A holder that was renamed may show as one that is gone "+
			"and one that is new.", was.Name, was.GoVersion)
	case was.PID != is.PID:
		note("The base is from another process, PID %d, so growth is the difference between two processes.", was.PID)
	}
	if was.Names != is.Names {
		note("Only one of the snapshots had the binary's full names, so holders may not match. " +
			"Take both with the same --exe.")
	}
	switch newer := r.base.Taken.Sub(s.Taken); {
	case newer > 0 && r.base.Stopped != nil && s.Stopped != nil:
		return errors.New("it is " + units.Seconds(newer.Seconds()) + " newer than the heap that it is " +
			"compared with; give the earlier snapshot as --base")
	case newer > 0: // A core's time is its file's, which a copy changes.
		note("The base seems to be the newer of the two. If it is, growth shows as a decrease.")
	case newer == 0:
		note("The base was taken at the same moment, so it is probably the same snapshot.")
	}
	for _, text := range r.base.Notes {
		if !slices.Contains(s.Notes, text) {
			note("In the base: %s", text)
		}
	}
	return nil
}

// matchedShare is the share of the base's bytes whose top holders kept their names.
func (r *Result) matchedShare() float64 {
	var matched units.Bytes
	for _, h := range r.Holders {
		if h.Bytes > 0 && h.before != nil && h.before.Name == h.Name {
			matched += h.before.Retained.Bytes
		}
	}
	return share(matched, r.base.Totals.Live.Bytes)
}

// An identity tells a holder from its siblings.
type identity struct {
	name, typ string
	root      snapshot.Root
}

// unstable matches what the compiler and linker number anew in each build:
// closures, init functions and addresses.
var unstable = regexp.MustCompile(`(\.func|\.gowrap|\.deferwrap|\.init\.)[\d.]*\d|0x[0-9a-f]+`)

// likenesses are the ways to know a holder again, surest first. Each gives what
// must be equal, and whether that is enough to go by.
var likenesses = []func(identity) (identity, bool){
	func(id identity) (identity, bool) { return id, true },
	// Its type became known, or an interface has another inside.
	func(id identity) (identity, bool) { return identity{name: id.name, root: id.root}, id.name != "" },
	func(id identity) (identity, bool) {
		return identity{unstable.ReplaceAllString(shorten(id.name), "$1"), shorten(id.typ), id.root}, true
	},
	// It was renamed. Only a type of the program's own says so: any two []byte would match.
	func(id identity) (identity, bool) {
		return identity{typ: shorten(id.typ), root: id.root}, namedType.MatchString(id.typ)
	},
	// Its type became known, and it never had a name.
	func(id identity) (identity, bool) {
		return identity{root: id.root}, id.name == "" && id.root != snapshot.Shared
	},
}

var namedType = regexp.MustCompile(`^[^(].*\.`)

// addGrowth matches siblings with those of the base, and so on down the tree. It
// adds those that vanished.
func addGrowth(holders []*Holder, before []*snapshot.Holder, parent *Holder) []*Holder {
	for i, like := range likenesses {
		before = match(holders, before, like, i == 0)
	}
	for _, gone := range before {
		h := newHolder(&snapshot.Holder{Name: gone.Name, Type: gone.Type, Root: gone.Root, Owners: gone.Owners}, parent)
		h.before = gone
		holders = append(holders, h)
	}
	for _, h := range holders {
		var was snapshot.Holder
		if h.before != nil {
			was = *h.before
		}
		h.Growth, h.GrowthObjects = new(h.Bytes-was.Retained.Bytes), new(h.Objects-was.Retained.Objects)
		h.Children = addGrowth(h.Children, was.Children, h)
		for _, child := range h.Children {
			h.poolGrowth += child.poolGrowth
		}
		if h.inPool() {
			h.poolGrowth = *h.Growth
		}
	}
	return holders
}

// match pairs the holders that are alike, and returns those of the base that are
// left. Where several are alike, an exact likeness pairs them in order, and any other none.
func match(holders []*Holder, before []*snapshot.Holder, like func(identity) (identity, bool), exact bool,
) []*snapshot.Holder {
	if len(before) == 0 {
		return nil
	}
	waiting, old := map[identity][]*Holder{}, map[identity]int{}
	for _, h := range holders {
		if h.before == nil {
			if id, ok := like(identity{h.Name, h.Type, h.Root}); ok {
				waiting[id] = append(waiting[id], h)
			}
		}
	}
	for _, b := range before {
		if id, ok := like(identity{b.Name, b.Type, b.Root}); ok {
			old[id]++
		}
	}
	var left []*snapshot.Holder
	for _, b := range before {
		id, ok := like(identity{b.Name, b.Type, b.Root})
		if alike := waiting[id]; ok && len(alike) > 0 && (exact || len(alike) == 1 && old[id] == 1) {
			alike[0].before, waiting[id] = b, alike[1:]
		} else {
			left = append(left, b)
		}
	}
	return left
}

func (r *Result) addTypeGrowth() {
	before := map[string]units.Bytes{}
	for _, total := range r.base.Types {
		before[total.Type] += total.Bytes
	}
	for i := range r.Types {
		t := &r.Types[i]
		t.Growth = new(t.Bytes - before[t.Type])
		delete(before, t.Type)
	}
	for _, total := range r.base.Types {
		if was, gone := before[total.Type]; gone {
			r.Types = append(r.Types, TypeTotal{snapshot.TypeTotal{Type: total.Type}, new(-was)})
			delete(before, total.Type)
		}
	}
}
