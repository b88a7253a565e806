package walk

import (
	"encoding/binary"
	"slices"
	"strings"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/capture/goprog"
	"github.com/gctriage/gctriage/internal/capture/gotype"
	"github.com/gctriage/gctriage/internal/heap/frozen"
	"github.com/gctriage/gctriage/internal/heap/snapshot"
)

// stacks is what is known of the goroutines' frames. In the graph, those with the same calls are one root, with
// a node below it for each function. What several of its functions point to belongs to the outermost.
type stacks struct {
	unwinder *goprog.Unwinder
	sites    map[*goprog.Site]*site
	roots    map[string]frozen.ID // by their calls
	nodes    map[holding]frozen.ID
	// waits counts the goroutines at each place, for each function that holds something.
	waits map[StepID]map[snapshot.Place]int

	frames []goprog.Frame
}

// Beyond mostRoots, the rest of the goroutines are one root.
const mostRoots = 1 << 18

type holding struct {
	root     frozen.ID
	function StepID
}

// A site is what frames at one pc have in common.
type site struct {
	goprog.FrameMap
	mapped bool
	place  snapshot.Place
	// forCaller says that it only waits or works for its caller, which therefore holds what it points to.
	forCaller bool
	locals    []gotype.Local
}

func (w *walker) newStacks() *stacks {
	w.Goroutines = map[StepID]*snapshot.Goroutines{}
	return &stacks{
		unwinder: w.program.NewUnwinder(), sites: map[*goprog.Site]*site{}, roots: map[string]frozen.ID{},
		nodes: map[holding]frozen.ID{}, waits: map[StepID]map[snapshot.Place]int{},
	}
}

func waitsForCaller(function string) bool {
	return goprog.InRuntime(function) || slices.ContainsFunc([]string{"sync.", "time.", "internal/", "syscall.", "reflect."},
		func(prefix string) bool { return strings.HasPrefix(function, prefix) })
}

func (w *walker) siteOf(all *stacks, f goprog.Frame) *site {
	s := all.sites[f.Site]
	if s != nil {
		return s
	}
	s = &site{locals: w.program.Locals(f.Func, f.PC)}
	s.FrameMap, s.mapped = w.program.FrameMap(f)
	places := w.program.Places(f.PC)
	wrapper := w.program.Wrapper(f.Func)
	if wrapper && len(places) > 1 { // what it wraps was inlined
		places, wrapper = places[:len(places)-1], false
	}
	s.place = snapshot.Place(places[len(places)-1])
	s.forCaller = wrapper || waitsForCaller(s.place.Function)
	all.sites[f.Site] = s
	return s
}

// addStacks adds the main goroutine, or all the others.
func (w *walker) addStacks(all *stacks, main bool) {
	for i := range w.heap.Goroutines {
		if g := &w.heap.Goroutines[i]; main == (g.ID == 1) {
			w.addStack(all, g)
		}
	}
	for step, places := range all.waits {
		most := 0
		for place, count := range places {
			if at := &w.Goroutines[step].At; count > most || count == most && place.Line < at.Line {
				*at, most = place, count
			}
		}
	}
}

func (w *walker) addStack(all *stacks, g *frozen.Goroutine) {
	frames, complete := all.unwinder.Unwind(all.frames[:0], g.Used, g.At)
	if all.frames = frames; !complete {
		w.LostStacks++
	}
	sites, calls := make([]*site, len(frames)), []byte{byte(w.rank)}
	for i, f := range frames {
		sites[i], calls = w.siteOf(all, f), binary.LittleEndian.AppendUint64(calls, f.Func.Start)
	}
	if len(all.roots)+len(all.nodes) > mostRoots {
		calls = calls[:1]
	}
	root, ok := all.roots[string(calls)]
	if !ok {
		root = w.addRoot(0, Step{})
		all.roots[string(calls)] = root
	}
	counted := map[StepID]bool{}
	// holder gives the node of the function that answers for a frame.
	holder := func(frame int) frozen.ID {
		place, kind := w.responsible(g, sites, frame)
		step := Step{Name: place.Function, Root: kind}
		key := holding{root, w.intern(step)}
		if _, ok := all.nodes[key]; !ok {
			all.nodes[key] = w.addRoot(root, step)
		}
		if kind == snapshot.Goroutine && !counted[key.function] {
			counted[key.function] = true
			w.count(all, key.function, g, place)
		}
		return all.nodes[key]
	}
	w.adopt(holder(0), g.Addr, "goroutine")
	for _, p := range w.stackPointers(g, frames, sites, complete) {
		if span, id := w.index.Find(p.value); span == nil || p.guessed && !span.Allocated(id) {
			continue
		}
		s, words := &w.untyped, pointer{&g.Used, p.at, g.Used.Addr, g.Used.End()}
		if p.at == 0 {
			words = alone(0, p.value)
		} else if p.frame < len(frames) && !p.guessed {
			s, words = w.local(words, frames[p.frame], sites[p.frame])
		}
		w.follow(holder(p.frame), words, s, false)
	}
}

// responsible gives the nearest caller of a frame that does not just work for another.
func (w *walker) responsible(g *frozen.Goroutine, sites []*site, frame int) (snapshot.Place, snapshot.Root) {
	own := func(s *site) bool { return !s.forCaller }
	if i := slices.IndexFunc(sites[min(frame, len(sites)):], own); i >= 0 {
		return sites[frame+i].place, snapshot.Goroutine
	}
	for _, s := range slices.Backward(sites) {
		if own(s) {
			return s.place, snapshot.Goroutine
		}
	}
	place := snapshot.Place{Function: "unknown function"}
	if places := w.program.Places(g.Start); len(places) > 0 {
		place = snapshot.Place(places[len(places)-1])
	}
	if goprog.InRuntime(place.Function) {
		return place, snapshot.Runtime
	}
	return place, snapshot.Goroutine
}

func (w *walker) count(all *stacks, function StepID, g *frozen.Goroutine, at snapshot.Place) {
	group := w.Goroutines[function]
	if group == nil {
		group = &snapshot.Goroutines{}
		w.Goroutines[function], all.waits[function] = group, map[snapshot.Place]int{}
	}
	group.Count, group.Stacks, group.Main = group.Count+1, group.Stacks+units.Bytes(g.Stack.Size()), group.Main || g.ID == 1
	if all.waits[function][at]++; g.Status == goprog.Waiting {
		group.Parked++
	}
}

// local names a pointer in a frame. The compiler may keep an interface's two words apart, so they
// are put together again. A slice's length is left out: once it is no longer needed, it may be stale.
func (w *walker) local(p pointer, f goprog.Frame, at *site) (*slot, pointer) {
	address := func(l gotype.Local) uint64 { return f.FP + uint64(l.Offset) }
	for _, l := range at.locals {
		if p.at-address(l) >= l.Size {
			continue
		}
		name, offset := l.Name, l.From+p.at-address(l)
		if at.forCaller || strings.ContainsAny(name, "~.") { // the compiler's own
			name = ""
		}
		s := w.slotIn(w.step(0, name, l.Type), l.Type, offset)
		if s == &w.untyped {
			continue
		}
		var before uint64
		for _, other := range at.locals {
			if within := offset - 8 - other.From; other.Name == l.Name && other.Type == l.Type && within < other.Size {
				before = p.memory.Word(address(other) + within)
			}
		}
		return s, alone(before, p.word(0))
	}
	p.end = p.at + 8
	return &w.untyped, p
}
