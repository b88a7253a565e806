package watch

import (
	"slices"
	"time"

	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/capture/trigger"
	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/rules"
)

func has(reasons []recording.Reason, triggers ...recording.Trigger) bool {
	return slices.ContainsFunc(reasons, func(r recording.Reason) bool { return slices.Contains(triggers, r.Trigger) })
}

// seeFindings waits out a capture, whose own garbage and CPU can tip a finding about cost over its
// threshold. One that is real is still there afterwards.
func seeFindings(t *trigger.Set, now time.Time, findings []rules.Finding) {
	for _, f := range findings {
		if f.Severity != rules.Info && (f.Problem == rules.Outage || !now.Before(t.OwnUntil)) {
			t.See(now, trigger.Trouble(f.Rule), slices.Index(rules.Severities, f.Severity), recording.Reason{
				Trigger: recording.OnFinding, Rule: f.Rule, Severity: string(f.Severity), Message: f.Message,
			})
		}
	}
}

// memoryOf prefers RSS, which is what the kernel kills for. Mapped files count, as they do
// in the report. what is empty where the reading has neither.
func memoryOf(s *recording.Scrape) (what string, used units.Bytes) {
	switch {
	case s.RSS != nil:
		return "RSS", *s.RSS
	case s.Held != nil:
		return "Go's memory", *s.Held
	case s.Sys != nil && s.HeapReleased != nil:
		return "Go's memory", *s.Sys - *s.HeapReleased
	}
	return "", 0
}
