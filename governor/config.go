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

// NoLimit is the memory limit that means "no limit", as in runtime/debug.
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

// Config configures a governor. The zero value is adaptive mode within the
// cgroup's memory limit. Sizes are in bytes.
type Config struct {
	// Budget is the memory that the whole process may use, at least 8 MiB. If 0,
	// it is the cgroup's limit, and follows changes of that limit.
	Budget int64

	// Headroom trades memory for CPU in adaptive mode: 2 takes twice the room and
	// runs about half as many cycles, and 0.5 does the reverse. It is at most 100.
	// If 0, it is 1.
	Headroom float64

	// GOGC (1 to 100,000) and MemoryLimit (at least 8 MiB, or [NoLimit]) select
	// fixed mode, if either is not 0. They apply whatever the environment says.
	// Without GOGC, the program keeps its own. Without MemoryLimit, the limit is
	// chosen as in adaptive mode.
	GOGC        int
	MemoryLimit int64

	// Ramp, if not 0, is the length of each stage on the way to GOGC. The value
	// starts from the current one and doubles after each stage: 100, 200, 400. A
	// lower GOGC applies at once.
	//
	// The ramp pauses if the next stage would take memory to 80% of the budget,
	// or of the memory limit if there is no budget. At 85%, reached or expected
	// from the live heap, it halves GOGC, but not below 100. Each step back
	// doubles the wait before the next step up, to at most 64 stages.
	Ramp time.Duration

	// File names a JSON file whose keys replace the fields above, OverrideEnv
	// and ObserveOnly; docs/governor.md in this module gives the format. It is
	// reloaded when it changes. While it is missing or invalid, the last good
	// settings stay (at first, those of this Config) and [Status.Faults] says why.
	File string

	// OverrideEnv lets the governor choose GOGC although the environment sets
	// GOGC, and the limit although the environment sets GOMEMLIMIT.
	OverrideEnv bool

	// ObserveOnly reports decisions in the status and the metrics without acting
	// on them. The program has its own settings, no cycle is forced, no work is
	// refused, and OnThrash is not called.
	ObserveOnly bool

	// Interval is the time between readings of the process, the cgroup and
	// File: at least 1 ms, and 500 ms if 0. While memory changes fast, the process
	// is read up to 20 times as often.
	Interval time.Duration

	// OnThrash is for a service that should restart rather than run very slowly.
	// It is called after each ThrashAfter (10 s if 0) of continuous
	// [Status.Thrashing]. It runs on its own goroutine, one call at a time, so it
	// cannot delay the governor. A panic in it is logged.
	OnThrash    func(Status)
	ThrashAfter time.Duration

	// Logger gets changes of mode, and faults. If nil, it is [slog.Default].
	Logger *slog.Logger

	// Capture names the folder of the black box, for "gctriage analyze FOLDER" to
	// read after a kill. It works with ObserveOnly too. If empty, it is the value
	// of GCTRIAGE_CAPTURE. Without either, the black box uses no goroutine, file
	// or memory.
	Capture string

	// CaptureTrace, or GCTRIAGE_CAPTURE_TRACE=on, adds about the last 5 s of an
	// execution trace to each capture. It runs the process's only flight recorder,
	// which uses CPU all the time, and about 8 MiB of heap or 1/32 of the budget,
	// whichever is less.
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
