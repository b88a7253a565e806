package rules

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/summary"
)

func TestPausesAreCheckedOnlyWhereTotalsDecide(t *testing.T) {
	for name, test := range map[string]struct {
		total, bound float64 // of 100 cycles
		checked      bool
		says         string
	}{
		"a short mean":           {0.99, 0.99, false, ""},
		"a long mean":            {1.01, 1.01, true, "The mean pause was 10.1 ms a cycle"},
		"a bound that is short":  {0.05, 0.0099, true, ""},
		"a bound that is longer": {0.05, 0.0101, false, ""},
	} {
		s := &summary.Summary{}
		known := keys{summary.Cycles: 100, summary.PauseTotal: test.total, summary.PauseBound: test.bound}
		for key, value := range known {
			s = s.With(key, quantity.Exact(value, "test"))
		}
		r := Evaluate(s, nil)
		f := find(r, "long-pause")
		if slices.Contains(r.Checked, LongPauses) != test.checked || (f != nil) != (test.says != "") ||
			f != nil && !strings.HasPrefix(f.Message, test.says) {
			t.Errorf("%s: checked %v, and found %+v", name, r.Checked, f)
		}
	}
}

func TestThePatternOfPausesNamesTheirCause(t *testing.T) {
	// pausing has 100 cycles, whose second pauses take so many ms: some of them one length, and the rest another.
	pausing := func(release, some int, length, rest float64) scene {
		return scene{Service: service{Cycles: 100}, newest: release, each: func(i int, c *gc.Cycle) {
			if c.MarkTermination = seconds(rest / 1000); i < some {
				c.MarkTermination = seconds(length / 1000)
			}
		}}
	}
	with := func(sc scene, known keys) scene { sc.keys = known; return sc }
	few := func(sc scene, cycles int) scene { sc.Cycles = cycles; return sc }
	both := func(first, second time.Duration) scene {
		return scene{newest: 22, each: func(_ int, c *gc.Cycle) {
			c.SweepTermination, c.MarkTermination = first, second
		}}
	}
	anyGo := pausing(0, 0, 0, 50)
	anyGo.known = func(s *summary.Summary) { s.Runtime = gc.Version{} }
	const work, stall, waiting = "so it is GC work", "the cause is a delayed thread", "throttling"
	for name, test := range map[string]struct {
		scene
		says, omits []string
	}{
		"regular in 1.6": {
			pausing(6, 40, 40, 55), []string{"40 ms to 55 ms in every cycle", "shrinking", "NumGoroutine", "Go 1.8"},
			[]string{waiting, "swap", "loop", "finalizer"},
		},
		"regular in 1.5":     {pausing(5, 0, 0, 50), []string{work, "has a finalizer"}, nil},
		"regular in 1.7":     {pausing(7, 0, 0, 50), []string{work, "that ran"}, []string{"shrinking"}},
		"regular in 1.11":    {pausing(11, 0, 0, 50), []string{work, "gctrace=2"}, []string{"stacks", "loop"}},
		"regular in 1.26":    {pausing(26, 0, 0, 50), []string{work, "checkfinalizers"}, []string{"gctrace=2"}},
		"regular, any Go":    {anyGo, []string{"stacks (before Go 1.7)", "--go-version"}, nil},
		"counted":            {with(pausing(6, 0, 0, 50), keys{summary.Goroutines: 7}), []string{"here 7"}, nil},
		"throttled":          {with(pausing(22, 0, 0, 50), keys{summary.ThrottledShare: 0.5}), nil, []string{work}},
		"86% alike":          {pausing(6, 14, 1, 50), []string{"nearly every cycle"}, nil},
		"84% alike":          {pausing(6, 16, 1, 50), []string{"stacks", waiting}, []string{work, stall}},
		"just alike":         {pausing(6, 40, 26, 50), []string{work}, nil},
		"not alike":          {pausing(6, 40, 24, 50), nil, []string{work}},
		"regular, and stall": {pausing(6, 1, 500, 5.1), []string{work, waiting}, nil},
		"short, and stall":   {pausing(6, 1, 500, 4.9), []string{stall}, []string{work}},
		"rare":               {pausing(6, 24, 50, 0.1), []string{stall, waiting, "preempts"}, []string{"stacks"}},
		"not rare":           {pausing(6, 26, 50, 0.1), []string{"stacks", waiting}, []string{work, stall}},
		"five cycles":        {few(pausing(6, 0, 0, 50), 5), []string{work}, nil},
		"four cycles":        {few(pausing(6, 0, 0, 50), 4), []string{"stacks", waiting}, []string{work}},
		"the first pause":    {both(50*ms, 24*ms), []string{work, "sync.Pool"}, []string{"gccheckmark"}},
		"both pauses alike":  {both(50*ms, 26*ms), []string{waiting}, []string{work}},
	} {
		r := test.evaluate(t)
		var text string
		for _, rule := range []string{"long-pause", "old-runtime"} {
			if f := find(r, rule); f != nil {
				text += f.Message + " " + f.Advice + " "
			}
		}
		has := func(words string) bool { return strings.Contains(text, words) }
		if text == "" || slices.ContainsFunc(test.omits, has) ||
			slices.ContainsFunc(test.says, func(words string) bool { return !has(words) }) {
			t.Errorf("%s: got %q, want %q and none of %q", name, text, test.says, test.omits)
		}
	}
}
