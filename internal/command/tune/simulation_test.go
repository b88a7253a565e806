package tune

import (
	"context"
	"math"
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/model"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/summary"
)

const mib = float64(units.MiB)

var unchanged = gc.Setting{GOGC: gc.DefaultGOGC, Limit: gc.NoLimit}

// A program is a simulated batch job with a steady live heap. It runs on the
// fake clock of testing/synctest.
type program struct {
	live, allocated float64 // MiB
	work            float64 // CPU seconds apart from the collector
	// cycleCost is the marking that its log shows. markWeight is how much of
	// that really adds to its CPU time, and pageCost what a MiB of RSS does.
	cycleCost, markWeight, pageCost float64
	noise                           float64
	// outside is resident memory outside Go, and files the mapped files among it, in MiB.
	outside, files float64
	// own changes the setting that the program is given.
	own func(gc.Setting) gc.Setting
	// trouble makes it fail or hang under a setting.
	trouble func(gc.Setting) failure
	// adjust changes what a run measured.
	adjust func(given gc.Setting, values map[Metric]float64)
	reset  resetter

	summaries map[[2]gc.Setting]*summary.Summary
}

func typical() *program {
	return &program{live: 10, allocated: 600, work: 0.5, cycleCost: 0.008, markWeight: 1.2, pageCost: 0.0005, noise: 0.05}
}

// truth is a run without noise.
func (p *program) truth(s gc.Setting) (cpu, rss float64, cycles int) {
	goal := s.Goal(p.live*mib, 0, 0) / mib
	cycles = int(p.allocated / max(goal-p.live, 0.1*p.live))
	rss = 1.04*min(goal, p.live+p.allocated) + 5 + p.outside
	return p.work + p.markWeight*p.cycleCost*float64(cycles) + p.pageCost*rss, rss * mib, cycles
}

func (p *program) summary(t *testing.T, given, real gc.Setting, budget units.Bytes) *summary.Summary {
	key := [2]gc.Setting{given, real}
	if s := p.summaries[key]; s != nil {
		return s
	}
	cpu, rss, cycles := p.truth(real)
	seconds := func(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }
	env := given.Env()
	rec := &recording.Recording{Usage: &recording.Usage{
		Wall: seconds(cpu), CPU: seconds(cpu), PeakRSS: new(units.Bytes(rss)), GoVersion: "go1.26.0", Traced: true,
		FileRSS: new(units.Bytes(p.files * mib)),
		GOGC:    env[0][len("GOGC="):], GOMEMLIMIT: env[1][len("GOMEMLIMIT="):],
	}}
	for i := range cycles {
		if rec.Log == nil {
			rec.Log = new(recording.Log)
		}
		goal := units.Bytes(real.Goal((p.live+0.5)*mib, 0, 0)) / units.MiB * units.MiB
		rec.Log.Cycles = append(rec.Log.Cycles, gc.Cycle{
			Number: uint32(i + 1), Start: seconds(cpu * float64(i+1) / float64(cycles+1)), Procs: 2,
			Mark: seconds(p.cycleCost), BackgroundCPU: seconds(p.cycleCost),
			HeapStart: goal, HeapEnd: goal, Goal: goal, Marked: units.Bytes(p.live * mib),
			Has: gc.HasStart | gc.HasCPU | gc.HasHeap | gc.HasGoal | gc.HasRoots,
		})
	}
	s, err := summary.Build(rec, summary.Options{Memory: budget})
	if err != nil {
		t.Fatal(err)
	}
	if p.summaries == nil {
		p.summaries = map[[2]gc.Setting]*summary.Summary{}
	}
	p.summaries[key] = s
	return s
}

