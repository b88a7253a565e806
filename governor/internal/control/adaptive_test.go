package control

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/gctriage/gctriage/internal/base/units"
)

func eachSeed(t *testing.T, test func(t *testing.T, seed uint64)) {
	t.Helper()
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { test(t, seed) })
	}
}

func wantWithin(t *testing.T, what string, h history, value func(moment) float64, low, high float64) {
	t.Helper()
	if gotLow, gotHigh := h.span(value); gotLow < low || gotHigh > high {
		t.Errorf("%s runs from %.0f to %.0f, want within %.0f to %.0f", what, gotLow, gotHigh, low, high)
	}
}

// wantSettled allows noise a small correction twice a minute, and no more.
func wantSettled(t *testing.T, h history) {
	t.Helper()
	for name, value := range map[string]func(moment) float64{"GOGC": gogcOf, "the limit": limitOf} {
		low, high := h.span(value)
		if turns := h.turns(value); turns > int((h.last().Now-h[0].Now)/(30*time.Second))+1 || high > 1.3*low {
			t.Errorf("%s turns %d times between %.0f and %.0f, want it settled", name, turns, low, high)
		}
	}
	if turns := h.turns(pressureOf); turns != 0 {
		t.Errorf("the pressure turns %d times, want 0", turns)
	}
}

func TestSettlesOnSteadyLoad(t *testing.T) {
	for _, load := range []demand{
		{live: 1, rate: 100}, {live: 5, rate: 500}, {live: 30, rate: 43, budget: 2048}, {live: 30, rate: 500},
		{live: 200, rate: 300}, {live: 100, rate: 300, nonGo: 250}, {live: 5, rate: 500, budget: -1}, {live: 5},
	} {
		t.Run(fmt.Sprintf("%+v", load), func(t *testing.T) {
			eachSeed(t, func(t *testing.T, seed uint64) {
				h := simulation{seed: seed, load: steady(load)}.run(3 * time.Minute)
				wantSettled(t, h.between(60, 180))
				if n := h.between(5, 180).count(released); n != 0 {
					t.Errorf("forced %d collections, want 0", n)
				}
			})
		})
	}
}

func TestRoomFollowsTheSquareRoot(t *testing.T) {
	room := func(headroom float64, load demand) float64 {
		load.budget = 8192
		h := simulation{policy: Policy{Headroom: headroom}, load: steady(load)}.run(time.Minute).between(30, 60)
		low, high := h.span(roomOf)
		return (low + high) / 2
	}
	base := room(1, demand{live: 20, rate: 100})
	for _, test := range []struct {
		name      string
		got, want float64
	}{
		{"the formula", base, math.Sqrt(20 * mib * markPerByte * 100 * 8192 / budgetPrice)},
		{"four times the rate", room(1, demand{live: 20, rate: 400}), 2 * base},
		{"four times the live heap", room(1, demand{live: 80, rate: 100}), 2 * base},
		{"twice the headroom", room(2, demand{live: 20, rate: 100}), 2 * base},
		{"half the headroom", room(0.5, demand{live: 20, rate: 100}), base / 2},
	} {
		if test.got < 0.75*test.want || test.got > 1.3*test.want {
			t.Errorf("%s: got %.0f MiB of room, want about %.0f", test.name, test.got, test.want)
		}
	}
}

func TestFollowsSteps(t *testing.T) {
	small, large := demand{live: 10, rate: 400}, demand{live: 300, rate: 400}
	eachSeed(t, func(t *testing.T, seed uint64) {
		up := simulation{seed: seed, load: stepped(60, small, large)}.run(3 * time.Minute)
		wantWithin(t, "GOGC before the step", up.between(10, 60), gogcOf, 200, 600)
		wantWithin(t, "GOGC after the step", up.between(61, 180), gogcOf, 100, 100)
		wantWithin(t, "resident memory", up, residentOf, 0, 480)

		down := simulation{seed: seed, load: stepped(60, large, small)}.run(4 * time.Minute)
		wantSettled(t, down.between(150, 240))
		wantWithin(t, "GOGC long after the step down", down.between(150, 240), gogcOf, 200, 600)
	})
}

func TestRidesOutSpikes(t *testing.T) {
	eachSeed(t, func(t *testing.T, seed uint64) {
		// For one second in five, the rate is tenfold and the live heap double.
		h := simulation{seed: seed, load: func(seconds float64) demand {
			if math.Mod(seconds, 5) < 1 {
				return demand{live: 20, rate: 1000}
			}
			return demand{live: 10, rate: 100}
		}}.run(3 * time.Minute)
		if low, high := h.between(30, 180).span(gogcOf); low <= 100 || high > 1.7*low {
			t.Errorf("GOGC swings from %.0f to %.0f with a load that swings tenfold, want at most 1.7-fold", low, high)
		}
		wantWithin(t, "resident memory", h, residentOf, 0, 192)
		wantWithin(t, "the pressure", h, pressureOf, float64(Low), float64(Low))
	})
}

