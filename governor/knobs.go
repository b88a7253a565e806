package governor

import (
	"runtime/debug"

	"github.com/gctriage/gctriage/governor/internal/control"
	"github.com/gctriage/gctriage/internal/base/units"
)

// knobs remembers which of the runtime's settings the governor has taken over,
// and what to give back. One that it has not taken is never written.
type knobs struct {
	gogc  knob[int]
	limit knob[units.Bytes]
}

type knob[T comparable] struct {
	held       bool
	found, set T
}

func setLimit(limit units.Bytes) units.Bytes {
	return units.Bytes(debug.SetMemoryLimit(int64(limit)))
}

// own returns the settings that the program would have without the governor.
func (k *knobs) own(inForce control.Settings) control.Settings {
	return control.Settings{GOGC: k.gogc.own(inForce.GOGC), Limit: k.limit.own(inForce.Limit)}
}

// disturbed reports whether other code has changed a setting that is held.
func (k *knobs) disturbed(inForce control.Settings) bool {
	return k.gogc.held && k.gogc.set != inForce.GOGC || k.limit.held && k.limit.set != inForce.Limit
}

// apply puts d in force and returns how many settings that changed. The limit
// goes first, so that a high GOGC never runs unguarded.
func (k *knobs) apply(inForce control.Settings, d control.Decision) (changes uint64) {
	changes = k.limit.steer(d.SteerLimit, inForce.Limit, d.Limit, setLimit)
	return changes + k.gogc.steer(d.SteerGOGC, inForce.GOGC, d.GOGC, debug.SetGCPercent)
}

func (k *knobs) restore() {
	k.gogc.restore(debug.SetGCPercent)
	k.limit.restore(setLimit)
}

func (k *knob[T]) own(inForce T) T {
	if k.held {
		return k.found
	}
	return inForce
}

// steer holds the knob at wanted, or else gives it back.
func (k *knob[T]) steer(hold bool, inForce, wanted T, set func(T) T) (changes uint64) {
	if !hold {
		k.restore(set)
		return 0
	}
	k.found, k.set, k.held = k.own(inForce), wanted, true
	if inForce == wanted {
		return 0
	}
	set(wanted)
	return 1
}

func (k *knob[T]) restore(set func(T) T) {
	if k.held {
		set(k.found)
		k.held = false
	}
}
