package rules

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/gctriage/gctriage/internal/base/clock"
	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/summary"
)

const (
	// Within this time a service is still loading, and only a fast leak has had time to matter.
	startUp = time.Minute
	// A kill of another run that is older than this is no longer the incident.
	longAgo = 24 * time.Hour
	// With less than this share of what ran out, the victim was not alone in filling it.
	mainUser = 0.5
	// The kernel drops files before it kills, so more of them than this is worth a sentence.
	notedFiles = 0.05
)

// recordedKill is a kill that the kernel or a supervisor put on record.
func recordedKill(in *input, e *recording.Exit) *Finding {
	f := &Finding{Severity: Critical, Evidence: Evidence{}}
	f.Message = strings.Join(append([]string{describeKill(e)}, killDetails(in, e)...), " ")
	if n := len(in.Exits.Kills); n > 1 {
		f.Headline = fmt.Sprintf("The process was killed %s for lack of memory.", units.Plural(n, "time"))
	}
	f.Evidence.with("kills", float64(len(in.Exits.Kills)), quantity.Measured, string(e.From))
	if e.OtherRun && len(in.Exits.Kills) == 1 {
		f.Headline = "Another run of the process was killed for lack of memory."
	}
	if e.OtherRun && in.Period != nil && clock.HasDate(e.At) && clock.Sub(in.Period.From, e.At) > longAgo {
		f.Severity = Warning
	}
	f.Advice, f.WhyNoSetting = cureForKill(in, e)
	return f
}

// describeKill says who ended which process, when, at what size, and under which limit.
func describeKill(e *recording.Exit) string {
	who := cmp.Or(e.Title(), "the process")
	if e.PID > 0 {
		who += fmt.Sprintf(" (pid %d)", e.PID)
	}
	text := "The kernel killed " + who
	if e.Cause == recording.Evicted {
		killer := map[recording.Witness]string{recording.Kubernetes: "The kubelet evicted ", recording.Systemd: "systemd-oomd killed "}
		text = cmp.Or(killer[e.From], string(e.From)+" killed ") + who
	}
	text += atTime(e)
	if e.Lived != nil {
		text += ", " + units.Seconds(e.Lived.Seconds()) + " after it started"
	}
	if e.RSS != nil {
		text += fmt.Sprintf(", at an RSS of %v", *e.RSS)
	} else if e.Usage != nil {
		text += fmt.Sprintf(", when its container or unit had used %v", *e.Usage)
	}
	switch {
	case e.Scope == recording.HostScope && e.HostMemory != nil:
		return text + fmt.Sprintf(". The host ran out of its %v; no container's limit was reached.", *e.HostMemory)
	case e.Scope == recording.HostScope:
		return text + ". The host ran out of memory; no container's limit was reached."
	case e.Scope == recording.CgroupScope && e.Limit != nil && e.Cause == recording.OOMKilled:
		return text + fmt.Sprintf(". Its container, or cgroup, had reached its limit of %s.", limitText(*e.Limit))
	case e.Limit != nil:
		return text + fmt.Sprintf(". Its memory limit is %s.", limitText(*e.Limit))
	case e.Scope == recording.CgroupScope:
		return text + ". Its container, or cgroup, ran out of memory; the record does not give the limit."
	}
	return text + ". The record gives no limit."
}

func atTime(e *recording.Exit) string {
	if e.At.IsZero() {
		return ""
	}
	return " at " + clock.Format(e.At)
}

// limitText adds the decimal size where that is what somebody wrote, as in 500M.
func limitText(limit units.Bytes) string {
	const mb = 1_000_000
	if limit%mb == 0 && limit%units.MiB != 0 {
		return fmt.Sprintf("%d MB (%v)", limit/mb, limit)
	}
	return limit.String()
}

// killDetails are what else the records show: how often, and what took the memory.
func killDetails(in *input, e *recording.Exit) (sentences []string) {
	say := func(format string, args ...any) { sentences = append(sentences, fmt.Sprintf(format, args...)) }
	if kills := in.Exits.Kills; len(kills) > 1 {
		if first, last := kills[0].At, kills[len(kills)-1].At; first.IsZero() || last.IsZero() {
			say("There were %d such kills.", len(kills))
		} else {
			say("There were %d such kills in %s, the first at %s.", len(kills),
				units.Seconds(clock.Sub(last, first).Seconds()), clock.Format(first))
		}
	}
	if e.Restarts != nil && *e.Restarts > 1 {
		say("It has restarted %s.", units.Plural(int(*e.Restarts), "time"))
	}
	full := ranOut(e)
	switch {
	case e.RSS == nil && e.From == recording.Kernel:
		say("The record does not give its size.")
	case e.RSS == nil:
	case notAlone(e) && e.Cache != nil && *e.Cache > *full-*e.RSS-*e.Cache:
		say("Files in tmpfs and shared memory took %v of that.", *e.Cache)
	case notAlone(e):
		say("It held only %s of that, so others took the rest.", units.Percent(float64(*e.RSS)/float64(*full)))
	case e.FileRSS != nil && float64(*e.FileRSS) > notedFiles*float64(*e.RSS):
		say("%s of its RSS was anonymous or shared memory, such as the heap, not files.",
			units.Percent(1-float64(*e.FileRSS)/float64(*e.RSS)))
	}
	if e.OtherRun {
		say("The other figures are from a different run.")
	}
	return sentences
}

// ranOut is the size of what was full, or nil.
func ranOut(e *recording.Exit) *units.Bytes {
	if e.Scope == recording.HostScope {
		return e.HostMemory
	}
	return e.Limit
}

func notAlone(e *recording.Exit) bool {
	return e.RSS != nil && ranOut(e) != nil && float64(*e.RSS) < mainUser*float64(*ranOut(e))
}

// cureForKill offers a setting only where the other sources show that the heap filled a limit of its own.
func cureForKill(in *input, e *recording.Exit) (advice, whyNoSetting string) {
	const (
		unexplained = "None yet. GOMEMLIMIT helps only if garbage filled the memory."
		toSettle    = "gctriage analyze --pid PID --duration 5m"
	)
	shared := (e.Scope == recording.HostScope || e.Cause == recording.Evicted) && !in.Get(summary.MemoryBudget).Is(quantity.Assumed)
	switch {
	case notAlone(e):
		return "Look first at what else uses that memory: other processes, and files in tmpfs or a memory-backed volume.", unexplained
	case in.leaking():
		return "Memory was growing, so look for the leak first.", "No GC setting fixes a leak."
	case in.heapFillsBudget() && !shared:
		return cureForMemory(in), ""
	case e.Lived != nil && *e.Lived <= startUp && !shared && !in.Has(summary.LiveHeap):
		return "It died early, so either it needs more memory to start, or it leaks fast. " +
			"Raise the limit, and see which: gctriage analyze -- COMMAND", unexplained
	case !in.Has(summary.LiveHeap):
		return "Find out whether it was a leak, garbage or memory outside Go: the record does not say. " +
			"When it runs again: " + toSettle, unexplained
	case shared:
		return fmt.Sprintf("Its live heap was %s. Give it a memory limit of its own, so that one process "+
				"cannot get another killed.", in.Text(summary.LiveHeap)),
			"The host's memory is shared. For a setting, pass --memory with this process's part of it."
	case !in.Has(summary.MemoryBudget):
		return cureForMemory(in), unexplained
	}
	return fmt.Sprintf("The live heap in the other sources, %s, does not explain that. The rest came later, in a burst, "+
		"or from outside Go. This shows which: %s", in.Text(summary.LiveHeap), toSettle), unexplained
}