func TestCreepingHeap(t *testing.T) {
	eachSeed(t, func(t *testing.T, seed uint64) {
		h := simulation{seed: seed, load: func(seconds float64) demand {
			return demand{live: 10 + 1.5*seconds, rate: 200}
		}}.run(5 * time.Minute)
		if turns := h.between(20, 300).turns(gogcOf); turns != 0 {
			t.Errorf("GOGC turns %d times, want it only to fall", turns)
		}
		if got := h.last(); got.GOGC != 100 || got.Pressure != Critical || !got.Thrashing {
			t.Errorf("at 460 MiB live got %+v, want GOGC 100 and thrashing", got.Decision)
		}
		wantWithin(t, "the pressure to 160 MiB live", h.between(0, 100), pressureOf, float64(Low), float64(Low))
		wantWithin(t, "the pressure at 265 to 310 MiB live", h.between(170, 200), pressureOf, float64(High), float64(High))
	})
}

func TestCreepingNonGoMemory(t *testing.T) {
	for _, rate := range []float64{0, 20, 500} {
		eachSeed(t, func(t *testing.T, seed uint64) {
			h := simulation{seed: seed, load: func(seconds float64) demand {
				if seconds < 10 {
					return demand{live: 100, rate: 500}
				}
				return demand{live: 100, rate: rate, nonGo: min(10*(seconds-10), 330)}
			}}.run(2 * time.Minute)
			wantWithin(t, fmt.Sprintf("resident memory at %v MiB/s", rate), h, residentOf, 0, 505)
			wantSettled(t, h.between(90, 120))
		})
	}
}

func TestNonGoMemoryIsForgottenSlowly(t *testing.T) {
	h := simulation{load: stepped(10, demand{live: 20, rate: 50, nonGo: 200}, demand{live: 20, rate: 50})}.run(5 * time.Minute)
	wantWithin(t, "the limit with 200 MiB outside Go", h.between(0, 12), limitOf, 255, 275)
	wantWithin(t, "the limit long after", h.between(240, 300), limitOf, 455, 461)
}

func TestUntouchedHeapDoesNotHideNonGoMemory(t *testing.T) {
	before, after := demand{live: 20, rate: 50, nonGo: 100}, demand{live: 220, untouched: 200, rate: 50, nonGo: 100}
	h := simulation{load: stepped(10, before, after)}.run(time.Minute)
	if got := h.last().NonGo; got < 90*units.MiB {
		t.Errorf("got %v of non-Go memory, want about 100 MiB", got)
	}
}

func TestResize(t *testing.T) {
	// The program is idle by the time of the cut, so it would keep its garbage.
	h := simulation{load: func(seconds float64) demand {
		switch {
		case seconds < 10:
			return demand{live: 150, rate: 500}
		case seconds < 12:
			return demand{live: 50}
		case seconds < 20:
			return demand{live: 50, budget: 256}
		}
		return demand{live: 50, budget: 1024}
	}}.run(30 * time.Second)
	wantWithin(t, "the limit at 256 MiB", h.between(12, 20), limitOf, 230, 231)
	wantWithin(t, "resident memory after the cut", h.between(13, 20), residentOf, 0, 100)
	wantWithin(t, "the limit at 1 GiB", h.between(20, 30), limitOf, 921, 922)
	if n := h.count(released); n != 1 {
		t.Errorf("forced %d collections, want 1", n)
	}
}

func TestExtraHeapIsCappedWithoutABudget(t *testing.T) {
	h := simulation{load: steady(demand{live: 30, rate: 3000, budget: -1})}.run(time.Minute)
	if over := h.count(func(m moment) bool { return m.Goal > 2*m.Live+64*units.MiB*11/10 }); over > len(h)/100 {
		t.Errorf("the goal is over the cap at %d of %d ticks", over, len(h))
	}
	if got := h.last(); got.GOGC <= 100 || got.SteerLimit || got.Pressure != Unknown {
		t.Errorf("got %+v, want a raised GOGC, no limit and unknown pressure", got.Decision)
	}
}

func TestKeptSettingsAreLeftAlone(t *testing.T) {
	own := Settings{50, 64 * units.MiB}
	load := steady(demand{live: 20, rate: 500})
	if got := (simulation{policy: Policy{Own: own, KeepGOGC: true}, load: load}).run(time.Minute).last(); got.SteerGOGC || got.GOGC != 50 || !got.SteerLimit {
		t.Errorf("keeping GOGC: got %+v", got.Decision)
	}
	got := simulation{policy: Policy{Own: own, KeepLimit: true}, load: load}.run(time.Minute).last()
	if got.SteerLimit || got.Limit != own.Limit || !got.SteerGOGC || got.GOGC > 200 {
		t.Errorf("keeping the limit: got %+v, want a GOGC that fits under it", got.Decision)
	}
}

