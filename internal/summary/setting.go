package summary

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/gctriage/gctriage/internal/recording"
	"github.com/gctriage/gctriage/internal/units"
)

// A Setting is the collector's two knobs.
type Setting struct {
	GOGC  int
	Limit units.Bytes
}

// The knobs' special values.
const (
	GOGCOff                 = -1
	DefaultGOGC             = 100
	NoLimit     units.Bytes = -1
)

// Env gives both knobs as environment variables.
func (s Setting) Env() []string {
	limit := "off"
	if s.Limit != NoLimit {
		limit = s.Limit.Env()
	}
	return []string{"GOGC=" + GOGC.Format(float64(s.GOGC)), "GOMEMLIMIT=" + limit}
}

// String gives the setting as it is pasted before a command.
func (s Setting) String() string {
	if s.Limit == NoLimit {
		return s.Env()[0]
	}
	return strings.Join(s.Env(), " ")
}

// Goal is the heap goal that follows a cycle, in bytes; +Inf where nothing
// sets one. roots are the stacks and globals scanned.
func (s Setting) Goal(marked, roots, stacks float64) float64 {
	goal := math.Inf(1)
	if s.GOGC != GOGCOff {
		growth := float64(s.GOGC) / 100
		goal = max(marked+(marked+roots)*growth, MinimumHeap*growth)
	}
	if s.Limit != NoLimit {
		goal = min(goal, GoalUnderLimit(float64(s.Limit), stacks))
	}
	return max(goal, marked)
}

// ParseGOGC reads a percentage or "off".
func ParseGOGC(text string) (int, error) {
	if strings.EqualFold(text, "off") || text == "-1" {
		return GOGCOff, nil
	}
	n, err := strconv.ParseInt(text, 10, 32)
	if err != nil || n < 0 {
		return 0, fmt.Errorf("%q is not a GOGC; write a whole number such as 400, or off", text)
	}
	return int(n), nil
}

// ParseLimit reads a size, or "off" for no limit.
func ParseLimit(text string) (units.Bytes, error) {
	if strings.EqualFold(text, "off") || strings.EqualFold(text, "none") {
		return NoLimit, nil
	}
	limit, err := units.ParseBytes(text)
	if limit == math.MaxInt64 {
		return NoLimit, nil
	}
	return limit, err
}

// Setting is the setting in force, with the default for a knob that is unknown.
func (s *Summary) Setting() Setting {
	setting := Setting{DefaultGOGC, NoLimit}
	if q, ok := s.Get(GOGC); ok {
		setting.GOGC = int(q.Value)
	}
	if q, ok := s.Get(MemoryLimit); ok {
		setting.Limit = units.Bytes(q.Value)
	}
	return setting
}

// addSetting fills the knobs that no flag or counter gave. The heap goals
// outrank the environment, because a program can override that.
func (s *Summary) addSetting(usage *recording.Usage) {
	expected, declared := s.Setting(), s.Has(GOGC)
	if usage != nil {
		if gogc, err := ParseGOGC(usage.GOGC); err == nil && !declared {
			expected.GOGC = gogc
		}
		if limit, err := ParseLimit(usage.GOMEMLIMIT); err == nil && !s.Has(MemoryLimit) && !s.Runtime.Before(FirstWithLimit) {
			expected.Limit = limit
		}
	}
	fit, inferred := inferSetting(s.Timeline, s.Runtime, expected)
	gogcDiffers := inferred && !fit.allows(expected.GOGC)
	limitDiffers := inferred && fit.limited() && (expected.Limit == NoLimit || fit.limit.Low > 1.2*float64(expected.Limit))
	if fit.varies {
		s.note("The heap goals follow no single setting: it changed while the process ran. The report shows the last one.")
	}
	if declared && gogcDiffers {
		s.note("The heap goals fit GOGC=%s, not the %s that %s gives. Predictions start from %[2]s.",
			GOGC.Format(fit.gogc.Value), s.Text(GOGC), s.values[GOGC].From)
	}
	if usage != nil && s.Value(Cycles) > 0 {
		s.SelfTuned = gogcDiffers && !declared || limitDiffers && !s.Has(MemoryLimit) || fit.varies
		if s.SelfTuned {
			s.note("The program seems to set GOGC or the memory limit itself. If so, the environment has no effect: change it in the code or its configuration.")
		}
	}
	if usage != nil && s.Has(Cycles) {
		if !gogcDiffers {
			s.fill(GOGC, Exact(float64(expected.GOGC), "environment"))
		}
		if !limitDiffers {
			s.fill(MemoryLimit, Exact(float64(expected.Limit), "environment"))
		}
	}
	if inferred {
		s.fill(GOGC, fit.gogc)
		s.fill(MemoryLimit, fit.limit)
	}
	if limit, ok := s.Get(MemoryLimit); ok && limit.Value >= 0 && (limit.Basis == Measured || limit.From == "--memlimit" || fit.limited()) {
		s.Runtime.narrow(recording.Releases{Oldest: FirstWithLimit})
	}
}
