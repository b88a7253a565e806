package watch

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gctriage/gctriage/internal/capture/trigger"
	"github.com/gctriage/gctriage/internal/rules"
)

var start = time.Unix(1_700_000_000, 0)

const testCooldown = 5 * time.Minute

// firings shows some triggers one thing each second, and lists the seconds that called for a capture.
func firings(seconds int, show func(t *trigger.Set, now time.Time, second int)) (fired []int) {
	t := trigger.New(testCooldown)
	for second := range seconds {
		if show(t, start.Add(time.Duration(second)*time.Second), second); t.Take() != nil {
			fired = append(fired, second)
		}
	}
	return fired
}

// steps gives each value from its second until the next one's.
func steps[T any](values map[int]T) func(second int) T {
	var value T
	return func(second int) T {
		if next, changes := values[second]; changes {
			value = next
		}
		return value
	}
}

func TestFindingsTrigger(t *testing.T) {
	type severities = map[int]rules.Severity
	for name, c := range map[string]struct {
		course severities
		want   []int
	}{
		"info":                    {severities{0: rules.Info}, nil},
		"lasting":                 {severities{5: rules.Warning}, []int{5}},
		"worse, in the cool-down": {severities{5: rules.Warning, 9: rules.Critical, 20: rules.Warning}, []int{5, 9}},
		"back in the cool-down":   {severities{5: rules.Warning, 10: rules.Info, 304: rules.Warning}, []int{5}},
		"back after it":           {severities{5: rules.Warning, 10: rules.Info, 305: rules.Warning}, []int{5, 305}},
		"hardly away":             {severities{5: rules.Warning, 400: rules.Info, 458: rules.Warning}, []int{5}},
		"away for a minute":       {severities{5: rules.Warning, 400: rules.Info, 459: rules.Warning}, []int{5, 459}},
	} {
		severity := steps(c.course)
		got := firings(1000, func(t *trigger.Set, now time.Time, second int) {
			if s := severity(second); s != "" {
				seeFindings(t, now, []rules.Finding{{Rule: "long-pause", Severity: s}})
			}
		})
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: fired at %v, want %v", name, got, c.want)
		}
	}
}

func TestReasonsWaitForTheirCapture(t *testing.T) {
	tr := trigger.New(testCooldown)
	seeFindings(tr, start, []rules.Finding{{Rule: "heap-growth", Severity: rules.Warning}})
	tr.SeeMemory(trigger.Memory{At: start, What: "RSS", Used: 85, Budget: 100})
	seeFindings(tr, start, []rules.Finding{{Rule: "heap-growth", Severity: rules.Critical}})
	if got := brief(tr.Take()); !strings.HasSuffix(got, "85% of the 100 B budget. heap-growth (critical).") ||
		strings.Contains(got, "warning") || tr.Take() != nil {
		t.Errorf("got %q, want each trouble once, at its worst", got)
	}
}

func TestOnlyAnOutageTriggersDuringACapture(t *testing.T) {
	tr := trigger.New(testCooldown)
	tr.OwnUntil = start.Add(time.Second)
	findings := []rules.Finding{
		{Rule: "small-heap-churn", Severity: rules.Warning},
		{Rule: "heap-growth", Severity: rules.Warning, Traits: rules.Traits{Problem: rules.Outage}},
	}
	for i, want := range []string{"heap-growth (warning).", "small-heap-churn (warning)."} {
		if seeFindings(tr, start.Add(time.Duration(i)*time.Second), findings); brief(tr.Take()) != want {
			t.Errorf("after %d s, want only %s", i, want)
		}
	}
}
