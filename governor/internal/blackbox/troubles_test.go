package blackbox

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/gctriage/gctriage/governor/internal/control"
	"github.com/gctriage/gctriage/internal/base/units"
)

// A state is a process at one second, in MiB of a budget of 1,000.
type state struct {
	live, used, goroutines float64
	thrashing              bool
}

func mib(size float64) units.Bytes { return units.Bytes(size * float64(units.MiB)) }

func from(second float64, before, after state) func(float64) state {
	return func(s float64) state {
		if s < second {
			return before
		}
		return after
	}
}

func TestWhatIsCaptured(t *testing.T) {
	for name, test := range map[string]struct {
		at   func(second float64) state
		want string // second:trigger
	}{
		"level":          {from(0, state{}, state{live: 100, used: 300, goroutines: 5000}), ""},
		"a quick start":  {func(s float64) state { return state{live: 20 * min(s, 12)} }, ""},
		"one large step": {from(100, state{live: 10}, state{live: 300}), ""},
		"spikes":         {func(s float64) state { return state{live: 10 + s*math.Floor(math.Mod(s, 5)/4)} }, ""},
		"a few MiB":      {func(s float64) state { return state{live: 2 + s/60} }, ""},
		"a leak":         {func(s float64) state { return state{live: 100 + s/4} }, "150:heap"},
		"a fast leak":    {func(s float64) state { return state{live: 10 * min(s, 70)} }, "25:heap 60:heap"},
		"waves":          {func(s float64) state { return state{live: 150 - 50*math.Cos(s/30)} }, "50:heap"},
		"goroutines":     {func(s float64) state { return state{goroutines: 20 + s} }, "310:goroutines"},
		"a few of them":  {func(s float64) state { return state{goroutines: 20 + s/2.1} }, ""},
		"near":           {from(10, state{}, state{used: 850}), "10:memory 70:survived"},
		"nearer": {from(100, state{used: 850}, state{used: 940}),
			"0:memory 60:survived 100:memory 160:survived"},
		"in danger":     {from(10, state{}, state{used: 950}), "10:memory"},
		"out of danger": {from(100, state{used: 950}, state{used: 940}), "0:memory 159:survived"},
		"thrashing":     {from(100, state{thrashing: true}, state{}), "0:thrashing 159:survived"},
	} {
		troubles := newTroubles(false)
		var got []string
		for second := range 600 {
			s := test.at(float64(second))
			l := look{Sample: control.Sample{Budget: mib(1000), Resident: mib(s.used)}, thrashing: s.thrashing}
			if s.thrashing {
				l.pressure = control.Critical
			}
			now := start.Add(time.Duration(second) * time.Second)
			r := reading{taken: now, live: mib(s.live), goroutines: int(s.goroutines)}
			for _, reason := range troubles.see(l, r) {
				got = append(got, fmt.Sprint(second, ":", reason.Trigger))
			}
		}
		if strings.Join(got, " ") != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestWhereARiseBegan(t *testing.T) {
	const day = 24 * 3600.0
	for name, test := range map[string]struct {
		life, cycleGap float64
		needed         func(second float64) float64
		began          float64
	}{
		"at the start":   {day, 10, func(s float64) float64 { return 100 + s/100 }, 0},
		"after a day":    {day + 600, 10, func(s float64) float64 { return 100 + max(0, s-day) }, day},
		"without cycles": {1000, 5000, func(s float64) float64 { return 100 + max(0, s-900) }, 900},
		"never":          {1000, 10, func(s float64) float64 { return 100 + math.Sin(s) }, 0},
		"a second wave":  {5000, 10, func(s float64) float64 { return 200 - 100*math.Cos(s*math.Pi/1000) }, 0},
		"in rare cycles": {600, 100, func(s float64) float64 { return 100 + 100*math.Floor((s+2)/100) }, 0},
	} {
		var all readings
		for second := 0.0; second < test.life; second += max(1, (test.life-second)/500) {
			all = all.add(reading{
				taken: start.Add(time.Duration(second * 1e9)), cycles: uint64((second + 2) / test.cycleGap),
				needed: mib(test.needed(second)),
			})
		}
		// Old readings are thinned, so the turn is known only to a part of the time since.
		got := all.riseBegan().Sub(start).Seconds()
		if len(all) > maxReadings || math.Abs(got-test.began) > (test.life-test.began)/4 {
			t.Errorf("%s: got second %.0f, of %d readings; want about %.0f", name, got, len(all), test.began)
		}
	}
}
