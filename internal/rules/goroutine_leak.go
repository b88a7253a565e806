package rules

import (
	"fmt"
	"path"
	"strings"

	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/sites"
	"github.com/gctriage/gctriage/internal/sites/blame"
	"github.com/gctriage/gctriage/internal/summary"
)

var goroutineLeak = Rule{
	ID:       "goroutine-leak",
	Headline: "Goroutines pile up, as they do in a leak.",
	When: "The goroutines that wait in one place rise by 50 over several profiles and are still rising, " +
		"or by 200 and a tenth between two profiles. Without profiles, their count must rise steadily by 500 and by half. " +
		"It is critical where memory would run out within an hour. A large pool of constant size is no leak.",
	Why: "A goroutine that never ends keeps its stack, and all that the stack refers to. " +
		"The collector frees none of it, and scans it all in every cycle.",
	Cure: "Give each one a way out: a context that is cancelled, a channel that is closed or has a buffer, " +
		"a deadline on the connection, a response body that is closed. " +
		"gctriage heap PID shows what they hold. No GC setting cures this.",
	Traits: Traits{
		Problem: Outage, ShownBy: Goroutines, Setting: NotHigher, Answers: GoroutineGrowth,
		WhyNoSetting: noSettingForGoroutines,
	},
	needs: []need{{
		met:  func(in *input) bool { return in.GoroutineTrend != nil },
		hint: "give the service's pprof URL, or add two goroutine profiles",
	}},
	explains: []*Rule{&bigStacks},
	check:    checkGoroutineLeak,
}

const (
	// leastGoroutine is the runtime's smallest stack, and its own record of one.
	leastGoroutine = 2048 + 512
	namedGroups    = 3
	// Below this share of the live heap, they are not yet why memory is short.
	heavyGoroutines = 0.1

	noSettingForGoroutines = "No setting cures goroutines that pile up, and a higher GOGC would run out of memory sooner."
)

func checkGoroutineLeak(in *input) *Finding {
	t := in.GoroutineTrend
	if !t.Is(summary.Rising) {
		return nil
	}
	f := &Finding{
		Severity: Warning,
		Message:  fmt.Sprintf("Goroutines rose by %s", units.Count(int64(t.Last-t.First))),
		Evidence: in.evidence(summary.Goroutines, summary.Stacks, summary.MemoryBudget).
			with("goroutine_growth", t.Last-t.First, quantity.Measured, t.From),
		Advice: "Give gctriage the service's pprof URL, or two goroutine profiles, to name where they wait.",
	}
	if t.Seconds > 0 {
		f.Message += " in " + units.Seconds(t.Seconds)
	}
	f.Message += ", to " + in.Text(summary.Goroutines) + "."
	var places []string
	for _, group := range in.Piling[:min(namedGroups, len(in.Piling))] {
		places = append(places, describeGroup(group))
	}
	if places != nil {
		f.Message += " " + strings.Join(places, "; ") + "."
		f.Advice = "Give them a way out: cancel their context, close their channel, or set a deadline. " +
			"If they serve clients whose number really rose, this is load and no leak."
		if strings.HasPrefix(in.Piling[0].Function, "net/http.(*persistConn)") {
			f.Advice = "These serve an HTTP client's connections. Close every response body, and share one Transport."
		}
	}
	f.Advice += " " + in.heapCommand("what they hold")
	if in.pilingMatters() {
		f.WhyNoSetting = noSettingForGoroutines
	}
	if ceiling, what, ok := in.liveCeiling(); ok && t.Rate() != nil && in.Has(summary.Goroutines, summary.LiveHeap) {
		growth, room := t.Rate().Times(in.goroutineSize()), ceiling-in.Get(summary.LiveHeap).Value
		if heap := in.Get(summary.LiveGrowth); heap != nil && in.Growing() {
			growth.Value, growth.Low, growth.High = growth.Value+heap.Value, growth.Low+heap.Low, growth.High+heap.High
		}
		if room > 0 || in.pilingMatters() {
			in.countDown(f, room, &growth, "memory reaches "+what)
		}
	}
	return f
}

func (in *input) goroutineSize() float64 {
	return max(leastGoroutine, in.stacks()/max(1, in.Get(summary.Goroutines).Or(1)))
}

// pilingMatters reports whether the goroutines that pile up hold much memory already.
func (in *input) pilingMatters() bool {
	t := in.GoroutineTrend
	return t.Is(summary.Rising) && !in.Get(summary.LiveHeap).Above(t.Last*in.goroutineSize()/heavyGoroutines)
}

func describeGroup(g sites.GoroutineGroup) string {
	at := func(p sites.Place) string {
		return fmt.Sprintf("%s at %s:%d", blame.ShortName(p.Function), path.Base(p.File), p.Line)
	}
	text := units.Count(*g.Growth) + " more wait in " + at(g.Place)
	if g.State != nil {
		text += " (" + *g.State + ")"
	}
	if g.Caller != nil {
		text += ", under " + at(*g.Caller)
	}
	return text
}
