package rules

import (
	"fmt"
	"slices"
	"strings"
)

var oldRuntime = Rule{
	ID:       "old-runtime",
	Headline: "A newer Go has a fix for this.",
	When:     "Another rule fired, and the Go release is certainly older than one that addresses it.",
	Why: "The collector has changed a great deal. Long pauses, heavy assists and unreturned memory were each " +
		"fixed in the runtime itself.",
	Cure:   "Rebuild with a current Go, then measure again before you change anything else.",
	Traits: Traits{Problem: Latency, ShownBy: Pauses},
	needs: []need{{
		met:  func(in *input) bool { return in.Runtime.Known() },
		hint: "add /metrics, or run it as gctriage analyze -- COMMAND, which show the Go version",
	}},
	check: checkOldRuntime,
}

// runtimeFixes are by minor version, from the release notes.
var runtimeFixes = []struct {
	release int
	change  string
	helps   []*Rule
}{
	{5, "marks concurrently", []*Rule{&longPause, &costlyMark}},
	{firstWithoutRescan, "no longer scans stacks in the pause", []*Rule{&longPause}},
	{13, "returns idle memory promptly", []*Rule{&unexplainedRSS}},
	{firstPreempting, "preempts loops without calls", []*Rule{&longPause}},
	{16, "lowers RSS as soon as it returns memory", []*Rule{&unexplainedRSS}},
	{18, "has a new pacer that relies less on assists", []*Rule{&assistPressure, &goalOvershoot, &bigStacks}},
	{19, "has GOMEMLIMIT", []*Rule{&outOfMemory, &oomRisk, &smallHeapChurn}},
	{firstWithQuota, "fits GOMAXPROCS to the CPU quota, if go.mod says go 1.25 or later", []*Rule{&cpuContention}},
	{26, "marks small objects faster", []*Rule{&costlyMark, &cpuSpikes}},
}

func checkOldRuntime(in *input) *Finding {
	if e := in.Exits.ForMemory; e != nil && e.Asked != nil && *e.Asked >= hugeBlock {
		return nil // no release could have given that block
	}
	var fixes []string
	for _, fix := range runtimeFixes {
		helps := slices.ContainsFunc(fix.helps, func(r *Rule) bool { return slices.Contains(in.fired, r) })
		if helps && in.Runtime.Before(fix.release) && !otherPauseCause(in, fix.release) {
			fixes = append(fixes, fmt.Sprintf("Go 1.%d %s", fix.release, fix.change))
		}
	}
	if len(fixes) == 0 {
		return nil
	}
	return &Finding{
		Severity: Info,
		Message:  fmt.Sprintf("This is %v. %s.", in.Runtime, strings.Join(fixes, "; ")),
		Evidence: Evidence{},
		Advice:   "Rebuild with a current Go, and measure again.",
	}
}

// otherPauseCause reports whether the pattern of pauses rules out the cause that a release removed.
func otherPauseCause(in *input, release int) bool {
	switch release {
	case firstWithoutRescan:
		return patternOf(in).rare
	case firstPreempting:
		return patternOf(in).regular != nil
	}
	return false
}
