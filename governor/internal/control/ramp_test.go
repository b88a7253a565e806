package control

import (
	"slices"
	"testing"
	"time"

	"github.com/gctriage/gctriage/internal/base/units"
)

func stages(h history) (gogcs []int) {
	for _, m := range h {
		gogcs = append(gogcs, m.GOGC)
	}
	return slices.Compact(gogcs)
}

func TestRamp(t *testing.T) {
	light := steady(demand{live: 10, rate: 100})
	for _, test := range []struct {
		name     string
		fixed    Settings
		own      int
		load     func(float64) demand
		want     []int
		heldBack bool
	}{
		{name: "doubles to the target", fixed: Settings{GOGC: 1000}, load: light, want: []int{100, 200, 400, 800, 1000}},
		{name: "starts from the program's own", fixed: Settings{GOGC: 200}, own: 30, load: light, want: []int{30, 60, 120, 200}},
		{name: "never starts from off", fixed: Settings{GOGC: 200}, own: Off, load: light, want: []int{100, 200}},
		{name: "goes down at once", fixed: Settings{GOGC: 30}, load: light, want: []int{30}},
		{
			name: "stops before a stage that would not fit", fixed: Settings{GOGC: 1600},
			load: steady(demand{live: 60, rate: 100}), want: []int{100, 200, 400}, heldBack: true,
		},
		{
			name: "goes on under a limit that keeps it from the budget", fixed: Settings{1600, 300 * units.MiB},
			load: steady(demand{live: 60, rate: 100}), want: []int{100, 200, 400, 800, 1600},
		},
		{
			name: "takes the limit for a missing budget", fixed: Settings{1600, 300 * units.MiB},
			load: steady(demand{live: 60, rate: 100, budget: -1}), want: []int{100, 200}, heldBack: true,
		},
		{
			name: "steps back when the heap grows", fixed: Settings{GOGC: 1600},
			load: stepped(60, demand{live: 10, rate: 100}, demand{live: 60, rate: 100}),
			want: []int{100, 200, 400, 800, 1600, 800, 400}, heldBack: true,
		},
		{
			name: "steps back when non-Go memory grows", fixed: Settings{GOGC: 1600},
			load: stepped(60, demand{live: 10, rate: 100}, demand{live: 10, rate: 100, nonGo: 280}),
			want: []int{100, 200, 400, 800, 1600, 800}, heldBack: true,
		},
		{
			name: "climbs again when there is room", fixed: Settings{GOGC: 400},
			load: func(seconds float64) demand {
				if seconds > 60 && seconds < 70 {
					return demand{live: 120, rate: 100}
				}
				return light(seconds)
			},
			want: []int{100, 200, 400, 200, 400},
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			eachSeed(t, func(t *testing.T, seed uint64) {
				policy := Policy{Fixed: test.fixed, Ramp: 10 * time.Second}
				if test.own != 0 {
					policy.Own = Settings{test.own, NoLimit}
				}
				h := simulation{seed: seed, policy: policy, load: test.load}.run(5 * time.Minute)
				if got := stages(h); !slices.Equal(got, test.want) || h.last().HeldBack != test.heldBack {
					t.Errorf("got stages %v, held back %t; want %v, %t", got, h.last().HeldBack, test.want, test.heldBack)
				}
				if got := stages(h.between(0, 10)); len(got) != 1 {
					t.Errorf("got %v in the first stage, want one value", got)
				}
			})
		})
	}
}

func TestFixedWithoutRamp(t *testing.T) {
	own := Settings{75, NoLimit}
	for _, test := range []struct{ fixed, want Settings }{
		{Settings{30, 100 * units.MiB}, Settings{30, 100 * units.MiB}},
		{Settings{GOGC: 1600}, Settings{1600, testBudget * 9 / 10}},
		{Settings{Limit: 100 * units.MiB}, Settings{75, 100 * units.MiB}},
		{Settings{400, NoLimit}, Settings{400, NoLimit}},
	} {
		h := simulation{policy: Policy{Fixed: test.fixed, Own: own}, load: steady(demand{live: 10, rate: 100})}.run(10 * time.Second)
		if n := h.count(func(m moment) bool { return m.Settings != test.want }); n != 0 {
			t.Errorf("fixed %+v: got %+v, want %+v throughout", test.fixed, h.last().Settings, test.want)
		}
	}
}
