package control

import (
	"testing"
	"time"

	"github.com/gctriage/gctriage/internal/base/units"
)

func alarmed(m moment) bool { return m.Alarm }

func TestAlarmNeedsSustainedThrashing(t *testing.T) {
	calm, tight := demand{live: 50, rate: 300}, demand{live: 420, rate: 300}
	for _, test := range []struct {
		name   string
		policy Policy
		load   func(float64) demand
		want   int
	}{
		{name: "35 s of thrashing", load: stepped(35, tight, calm), want: 3},
		{name: "5 s of it", load: stepped(5, tight, calm)},
		{name: "a full heap that is idle", load: stepped(3, tight, demand{live: 420})},
		{name: "a busy collector with room", load: steady(demand{live: 100, rate: 3000})},
		{name: "a low GOGC that was asked for", policy: Policy{Fixed: Settings{GOGC: 10}}, load: steady(demand{live: 100, rate: 300})},
		{
			name: "a limit without a budget", policy: Policy{Fixed: Settings{Limit: 440 * units.MiB}},
			load: stepped(15, demand{live: 420, rate: 300, budget: -1}, demand{budget: -1}), want: 1,
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			eachSeed(t, func(t *testing.T, seed uint64) {
				h := simulation{seed: seed, policy: test.policy, load: test.load}.run(time.Minute)
				if got := h.count(alarmed); got != test.want || h.last().Thrashing {
					t.Errorf("got %d alarms, and thrashing %t at the end; want %d, false", got, h.last().Thrashing, test.want)
				}
			})
		})
	}
}

func TestShutGateReopens(t *testing.T) {
	// With all load shed, no cycle would ever find that the heap has shrunk.
	h := simulation{obeysGate: true, load: stepped(120, demand{live: 450, rate: 300}, demand{live: 50, rate: 300})}.run(3 * time.Minute)
	wantWithin(t, "the pressure of a full heap", h.between(2, 120), pressureOf, float64(Critical), float64(Critical))
	wantWithin(t, "the pressure once it has shrunk", h.between(140, 180), pressureOf, float64(Low), float64(Low))
	if n := h.count(released); n < 5 || n > 15 {
		t.Errorf("forced %d collections in two minutes, want about 11, ever further apart", n)
	}
}

func TestPressureDoesNotFlapAtAThreshold(t *testing.T) {
	for _, live := range []float64{218, 348, 440} {
		eachSeed(t, func(t *testing.T, seed uint64) {
			h := simulation{seed: seed, load: steady(demand{live: live, rate: 20})}.run(5 * time.Minute)
			if turns := h.turns(pressureOf); turns != 0 {
				t.Errorf("%v MiB live: the pressure turns %d times, want 0", live, turns)
			}
		})
	}
}

func TestNonGoMemoryShedsOnlyWhenItMust(t *testing.T) {
	for _, test := range []struct {
		name string
		load func(float64) demand
		want Level
	}{
		{"a large cache beside a small heap", steady(demand{live: 100, rate: 50, nonGo: 7300, budget: 8192}), High},
		{"the same, grown too large", steady(demand{live: 100, rate: 50, nonGo: 7800, budget: 8192}), Critical},
		{"a peak that has passed", stepped(27, demand{live: 100, rate: 50, nonGo: 7800, budget: 8192}, demand{live: 100, rate: 50, budget: 8192}), High},
	} {
		if got := (simulation{load: test.load}).run(30 * time.Second).last().Pressure; got != test.want {
			t.Errorf("%s: got level %d, want %d", test.name, got, test.want)
		}
	}
}

func TestSmallHeapIsNotSqueezedByNeighbours(t *testing.T) {
	// A pod without a limit, on a node whose pods together have nearly reached theirs.
	h := simulation{load: steady(demand{live: 50, rate: 200, nonGo: 64000, budget: 65536})}.run(30 * time.Second)
	wantWithin(t, "the room", h.between(5, 30), roomOf, 50, 150)
}
