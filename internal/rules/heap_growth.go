package rules

import (
	"fmt"
	"math"
	"strings"

	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/sites"
	"github.com/gctriage/gctriage/internal/sites/blame"
	"github.com/gctriage/gctriage/internal/summary"
)

var heapGrowth = Rule{
	ID:       "heap-growth",
	Headline: growingHeadline,
	When: "The live heap rises steadily and has not stopped, in a log, in counters or between heap profiles. " +
		"A fast rise needs twenty seconds, and less where the recording ends at the budget; a slow one needs a " +
		"minute. " +
		"It is critical where more than two readings show that memory would run out within an hour.",
	Why: "The live heap is what the program still refers to, so no collection can free it. " +
		"Rising RSS alone proves nothing: it also rises while a larger heap goal fills. " +
		"With a higher GOGC memory runs out sooner, and under a limit the collector runs nonstop before the kill.",
	Cure: "See what holds it with gctriage heap PID, or compare two heap profiles taken some minutes apart. " +
		"The usual holders are maps and caches without eviction, " +
		"goroutines that never end, and slices of large buffers. No GC setting fixes this.",
	Traits: Traits{
		Problem: Outage, ShownBy: Heap, Setting: RuledOut, Answers: HeapGrowth,
		WhyNoSetting: "No GOGC or GOMEMLIMIT fixes a leak.",
	},
	needs: []need{{
		met: func(in *input) bool {
			return in.Growing() || in.Has(summary.LiveGrowth) && !in.HeapTrend.InDoubt()
		},
		hint: summary.LiveGrowth.Info().Hint,
	}},
	check:     checkHeapGrowth,
	otherwise: noteUnsureGrowth,
}

const growingHeadline = "The live heap keeps growing, as in a leak."

const (
	// Within this, whoever is on call must act now.
	soonSeconds = 3600
	// A line with less of the growth is not where to look.
	grownLines, grownShare = 3, 0.15
)

func noteUnsureGrowth(in *input) string {
	t := in.HeapTrend
	if !t.InDoubt() {
		return ""
	}
	where := ""
	if len(in.Grown) > 0 {
		where = ", most of it at " + describeSite(in.Grown[0])
	}
	return fmt.Sprintf("The heap rose from %v to %v%s, but too little was recorded to tell whether that is a leak. "+
		"For a URL, --force-gc gives more readings.", units.Bytes(t.First), units.Bytes(t.Last), where)
}

func checkHeapGrowth(in *input) *Finding {
	if !in.Growing() {
		return nil
	}
	f := &Finding{
		Severity: Warning, Headline: growingHeadline,
		Message:  describeGrowth(in) + acrossRuns(in.HeapTrend),
		Evidence: in.evidence(summary.LiveGrowth, summary.LiveHeap, summary.MemoryBudget),
		Advice:   "To find the lines that grow, give the service's pprof URL, or two heap profiles.",
		Span:     in.whole(),
	}
	var lines []string
	for i, site := range in.Grown[:min(grownLines, len(in.Grown))] {
		if i == 0 || site.Share >= grownShare {
			lines = append(lines, describeGrown(site))
		}
	}
	if lines != nil {
		f.Message += " The growth was allocated by " + units.All(lines) + "."
		f.Advice = "The holder is usually a map or cache without eviction, or a goroutine that never ends."
	} else if in.PID != 0 {
		f.Advice = "" // it keeps no profile
	}
	f.Advice = strings.TrimSpace(in.heapCommand("what holds it") + " " + f.Advice)
	if ceiling, what, ok := in.liveCeiling(); ok && in.Has(summary.LiveHeap) {
		in.countDown(f, ceiling-in.Get(summary.LiveHeap).Value, in.Get(summary.LiveGrowth), what)
	} else {
		f.Advice += " Pass --memory to learn how much time is left."
	}
	if in.HeapTrend != nil && in.HeapTrend.Readings == 2 {
		claimOneStep(f)
	}
	return f
}

// claimOneStep says no more than two readings show.
func claimOneStep(f *Finding) {
	if f.Evidence["seconds_to_limit"].Value > 0 {
		f.Severity = Warning // too little to wake anybody
	}
	f.Headline = "The live heap grew. That may be a leak, or it may stop."
	if f.Severity == Critical {
		f.Headline = "The live heap grew, and has no room to grow further."
	}
	f.Advice += " Another heap profile, some minutes later, shows whether it goes on."
}