func TestContentionDoesNotInflateTheCost(t *testing.T) {
	l := startLoad(Sample{}).observe(Sample{}, Sample{
		Now: time.Second, Cycles: 10, ProcessCPU: time.Second,
		CPU: CPUClasses{GC: time.Second, Idle: time.Second, Total: 5 * time.Second},
	})
	if got := l.cycleCost(); math.Abs(got-0.025) > 1e-9 {
		t.Errorf("a quarter of 1 s of CPU in 10 cycles: got %v s each, want 0.025", got)
	}
}

func TestBoundsHoldOnAnyReadings(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	size := func() units.Bytes { return units.Bytes(random.Int64N(1 << random.IntN(45))) }
	var state State
	var d Decision
	in := Sample{InForce: Settings{Off, NoLimit}}
	for range 100_000 {
		in.Now += time.Duration(random.Int64N(1 << random.IntN(36)))
		in.Budget, in.Resident, in.Mapped, in.Overhead = 8*units.MiB+size(), size(), size(), size()
		in.Live, in.Roots, in.Goal, in.Allocated = size(), size(), size(), in.Allocated+size()
		in.Cycles += random.Uint64N(3)
		in.CPU = CPUClasses{GC: in.CPU.GC + time.Duration(size()), Idle: time.Duration(size()), Total: in.Now}
		state, d = Step(state, Policy{Headroom: 100 * random.Float64(), Own: in.InForce}, in)
		if d.GOGC < leastGOGC || d.GOGC > MaxGOGC || d.Limit < heapMinimum || float64(d.Limit) > limitShare*float64(in.Budget) {
			t.Fatalf("%+v: got %+v, out of bounds", in, d)
		}
	}
}

// cycle is the sample after one that marked so many MiB, under the decision before.
func cycle(last moment, live float64) Sample {
	in := last.Sample
	in.Now, in.Cycles = in.Now+50*time.Millisecond, in.Cycles+1
	in.Live, in.InForce = units.Bytes(live*mib), last.Settings
	in.Goal = units.Bytes(heapGoal(live*mib, 0, last.GOGC))
	return in
}

func TestAJumpShortensTheNextCycle(t *testing.T) {
	for _, test := range []struct {
		name        string
		from, to    float64
		least, most int
	}{
		{"a small jump", 10, 30, 100, 1000},
		{"what is allocated during marking", 200, 390, 100, 100},
		{"a growing heap, which may pass its goal by GOGC again", 80, 170, 50, 60},
		{"a buffer, with room for the next on top", 20, 200, 30, 40},
		{"no room at all", 20, 400, leastGOGC, leastGOGC},
	} {
		p := Policy{Headroom: 1, Own: Settings{100, NoLimit}}
		m := moment{Sample: Sample{Budget: testBudget, Overhead: 10 * units.MiB}, Decision: Decision{Settings: p.Own}}
		var state State
		var gogc []int
		for _, live := range []float64{test.from, test.from, test.from, test.to, test.to} {
			m.Sample = cycle(m, live)
			state, m.Decision = Step(state, p, m.Sample)
			gogc = append(gogc, m.GOGC)
		}
		if gogc[3] < test.least || gogc[3] > test.most || gogc[4] < 100 {
			t.Errorf("%s: GOGC is %v, want %d to %d for one cycle", test.name, gogc, test.least, test.most)
		}
		if test.to <= 200 && m.Pressure != Low {
			t.Errorf("%s: the short cycle raised the pressure to %d", test.name, m.Pressure)
		}
	}
}

func TestExtraHeapLeavesRoomForABurstThatWasSeen(t *testing.T) {
	usual := demand{live: 20, rate: 500}
	for _, burst := range []demand{{live: 380, rate: 500}, {live: 20, rate: 500, nonGo: 370}} {
		h := simulation{load: func(seconds float64) demand {
			if seconds >= 30 && seconds < 32 {
				return burst
			}
			return usual
		}}.run(10 * time.Minute)
		before, _ := h.between(10, 30).span(roomOf)
		wantWithin(t, "the room long after the burst", h.between(500, 600), roomOf, usual.live, 0.95*before)
	}
}

func TestOnlyRisingNonGoMemoryKeepsAWideMargin(t *testing.T) {
	for seconds, want := range map[float64]float64{0.5: 301, 3: 287} {
		h := simulation{load: func(now float64) demand {
			return demand{live: 150, rate: 500, nonGo: 200 * min(max(0, now-10)/seconds, 1)}
		}}.run(time.Minute)
		wantWithin(t, fmt.Sprintf("the limit, %v s of rise", seconds), h.between(20, 60), limitOf, want-6, want+1)
		wantWithin(t, "the pressure", h.between(20, 60), pressureOf, float64(Low), float64(High))
	}
}

func TestAShortQuietTimeKeepsReadingsFrequent(t *testing.T) {
	last := Sample{Now: time.Minute, Budget: testBudget}
	in := last
	in.Now += 25 * time.Millisecond
	if got := within(last, in); got != 50*time.Millisecond {
		t.Errorf("after 25 ms in which nothing moved, the next sample is due in %v, want 50ms", got)
	}
}