// runner adds a shared machine's noise: a drifting speed, and now and then a
// run that is much slower.
func (p *program) runner(t *testing.T, seed uint64, budget units.Bytes) runner {
	random, drift := rand.New(rand.NewPCG(seed, 0)), 0.0
	return func(ctx context.Context, tr trial) (observation, error) {
		given := unchanged
		if tr.setting != nil {
			given = *tr.setting
		}
		real := given
		if p.own != nil {
			real = p.own(given)
		}
		cpu, rss, cycles := p.truth(real)
		drift = 0.9*drift + 0.4*p.noise*random.NormFloat64()
		cpu *= math.Exp(drift + p.noise*random.NormFloat64())
		if random.IntN(20) == 0 {
			cpu *= 1 + 5*p.noise
		}
		o := observation{name: "job", declared: given, summary: p.summary(t, given, real, budget), values: map[Metric]float64{
			CPU: cpu, Duration: cpu, PeakRSS: rss * (1 + 0.01*random.Float64()),
			Cycles: float64(cycles), MarkCPU: p.cycleCost * float64(cycles),
		}}
		if p.adjust != nil {
			p.adjust(given, o.values)
		}
		if p.trouble != nil {
			o.failure = p.trouble(real)
		}
		took := time.Duration(cpu * float64(time.Second))
		switch o.failure {
		case unfinished:
			took = 24 * time.Hour
		case crashed:
			o.reason = "exited with status 3"
		}
		select {
		case <-ctx.Done():
			o.failure = unfinished
		case <-time.After(took):
		}
		return o, nil
	}
}

var usualOptions = Options{Goal: model.GoalCPU, Memory: 512 * units.MiB, Time: 2 * time.Minute}

func (p *program) tune(t *testing.T, seed uint64, opts Options) (r *Result) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		var err error
		s := subject{run: p.runner(t, seed, opts.Memory), reset: p.reset}
		if r, err = runExperiment(t.Context(), s, opts); err != nil {
			t.Fatal(err)
		}
	})
	if r.Elapsed > opts.Time.Seconds() {
		t.Errorf("took %v s of %v", r.Elapsed, opts.Time)
	}
	return r
}

// This is the hardest case for a false claim: the model promises a gain and
// the collections do fall, but CPU time does not depend on the setting.
func TestNoGainIsSeldomClaimed(t *testing.T) {
	const trials = 200 // fewer could not tell one in a hundred from one in forty
	for _, noise := range []float64{0.03, 0.15} {
		p := typical()
		p.markWeight, p.pageCost, p.noise = 0, 0, noise
		claims := 0
		for seed := range trials {
			if p.tune(t, uint64(seed), usualOptions).Recommendation != nil {
				claims++
			}
		}
		t.Logf("noise %v: %d claims in %d trials", noise, claims, trials)
		// Half of the promised one in twenty, so that twenty trials rarely show two.
		if claims > trials/40 {
			t.Errorf("noise %v: %d gains claimed in %d trials, want at most %d", noise, claims, trials, trials/40)
		}
	}
}

// Each program's costs differ from the model's first guess, so only a refit
// finds the best setting.
func TestComesNearTheBestSetting(t *testing.T) {
	const trials = 20
	for name, change := range map[string]func(*program){
		"as expected":   func(*program) {},
		"costly pages":  func(p *program) { p.pageCost = 0.002 },
		"free pages":    func(p *program) { p.pageCost, p.markWeight = 0, 2 },
		"cheap marking": func(p *program) { p.markWeight = 0.6 },
		"large heap":    func(p *program) { p.live, p.allocated, p.cycleCost, p.work = 150, 3000, 0.06, 1.2 },
	} {
		p := typical()
		change(p)
		best := math.Inf(1)
		for gogc := 25; gogc <= 3200; gogc += 25 {
			cpu, _, _ := p.truth(gc.Setting{GOGC: gogc, Limit: usualOptions.Memory * 9 / 10})
			best = min(best, cpu)
		}
		near, covered, runs := 0, 0, 0
		baseline, _, _ := p.truth(unchanged)
		for seed := range uint64(trials) {
			r := p.tune(t, seed, usualOptions)
			if runs += len(r.Runs); r.Recommendation == nil {
				continue
			}
			cpu, _, _ := p.truth(r.Recommendation.Setting)
			if cpu <= 1.05*best {
				near++
			}
			if ratio := r.Confirmation.Changes[0].Ratio; ratio.Low <= cpu/baseline && cpu/baseline <= ratio.High {
				covered++
			}
		}
		t.Logf("%s: %d near, %d covered, %d runs each", name, near, covered, runs/trials)
		if near < trials*9/10 || covered < trials*9/10 || runs > 40*trials {
			t.Errorf("%s: of %d trials, %d came within 5%% and %d intervals held the truth, in %d runs each; want 90%% and at most 40 runs",
				name, trials, near, covered, runs/trials)
		}
	}
}
