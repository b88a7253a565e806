package governor

import (
	"runtime/debug"

	"github.com/gctriage/gctriage/governor/internal/control"
	"github.com/gctriage/gctriage/internal/base/units"
)

// settings remembers which of GOGC and the limit the governor controls, and the
// values to restore. One that it does not control is never written.
type settings struct {
	gogc  setting[int]
	limit setting[units.Bytes]
}

type setting[T comparable] struct {
	held       bool
	found, set T
}

func setLimit(limit units.Bytes) units.Bytes {
	return units.Bytes(debug.SetMemoryLimit(int64(limit)))
}

// own returns the settings that the program would have without the governor.
func (s *settings) own(inForce control.Settings) control.Settings {
	return control.Settings{GOGC: s.gogc.own(inForce.GOGC), Limit: s.limit.own(inForce.Limit)}
}

// disturbed reports whether other code has changed a setting that is held.
func (s *settings) disturbed(inForce control.Settings) bool {
	return s.gogc.held && s.gogc.set != inForce.GOGC || s.limit.held && s.limit.set != inForce.Limit
}

// apply puts d in force and returns how many settings that changed. The limit
// goes first, so that a high GOGC never runs unguarded.
func (s *settings) apply(inForce control.Settings, d control.Decision) (changes uint64) {
	changes = s.limit.steer(d.SteerLimit, inForce.Limit, d.Limit, setLimit)
	return changes + s.gogc.steer(d.SteerGOGC, inForce.GOGC, d.GOGC, debug.SetGCPercent)
}

func (s *settings) restore() {
	s.gogc.restore(debug.SetGCPercent)
	s.limit.restore(setLimit)
}

func (s *setting[T]) own(inForce T) T {
	if s.held {
		return s.found
	}
	return inForce
}

// steer holds the setting at wanted, or else restores it.
func (s *setting[T]) steer(hold bool, inForce, wanted T, set func(T) T) (changes uint64) {
	if !hold {
		s.restore(set)
		return 0
	}
	s.found, s.set, s.held = s.own(inForce), wanted, true
	if inForce == wanted {
		return 0
	}
	set(wanted)
	return 1
}

func (s *setting[T]) restore(set func(T) T) {
	if s.held {
		set(s.found)
		s.held = false
	}
}
