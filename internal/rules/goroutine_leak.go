package rules

import (
	"fmt"

	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/sites"
	"github.com/gctriage/gctriage/internal/summary"
)

var goroutineLeak = Rule{
	ID:       "goroutine-leak",
	Headline: risingHeadline,
	When: "It is proved where a goroutineleak profile lists any. " +
		"It is seen where those that wait in one place rise by 50 over several profiles and are still rising, " +
		"or by 200 and a tenth between two. Without profiles, their count must rise steadily by 500 and by half. " +
		"It is critical where memory would run out within an hour. " +
		"One dump can only suggest it: 50 have waited 10 minutes to send or to lock, " +
		"100 wait where a known mistake leaves them or in HTTP handlers whose clients have left, " +
		"or 1,000 wait in one place. " +
		"A server's clients and a pool of constant size are no leak.",
	Why: "A goroutine that never ends keeps its stack, and all that the stack refers to. " +
		"The collector frees none of it, and scans it all in every cycle.",
	Cure: "Make sure that each one can end: a context that is cancelled, a channel that is closed or has a buffer, " +
		"a deadline on the connection, a response body that is closed. " +
		"gctriage heap PID shows what they hold. No GC setting fixes this.",
	Traits: Traits{
		Problem: Outage, ShownBy: Goroutines, Setting: NotHigher, Answers: GoroutineGrowth,
		WhyNoSetting: noSettingForGoroutines,
	},
	needs: []need{{
		met: func(in *input) bool {
			return in.GoroutineTrend != nil || in.provedLeaked() > 0 || len(in.suspects()) > 0
		},
		hint: "give the service's pprof URL, or add two goroutine profiles",
	}},
	explains:  []*Rule{&bigStacks},
	check:     checkGoroutineLeak,
	otherwise: noteOnGoroutines,
}

const (
	// leastGoroutine is the runtime's smallest stack, and its own record of one.
	leastGoroutine = 2048 + 512
	// Below this share of the live heap, they are not yet why memory is short.
	heavyGoroutines = 0.1

	noSettingForGoroutines = "No GC setting fixes a goroutine leak."
)

func checkGoroutineLeak(in *input) *Finding {
	switch {
	case in.GoroutineTrend.Is(summary.Rising):
		return goroutinesRise(in)
	case in.provedLeaked() > 0:
		return goroutinesLeaked(in)
	}
	return goroutinesSuspected(in)
}

// provedLeaked counts the goroutines that the runtime found nothing able to wake.
func (in *input) provedLeaked() int64 {
	if g := in.Goroutines; g != nil && g.Leaked != nil {
		return g.Leaked.Count
	}
	return 0
}

const (
	risingHeadline = "The number of goroutines keeps growing, as in a leak."
	provedHeadline = "Goroutines have leaked: the runtime has proved it."
)

func goroutinesLeaked(in *input) *Finding {
	groups := in.Goroutines.Leaked.Groups
	message := "Nothing can ever wake " + units.Plural(int(in.provedLeaked()), "goroutine") + "."
	if len(groups) > 0 {
		message += " " + describeGroups(groups, countWaiting)
	}
	return &Finding{
		Severity: Warning, Headline: provedHeadline,
		Message: message,
		Evidence: in.evidence(summary.Goroutines, summary.Stacks).
			with("leaked_goroutines", float64(in.provedLeaked()), quantity.Measured, "goroutineleak profile"),
		Advice: causeOf(groups) + " " + in.heapCommand("what they hold"),
	}
}

func goroutinesRise(in *input) *Finding {
	t := in.GoroutineTrend
	f := &Finding{
		Severity: Warning, Headline: risingHeadline,
		Message: fmt.Sprintf("Goroutines rose by %s", units.Count(int64(t.Last-t.First))),
		Evidence: in.evidence(summary.Goroutines, summary.Stacks, summary.MemoryBudget).
			with("goroutine_growth", t.Last-t.First, quantity.Measured, t.From),
		Advice: "Give gctriage the service's pprof URL, or two goroutine profiles, to name where they wait.",
	}
	if t.Seconds > 0 {
		f.Message += " in " + units.Seconds(t.Seconds)
	}
	if in.Has(summary.Goroutines) {
		f.Message += ", and there are " + in.Text(summary.Goroutines) + " now"
	}
	f.Message += "." + acrossRuns(t)
	if len(in.Piling) > 0 {
		f.Message += " " + describeGroups(in.Piling, func(g *sites.GoroutineGroup) string {
			return units.Count(*g.Growth) + " more wait"
		})
		f.Advice = causeOf(in.Piling)
	}
	if leaked := in.provedLeaked(); leaked > 0 {
		f.Headline = provedHeadline
		f.Message += " Nothing can ever wake " + units.Plural(int(leaked), "goroutine") + "."
	} else if len(in.Piling) > 0 && mayServeClients(&in.Piling[0]) {
		f.Advice += " If the number of clients really rose, this is load and not a leak."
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
			in.countDown(f, room, &growth, what)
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
