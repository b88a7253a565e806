package fleet

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/gctriage/gctriage/internal/summary"
)

const hours = 3600.0

// livesOf is two days of a service that restarts every so many hours, read each six minutes with 3% of noise.
// level takes hours, and gives MiB.
func livesOf(seed uint64, every float64, level func(now, age float64) float64) (lives []*life) {
	random := rand.New(rand.NewPCG(seed, 0))
	phase, age := random.Float64()*every, math.Inf(1)
	for now := 0.0; now <= 48; now += 0.1 {
		if next := math.Mod(now+phase, every); next < age {
			lives = append(lives, &life{})
		}
		age = math.Mod(now+phase, every)
		l := lives[len(lives)-1]
		l.levels[heapGauge] = append(l.levels[heapGauge], summary.Point{
			Seconds: now * hours, Value: level(now+float64(seed), age) * (1 << 20) * (1 + 0.03*random.NormFloat64()),
		})
	}
	lives[len(lives)-1].running = true
	return lives
}

func wave(now float64) float64 { return 200 + 100*math.Sin(2*math.Pi*now/24) }

func TestASawtoothAmongNoise(t *testing.T) {
	const seeds = 48
	for name, c := range map[string]struct {
		every       float64
		level       func(now, age float64) float64
		least, most int
	}{
		"a leak":       {3, func(_, age float64) float64 { return 50 + 60*age }, seeds, seeds},
		"a quick leak": {0.5, func(_, age float64) float64 { return 50 + 400*age }, seeds, seeds},
		"a leak with the load": {4, func(now, age float64) float64 { return 50 + wave(now)/4*age }, seeds * 9 / 10,
			seeds},
		"steady":                {3, func(_, _ float64) float64 { return 100 }, 0, 0},
		"a cache":               {4, func(_, age float64) float64 { return 50 + 100*min(age, 2) }, 0, 0},
		"a cache that eases in": {4, func(_, age float64) float64 { return 250 - 200*math.Exp(-age) }, 0, 0},
		"a wave":                {3, func(now, _ float64) float64 { return wave(now) }, 0, 0},
		"a wave, cold at first": {5, func(now, age float64) float64 { return wave(now) * min(1, 0.2+4*age) }, 0, 0},
	} {
		found := 0
		for seed := range uint64(seeds) {
			if (leakJudge{end: time.Unix(48*hours, 0)}).recurring(livesOf(seed, c.every, c.level)) != nil {
				found++
			}
		}
		if found < c.least || found > c.most {
			t.Errorf("%s: a leak in %d of %d", name, found, seeds)
		}
	}
}

func TestOneLongLifeAmongNoise(t *testing.T) {
	for name, c := range map[string]struct {
		level           func(now, age float64) float64
		daily, explains bool
	}{
		"a wave":          {func(now, _ float64) float64 { return wave(now) }, false, true},
		"a leak in it":    {func(now, _ float64) float64 { return wave(now) + 3*now }, true, false},
		"a leak, no more": {func(now, _ float64) float64 { return 100 + 5*now }, true, false},
	} {
		for seed := range uint64(24) {
			lives := livesOf(seed, 1e6, c.level)
			j, points := leakJudge{}, lives[0].levels[heapGauge]
			if got := j.dayOnDay(points) != nil; got != c.daily {
				t.Errorf("%s, at hour %d: day on day gives %v", name, seed, got)
			}
			level := c.level(48+float64(seed), 0) * (1 << 20)
			if rise := (&summary.Trend{First: 0.85 * level, Last: level, Seconds: hours}); c.explains &&
				j.precedent(rise, lives) == 0 {
				t.Errorf("%s, at hour %d: a rise has no precedent", name, seed)
			}
		}
	}
}