func describeGrown(site sites.Site) string {
	detail := fmt.Sprintf("%v, %s", site.Bytes, units.Percent(site.Share))
	if site.Callee != "" {
		detail += ", in " + blame.ShortName(site.Callee)
	}
	return site.Name() + " (" + detail + ")"
}

// heapCommand is the next step where the heap is too large.
func (in *input) heapCommand(purpose string) string {
	switch {
	case in.Ended != summary.NotSeen || summary.LastInDanger(in.Captures):
		return "When it runs again, gctriage heap PID shows " + purpose + "."
	case in.PID != 0:
		return fmt.Sprintf("Run gctriage heap %d to see %s.", in.PID, purpose)
	}
	return "On its host, run gctriage heap PID to see " + purpose + "."
}

// acrossRuns is empty, or a sentence after a space.
func acrossRuns(t *summary.Trend) string {
	if t == nil || t.Runs == 0 {
		return ""
	}
	return fmt.Sprintf(" Restarts hide it: %s rose like this before, and each new one began low.",
		units.Plural(t.Runs, "run"))
}

func describeGrowth(in *input) string {
	t, growth := in.HeapTrend, in.Get(summary.LiveGrowth)
	switch {
	case t == nil || t.Readings > 2 && growth != nil:
		return fmt.Sprintf("The live heap has risen steadily, by %v a minute, to %s.",
			units.Bytes(60*growth.Value), in.Text(summary.LiveHeap))
	case t.Readings > 2:
		return fmt.Sprintf("The live heap has risen by %v, with each of %d heap profiles.", units.Bytes(t.Last-t.First),
			t.Readings)
	case growth != nil:
		return fmt.Sprintf("The live heap rose by %v in %s, or %v a minute. That is one step, so it may still stop.",
			units.Bytes(t.Last-t.First), units.Seconds(t.Seconds), units.Bytes(60*growth.Value))
	}
	return fmt.Sprintf("The live heap rose by %v between two heap profiles, and may still stop.",
		units.Bytes(t.Last-t.First))
}

// countDown adds the time until growth, in bytes a second, has filled the room,
// and is critical where that is soon. The growth may be unknown.
func (in *input) countDown(f *Finding, room float64, growth *quantity.Quantity, ceiling string) {
	if in.Ended.ByKill() {
		f.Severity = Critical
		return
	}
	if !growth.Above(0) {
		return
	}
	left := quantity.Point(max(0, room), quantity.Predicted, growth.From).Over(*growth)
	f.Evidence["seconds_to_limit"] = left
	forecast := fmt.Sprintf(" Memory may reach %s at any time.", ceiling)
	if left.Value > 0 {
		forecast = fmt.Sprintf(" At this rate, memory reaches %s in about %s.", ceiling, roughTime(left.Value))
	}
	switch soon := left.Value < soonSeconds; {
	case soon && summary.LastInDanger(in.Captures): // it has most likely happened
		f.Severity = Critical
	case soon:
		f.Severity, f.Headline, f.Message = Critical, f.Headline+forecast, f.Message+forecast
	case !in.LimitIsFar() || in.Has(summary.MemoryBudget): // else a container may end it long before
		f.Message += forecast
	}
}

// roughTime rounds a forecast up to whole seconds, or to whole minutes where it is printed in those.
func roughTime(seconds float64) string {
	if seconds < 180 {
		return units.Seconds(math.Ceil(seconds))
	}
	return units.Seconds(60 * math.Round(seconds/60))
}

// liveCeiling is the live heap at which the process thrashes or is killed.
func (in *input) liveCeiling() (bytes float64, what string, known bool) {
	setting, budget := in.Setting(), in.Get(summary.MemoryBudget)
	if limit := float64(setting.Limit); limit > 0 && !budget.AtMost(limit) {
		return gc.GoalUnderLimit(limit, in.stacks()), "the GOMEMLIMIT of " + in.Text(summary.MemoryLimit), true
	}
	if budget == nil {
		return 0, "", false
	}
	// Without a limit, it is the heap goal that meets the budget.
	room := 1 + float64(max(setting.GOGC, 0))/100
	what = "the budget of " + in.Text(summary.MemoryBudget)
	return gc.GoalUnderLimit(budget.Value, in.stacks()) / room, what, true
}
