package summary

import (
	"github.com/gctriage/gctriage/internal/base/gc"
	"github.com/gctriage/gctriage/internal/base/quantity"
	"github.com/gctriage/gctriage/internal/base/units"
	"github.com/gctriage/gctriage/internal/recording"
)

// Setting is the setting in force, with the default for a knob that is unknown.
func (s *Summary) Setting() gc.Setting {
	setting := gc.Default
	if q, ok := s.Lookup(GOGC); ok {
		setting.GOGC = int(q.Value)
	}
	if q, ok := s.Lookup(MemoryLimit); ok {
		setting.Limit = units.Bytes(q.Value)
	}
	return setting
}

// addSetting fills the knobs that no flag or counter gave. The heap goals
// outrank the environment, because a program can override that.
func (s *Summary) addSetting(usage *recording.Usage) {
	expected, declared := s.Setting(), s.Has(GOGC)
	if usage != nil {
		if gogc, err := gc.ParseGOGC(usage.GOGC); err == nil && !declared {
			expected.GOGC = gogc
		}
		if limit, err := gc.ParseLimit(usage.GOMEMLIMIT); err == nil && !s.Has(MemoryLimit) && !s.Runtime.Before(gc.FirstWithLimit) {
			expected.Limit = limit
		}
	}
	fit, inferred := inferSetting(s.Timeline, s.Runtime, expected)
	gogcDiffers := inferred && !fit.allows(expected.GOGC)
	limitDiffers := inferred && fit.limited() && (expected.Limit == gc.NoLimit || fit.limit.Low > 1.2*float64(expected.Limit))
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
			s.fill(GOGC, quantity.Exact(float64(expected.GOGC), "environment"))
		}
		if !limitDiffers {
			s.fill(MemoryLimit, quantity.Exact(float64(expected.Limit), "environment"))
		}
	}
	if inferred {
		s.fill(GOGC, fit.gogc)
		s.fill(MemoryLimit, fit.limit)
	}
	if limit, ok := s.Lookup(MemoryLimit); ok && limit.Value >= 0 && (limit.Basis == quantity.Measured || limit.From == "--memlimit" || fit.limited()) {
		s.Runtime = s.Runtime.Within(gc.Releases{Oldest: gc.FirstWithLimit})
	}
}
