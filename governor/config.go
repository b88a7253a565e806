package governor

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/gctriage/gctriage/governor/internal/blackbox"
	"github.com/gctriage/gctriage/governor/internal/control"
	"github.com/gctriage/gctriage/internal/base/units"
)

// NoLimit is the memory limit that stands for none, as in runtime/debug.
const NoLimit int64 = math.MaxInt64

const (
	defaultInterval    = 500 * time.Millisecond
	defaultThrashAfter = 10 * time.Second
	minInterval        = time.Millisecond
	// minSize is about what the runtime needs before the program has a heap. A
	// smaller budget or limit is a forgotten unit.
	minSize     = 8 * units.MiB
	maxHeadroom = 100
)

// Config says how to govern. The zero value is adaptive mode within the
// cgroup's memory limit. Sizes are in bytes.
type Config struct {
	// Budget is the memory that the whole process may use. If 0, it is the
	// cgroup's limit, reread as it changes.
	Budget int64

	// Headroom trades memory for CPU in adaptive mode: 2 takes twice the spare
	// heap and runs about half as many cycles, 0.5 the reverse. If 0, it is 1.
	Headroom float64

	// GOGC and MemoryLimit select fixed mode, if either is not 0. They apply
	// whatever the environment says. Without GOGC, the program keeps its own.
	// Without MemoryLimit, the limit follows the budget; [NoLimit] removes it.
	GOGC        int
	MemoryLimit int64

	// Ramp, if not 0, approaches a higher GOGC by doubling once in this time,
	// and steps back when memory comes near the budget.
	Ramp time.Duration

	// File names a JSON file whose keys replace the fields above, OverrideEnv
	// and ObserveOnly. It is reloaded when it changes. While it is missing or
	// invalid, the last good settings stay and [Status.Faults] says why.
	File string

	// OverrideEnv lets the governor choose a GOGC or a limit even though the
	// environment sets GOGC or GOMEMLIMIT.
	OverrideEnv bool

	// ObserveOnly reports decisions without acting on them: no setting changes,
	// no load is shed, and OnThrash is not called.
	ObserveOnly bool

	// Interval is the time between readings of the process, the cgroup and
	// File. If 0, it is 500 ms. While memory moves fast, the process is read up to
	// twenty times as often.
	Interval time.Duration

	// OnThrash is called when the memory limit has kept cycles running back to
	// back for ThrashAfter (10 s if 0), and again each time that passes. It runs
	// on a goroutine of its own, one call at a time. A panic in it is logged.
	OnThrash    func(Status)
	ThrashAfter time.Duration

	// Logger hears of changes of mode and of faults. If nil, it is [slog.Default].
	Logger *slog.Logger

	// Capture names a folder for the black box. When memory nears the budget or
	// keeps rising, the collector thrashes or scheduling stalls, the governor
	// saves its readings and profiles there, for "gctriage analyze FOLDER" to read
	// after a kill. It does so with ObserveOnly too. If empty, it is the value of
	// GCTRIAGE_CAPTURE; without either, nothing is kept or written.
	Capture string

	// CaptureTrace, or GCTRIAGE_CAPTURE_TRACE=on, adds the last seconds of an
	// execution trace to each capture. It runs the process's one flight recorder,
	// which costs CPU all the time.
	CaptureTrace bool
}

func (c Config) validate() error {
	for _, size := range []struct {
		name  string
		value units.Bytes
	}{{"budget", units.Bytes(c.Budget)}, {"memory limit", units.Bytes(c.MemoryLimit)}} {
		if size.value != 0 && size.value < minSize {
			return fmt.Errorf("a %s of %v is too small; use at least %v", size.name, size.value, minSize)
		}
	}
	switch {
	case c.GOGC < 0 || c.GOGC > control.MaxGOGC:
		return gogcError(c.GOGC)
	case !(c.Headroom >= 0 && c.Headroom <= maxHeadroom):
		return headroomError(c.Headroom)
	case c.Ramp < 0 || c.ThrashAfter < 0:
		return errors.New("a duration is negative; use 0 for the default of Ramp or ThrashAfter")
	case c.Interval != 0 && c.Interval < minInterval:
		return fmt.Errorf("an interval of %v is too short; use at least %v", c.Interval, minInterval)
	}
	return nil
}

func gogcError(gogc int) error {
	return fmt.Errorf("GOGC is %d; use 1 to %d (the governor never turns the collector off)", gogc, control.MaxGOGC)
}

func headroomError(headroom float64) error {
	return fmt.Errorf("headroom is %v; use more than 0 and at most %d", headroom, maxHeadroom)
}

func (c Config) mode() Mode {
	if c.GOGC != 0 || c.MemoryLimit != 0 {
		return ModeFixed
	}
	return ModeAdaptive
}

func (c Config) interval() time.Duration { return cmp.Or(c.Interval, defaultInterval) }

func (c Config) logger() *slog.Logger { return cmp.Or(c.Logger, slog.Default()) }

// capture is the zero value where the black box is off.
func (c Config) capture() blackbox.Options {
	dir := cmp.Or(c.Capture, strings.TrimSpace(os.Getenv("GCTRIAGE_CAPTURE")))
	asked := strings.ToLower(strings.TrimSpace(os.Getenv("GCTRIAGE_CAPTURE_TRACE")))
	traced := c.CaptureTrace || slices.Contains([]string{"on", "1", "true", "yes"}, asked)
	return blackbox.Options{Dir: dir, Trace: dir != "" && traced}
}

// policy leaves Own to the caller.
func (c Config) policy() control.Policy {
	return control.Policy{
		Fixed:       control.Settings{GOGC: c.GOGC, Limit: units.Bytes(c.MemoryLimit)},
		Ramp:        c.Ramp,
		Headroom:    cmp.Or(c.Headroom, 1),
		KeepGOGC:    !c.OverrideEnv && os.Getenv("GOGC") != "",
		KeepLimit:   !c.OverrideEnv && os.Getenv("GOMEMLIMIT") != "",
		ThrashAfter: cmp.Or(c.ThrashAfter, defaultThrashAfter),
	}
}
