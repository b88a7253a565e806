package rules

import (
	"fmt"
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
	Headline: "The live heap keeps growing, as it does in a leak.",
	When: "The live heap rises steadily and has not levelled off, in a log, in counters or between heap profiles. " +
		"A fast rise needs twenty seconds, and less where the recording ends at the budget; a slow one needs a " +
		"minute. " +
		"It is critical where more than two readings show that memory would run out within an hour.",
	Why: "The live heap is what the program still refers to, so no collection can free it. " +
		"Rising RSS alone proves nothing: it also creeps up while a larger heap goal fills.",
	Cure: "See what holds it with gctriage heap PID, or compare two heap profiles taken some minutes apart. " +
		"The usual holders are maps and caches without eviction, " +
		"goroutines that never end, and slices of large buffers. No GC setting cures this.",
	Traits: Traits{
		Problem: Outage, ShownBy: Heap, Setting: RuledOut, Answers: HeapGrowth,
		WhyNoSetting: "No setting cures a heap that keeps growing. A higher GOGC would run out of memory sooner, " +
			"and under a limit the collector would thrash before the kill.",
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
		"Record for longer; for a URL, --force-gc also helps.", units.Bytes(t.First), units.Bytes(t.Last), where)
}

func checkHeapGrowth(in *input) *Finding {
	if !in.Growing() {
		return nil
	}
	f := &Finding{
		Severity: Warning,
		Message:  describeGrowth(in) + acrossRuns(in.HeapTrend),
		Evidence: in.evidence(summary.LiveGrowth, summary.LiveHeap, summary.MemoryBudget),
		Advice:   "Find the lines that grow: give gctriage the service's pprof URL, or two heap profiles.",
		Span:     in.whole(),
	}
	var lines []string
	for i, site := range in.Grown[:min(grownLines, len(in.Grown))] {
		if i == 0 || site.Share >= grownShare {
			lines = append(lines, describeGrown(site))
		}
	}
	if lines != nil {
		f.Message += " The growth was allocated by " + strings.Join(lines, " and ") + "."
		f.Advice = "The holder is usually a map or cache without eviction, or a goroutine that never ends."
	} else if in.PID != 0 {
		f.Advice = "" // it keeps no profile
	}
	f.Advice = strings.TrimSpace(in.heapCommand("what holds it") + " " + f.Advice)
	if ceiling, what, ok := in.liveCeiling(); ok && in.Has(summary.LiveHeap) {
		in.countDown(f, ceiling-in.Get(summary.LiveHeap).Value, in.Get(summary.LiveGrowth), "the heap reaches "+what)
	} else {
		f.Advice += " With --memory, the report also gives the time left."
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
	f.Headline = "The live heap grew. That may be a leak, or it may level off."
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
	case in.Ended != summary.NotSeen:
		return "When it runs again, gctriage heap PID shows " + purpose + "."
	case in.PID != 0:
		return fmt.Sprintf("Run gctriage heap %d to see %s.", in.PID, purpose)
	}
	return "Run gctriage heap PID to see " + purpose + "."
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
		return fmt.Sprintf("The live heap rose by %v in %s, or %v a minute. That is one step, so it may yet level off.",
			units.Bytes(t.Last-t.First), units.Seconds(t.Seconds), units.Bytes(60*growth.Value))
	}
	return fmt.Sprintf("The live heap rose by %v between two heap profiles, and may yet level off.",
		units.Bytes(t.Last-t.First))
}

// countDown adds the time until growth, in bytes a second, has filled the room,
// and is critical where that is soon. The growth may be unknown.
func (in *input) countDown(f *Finding, room float64, growth *quantity.Quantity, event string) {
	if in.Ended.ByKill() {
		f.Severity = Critical
		return
	}
	if !growth.Above(0) {
		return
	}
	left := quantity.Point(max(0, room), quantity.Predicted, growth.From).Over(*growth)
	f.Evidence["seconds_to_limit"] = left
	if left.Value > 0 {
		f.Message += fmt.Sprintf(" At that rate %s in about %s.", event, units.Seconds(left.Value))
	} else {
		f.Message += fmt.Sprintf(" At any time now, %s.", strings.TrimSuffix(event, ","))
	}
	if left.Value < soonSeconds {
		f.Severity = Critical
	}
}

// liveCeiling is the live heap at which the process thrashes or is killed.
func (in *input) liveCeiling() (bytes float64, what string, known bool) {
	setting, budget := in.Setting(), in.Get(summary.MemoryBudget)
	if limit := float64(setting.Limit); limit > 0 && !budget.AtMost(limit) {
		return gc.GoalUnderLimit(limit, in.stacks()), "the memory limit of " + in.Text(summary.MemoryLimit), true
	}
	if budget == nil {
		return 0, "", false
	}
	// Without a limit, it is the heap goal that meets the budget.
	room := 1 + float64(max(setting.GOGC, 0))/100
	what = "the budget of " + in.Text(summary.MemoryBudget) + ", garbage included,"
	return gc.GoalUnderLimit(budget.Value, in.stacks()) / room, what, true
}
