package walk

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sort"

	"github.com/gctriage/gctriage/internal/capture/goprog"
	"github.com/gctriage/gctriage/internal/capture/gotype"
	"github.com/gctriage/gctriage/internal/heap/frozen"
	"github.com/gctriage/gctriage/internal/heap/snapshot"
)

// A static is a global variable, or an object that the linker put among them, as for
// var c = &Cache{}. Such an object has no name, and belongs to the variable that points to it.
type static struct {
	goprog.Extent
	section *frozen.Globals
	name    string
	t       *gotype.Type
	runtime bool
	// count is of its pointers that are not nil.
	count int
}

func (s *static) pointers(visit func(at uint64)) {
	for at := (s.Start + 7) &^ 7; at < s.End; at += 8 {
		word := (at - s.section.Addr) / 8
		if word/8 < uint64(len(s.section.Mask)) && s.section.Mask[word/8]>>(word%8)&1 != 0 {
			visit(at)
		}
	}
}

// findStatics cuts the sections of variables into statics, and keeps those that point somewhere.
func (w *walker) findStatics() {
	starts := map[uint64]static{}
	for i := range w.heap.Globals {
		section := &w.heap.Globals[i]
		starts[section.Addr] = static{}
		frozen.EachBit(section.Mask, uint64(len(section.Data))/8, section.Addr, func(at uint64) {
			addr := section.Word(at)
			if !w.program.InData(addr) {
				return
			}
			s := starts[addr]
			// An interface tells how far its object reaches, so that its fields are not taken for variables.
			via := w.dynamicType(section.Word(at-8), false)
			if via != nil && via.Kind == gotype.Pointer && via.Parts().Elem != nil {
				s.End = max(s.End, addr+via.Parts().Elem.Size)
			}
			starts[addr] = s
		})
	}
	symbols := w.program.Symbols()
	for _, s := range symbols {
		starts[s.End] = static{Extent: starts[s.End].Extent}
	}
	for _, s := range symbols {
		starts[s.Start] = static{Extent: s.Extent, name: s.Name, runtime: goprog.InRuntime(s.Name)}
	}
	if len(symbols) == 0 {
		for addr, user := range w.program.Users() {
			// What a variable points to, and only an initializer fills, is no variable itself.
			if s, pointedTo := starts[addr]; !pointedTo || !goprog.Initializer(user) {
				s.name = fmt.Sprintf("global %#x, used by %s", w.program.Linked(addr), gotype.ShortName(user))
				s.runtime = goprog.InRuntime(user)
				starts[addr] = s
			}
		}
	}
	addrs := slices.Sorted(maps.Keys(starts))
	for i := range w.heap.Globals {
		section := &w.heap.Globals[i]
		next, _ := slices.BinarySearch(addrs, section.Addr)
		for next < len(addrs) && addrs[next] < section.End() {
			s := starts[addrs[next]]
			s.Start, s.section = addrs[next], section
			for next++; next < len(addrs) && addrs[next] < s.End; next++ { // a pointer into a variable does not cut it
			}
			if s.End = section.End(); next < len(addrs) {
				s.End = min(s.End, addrs[next])
			}
			s.pointers(func(at uint64) {
				if section.Word(at) != 0 {
					s.count++
				}
			})
			if s.count > 0 {
				w.statics = append(w.statics, s)
			}
		}
	}
	slices.SortFunc(w.statics, func(a, b static) int { return cmp.Compare(a.Start, b.Start) })
	for _, s := range symbols {
		if id := w.staticAt(s.Start); id != 0 {
			w.statics[id-w.index.IDs].t = w.program.TypeOf(s)
		}
	}
}

// staticAt gives 0 if there is none.
func (w *walker) staticAt(addr uint64) frozen.ID {
	if len(w.statics) == 0 || addr < w.statics[0].Start {
		return 0
	}
	i := sort.Search(len(w.statics), func(i int) bool { return w.statics[i].End > addr })
	if i < len(w.statics) && w.statics[i].Holds(addr) {
		return w.index.IDs + frozen.ID(i)
	}
	return 0
}

// addGlobals makes a root of each named variable of the program, or of the runtime.
func (w *walker) addGlobals(ofRuntime bool) {
	for i := range w.statics {
		s, id := &w.statics[i], w.index.IDs+frozen.ID(i)
		if s.name == "" {
			continue
		}
		if w.Nodes[id].marks |= claimed; s.runtime == ofRuntime {
			w.addStatic(id, s.name)
		}
	}
}

func (w *walker) addStatic(id frozen.ID, name string) {
	s := &w.statics[id-w.index.IDs]
	step := Step{Name: name, Root: snapshot.Global}
	if s.runtime {
		step.Root = snapshot.Runtime
	}
	if s.t != nil {
		step.Type = s.t.Name
		w.Nodes[id].Shape = w.shape(shapeKey{via: w.referenceTo(s.t, gotype.Interface), fit: settled}).id
	}
	w.reach(id, 0, w.intern(step))
	w.enqueue(id)
}
