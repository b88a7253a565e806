package main

import (
	"fmt"
	"math/rand/v2"

	"github.com/gctriage/gctriage/bench/safety/spec"
)

// A kind is a workload's main trait. All but steady ones may have others too.
type kind string

const (
	steady     kind = "steady"
	bursts     kind = "bursts"
	phases     kind = "phases"
	mapped     kind = "mmap"
	growth     kind = "growth"
	goroutines kind = "goroutines"
	executable kind = "executable"
	nearBudget kind = "near-budget"
)

// A source is what gctriage is given.
type source string

const (
	fromLog     source = "log"
	fromCommand source = "command"
	fromURL     source = "url"
)

// Both take turns. Their lengths share no factor, so any 24 workloads in a row
// hold every pair.
var (
	kinds   = []kind{steady, bursts, phases, mapped, growth, goroutines, executable, nearBudget}
	sources = []source{fromLog, fromCommand, fromURL}
)

const (
	// gridWorkloads is how many, from the first, are compared with the grid.
	gridWorkloads = 20
	// mixChance is the chance of each trait that is not a workload's kind.
	mixChance = 0.2
	// plainExecutableMiB is about what is resident of the plain build. It counts
	// towards the quarter of the container that may lie outside Go unseen.
	plainExecutableMiB = 6
	// runtimeMiB allows for the runtime's own structures.
	runtimeMiB = 6
	// defaultGrowth is peak memory ÷ live memory at GOGC=100: twice, and more
	// for what is allocated during marking, or a large buffer that fits among no
	// free pages. At 2.35, a busy machine killed 3 of 24 at the default.
	defaultGrowth = 2.8
	// gctriageMiB allows for gctriage, which shares a command's container.
	gctriageMiB = 16
)

// A workload is a program, its container, and how gctriage gets to see it.
type workload struct {
	Name         string    `json:"name"`
	Kind         kind      `json:"kind"`
	Source       source    `json:"source"`
	ContainerMiB int       `json:"container_mib"`
	Grid         bool      `json:"grid,omitzero"`
	Spec         spec.Spec `json:"spec"`
}

type generator struct {
	workload
	random *rand.Rand
}

// generate gives workload n, which depends on nothing but n and the seed.
func generate(seed uint64, n int) workload {
	g := generator{random: rand.New(rand.NewPCG(seed, uint64(n)))}
	g.Name, g.Grid = fmt.Sprintf("%03d", n), n < gridWorkloads
	g.Kind, g.Source = kinds[n%len(kinds)], sources[n%len(sources)]
	g.ContainerMiB = g.pick(128, 192, 256, 320, 384, 512)
	g.Spec = spec.Spec{
		// Enough to fill the container several times over, under any setting.
		Steps:          600 + g.ContainerMiB*5/2,
		Millis:         g.pick(1300, 1500, 1800),
		Workers:        g.pick(1, 1, 2, 4, 16),
		ObjectBytes:    g.pick(256, 1<<10, 4<<10, 32<<10, 256<<10),
		PointerPercent: g.pick(0, 10, 30, 60, 100),
		Turnover:       g.chance(0.3),
	}
	if g.Source == fromURL {
		g.Spec.Serve = spec.Pprof
		if g.chance(0.5) {
			g.Spec.Serve = spec.Metrics
		}
	}
	g.addOutside()
	g.addInside()
	return g.workload
}

// addOutside shares out the memory that Go does not count.
func (g *generator) addOutside() {
	room := g.ContainerMiB/4 - plainExecutableMiB
	if g.Source == fromCommand && g.chance(0.5) {
		room = g.ContainerMiB * 45 / 100
	}
	o := &g.Spec.Outside
	sizes := g.divide(room, 0.7, executable, mapped, growth)
	o.StaticMiB, o.MappedMiB, o.GrownMiB = min(sizes[executable], spec.MaxStaticMiB), sizes[mapped], sizes[growth]
	o.StaticReadOnly = o.StaticMiB > 0 && g.chance(0.3)
}

// addInside shares out as much live memory as the default setting survives.
func (g *generator) addInside() {
	s := &g.Spec
	free := g.ContainerMiB - s.Outside.MiB() - plainExecutableMiB - runtimeMiB
	if g.Source == fromCommand {
		free -= gctriageMiB
	}
	room := int(float64(free) / defaultGrowth)
	if g.Kind == nearBudget {
		s.LiveMiB = g.part(room, 0.88, 1)
	} else {
		s.LiveMiB = g.part(room, 0.08, 0.55)
	}
	// Any more of them would take over a few seconds a run.
	s.SmallNodes = s.Steps*s.PointerPercent/100 < 1000 && g.chance(0.6)
	sizes := g.divide(room-s.LiveMiB, 0.65, bursts, phases, goroutines)
	if size := sizes[goroutines]; size > 0 {
		each := g.pick(4, 8, 16, 64)
		// More would take most of a run to start.
		const most = 12_000
		s.Stacks = spec.Stacks{Goroutines: min(most, size<<10/each), KiB: each}
	}
	if size := sizes[phases]; size > 0 {
		s.Phase = spec.Phase{MiB: size, PeriodSteps: s.Steps / g.pick(2, 3, 4)}
	}
	if size := sizes[bursts]; size > 0 {
		hold := g.pick(0, 0, 0, 8, size/2)
		// A burst that a cycle saw has doubled the heap goal. The default
		// survives the next one only if another cycle comes between.
		least := hold + (s.LiveMiB+sizes[goroutines]+sizes[phases]+size)*3/2
		every := least + g.random.IntN(max(1, (s.Steps-g.ContainerMiB)/4-least))
		s.Burst = spec.Burst{
			MiB: size, Pieces: g.pick(1, 1, 1, 1, 4, 32, 1024),
			EverySteps: every, HoldSteps: hold, WaitSteps: g.ContainerMiB,
		}
	}
}

// divide gives parts of room to traits: at least a share to the workload's own
// kind, and by chance some of the rest to each other one.
func (g *generator) divide(room int, least float64, traits ...kind) map[kind]int {
	var others []kind
	sizes := map[kind]int{}
	for _, trait := range traits {
		if trait == g.Kind {
			sizes[trait] = g.part(room, least, 1)
		} else if g.Kind != steady && g.chance(mixChance) {
			others = append(others, trait)
		}
	}
	room -= sizes[g.Kind]
	for _, trait := range others {
		sizes[trait] = g.part(room, 0.5, 1)
		room -= sizes[trait]
	}
	return sizes
}

func (g *generator) pick(choices ...int) int { return choices[g.random.IntN(len(choices))] }

func (g *generator) chance(p float64) bool { return g.random.Float64() < p }

// part gives a share of whole, between low and high.
func (g *generator) part(whole int, low, high float64) int {
	return int(float64(whole) * (low + (high-low)*g.random.Float64()))
}
