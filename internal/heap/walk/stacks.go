package walk

import (
	"cmp"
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
	parent frozen.ID
	step   Step
}

// node gives the one that a step leads to from a root.
func (all *stacks) node(w *walker, parent frozen.ID, step Step) frozen.ID {
	key := holding{parent, step}
	if _, ok := all.nodes[key]; !ok {
		all.nodes[key] = w.addRoot(parent, step)
	}
	return all.nodes[key]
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

// helpers are the packages, beside the runtime, that only wait or work for their callers.
var helpers = []string{"sync.", "time.", "internal/", "syscall.", "reflect."}

func worksForCaller(function string) bool {
	return goprog.InRuntime(function) || strings.Contains(function, "._Cfunc_") ||
		slices.ContainsFunc(helpers, func(prefix string) bool { return strings.HasPrefix(function, prefix) })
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
	s.forCaller = wrapper || worksForCaller(s.place.Function)
	all.sites[f.Site] = s
	return s
}

// addStacks adds the main goroutine, or all the others.
func (w *walker) addStacks(all *stacks, main bool) {
	// The older of two is more likely to own what both point to.
	slices.SortFunc(w.heap.Goroutines, func(a, b frozen.Goroutine) int { return cmp.Compare(a.ID, b.ID) })
	for i := range w.heap.Goroutines {
		if g := &w.heap.Goroutines[i]; main == (g.ID == 1) && w.err == nil {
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
	// hold takes a step from the function that answers for a frame.
	// If that reaches something, the goroutine counts there.
	hold := func(frame int, step func(from frozen.ID)) {
		place, kind := w.responsible(g, sites, frame)
		node := all.node(w, root, Step{Name: place.Function, Root: kind})
		reached := len(w.Order)
		step(node)
		if function := w.Nodes[node].Step; len(w.Order) > reached && kind == snapshot.Goroutine && !counted[function] {
			counted[function] = true
			w.count(all, function, g, place)
		}
	}
	last := len(frames)
	for _, p := range w.stackPointers(g, frames, sites, complete) {
		if span, id := w.index.Find(p.value); span == nil || p.guessed && !span.Allocated(id) {
			continue
		}
		if p.frame != last { // all that an outer function leads to is its own
			w.drain()
			last = p.frame
		}
		hold(p.frame, func(from frozen.ID) {
			s, words := &w.untyped, alone(0, p.value)
			if p.at != 0 && !p.guessed {
				inFrame, f, at := pointer{&g.Used, p.at, g.Used.Addr, p.at + 8}, frames[p.frame], sites[p.frame]
				if s, words = w.local(inFrame, f, at); s == &w.untyped && p.object != nil {
					from, s, words = w.inStackObject(all, from, inFrame, p.object, f, at)
				}
			}
			w.follow(from, words, s, false)
		})
	}
	// The goroutine itself goes to the innermost of the program's own functions, or else to the first.
	own := slices.IndexFunc(sites, func(s *site) bool { return !s.forCaller && !w.program.Standard(s.place.Function) })
	if own < 0 {
		own = len(sites)
	}
	hold(own, func(from frozen.ID) { w.adopt(from, g.Addr, "goroutine") })
	w.drain()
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
	group.Count, group.Main = group.Count+1, group.Main || g.ID == 1
	group.Stacks += units.Bytes(g.Stack.Size())
	if all.waits[function][at]++; g.Status == goprog.Waiting {
		group.Parked++
	}
}
